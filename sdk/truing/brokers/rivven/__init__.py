"""Rivven 0.0.22, over its own wire protocol.

The client works around what `rivvend` was observed to do:

- It keeps a deleted topic's config, so a create sets or resets every key. It forgets all config in a restart.
- It creates at most 1,000 partitions at once, so a create grows the rest.
- It keeps the config entries before a bad one, so plans are checked first.
- It creates a topic on a publish, so `publish` checks first. Other producers can still bring a deleted topic back.
- After a crash it repeats records under offset 0, so `count_messages` counts offsets and `consume` skips the repeats.
- It holds each reply back until its last write is acknowledged, so on Linux the client acknowledges at once.

It panics with `--tls-enabled`, because two rustls providers are compiled in and neither is chosen. It exits with
`--mode cluster`, because it opens its Raft directory as a file.
"""

from truing.brokers.access import BrokerAccess
from truing.brokers.client import ClusterClient
from truing.brokers.rivven.settings import CAPABILITIES

__all__ = ["CAPABILITIES", "connect"]


def connect(access: BrokerAccess, *, timeout: float) -> ClusterClient:
    from truing.brokers.rivven.client import RivvenClient  # Planning needs the capabilities alone.

    return RivvenClient(access, timeout=timeout)
