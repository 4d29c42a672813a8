"""What topics hold and who reads them, from offsets and timestamps. No message is fetched."""

import asyncio
from collections.abc import Iterable
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, TopicPartition
from confluent_kafka.admin import OffsetSpec

from truing.brokers.batching import Batcher
from truing.brokers.client import Expiry
from truing.brokers.errors import BrokerError, BrokerRefused
from truing.brokers.kafka.admin import Admin, KafkaRefused, checked, has_code
from truing.brokers.kafka.reading import InFlux, Reader

_GROUPS_AT_ONCE = 50
_FIRST, _END = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
# A new partition is in the metadata before its leader has opened it.
_NO_LEADER_YET = (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.UNKNOWN_TOPIC_OR_PART)

Positions = dict[int, int]  # an offset for each partition
Commits = dict[str, Positions]  # for each group


class Offsets:
    def __init__(self, admin: Admin, reader: Reader) -> None:
        self._admin, self._reader = admin, reader
        self._starts, self._ends, self._by_time = (Batcher(self._look_up) for _ in range(3))
        self._commits = Batcher(self._read_commits)
        self._members = Batcher(self._read_members)

    async def bounds(self, name: str) -> tuple[Positions, Positions]:
        """The first offset of each partition, and the one after its last. A topic that is not there has none."""
        starts = await self._starts.ask(name, _FIRST)
        ends = await self._ends.ask(name, _END)
        return {partition: starts.get(partition, 0) for partition in ends}, ends

    async def commits(self, name: str) -> Commits:
        return await self._commits.ask(name, None)

    async def active_groups(self, name: str) -> list[str]:
        return await self._members.ask(name, None)

    async def older_than(self, name: str, timestamp_ms: int) -> Expiry:
        # The ends are read first, so that what is written meanwhile is not taken for old.
        starts, ends = await self.bounds(name)
        young = await self._by_time.ask(name, OffsetSpec.for_timestamp(max(timestamp_ms, 0)))
        cuts = {part: end if young.get(part, -1) < 0 else min(young[part], end) for part, end in ends.items()}

        def before_cuts(positions: Positions) -> int:
            return sum(max(cut - max(starts[part], positions.get(part, 0)), 0) for part, cut in cuts.items())

        if not (messages := before_cuts({})):
            return Expiry(messages=0, unread={})
        unread = {group: before_cuts(positions) for group, positions in sorted((await self.commits(name)).items())}
        return Expiry(messages=messages, unread={group: count for group, count in unread.items() if count})

    async def _look_up(self, questions: dict[str, OffsetSpec]) -> dict[str, Positions | Exception]:
        answers: dict[str, Any] = {}
        wanted: dict[TopicPartition, OffsetSpec] = {}
        for name, layout in (await self._reader.layouts(questions)).items():
            if isinstance(layout, Exception) or layout is None:
                answers[name] = layout or {}
            elif any(each.leader is None or each.leader.id < 0 for each in layout.partitions):
                answers[name] = BrokerError(f"a partition of {name!r} has no leader, so its offsets cannot be read")
            else:
                answers[name] = {}
                wanted |= {TopicPartition(name, each.id): questions[name] for each in layout.partitions}
        if not wanted:
            return answers
        replies = await self._admin.each(
            lambda library, seconds: library.list_offsets(wanted, request_timeout=seconds), size=len(wanted)
        )
        for place, reply in replies.items():
            if isinstance(reply, Exception):
                message = f"the offsets of {place.topic!r} cannot be read: {reply}"
                answers[place.topic] = (InFlux if has_code(reply, *_NO_LEADER_YET) else BrokerError)(message)
            elif isinstance(answers[place.topic], dict):
                answers[place.topic][place.partition] = reply.offset
        return answers

    async def _groups(self) -> list[str]:
        listed = await self._admin.one(lambda library, seconds: library.list_consumer_groups(request_timeout=seconds))
        if listed.errors:
            raise self._admin.failure(listed.errors[0])
        return sorted({group.group_id for group in listed.valid})

    async def _read_commits(self, questions: dict[str, None]) -> dict[str, Commits]:
        answers: dict[str, Commits] = {name: {} for name in questions}
        groups = await self._groups()
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            for reply in await asyncio.gather(*map(self._commits_of, groups[start : start + _GROUPS_AT_ONCE])):
                for place in reply.topic_partitions:
                    if place.topic in answers and place.offset >= 0:
                        answers[place.topic].setdefault(reply.group_id, {})[place.partition] = place.offset
        return answers

    async def _commits_of(self, group: str) -> Any:
        asked = [ConsumerGroupTopicPartitions(group)]
        replies = await self._admin.each(
            lambda library, seconds: library.list_consumer_group_offsets(asked, request_timeout=seconds)
        )
        return _of_group(group, replies[group])

    async def _read_members(self, questions: dict[str, None]) -> dict[str, list[str]]:
        answers: dict[str, list[str]] = {name: [] for name in questions}
        if groups := await self._groups():
            replies = await self._admin.each(
                lambda library, seconds: library.describe_consumer_groups(groups, request_timeout=seconds),
                size=len(groups),
            )
            for group in groups:
                for name in _assigned(_of_group(group, replies[group]).members) & answers.keys():
                    answers[name].append(group)
        return answers


def _of_group(group: str, reply: Any) -> Any:
    if isinstance(reply, KafkaRefused):
        raise BrokerRefused(f"the consumer group {group!r} cannot be read: {reply}")
    return checked(reply)


def _assigned(members: Iterable[Any]) -> set[str]:
    return {place.topic for member in members if member.assignment for place in member.assignment.topic_partitions}
