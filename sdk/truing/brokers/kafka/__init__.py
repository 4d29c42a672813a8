"""Apache Kafka, through the admin client of confluent-kafka."""

import importlib.util

from truing.brokers.access import BrokerAccess
from truing.brokers.client import ClusterClient
from truing.brokers.errors import InvalidAccess
from truing.brokers.kafka.settings import CAPABILITIES

__all__ = ["CAPABILITIES", "connect"]


def connect(access: BrokerAccess, *, timeout: float) -> ClusterClient:
    if importlib.util.find_spec("confluent_kafka") is None:
        raise InvalidAccess("kafka:// brokers need the extra `kafka`: install pulumi-truing[kafka]")
    from truing.brokers.kafka.client import KafkaClient  # Planning needs the capabilities alone.

    return KafkaClient(access, timeout=timeout)
