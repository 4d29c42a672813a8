"""Topics on message brokers: one client protocol, and one plan function (`truing.brokers.planning`).

A Rivven broker has its own topics, so list every broker, and never a load balancer. A client sends each at most 4,000
requests a second. A request may have 10 MiB, a reply 16 MiB, and a cluster 1,000 brokers.
"""

from typing import TYPE_CHECKING

from truing.lazy_names import imported_on_first_use

if TYPE_CHECKING:
    from truing.brokers.access import Auth, BrokerAccess, Tls
    from truing.brokers.capabilities import Capabilities
    from truing.brokers.client import ClusterClient, EnforcingClient, Message
    from truing.brokers.connecting import ClusterClients, capabilities_of, connect
    from truing.brokers.errors import (
        AuthenticationFailed,
        BrokerError,
        BrokerRefused,
        BrokerUnreachable,
        InvalidAccess,
        ProtocolError,
    )
    from truing.brokers.state import TopicState
    from truing.brokers.steps import TopicPlan
else:
    __getattr__ = imported_on_first_use(__name__)

__all__ = [
    "Auth",
    "AuthenticationFailed",
    "BrokerAccess",
    "BrokerError",
    "BrokerRefused",
    "BrokerUnreachable",
    "Capabilities",
    "ClusterClient",
    "ClusterClients",
    "EnforcingClient",
    "InvalidAccess",
    "Message",
    "ProtocolError",
    "Tls",
    "TopicPlan",
    "TopicState",
    "capabilities_of",
    "connect",
]
