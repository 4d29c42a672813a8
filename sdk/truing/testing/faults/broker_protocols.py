"""The little that a proxy must know of each broker's frames. Both protocols put a 4-byte length before each."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from truing.brokers.errors import ProtocolError
from truing.brokers.rivven import codec

_KAFKA_WRITES = {
    0: "Produce",
    8: "OffsetCommit",
    19: "CreateTopics",
    20: "DeleteTopics",
    21: "DeleteRecords",
    30: "CreateAcls",
    31: "DeleteAcls",
    33: "AlterConfigs",
    37: "CreatePartitions",
    42: "DeleteGroups",
    44: "IncrementalAlterConfigs",
    45: "AlterPartitionReassignments",
    47: "OffsetDelete",
}
_KAFKA_ADVERTISEMENTS = {3: "Metadata", 10: "FindCoordinator", 60: "DescribeCluster"}
_KAFKA_READS = {1: "Fetch", 2: "ListOffsets", 18: "ApiVersions", 29: "DescribeAcls", 32: "DescribeConfigs"}
_KAFKA_NAMES = _KAFKA_WRITES | _KAFKA_ADVERTISEMENTS | _KAFKA_READS


class Asked(NamedTuple):
    name: str
    writes: bool
    is_answered: bool = True


class BrokerProtocol(Protocol):
    def read(self, request: bytes) -> Asked: ...

    def redirect(self, asked: Asked, reply: bytes) -> bytes:
        """The reply, with the proxies' addresses wherever a client would follow the brokers' own."""


class Rivven:
    def read(self, request: bytes) -> Asked:
        try:
            message = codec.decode_request(request)[1]
        except ProtocolError:
            return Asked("unknown request", writes=False)
        return Asked(f"{type(message).__name__} {getattr(message, 'topic', '')}".rstrip(), message.writes)

    def redirect(self, asked: Asked, reply: bytes) -> bytes:
        return reply


class Kafka:
    """`ports` gives the proxy's port for each host and port that the cluster advertises."""

    def __init__(self, ports: Mapping[tuple[str, int], int]) -> None:
        self._ports = ports

    def read(self, request: bytes) -> Asked:
        key = int.from_bytes(request[:2])
        is_answered = key != 0 or _acks(request) != 0
        return Asked(_KAFKA_NAMES.get(key, f"request {key}"), key in _KAFKA_WRITES, is_answered)

    def redirect(self, asked: Asked, reply: bytes) -> bytes:
        # In every version of these replies a port follows its host, so no layout need be known.
        if asked.name in _KAFKA_ADVERTISEMENTS.values():
            for (host, port), own in self._ports.items():
                reply = reply.replace(host.encode() + port.to_bytes(4), host.encode() + own.to_bytes(4))
        return reply


def _acks(produce: bytes) -> int:
    """It follows the client's id and, from version 3, a transaction's; a transaction always asks for a reply."""
    version = int.from_bytes(produce[2:4])
    at = 10 + max(int.from_bytes(produce[8:10], signed=True), 0)
    no_transaction = b"\0\0" if version >= 9 else b"\xff\xff" if version >= 3 else b""
    if not produce.startswith(no_transaction, at):
        return -1
    at += len(no_transaction)
    return int.from_bytes(produce[at : at + 2], signed=True)
