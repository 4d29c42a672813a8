"""How much patience the host has."""

import attrs

from truing.reconcile import Backoff
from truing.reconcile.errors import require_positive


@attrs.frozen(kw_only=True)
class Limits:
    """What the host allows a plugin, in seconds.

    `start_timeout` runs until the end of `initialize`, and `call_timeout` is for an entry without its own. A plugin
    must answer a ping every `ping_interval`. `restart_backoff` starts anew after a life of `stable_after`. An object's
    status callback is called at most once in `observe_interval`.
    """

    start_timeout: float = 30.0
    call_timeout: float = 10.0
    ping_interval: float = 5.0
    restart_backoff: Backoff = attrs.Factory(lambda: Backoff(0.5, 60.0))
    stable_after: float = 60.0
    observe_interval: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_positive(**{name: value for name, value in attrs.asdict(self).items() if name != "restart_backoff"})
