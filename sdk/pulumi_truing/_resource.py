"""The base of every generated resource class. By itself it registers with the dynamic front."""

import asyncio
import copy
import functools
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import pulumi

from pulumi_truing import _cluster
from pulumi_truing._arguments import Arguments
from pulumi_truing._options import options_of, parent_types
from pulumi_truing._outputs import INHERITED_OUTPUTS, or_default, typed_output, unless_inherited
from pulumi_truing._peers import Peer
from pulumi_truing._plain_config import note_dynamic_resource
from pulumi_truing._program import Declared
from pulumi_truing._run import is_mocked, note_resource
from pulumi_truing._source_position import declared_by_program
from pulumi_truing._transformations import transformations_for, transformed
from pulumi_truing._transforms import Sent, engine_has_transforms, have_last_word, transforms_so_far
from pulumi_truing._values import ChecksKeywords, ProgramError
from truing.errors import TruingError
from truing.kinds.shape import Field, shape_of
from truing.kube import Json
from truing_provider.seam import RESOURCE_TYPES, Owner, ResourceType, state, type_described_by

_FILLED_IN = ("name", "namespace")


class _TypeOnFirstUse:
    """A package may have many kinds, of which a program uses few."""

    def __init__(self, source: str | Path) -> None:
        self._source = source

    def __get__(self, *_: object) -> ResourceType:
        return self._type

    @functools.cached_property
    def _type(self) -> ResourceType:
        if isinstance(self._source, str):
            return RESOURCE_TYPES[self._source]
        try:
            return type_described_by(self._source.read_bytes())
        except (OSError, TruingError) as error:
            raise ProgramError(f"{self._source}: {getattr(error, 'strerror', error)}") from None


