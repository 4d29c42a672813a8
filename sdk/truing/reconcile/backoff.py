"""How long to wait after failures."""

import attrs

from truing.reconcile.errors import require_positive


@attrs.frozen
class Backoff:
    """A delay in seconds that starts at `first` and doubles with each failure in a row, up to `limit`."""

    first: float = 0.005
    limit: float = 1000.0

    def __attrs_post_init__(self) -> None:
        require_positive(first=self.first, limit=self.limit)

    @classmethod
    def fixed(cls, seconds: float) -> "Backoff":
        """The same delay after every failure."""
        return cls(seconds, seconds)

    def delay(self, failures: int) -> float:
        return min(self.first * 2.0 ** min(failures - 1, 100), self.limit)
