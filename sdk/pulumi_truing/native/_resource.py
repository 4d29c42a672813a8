"""Registers a resource with the native plugin."""

import asyncio
from typing import Any, Self

import pulumi

from pulumi_truing._arguments import Arguments
from pulumi_truing._options import has_aliases, options_of
from pulumi_truing._resource import Resource, dynamic_token
from pulumi_truing._run import is_mocked
from pulumi_truing._values import ProgramError
from pulumi_truing.native import _launcher
from pulumi_truing.native._provider import own_provider
from truing.kube import Json
from truing_provider.seam import DEFAULTS, state


class NativeResource(Resource):
    @classmethod
    def get(
        cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None, **access: Any
    ) -> Self:
        """Reads what exists, without managing it.

        :param resource_name: The resource's name in Pulumi.
        :param id: `namespace/name`, or for a BrokerTopic `host:port,host:port/name`.
        :param opts: Pulumi's options for the resource.
        :param access: For a BrokerTopic, `brokers`, `tls` and `auth`.
        """
        allowed = set(cls._resource_type.access)
        if unknown := sorted(access.keys() - allowed):
            raise ProgramError(f"{cls.__name__}.get {resource_name!r}: {unknown[0]} is not one of its arguments")
        resource = cls.__new__(cls)
        Resource.__init__(
            resource, resource_name, access, pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id))
        )
        return resource

    def _cluster_of(
        self, subject: str, opts: pulumi.ResourceOptions
    ) -> tuple[pulumi.ProviderResource | None, pulumi.Input[Json] | None]:
        if provider := own_provider(opts):
            return provider, None
        return super()._cluster_of(subject, opts)

    def _token(self) -> str:
        return self._resource_type.token

    def _refusal(self, imports: bool, replaces_on_changes: bool) -> str | None:
        if imports and self._resource_type.description:
            return super()._refusal(imports, False)
        choice = self._place or {}
        if imports and not (isinstance(choice, dict) and choice.keys() <= {"namespace"}):
            return (
                "Pulumi tells an import nothing of a Kubernetes provider or of `kubernetes:` config, so it "
                "might read another cluster. Pass adopt=True in place of import_, or give it a native Provider"
            )
        return None

    def _prepare(self, subject: str, name: str, given: Arguments, props: Json, opts: pulumi.ResourceOptions) -> None:
        _launcher.install()

        async def notes() -> Json | None:
            """The plugin reads the rest of what the dynamic front is told from the URN and from the values."""
            noted = state.options_noted(options_of(self._final_opts))
            noted |= state.kind_noted(self._resource_type)
            noted |= {state.UNPACKS: True} if self._resource_type.member else {}
            return noted | state.organization_noted(pulumi.get_organization()) or None

        # Mocks get neither the URN nor the exact secrets.
        props[state.NOTES] = asyncio.ensure_future(self._notes(name, given) if is_mocked() else notes())
        if not opts.id:
            props |= {DEFAULTS: ["name"]} if has_aliases(opts) and "name" not in given.inputs else {}
            opts.aliases = [*(opts.aliases or ()), *self._as_dynamic(name, opts)]

    def _as_dynamic(self, name: str, opts: pulumi.ResourceOptions) -> list[pulumi.Alias | str]:
        """Aliases for what this resource was on the dynamic front, under each name that it has had."""
        token = dynamic_token(self._resource_type)
        earlier = [vars(alias) for alias in opts.aliases or () if isinstance(alias, pulumi.Alias)]
        aliases = [pulumi.Alias(**alias | {"type_": token}) for alias in earlier if not isinstance(alias["type_"], str)]
        if opts.parent is not None:
            return [*aliases, pulumi.Alias(type_=token)]
        # As text it takes a fraction of the time.
        return [*aliases, f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{token}::{name}"]
