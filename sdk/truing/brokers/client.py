"""What every kind of broker offers."""

from typing import Protocol

import attrs

from truing.brokers.capabilities import Capabilities
from truing.brokers.state import TopicState
from truing.brokers.steps import TopicPlan


@attrs.frozen(kw_only=True)
class Message:
    broker: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    timestamp_ms: int | None = None


class ClusterClient(Protocol):
    """A cluster's topics. One client serves any number of tasks of one event loop.

    Every method raises a `BrokerError` rather than answer from part of what it needs.
    """

    @property
    def capabilities(self) -> Capabilities: ...

    async def cluster_id(self) -> str | None:
        """Asks any broker. None for a kind whose clusters have no id, and are known by their addresses alone."""

    async def describe(self, name: str) -> TopicState | None:
        """None only when the topic is definitely nowhere in the cluster."""

    async def apply(self, plan: TopicPlan) -> None:
        """Writes nothing if the plan is refused or a broker is down. After a failure part-way, plan again."""

    async def delete(self, name: str) -> None:
        """Writes nothing if a broker is down. A topic that is not there is no error."""

    async def count_messages(self, name: str) -> int:
        """The offsets held in all partitions: an upper bound after compaction, and 0 for a topic that is not there."""

    async def consumer_groups(self, name: str) -> list[str]:
        """The groups that have committed an offset in the topic, sorted."""

    async def list_topics(self, *, partial: bool = False) -> list[str]:
        """All names, sorted. With `partial`, what the reachable brokers know is enough."""

    async def publish(
        self, name: str, value: bytes, *, key: bytes | None = None, partition: int | None = None
    ) -> Message:
        """Writes one message, at most once, to a topic that exists. For demos and tests."""

    async def consume(
        self, name: str, *, partition: int | None = None, offset: int = 0, limit: int = 1000, partial: bool = False
    ) -> list[Message]:
        """Reads what is there now, from one partition or all, without committing. For demos and tests."""

    async def close(self) -> None: ...
