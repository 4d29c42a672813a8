"""The table of Rivven's messages: each one's tag, its fields in wire order, and for a request, its reply."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args

import attrs

from truing.brokers.rivven.postcard import I64, U8, U16, U32, U64

PROTOCOL_VERSION = 2


class Reply:
    tag: ClassVar[int]


R = TypeVar("R", bound=Reply)
M = TypeVar("M")


class Request(Generic[R]):
    tag: ClassVar[int]
    reply: ClassVar[type[Reply]]
    writes: ClassVar[bool]


REQUESTS: dict[int, type[Request[Any]]] = {}
REPLIES: dict[int, type[Reply]] = {}


@dataclass_transform(field_specifiers=(attrs.field,))
def _message(tag: int, *, writes: bool = False) -> Callable[[type[M]], type[M]]:
    def register(declared: Any) -> Any:
        cls = attrs.define(declared, slots=False)
        cls.tag = tag
        if issubclass(cls, Request):
            cls.writes = writes
            (cls.reply,) = get_args(declared.__orig_bases__[0])
            REQUESTS[tag] = cls
        else:
            REPLIES[tag] = cls
        return cls

    return register


@attrs.define
class Record:
    offset: U64
    partition: U32
    key: bytes | None
    value: bytes
    timestamp_ms: I64
    headers: list[tuple[str, bytes]]


@attrs.define
class BrokerInfo:
    node_id: str
    host: str
    port: U16
    rack: str | None


@attrs.define
class PartitionInfo:
    partition: U32
    leader: str | None
    replicas: list[str]
    isr: list[str]
    offline: bool


@attrs.define
class ConfigValue:
    value: str
    is_default: bool
    read_only: bool = False
    sensitive: bool = False


@_message(0)
class Authenticated(Reply):
    session_id: str = attrs.field(repr=False)
    expires_in: U64


@_message(1)
class ScramServerFirst(Reply):
    message: bytes


@_message(2)
class ScramServerFinal(Reply):
    message: bytes = attrs.field(repr=False)
    session_id: str | None = attrs.field(repr=False)
    expires_in: U64 | None


@_message(3)
class Published(Reply):
    offset: U64
    partition: U32


@_message(4)
class Records(Reply):
    records: list[Record]


@_message(5)
class TopicCreated(Reply):
    topic: str
    partitions: U32


@_message(6)
class Topics(Reply):
    topics: list[str]


@_message(7)
class TopicDeleted(Reply):
    pass


@_message(8)
class OffsetCommitted(Reply):
    pass


@_message(9)
class Offset(Reply):
    offset: U64 | None


@_message(10)
class Metadata(Reply):
    topic: str
    partitions: U32


@_message(11)
class ClusterMetadata(Reply):
    controller_id: str | None
    brokers: list[BrokerInfo]
    topics: list[tuple[str, bool, list[PartitionInfo]]]


@_message(12)
class Pong(Reply):
    pass


@_message(13)
class OffsetBounds(Reply):
    earliest: U64
    latest: U64


@_message(14)
class Groups(Reply):
    groups: list[str]


@_message(15)
class GroupDescription(Reply):
    group: str
    offsets: dict[str, dict[U32, U64]]


@_message(16)
class GroupDeleted(Reply):
    pass


@_message(17)
class OffsetForTimestamp(Reply):
    offset: U64 | None


@_message(18)
class Error(Reply):
    message: str


@_message(30)
class Throttled(Reply):
    throttle_time_ms: U64
    quota_type: str
    entity: str


@_message(31)
class TopicConfigAltered(Reply):
    topic: str
    changed: U64


@_message(32)
class PartitionsCreated(Reply):
    topic: str
    partitions: U32


@_message(33)
class RecordsDeleted(Reply):
    topic: str
    results: list[tuple[U32, U64, str | None]]


@_message(34)
class TopicConfigs(Reply):
    topics: list[tuple[str, dict[str, ConfigValue]]]


@_message(35)
class HandshakeResult(Reply):
    server_version: U32
    compatible: bool
    message: str


@_message(0)
class Authenticate(Request[Authenticated]):
    username: str
    password: str = attrs.field(repr=False)
    require_tls: bool


@_message(1)
class SaslAuthenticate(Request[Authenticated]):
    mechanism: bytes
    credentials: bytes = attrs.field(repr=False)


@_message(2)
class ScramClientFirst(Request[ScramServerFirst]):
    message: bytes


@_message(3)
class ScramClientFinal(Request[ScramServerFinal]):
    message: bytes = attrs.field(repr=False)


@_message(4, writes=True)
class Publish(Request[Published]):
    topic: str
    partition: U32 | None
    key: bytes | None
    value: bytes
    leader_epoch: U64 | None = None


@_message(5)
class Consume(Request[Records]):
    topic: str
    partition: U32
    offset: U64
    max_messages: U32
    isolation: U8 | None = None
    max_wait_ms: U64 | None = None


@_message(6, writes=True)
class CreateTopic(Request[TopicCreated]):
    topic: str
    partitions: U32 | None


@_message(7)
class ListTopics(Request[Topics]):
    pass


@_message(8, writes=True)
class DeleteTopic(Request[TopicDeleted]):
    topic: str


@_message(9, writes=True)
class CommitOffset(Request[OffsetCommitted]):
    group: str
    topic: str
    partition: U32
    offset: U64


@_message(10)
class GetOffset(Request[Offset]):
    group: str
    topic: str
    partition: U32


@_message(11)
class GetMetadata(Request[Metadata]):
    topic: str


@_message(12)
class GetClusterMetadata(Request[ClusterMetadata]):
    topics: list[str]


@_message(13)
class Ping(Request[Pong]):
    pass


@_message(14)
class GetOffsetBounds(Request[OffsetBounds]):
    topic: str
    partition: U32


@_message(15)
class ListGroups(Request[Groups]):
    pass


@_message(16)
class DescribeGroup(Request[GroupDescription]):
    group: str


@_message(17, writes=True)
class DeleteGroup(Request[GroupDeleted]):
    group: str


@_message(18)
class GetOffsetForTimestamp(Request[OffsetForTimestamp]):
    topic: str
    partition: U32
    timestamp_ms: I64


@_message(29, writes=True)
class AlterTopicConfig(Request[TopicConfigAltered]):
    topic: str
    entries: list[tuple[str, str | None]]


@_message(30, writes=True)
class CreatePartitions(Request[PartitionsCreated]):
    topic: str
    partitions: U32
    assignments: list[list[str]] = attrs.field(factory=list)


@_message(31, writes=True)
class DeleteRecords(Request[RecordsDeleted]):
    topic: str
    offsets: list[tuple[U32, U64]]


@_message(32)
class DescribeTopicConfigs(Request[TopicConfigs]):
    topics: list[str]


@_message(33)
class Handshake(Request[HandshakeResult]):
    version: U32
    client_id: str