class Resource(ChecksKeywords, pulumi.CustomResource):
    _resource_type: ClassVar[_TypeOnFirstUse]
    _generated_package: ClassVar[str]

    def __init_subclass__(cls, resource_type: str | Path | None = None, **kwargs: Any) -> None:
        """`resource_type` is the key of a built-in type, or the file that describes a generated one."""
        super().__init_subclass__(**kwargs)
        if resource_type is not None:
            cls._resource_type = _TypeOnFirstUse(resource_type)
            cls._generated_package = cls.__module__.rpartition(".")[0]

    def __init__(
        self, resource_name: str, arguments: Mapping[str, object], opts: pulumi.ResourceOptions | None
    ) -> None:
        resource_type = self._resource_type
        subject = f"{resource_type.name} {resource_name!r}"
        opts = opts or pulumi.ResourceOptions()
        if not isinstance(resource_name, str) or not resource_name or not isinstance(opts, pulumi.ResourceOptions):
            raise ProgramError(f"{subject}: it takes a name and a pulumi.ResourceOptions, and all else by keyword")
        token, for_children = self._token(), transformations_for(opts)
        self._for_children: list[pulumi.ResourceTransformation] = []
        call = pulumi.ResourceTransformationArgs(self, token, resource_name, arguments, opts)
        arguments, opts = transformed(subject, resource_type.input_fields, call)
        if opts.id:  # A read takes only the way there, whatever a transformation gives every resource.
            arguments = {key: arguments.get(key) for key in resource_type.access}
        given = Arguments(subject, resource_type.spec, resource_type.input_fields, arguments)
        self._final_opts, so_far, is_read = opts, transforms_so_far(), bool(opts.id or opts.urn)
        self._engine_may_change = not is_read and bool(opts.parent or opts.transforms or so_far)
        self._engine_may_change &= engine_has_transforms()

        # Pulumi spends most of its time on a resource making an output of each property. So an input that was omitted
        # has none, unless something other than its default may come back.
        outputs = _outputs_of(resource_type)
        is_exact = not (self._engine_may_change or opts.ignore_changes or opts.import_ or is_read or is_mocked())
        props: Json = {key: None for key in outputs if not is_exact or _is_computed(resource_type, key)}
        props |= given.inputs
        provider, choice = None, None
        if resource_type.kind or "clusterRef" in given.inputs:
            provider, choice = self._cluster_of(subject, opts)
            props |= {} if choice is None else {state.CLUSTER: choice}
        self._place, self._provider_of_place = choice, provider
        if refusal := self._refusal(bool(opts.import_), bool(opts.replace_on_changes)):
            raise ProgramError(f"{subject}: {refusal}")

        if provider is None:
            engine_opts = copy.copy(opts)
        else:
            engine_opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=[provider]))
        self._prepare(subject, resource_name, given, props, engine_opts)
        if not opts.id:
            is_on_brokers = resource_type.access and not resource_type.kind and "clusterRef" not in given.inputs
            peer = Peer(self, resource_type.name, resource_name, arguments, opts) if is_on_brokers else None
            declared = Declared(subject, resource_name, resource_type, provider, given.inputs, opts, peer)
            program = asyncio.ensure_future(self._program(declared))
            hidden = {key: value for key, value in props.items() if key.startswith("__")} | {state.PROGRAM: program}
            sent = Sent(
                subject=subject,
                type=resource_type,
                hidden=hidden,
                has_own_provider=provider is not None and provider.package == "truing",
                refusal=self._refusal,
            )
            props[state.PROGRAM] = (
                asyncio.ensure_future(self._with_last_word(sent, so_far)) if self._engine_may_change else program
            )
        note_resource()
        began = time.time()
        with declared_by_program():
            super().__init__(token, resource_name, props, engine_opts)
        self._for_children = for_children
        self._given = frozenset(outputs if opts.import_ or is_read else given.inputs)
        self._raw: dict[str, pulumi.Output[Any]] = {key: vars(self).pop(key) for key in props if key in vars(self)}
        if state.FAILED_AT in props:
            self._fail_with_provider(began)

    @property
    def _transformations(self) -> list[pulumi.ResourceTransformation]:
        """Empty while Pulumi's constructor would run them a second time."""
        return self._for_children

    @_transformations.setter
    def _transformations(self, _: object) -> None:
        pass

    def _get_providers(self, t: str, pkg: str | None, opts: pulumi.ResourceOptions) -> Any:
        """The only call in which Pulumi shows the options with what its constructor has taken from the parent."""
        self._final_opts = copy.copy(opts)
        if not self._engine_may_change:  # or else transforms are to see these, and ours takes them off
            opts.ignore_changes = None  # The provider applies these against what is live; the engine only knows state.
            if self._resource_type.member:
                opts.delete_before_replace = None  # A set's replace is how it learns that the program has ended.
        return super()._get_providers(t, pkg, opts)

    async def _program(self, declared: Declared) -> str:
        return json.dumps(attrs.asdict(await declared.program(self._final_opts)))

    async def _with_last_word(self, sent: Sent, so_far: int) -> Any:
        await have_last_word((self._type, self._name, await parent_types(self._final_opts.parent)), sent, so_far)
        return await sent.hidden[state.PROGRAM]

    def _token(self) -> str:
        return dynamic_token(self._resource_type)

    def _cluster_of(
        self, subject: str, opts: pulumi.ResourceOptions
    ) -> tuple[pulumi.ProviderResource | None, pulumi.Input[Json] | None]:
        provider = _cluster.kubernetes_provider(subject, opts)
        return provider, _cluster.cluster_choice(subject, provider)

    def _refusal(self, imports: bool, replaces_on_changes: bool) -> str | None:
        """Why this front cannot honour these options."""
        if imports and self._resource_type.description:
            return "Pulumi tells an import nothing of a generated kind. Pass adopt=True in place of import_"
        if imports or self._final_opts.id:
            return (
                "a dynamic provider cannot import. Pass adopt=True to take over what exists, "
                "or use pulumi_truing.native"
            )
        if replaces_on_changes:
            return "Pulumi ignores replace_on_changes on a dynamic provider. Remove it, or use pulumi_truing.native"
        return None

    def _prepare(self, subject: str, name: str, given: Arguments, props: Json, opts: pulumi.ResourceOptions) -> None:
        """Adds what this front needs to `props` and `opts`."""
        note_dynamic_resource(subject)
        props |= {
            state.FAILED_AT: None,
            state.PICKLE: state.PICKLED_PROVIDER,
            state.NOTES: asyncio.ensure_future(self._notes(name, given)),
        }

    async def _notes(self, name: str, given: Arguments) -> str:
        parents = await parent_types(self._final_opts.parent)
        owner = Owner(pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack(), name, parents)
        options = attrs.evolve(options_of(self._final_opts), secrets=await given.secrets())
        return state.packed(state.notes_of(self._resource_type, owner, options))

    async def _mocked_default(self, key: str) -> Any:
        """What the provider would fill in, for mocks that give back only what they got."""
        if key == "name":
            return self._name
        if not self._resource_type.kind and "clusterRef" not in self._given:
            return None
        chosen = self._place or {"namespace": getattr(self._provider_of_place, "namespace", None)}
        return ((await pulumi.Output.from_input(chosen).future()) or {}).get("namespace") or "default"

    def _fail_with_provider(self, began: float) -> None:
        """Whatever depends on this resource awaits its URN, and so never starts if the provider reports a failure."""
        urn, failed = self.urn, self._raw[state.FAILED_AT]

        async def unless_failed(value: str) -> str:
            failed_at, failure = await failed.future() or (0, None)
            if failed_at >= began:
                raise pulumi.RunError(failure)
            return value

        if not pulumi.runtime.is_dry_run():
            vars(self)["urn"] = urn.apply(unless_failed)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Outputs are made on first use, since most are never used."""
            fields = _outputs_of(self._resource_type).values()
            model, field = next(((model, field) for model, field in fields if field.name == name), (None, None))
            if field is None or "_raw" not in vars(self):
                raise AttributeError(f"{type(self).__name__} has no output {name!r}")
            omitted = not _is_computed(self._resource_type, field.json_name) and field.json_name not in self._given
            raw = self._raw.get(field.json_name)
            if raw is None:
                raw = self.urn.apply(lambda _: None)
            if name in _FILLED_IN and field.json_name not in self._given and is_mocked():
                raw = or_default(raw, lambda: self._mocked_default(name))
            output = typed_output(raw, model, field, self._generated_package, omitted=omitted)
            if self._resource_type.key == "BrokerTopic" and name in INHERITED_OUTPUTS:
                omitted |= name != "config" and bool(self._final_opts.id)  # what is read has its counts in its status
                output = unless_inherited(output, raw, field, self._raw, omitted=omitted)
            vars(self)[name] = output
            return output


def dynamic_token(resource_type: ResourceType) -> str:
    module = "" if resource_type.module == "index" else f"/{resource_type.module}"
    return f"pulumi-python:dynamic/truing{module}:{resource_type.name}"


@functools.cache
def _outputs_of(resource_type: ResourceType) -> dict[str, tuple[type, Field]]:
    models = (resource_type.spec, resource_type.settings, resource_type.outputs)
    return {field.json_name: (model, field) for model in models for field in shape_of(model).fields}


def _is_computed(resource_type: ResourceType, key: str) -> bool:
    is_completed = key in ("brokers", "principal") and bool(resource_type.access)
    return is_completed or key in _FILLED_IN or key in shape_of(resource_type.outputs).by_json_name
