"""A value that is not known yet, as at preview."""

import enum
from typing import Final


class Unknown(enum.Enum):
    """An enum, so that the one member survives copying and pickling."""

    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "<unknown>"

    __str__ = __repr__


UNKNOWN: Final = Unknown.UNKNOWN


def holds_unknown(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(holds_unknown, value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_unknown, value))
    return value is UNKNOWN
