"""Rivven 0.0.22, over its own wire protocol."""

from truing.brokers.access import BrokerAccess
from truing.brokers.client import ClusterClient
from truing.brokers.rivven.settings import CAPABILITIES

__all__ = ["CAPABILITIES", "connect"]


def connect(access: BrokerAccess, *, timeout: float) -> ClusterClient:
    from truing.brokers.rivven.client import RivvenClient  # Planning needs the capabilities alone.

    return RivvenClient(access, timeout=timeout)
