"""Mocks for the unit tests of a program, which need no Pulumi CLI, cluster or broker."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pulumi
from pulumi.runtime import MockCallArgs, MockResourceArgs

from pulumi_truing._arguments import Arguments
from pulumi_truing._resource import Resource
from pulumi_truing._values import ProgramError
from truing.errors import TruingError
from truing_provider.mocked import MockedProvider
from truing_provider.seam import GET_TOPIC, LIST_TOPICS

__all__ = ["Mocks"]

_OURS = ("truing:", "pulumi-python:dynamic/truing:", "pulumi-python:dynamic/truing/")


class Mocks(pulumi.runtime.Mocks):
    """Answers for Truing's resources and functions with the provider's own code, as on a first `up`.

    What the provider would refuse raises a `pulumi.RunError` with the provider's message. All else is created, in
    memory, and is ready at once.

    `others` are your own mocks, for other providers. No server is asked, so a reference may name what does not exist.
    On Kafka an omitted count is 1, and an omitted setting None. Transformations run, but the engine's transforms do
    not.
    """

    def __init__(self, others: pulumi.runtime.Mocks | None = None, *, namespace: str = "default") -> None:
        """
        :param others: Your mocks for other providers. Without them, a resource's outputs are its inputs.
        :param namespace: Stands for the namespace of the kubeconfig's context.
        """
        self._others, self._provider = others, MockedProvider(namespace)

    @property
    def warnings(self) -> list[str]:
        """What the provider has warned of so far."""
        return list(self._provider.warnings)

    def existing(self, resource: type[Resource], name: str, **keywords: Any) -> None:
        """Makes a thing exist before the program runs, in every cluster, for it to look up, read or adopt.

        :param resource: Its resource class, of either front.
        :param name: The topic's or object's name.
        :param keywords: Those of the resource class, as plain values and with no credentials.
        """
        kind = resource._resource_type
        subject = f"existing {kind.name} {name!r}"
        if unneeded := sorted(keywords.keys() & kind.access[1:]):
            raise ProgramError(f"{subject}: mocked brokers ask for no credentials; leave out {unneeded[0]}")
        given = Arguments(subject, kind.spec, kind.input_fields, keywords | {"name": name})
        with _as_run_error():
            self._provider.make_exist(kind, given.inputs)

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        with _as_run_error():
            if args.typ == "pulumi:providers:truing":
                return self._provider.configure(args.name, args.inputs), args.inputs
            if args.typ.startswith(_OURS):
                provider, id_ = _id_in(args.provider), args.resource_id
                if id_ and not args.custom:  # Pulumi leaves that unset for a `get`
                    return id_, self._provider.read(id_, args.inputs, provider)
                preview = pulumi.runtime.is_dry_run()
                return self._provider.create(args.inputs, provider, preview=preview, importing=id_)
        if self._others:
            return self._others.new_resource(args)
        return args.resource_id or f"{args.name}-id", args.inputs

    def call(self, args: MockCallArgs) -> tuple[dict[str, Any], list[tuple[str, str]] | None]:
        if args.token in (GET_TOPIC.token, LIST_TOPICS.token):
            with _as_run_error():
                return self._provider.invoke(args.token, args.args, _id_in(args.provider)), []
        if self._others is None:
            raise ProgramError(f"{args.token} is not Truing's, so give mocks that answer it: Mocks(others=...)")
        return self._others.call(args)

    def register_transform(self, transform: pulumi.ResourceTransform) -> None:
        if self._others:
            self._others.register_transform(transform)

    def register_invoke_transform(self, transform: pulumi.InvokeTransform) -> None:
        if self._others:
            self._others.register_invoke_transform(transform)


def _id_in(provider_reference: str | None) -> str:
    return (provider_reference or "").rpartition("::")[2]


@contextlib.contextmanager
def _as_run_error() -> Iterator[None]:
    try:
        yield
    except TruingError as error:
        raise ProgramError(str(error)) from None
