"""The words in which a field declares what a change to it costs."""

import enum
from collections.abc import Callable, Iterable
from typing import Any

import attrs


class Risk(enum.StrEnum):
    """Ordered from harmless to refused, so `max` gives the worst."""

    SAFE = "safe"
    CAUTION = "caution"
    DATA_LOSS = "data-loss"
    REFUSED = "refused"

    def __lt__(self, other: str) -> bool:
        return _RANK[self] < _RANK[Risk(other)]

    def __le__(self, other: str) -> bool:
        return _RANK[self] <= _RANK[Risk(other)]

    def __gt__(self, other: str) -> bool:
        return _RANK[self] > _RANK[Risk(other)]

    def __ge__(self, other: str) -> bool:
        return _RANK[self] >= _RANK[Risk(other)]


_RANK = {risk: rank for rank, risk in enumerate(Risk)}


@attrs.frozen
class Edit:
    """A field's effective JSON before and after, None where it is absent, and the object's namespace."""

    old: Any
    new: Any
    namespace: str | None = None


def _always(edit: Edit) -> bool:
    return True


@attrs.frozen
class Cost:
    """What the edits that `when` picks cost. `reason` is a sentence that holds no value.

    `when` is given valid, known values only. `replaces` means that the edit cannot be made in place.

    A map with a cost that has a `key` is judged key by key: `when` is given that key's values, and the costs without a
    `key` are for the keys that none names.

    `when` may be your own function of an `Edit`. The provider then imports your model to call it, and where it cannot,
    assumes that the cost applies.
    """

    risk: Risk
    reason: str
    when: Callable[[Edit], bool] = _always
    replaces: bool = False
    key: str | None = attrs.field(default=None, kw_only=True)


def worst_of(costs: Iterable[Cost]) -> Risk:
    return max((cost.risk for cost in costs), default=Risk.SAFE)


def raised(edit: Edit) -> bool:
    """Picks the edits of a `Cost` that raise the value."""
    return bool(edit.new > edit.old)


def lowered(edit: Edit) -> bool:
    """Picks the edits of a `Cost` that lower the value. In a generated resource, so does losing an entry."""
    return bool(edit.new < edit.old)


def tightened(edit: Edit) -> bool:
    """For a limit where a negative number means unlimited."""
    return bool(edit.new >= 0 and (edit.old < 0 or edit.new < edit.old))


def was_set(edit: Edit) -> bool:
    return edit.old is not None
