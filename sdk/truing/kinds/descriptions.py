"""A field's description in words, for docstrings, the package schema and the reference pages."""

import json
from collections.abc import Iterable

from truing.kinds.shape import NO_DEFAULT, Field, ListOf, MapOf, Record, Shape, shape_of


def records_in(fields: Iterable[Field]) -> list[Record]:
    """Every record under these fields, once each, parents first."""
    found: dict[Record, None] = {}
    for field in fields:
        if isinstance(record := innermost(field.shape), Record):
            found |= dict.fromkeys([shape_of(record.cls), *records_in(record.fields)])
    return list(found)


def innermost(shape: Shape) -> Shape:
    if isinstance(shape, ListOf):
        return innermost(shape.item)
    return innermost(shape.value) if isinstance(shape, MapOf) else shape


def default_of(field: Field) -> object:
    """The default worth stating, or None."""
    value = field.implied if field.default is NO_DEFAULT else field.default
    return None if value is NO_DEFAULT or value in ([], {}) else value


def bounds_of(shape: Shape) -> list[str]:
    """Phrases such as `1 to 10`, without the rules."""
    bounds = shape.constraints
    phrases = [
        "one of " + ", ".join(json.dumps(value) for value in bounds.enum) if bounds.enum else None,
        _range(bounds.minimum, bounds.maximum, ""),
        "not empty" if 1 in (bounds.min_length, bounds.min_items) else None,
        _range(_above_one(bounds.min_length), bounds.max_length, " characters"),
        _range(_above_one(bounds.min_items), bounds.max_items, " entries"),
        "no repeats" if bounds.unique else None,
        bounds.expects,
    ]
    if isinstance(shape, ListOf) and (each := bounds_of(shape.item)):
        phrases.append("each " + ", ".join(each))
    return [phrase for phrase in phrases if phrase]


def summary_of(field: Field) -> str:
    """The doc line, then bounds, default and immutability."""
    sentences = [field.doc]
    if bounds := "; ".join(bounds_of(field.shape)):
        sentences.append(f"{bounds[0].upper()}{bounds[1:]}.")
    if isinstance(default := default_of(field), str | int):
        sentences.append(f"The default is {json.dumps(default)}.")
    elif isinstance(default, list):
        sentences.append(f"The default is `{json.dumps(default)}` in a manifest's spelling.")
    if field.immutable:
        sentences.append("A change replaces the object.")
    return " ".join(sentences)


def _above_one(number: int | None) -> int | None:
    return number if number and number > 1 else None


def _range(low: int | None, high: int | None, unit: str) -> str | None:
    if low is None:
        return None if high is None else f"at most {high:,}{unit}"
    return f"at least {low:,}{unit}" if high is None else f"{low:,} to {high:,}{unit}"
