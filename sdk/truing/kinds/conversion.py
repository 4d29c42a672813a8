"""Between model instances and JSON."""

import enum
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from truing.errors import TruingError
from truing.kinds.declaration import kind_options
from truing.kinds.shape import Anything, Field, ListOf, MapOf, OneOf, Record, Scalar, Shape, encode, shape_of
from truing.kinds.validation import problems
from truing.kube.resource import Json

T = TypeVar("T")
# cattrs passes a hook the value and its type; the shape has told the readers here all they need.
Reader = Callable[[Any, Any], Any]


class ParseError(TruingError):
    """JSON lacks a required field of the model, or holds a value of another type."""


def from_json(cls: type[T], data: Json) -> T:
    """Reads what a server sent, and fills in defaults. Unknown keys are ignored, and bounds are not checked."""
    model: type = cls
    read = _reader_of(model)
    try:
        instance: T = read(data, cls)
    except (KeyError, TypeError, ValueError) as error:
        faults = (each for each in problems(shape_of(cls), data) if each.cause in ("type", "missing"))
        fault = next(faults, None)
        cause = fault.describe(python_names=False, hide_value=True) if fault else f"it raised {type(error).__name__}"
        raise ParseError(f"cannot read a {cls.__name__}: {cause}") from None
    return instance


def to_json(instance: object) -> Json:
    """Leaves out None and whatever was omitted, and keeps an empty list or marker that was given."""
    shape_of(type(instance))
    data: Json = encode(instance)
    if options := kind_options(type(instance)):
        return {"apiVersion": options.resource.api_version, "kind": options.resource.kind, **data}
    return data


@functools.cache
def _reader_of(cls: type) -> Reader:
    # Imported here because Pulumi programs import the models and never read one.
    from cattrs import BaseConverter
    from cattrs.gen import make_dict_structure_fn, override

    fields = shape_of(cls).fields
    overrides: dict[str, Any] = {f.name: override(rename=f.json_name, struct_hook=_field_reader(f)) for f in fields}
    structure: Reader = make_dict_structure_fn(cls, BaseConverter(detailed_validation=False), **overrides)

    def read(value: Any, _: Any) -> Any:
        if not isinstance(value, dict):
            raise TypeError
        return structure(value, cls)

    return read


def _field_reader(field: Field) -> Reader:
    read = _reader(field.shape)
    if field.required and not field.nullable:
        return read
    omitted = None if field.required else field.python_default
    exact = field.shape.type if isinstance(field.shape, Scalar) and not field.shape.closed else None
    return lambda value, _: value if type(value) is exact else omitted if value is None else read(value, _)


def _reader(shape: Shape) -> Reader:
    match shape:
        case Record():
            return _reader_of(shape.cls)
        case ListOf():
            item, container = _reader(shape.item), shape.container
            return lambda value, _: container([item(each, _) for each in _expect(value, (list, tuple))])
        case MapOf():
            entry = _reader(shape.value)
            return lambda value, _: {key: entry(each, _) for key, each in _expect(value, dict).items()}
        case OneOf():
            options = {option.type: _reader(option) for option in shape.options}
            return lambda value, _: (options.get(type(value)) or options[int])(value, _)
        case Anything():
            return lambda value, _: value
    return _scalar_reader(shape)


def _expect(value: Any, types: type | tuple[type, ...]) -> Any:
    if not isinstance(value, types):
        raise TypeError
    return value


def _scalar_reader(shape: Scalar) -> Reader:
    wanted, closed = shape.type, shape.closed

    def read(value: Any, _: Any) -> Any:
        if type(value) is not wanted:
            if not (wanted in (int, float) and type(value) in (int, float) and value % 1 == 0):
                raise TypeError
            value = wanted(value)
        if closed is None:
            return value
        if value not in shape.constraints.enum:
            raise ValueError
        return closed(value) if isinstance(closed, enum.EnumType) else value

    return read
