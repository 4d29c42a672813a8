"""The base of every generated resource class."""

import asyncio
import functools
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import pulumi

from pulumi_truing import _cluster, _rivals
from pulumi_truing._arguments import Arguments
from pulumi_truing._outputs import typed_output
from pulumi_truing._values import ChecksKeywords, ProgramError
from truing.kinds.shape import Field, shape_of
from truing.kube import Json
from truing_provider.catalog import RESOURCE_TYPES, ResourceType
from truing_provider.dynamic_properties import CLUSTER, FAILED_AT, PICKLE, PICKLED_PROVIDER, PROBLEMS
from truing_provider.lifecycle import stored
from truing_provider.lifecycle.declaration import Options
from truing_provider.lifecycle.owner import Owner
from truing_provider.lifecycle.run import rivalry


class Resource(ChecksKeywords, pulumi.CustomResource):
    _resource_type: ClassVar[ResourceType]

    def __init_subclass__(cls, resource_type: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if resource_type is not None:
            cls._resource_type = RESOURCE_TYPES[resource_type]

    def __init__(
        self, resource_name: str, arguments: Mapping[str, object], opts: pulumi.ResourceOptions | None
    ) -> None:
        resource_type = self._resource_type
        subject = f"{resource_type.name} {resource_name!r}"
        opts = opts or pulumi.ResourceOptions()
        if not isinstance(resource_name, str) or not resource_name or not isinstance(opts, pulumi.ResourceOptions):
            raise ProgramError(f"{subject}: it takes a name and a pulumi.ResourceOptions, and all else by keyword")
        if opts.import_ or opts.id:
            raise ProgramError(f"{subject}: a dynamic provider cannot import. Pass adopt=True to take over what exists")
        given = Arguments(subject, resource_type, arguments)
        provider = _cluster.kubernetes_provider(subject, opts) if resource_type.kind else None
        claimants = _claim(subject, resource_type, provider, {"name": resource_name} | given.inputs)
        props: dict[str, Any] = dict.fromkeys([*_outputs_of(resource_type.name), "failure", FAILED_AT])
        props |= given.inputs
        props[PICKLE] = PICKLED_PROVIDER
        props[stored.NOTES] = asyncio.ensure_future(_notes(resource_type, resource_name, given, opts))
        props[PROBLEMS] = asyncio.ensure_future(_problems(subject, claimants))
        if resource_type.kind:
            props[CLUSTER] = _cluster.cluster_choice(subject, provider)

        engine_opts = pulumi.ResourceOptions.merge(
            opts, pulumi.ResourceOptions(depends_on=[provider] if provider else None)
        )
        # The provider applies these against the live object; the engine would only know the last inputs.
        engine_opts.ignore_changes = None
        began = time.time()
        super().__init__(f"pulumi-python:dynamic/truing:{resource_type.name}", resource_name, props, engine_opts)
        self._given = frozenset(given.inputs)
        self._raw: dict[str, pulumi.Output[Any]] = {key: vars(self).pop(key) for key in props}
        self._fail_with_provider(began)

    def _fail_with_provider(self, began: float) -> None:
        """Whatever depends on this resource awaits its URN, and so never starts if the provider reports a failure."""
        urn, failure, failed_at = self.urn, self._raw["failure"], self._raw[FAILED_AT]

        async def unless_failed(value: str) -> str:
            if (await failed_at.future() or 0) >= began:
                raise pulumi.RunError(await failure.future())
            return value

        vars(self)["urn"] = urn.apply(unless_failed)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Outputs are made on first use, since most are never used."""
            fields = _outputs_of(self._resource_type.name).values()
            model, field = next(((model, field) for model, field in fields if field.name == name), (None, None))
            if field is None or "_raw" not in vars(self):
                raise AttributeError(f"{type(self).__name__} has no output {name!r}")
            computed = model is self._resource_type.outputs or name in ("name", "namespace")
            omitted = not computed and field.json_name not in self._given
            output = vars(self)[name] = typed_output(self._raw[field.json_name], model, field, omitted=omitted)
            return output


@functools.cache
def _outputs_of(type_name: str) -> dict[str, tuple[type, Field]]:
    resource_type = RESOURCE_TYPES[type_name]
    models = (resource_type.spec, resource_type.settings, resource_type.outputs)
    return {field.json_name: (model, field) for model in models for field in shape_of(model).fields}


async def _notes(resource_type: ResourceType, name: str, given: Arguments, opts: pulumi.ResourceOptions) -> Json:
    parents: tuple[str, ...] = ()
    if opts.parent is not None:
        qualified_type = (await opts.parent.urn.future() or "").split("::")[2]
        parents = tuple(each for each in qualified_type.split("$") if each != "pulumi:pulumi:Stack")
    owner = Owner(pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack(), name, parents)
    timeouts = (
        opts.custom_timeouts
        if isinstance(opts.custom_timeouts, dict)
        else getattr(opts.custom_timeouts, "__dict__", {})
    )
    options = Options(
        timeouts={operation: str(text) for operation, text in timeouts.items() if text},
        ignore_changes=tuple(opts.ignore_changes or ()),
        retain_on_delete=bool(opts.retain_on_delete),
        secrets=await given.secrets(),
    )
    return stored.notes_of(resource_type.name, owner, options)


def _claim(subject: str, resource_type: ResourceType, provider: object, inputs: Json) -> list[str]:
    brokers = inputs.get("brokers")
    place = tuple(brokers) if isinstance(brokers, list) else (inputs.get("namespace"),)
    if isinstance(brokers, pulumi.Output) or not all(isinstance(each, str | None) for each in (inputs["name"], *place)):
        return []
    return _rivals.claim((resource_type.name, provider, frozenset(place), inputs["name"]), subject)


async def _problems(subject: str, claimants: list[str]) -> list[str] | None:
    """Awaited only once the program's body has run, and so has declared any rival."""
    return [rivalry(subject, rival) for rival in claimants if rival != subject] or None
