"""Fills in a JSON value's defaults. The input is never changed, and what does not fit the model passes through."""

from typing import Any, Literal

from truing.kinds.shape import NO_DEFAULT, ListOf, MapOf, Record, Scalar, Shape, shape_of
from truing.kinds.unknown import holds_unknown
from truing.kube.resource import Json

Extent = Literal["stored", "effective", "complete", "meaning"]


def stored(cls: type, data: Json) -> Json:
    """What the API server would store: a nested default appears only where its parent is there."""
    result: Json = filled(shape_of(cls), data, "stored")
    return result


def effective(cls: type, data: Json) -> Json:
    """What applies: also the defaults that are not stored, and those under an omitted parent."""
    result: Json = filled(shape_of(cls), data, "effective")
    return result


def complete(cls: type, data: Json) -> Json:
    """`effective`, and an empty value for each omitted list, map or record that the model never reads as None."""
    result: Json = filled(shape_of(cls), data, "complete")
    return result


def filled(shape: Shape | None, value: Any, extent: Extent) -> Any:
    """`meaning` is `effective`, less the empty values that say what omitting them says. It is for comparing only."""
    if isinstance(value, dict):
        if isinstance(shape, Record):
            value = _filled_record(shape, value, extent)
        else:
            inner = shape.value if isinstance(shape, MapOf) else None
            value = {key: filled(inner, item, extent) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        value = [filled(shape.item if isinstance(shape, ListOf) else None, item, extent) for item in value]
    elif isinstance(value, float) and value.is_integer() and not (isinstance(shape, Scalar) and shape.type is float):
        value = int(value)
    if extent != "stored" and shape and shape.constraints.canonical and not holds_unknown(value):
        return shape.constraints.canonical(value)
    return value


def _filled_record(record: Record, data: Json, extent: Extent) -> Json:
    result = {}
    for field in record.fields:
        given = data.get(field.json_name)
        value = field.default if given is None else given
        if value is NO_DEFAULT and extent != "stored":
            value = field.implied
        if value is NO_DEFAULT:
            continue
        value = filled(field.shape, value, extent)
        says_nothing = extent != "complete" and value in ([], {}) and value == field.implied
        if not (says_nothing and (given is None or extent == "meaning")):
            result[field.json_name] = value
    for key, value in data.items():
        if key not in record.by_json_name and value is not None:
            result[key] = filled(None, value, extent)
    return result
