"""The stand-in's topics, records and groups."""

import collections
import re
import time
from typing import Any

from truing.brokers.rivven import messages as wire
from truing.testing.broker import config

_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}")
_DEFAULT_PARTITIONS = 3
_MAX_FETCH_RECORDS = 10_000


class Refused(Exception):
    """Becomes an Error reply."""


class Store:
    def __init__(self) -> None:
        self.topics: dict[str, int] = {}
        # Like the real broker's, these two outlive a topic's deletion.
        self.configs: dict[str, dict[str, str]] = {}
        self._logs: dict[tuple[str, int], list[wire.Record]] = collections.defaultdict(list)
        self._earliest: dict[tuple[str, int], int] = {}
        self._groups: dict[str, dict[str, dict[int, int]]] = {}

    def answer(self, request: wire.Request[Any]) -> wire.Reply:
        match request:
            case wire.CreateTopic(topic, partitions):
                return self._create(topic, _DEFAULT_PARTITIONS if partitions is None else partitions)
            case wire.ListTopics():
                return wire.Topics(list(reversed(self.topics)))
            case wire.DeleteTopic(topic):
                self._partitions(topic)
                del self.topics[topic]
                return wire.TopicDeleted()
            case wire.GetMetadata(topic):
                return wire.Metadata(topic, self._partitions(topic))
            case wire.CreatePartitions(topic, total):
                if total <= (current := self._administered(topic)):
                    raise Refused(
                        f"INVALID_PARTITIONS: New partition count {total} must be greater than current count {current}"
                    )
                self.topics[topic] = total
                return wire.PartitionsCreated(topic, total)
            case wire.AlterTopicConfig(topic, entries):
                return self._alter(topic, entries)
            case wire.DescribeTopicConfigs(topics):
                return wire.TopicConfigs([(topic, self._config(topic)) for topic in topics or self.configs])
            case wire.Publish():
                return self._publish(request)
            case wire.Consume():
                return self._consume(request)
            case wire.GetOffsetBounds(topic, partition):
                return wire.OffsetBounds(self._earliest.get((topic, partition), 0), len(self._log(topic, partition)))
            case wire.GetOffsetForTimestamp(topic, partition, since):
                offsets = (record.offset for record in self._log(topic, partition) if record.timestamp_ms >= since)
                return wire.OffsetForTimestamp(next(offsets, None))
            case wire.DeleteRecords(topic, targets):
                self._administered(topic)
                return wire.RecordsDeleted(topic, [self._truncate(topic, *target) for target in targets])
            case wire.CommitOffset():
                return self._commit(request)
            case wire.GetOffset(group, topic, partition):
                _check_group(group, "INVALID_CONSUMER_GROUP")
                _check_topic(topic)
                return wire.Offset(self._groups.get(group, {}).get(topic, {}).get(partition))
            case wire.ListGroups():
                return wire.Groups(list(self._groups))
            case wire.DescribeGroup(group):
                return wire.GroupDescription(group, self._group(group))
            case wire.DeleteGroup(group):
                self._group(group)
                del self._groups[group]
                return wire.GroupDeleted()
        raise Refused(f"UNSUPPORTED: the stand-in does not answer {type(request).__name__}")

    def _partitions(self, topic: str) -> int:
        _check_topic(topic)
        if topic not in self.topics:
            raise Refused(f"Topic not found: {topic}")
        return self.topics[topic]

    def _administered(self, topic: str) -> int:
        if topic not in self.topics:
            raise Refused(f"UNKNOWN_TOPIC_OR_PARTITION: Topic '{topic}' not found")
        return self.topics[topic]

    def _log(self, topic: str, partition: int) -> list[wire.Record]:
        if partition >= self._partitions(topic):
            raise Refused(f"Partition {partition} not found for topic '{topic}'")
        return self._logs.get((topic, partition), [])

    def _create(self, topic: str, partitions: int) -> wire.Reply:
        _check_topic(topic)
        if not 1 <= partitions <= 1000:
            raise Refused(f"INVALID_PARTITION_COUNT: must be between 1 and 1000, got {partitions}")
        if topic in self.topics:
            raise Refused(f"Topic '{topic}' already exists")
        self.topics[topic] = partitions
        return wire.TopicCreated(topic, partitions)

    def _alter(self, topic: str, entries: list[tuple[str, str | None]]) -> wire.Reply:
        self._administered(topic)
        stored = self.configs.setdefault(topic, dict(config.DEFAULTS))
        for key, value in entries:
            try:
                stored[key] = config.parsed(key, value)
            except ValueError as error:
                raise Refused(f"INVALID_CONFIG: {error}") from None
        return wire.TopicConfigAltered(topic, len(entries))

    def _config(self, topic: str) -> dict[str, wire.ConfigValue]:
        stored = self.configs.get(topic, config.DEFAULTS)
        return {key: wire.ConfigValue(value, value == config.DEFAULTS[key]) for key, value in stored.items()}

    def _publish(self, request: wire.Publish) -> wire.Reply:
        _check_topic(request.topic)
        count = self.topics.setdefault(request.topic, _DEFAULT_PARTITIONS)
        partition = request.partition
        if partition is None:
            partition = 0 if request.key is None else (_murmur2(request.key) & 0x7FFFFFFF) % count
        _check_partition(partition, count)
        log = self._logs[request.topic, partition]
        log.append(wire.Record(len(log), partition, request.key, request.value, time.time_ns() // 1_000_000, []))
        return wire.Published(len(log) - 1, partition)

    def _consume(self, request: wire.Consume) -> wire.Reply:
        _check_partition(request.partition, self._partitions(request.topic))
        start = max(request.offset, self._earliest.get((request.topic, request.partition), 0))
        log = self._log(request.topic, request.partition)
        return wire.Records(log[start : start + min(request.max_messages, _MAX_FETCH_RECORDS)])

    def _truncate(self, topic: str, partition: int, offset: int) -> tuple[int, int, str | None]:
        if partition >= self.topics[topic]:
            return partition, 0, f"UNKNOWN_TOPIC_OR_PARTITION: Partition {partition} not found"
        earliest, latest = self._earliest.get((topic, partition), 0), len(self._log(topic, partition))
        if offset > latest:
            return partition, earliest, f"OFFSET_OUT_OF_RANGE: Target offset {offset} exceeds latest offset {latest}"
        self._earliest[topic, partition] = max(earliest, offset)
        return partition, offset, None

    def _commit(self, request: wire.CommitOffset) -> wire.Reply:
        topic, partition, offset = request.topic, request.partition, request.offset
        _check_group(request.group, "INVALID_CONSUMER_GROUP")
        _check_topic(topic)
        if topic not in self.topics:
            raise Refused(f"UNKNOWN_TOPIC: topic '{topic}' does not exist")
        if partition >= self.topics[topic]:
            raise Refused(f"UNKNOWN_PARTITION: partition {partition} does not exist in topic '{topic}'")
        if offset > (latest := len(self._log(topic, partition))):
            raise Refused(
                f"OFFSET_OUT_OF_RANGE: offset {offset} exceeds latest offset {latest} for partition {partition}"
            )
        self._groups.setdefault(request.group, {}).setdefault(topic, {})[partition] = offset
        return wire.OffsetCommitted()

    def _group(self, group: str) -> dict[str, dict[int, int]]:
        _check_group(group, "INVALID_GROUP_ID")
        if group not in self._groups:
            raise Refused(f"Consumer group '{group}' not found")
        return {topic: dict(offsets) for topic, offsets in self._groups[group].items()}


def _check_topic(name: str) -> None:
    if not name:
        why = "Topic name cannot be empty"
    elif (length := len(name.encode())) > 255:
        why = f"Topic name too long: {length} chars (max: 255)"
    elif not _NAME.fullmatch(name):
        why = (
            f"Invalid topic name '{name}': "
            "must start with alphanumeric and contain only alphanumeric, dots, hyphens, underscores"
        )
    elif ".." in name:
        why = f"Invalid topic name '{name}': path traversal patterns not allowed"
    else:
        return
    raise Refused(f"INVALID_TOPIC_NAME: {why}")


def _check_group(name: str, code: str) -> None:
    if not _NAME.fullmatch(name):
        raise Refused(f"{code}: Invalid consumer group ID: {name}")


def _check_partition(partition: int, count: int) -> None:
    if partition >= count:
        raise Refused(f"INVALID_PARTITION: Invalid partition {partition}: must be < {count}")


def _murmur2(data: bytes) -> int:
    """Kafka's hash of a key."""
    factor, mask = 0x5BD1E995, 0xFFFFFFFF
    state = 0x9747B28C ^ len(data)
    whole = len(data) // 4 * 4
    for start in range(0, whole, 4):
        word = int.from_bytes(data[start : start + 4], "little") * factor & mask
        state = (state * factor ^ (word ^ word >> 24) * factor) & mask
    if tail := data[whole:]:
        state = (state ^ int.from_bytes(tail, "little")) * factor & mask
    state = (state ^ state >> 13) * factor & mask
    return state ^ state >> 15
