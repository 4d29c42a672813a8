"""How much patience the host has."""

import attrs

from truing.reconcile import Backoff
from truing.reconcile.errors import require_positive


@attrs.frozen(kw_only=True)
class Limits:
    """In seconds. docs/plugins.md describes each."""

    start_timeout: float = 30.0
    call_timeout: float = 10.0
    ping_interval: float = 5.0
    restart_backoff: Backoff = attrs.Factory(lambda: Backoff(0.5, 60.0))
    stable_after: float = 60.0
    observe_interval: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_positive(**{name: value for name, value in attrs.asdict(self).items() if name != "restart_backoff"})
