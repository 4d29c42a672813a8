"""How a kind is described: `kind` for the object, `model` for the records in it, `field` for each field."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar, Unpack, cast, dataclass_transform

import attrs

from truing.errors import TruingError
from truing.kinds.constraints import UNCONSTRAINED, ConstraintKeywords, Constraints, Rule
from truing.kinds.risk import Cost
from truing.kube.resource import Resource

T = TypeVar("T")
FIELD_KEY = "truing"


class ModelError(TruingError):
    """A class cannot serve as a model."""


@attrs.frozen(kw_only=True)
class FieldOptions:
    doc: str = ""
    json_name: str | None = None
    stored: bool = True
    immutable: bool = False
    costs: tuple[Cost, ...] = ()
    secret: bool = False
    refers_to: str | None = None
    constraints: Constraints = UNCONSTRAINED


@attrs.frozen
class Retired:
    """A key that an earlier API had. With a JSON `type`, the CRD refuses it too, where it would otherwise prune it."""

    json_name: str
    instead: str
    type: str | None = None


@attrs.frozen(kw_only=True)
class ModelOptions:
    constraints: Constraints = UNCONSTRAINED
    retired: tuple[Retired, ...] = ()
    preserve_unknown: bool = False
    atomic: bool = False


@attrs.frozen
class Column:
    """A column of `kubectl get`. A wide one shows only with `-o wide`."""

    name: str
    json_path: str
    type: str = "string"
    wide: bool = False


@attrs.frozen(kw_only=True)
class Scale:
    """Where `kubectl scale` and autoscalers find the wanted and the present count, and the Pods' label selector."""

    wanted: str = ".spec.replicas"
    present: str = ".status.replicas"
    selector: str | None = None


@attrs.frozen(kw_only=True)
class KindOptions:
    resource: Resource
    short_names: tuple[str, ...]
    categories: tuple[str, ...]
    columns: tuple[Column, ...]
    scale: Scale | None = None
    deprecated: str | None = None
    external: bool = False


class _OmittedList(tuple[Any, ...]):
    """Equal to `()` but not identical, so that `to_json` tells an omitted list from an empty one."""

    __slots__ = ()


class _OmittedMap(dict[str, Any]):
    """The same for a map. Every instance of a model shares it, so it cannot be changed."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a model's map cannot be changed; make a copy")

    __setitem__ = __ior__ = setdefault = update = _refuse


def field(
    *,
    default: Any = attrs.NOTHING,
    factory: Callable[[], Any] | None = None,
    doc: str = "",
    json_name: str | None = None,
    stored: bool = True,
    immutable: bool = False,
    cost: Cost | Sequence[Cost] = (),
    secret: bool = False,
    refers_to: str | None = None,
    **constraints: Unpack[ConstraintKeywords],
) -> Any:
    """Describes a field. Without `default` or `factory` it is required.

    The API server stores a default unless it is None, empty or a record, or `stored` is false; those only apply.
    Of several costs, the first that picks an edit counts. `refers_to` names the kind that a reference points at.

    The API server refuses a change of an `immutable` field, and Pulumi replaces the object for it. A `secret` one is
    left out of the instance's `repr`. The other keywords are those of `Constraints`.
    """
    if factory is tuple or default == ():
        default = _OmittedList()
    elif factory is dict:
        default = _OmittedMap()
    elif isinstance(factory, type) and attrs.has(factory):
        default = factory()
    elif factory is not None:
        default = attrs.Factory(factory)
    options = FieldOptions(
        doc=doc,
        json_name=json_name,
        stored=stored,
        immutable=immutable,
        costs=(cost,) if isinstance(cost, Cost) else tuple(cost),
        secret=secret,
        refers_to=refers_to,
        constraints=Constraints(**constraints),
    )
    return attrs.field(default=default, repr=not secret, metadata={FIELD_KEY: options})


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field, attrs.field))
def model(
    *,
    rules: Sequence[Rule] = (),
    retired: Sequence[Retired] = (),
    canonical: Callable[[Any], Any] | None = None,
    preserve_unknown: bool = False,
    atomic: bool = False,
) -> Callable[[type[T]], type[T]]:
    """Makes a frozen, keyword-only record. A plain attrs class serves as well, where none of the options is needed.

    `preserve_unknown` admits keys that the class does not list. Server-side apply treats an `atomic` one whole.
    """
    options = ModelOptions(
        constraints=Constraints(rules=tuple(rules), canonical=canonical),
        retired=tuple(retired),
        preserve_unknown=preserve_unknown,
        atomic=atomic,
    )
    return lambda cls: _record(cls, "__truing_model__", options)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field, attrs.field))
def kind(
    group: str,
    version: str,
    plural: str,
    *,
    namespaced: bool = True,
    name: str | None = None,
    short_names: Sequence[str] = (),
    categories: Sequence[str] = (),
    columns: Sequence[Column] = (),
    scale: Scale | None = None,
    deprecated: str | None = None,
    external: bool = False,
) -> Callable[[type[T]], type[T]]:
    """Makes a class with `metadata`, and usually `spec` and `status`, a kind. `name` defaults to the class's.

    `deprecated` is the warning for whoever uses this version. An `external` kind is built in, or its CRD is another's.
    """

    def decorate(cls: type[T]) -> type[T]:
        options = KindOptions(
            resource=Resource(group, version, name or cls.__name__, plural, namespaced),
            short_names=tuple(short_names),
            categories=tuple(categories),
            columns=tuple(columns),
            scale=scale,
            deprecated=deprecated,
            external=external,
        )
        return _record(cls, "__truing_kind__", options)

    return decorate


def _record(cls: type[T], attribute: str, options: object) -> type[T]:
    if "__attrs_attrs__" not in vars(cls):
        cls = attrs.frozen(cls, kw_only=True)
    setattr(cls, attribute, options)
    return cls


def evolve(instance: T, /, **changes: Any) -> T:
    """A copy of a model's instance, with some fields changed. A name that is no field is a TypeError."""
    copy: T = attrs.evolve(cast("Any", instance), **changes)
    return copy


def model_options(cls: type) -> ModelOptions:
    return getattr(cls, "__truing_model__", None) or ModelOptions()


def kind_options(cls: type) -> KindOptions | None:
    return getattr(cls, "__truing_kind__", None)


def resource_of(cls: type) -> Resource:
    """Where the API serves a kind."""
    options = kind_options(cls)
    if options is None:
        raise ModelError(f"{cls!r} is not a kind: decorate it with @kind(group, version, plural)")
    return options.resource
