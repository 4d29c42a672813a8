"""Spares the work that would come out the same: most members of a set differ in nothing but their names."""

import functools
from collections.abc import Callable
from typing import TypeVar

from truing_provider.lifecycle.declaration import Declaration

T = TypeVar("T")
_MOST_KEPT = 256


def once_for_alike(function: Callable[[Declaration], T]) -> Callable[[Declaration], T]:
    """For a pure function of what `Declaration.likeness` holds. Callers share its result, so none may change that."""
    kept: dict[object, T] = {}

    @functools.wraps(function)
    def remembering(declared: Declaration) -> T:
        try:
            return kept[declared.likeness]
        except KeyError:
            pass
        if len(kept) >= _MOST_KEPT:
            kept.clear()
        result = kept[declared.likeness] = function(declared)
        return result

    return remembering
