"""Go's durations, such as `1m30s`."""

import re
from decimal import Decimal
from typing import Annotated

from truing.kinds.constraints import Constraints, Rule

_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6}
_NANOSECONDS |= {"s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_PART = rf"([0-9]+(\.[0-9]+)?)({'|'.join(_NANOSECONDS)})"


def seconds(duration: str) -> float:
    """The length of a valid duration. As in Go, each part is cut to whole nanoseconds."""
    # Decimal's exponent is bounded, so a number too long to matter is capped before it is multiplied.
    parts = (
        min(Decimal(number), Decimal(2**63)) * _NANOSECONDS[unit] for number, _, unit in re.findall(_PART, duration)
    )
    return sum(map(int, parts)) / 10**9


UpToADay = Annotated[
    str,
    Constraints(
        pattern=f"^({_PART})+$",
        expects="a duration with a unit, such as 500ms or 1m30s",
        rules=(Rule("must be at most 24h", lambda text: seconds(text) <= 86_400, "duration(self) <= duration('24h')"),),
    ),
]
