"""Derives one model from the fields of another."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_type_hints

from truing.kinds import (
    field,
)
from truing.kinds.shape import Scalar, shape_of

T = TypeVar("T")


def with_optional(source: type, *names: str, **retyped: type) -> Callable[[type[T]], type[T]]:
    """Gives a model the fields of `source`, or those named, each optional and with no default of its own."""

    def decorate(cls: type[T]) -> type[T]:
        hints, own = get_type_hints(source) | retyped, dict(cls.__annotations__)
        added: dict[str, Any] = {}
        for each in shape_of(source).fields:
            if each.name in names or not names:
                is_number = isinstance(each.shape, Scalar) and each.shape.type is int
                # Its bounds decide whether other languages give it 32 bits or 64.
                hint: Any = Annotated[int, each.shape.constraints] if is_number else hints[each.name]
                added[each.name] = hint | None
                setattr(cls, each.name, field(default=None, doc=each.doc, cost=each.costs, refers_to=each.refers_to))
        cls.__annotations__ = own | added
        return cls

    return decorate
