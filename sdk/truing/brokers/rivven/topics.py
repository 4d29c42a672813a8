"""A topic on one broker. Every write here may be repeated after a lost reply."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from truing.brokers.client import Message
from truing.brokers.errors import BrokerRefused
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.node import Node, Refusal
from truing.brokers.rivven.opening import not_rivven
from truing.brokers.rivven.settings import CAPABILITIES
from truing.brokers.state import TopicCopy
from truing.brokers.steps import Create, SetConfig, SetPartitions

MAX_PARTITIONS_AT_CREATE = 1000
_BATCH = 256
_FETCH_BYTES = 1024 * 1024

T = TypeVar("T")
Item = TypeVar("Item")


def _is_missing(refusal: Refusal, name: str) -> bool:
    return refusal.text == f"Topic not found: {name}"


async def partition_count(node: Node, name: str) -> int | None:
    try:
        return (await node.ask(wire.GetMetadata(name))).partitions
    except Refusal as refusal:
        if _is_missing(refusal, name):
            return None
        raise


async def describe(node: Node, name: str) -> TopicCopy | None:
    # Config alone would not tell: the broker describes any name.
    if (partitions := await partition_count(node, name)) is None:
        return None
    config = dict((await node.ask(wire.DescribeTopicConfigs([name]))).topics).get(name)
    if config is None:
        raise not_rivven(node.address, f"it left topic {name!r} out of its description")
    return TopicCopy(
        broker=node.address,
        partitions=partitions,
        config={key: entry.value for key, entry in config.items()},
        overridden=frozenset(key for key, entry in config.items() if not entry.is_default),
    )


async def carry_out(node: Node, name: str, step: Create | SetPartitions | SetConfig) -> None:
    match step:
        case Create():
            await _create(node, name, step)
        case SetPartitions():
            await _grow(node, name, step.wanted)
        case SetConfig():
            await node.ask(wire.AlterTopicConfig(name, list(step.changes.items())))


async def _create(node: Node, name: str, step: Create) -> None:
    at_first = min(step.partitions, MAX_PARTITIONS_AT_CREATE)
    try:
        await node.ask(wire.CreateTopic(name, at_first))
    except Refusal as refusal:
        # Unless our own lost try can have made it, the topic is someone else's.
        may_be_ours = refusal.repeated and refusal.text == f"Topic '{name}' already exists"
        if not may_be_ours or await partition_count(node, name) != at_first:
            raise
    # A deleted topic of this name leaves its config behind, so every key is set or reset.
    config = {**dict.fromkeys(CAPABILITIES.config_keys), **step.config}
    await node.ask(wire.AlterTopicConfig(name, list(config.items())))
    if step.partitions > at_first:
        await _grow(node, name, step.partitions)


async def _grow(node: Node, name: str, partitions: int) -> None:
    try:
        await node.ask(wire.CreatePartitions(name, partitions))
    except Refusal as refusal:
        if not refusal.text.startswith("INVALID_PARTITIONS") or await partition_count(node, name) != partitions:
            raise


async def delete(node: Node, name: str) -> None:
    try:
        await node.ask(wire.DeleteTopic(name))
    except Refusal as refusal:
        if not _is_missing(refusal, name):
            raise


async def count_messages(node: Node, name: str) -> int:
    partitions = range(await partition_count(node, name) or 0)
    bounds = await _each(partitions, lambda partition: node.ask(wire.GetOffsetBounds(name, partition)))
    if any(bound.latest < bound.earliest for bound in bounds):
        raise not_rivven(node.address, f"it says that a partition of {name!r} ends before it starts")
    return sum(bound.latest - bound.earliest for bound in bounds)


async def consumer_groups(node: Node, name: str) -> list[str]:
    async def reads_topic(group: str) -> bool:
        try:
            return name in (await node.ask(wire.DescribeGroup(group))).offsets
        except Refusal as refusal:
            if refusal.text == f"Consumer group '{group}' not found":  # Deleted since it was listed.
                return False
            raise

    groups = (await node.ask(wire.ListGroups())).groups
    return [group for group, reads in zip(groups, await _each(groups, reads_topic), strict=True) if reads]


async def consume(node: Node, name: str, partition: int | None, offset: int, limit: int) -> list[Message] | None:
    if limit < 0:
        raise BrokerRefused(f"limit must not be negative, but is {limit}")
    if (count := await partition_count(node, name)) is None:
        return None
    messages: list[Message] = []
    for index in range(count) if partition is None else [partition]:
        # The broker puts no bound on a reply's bytes, so ask for few until the records' size is known.
        position, batch = offset, 1
        while len(messages) < limit:
            records = (await node.ask(wire.Consume(name, index, position, min(limit - len(messages), batch)))).records
            # After a crash the broker repeats records under offset 0, which would send us round in circles.
            records = [record for record in records if record.offset >= position]
            if not records:
                break
            position = max(record.offset for record in records) + 1
            largest = max(len(record.value) + len(record.key or b"") for record in records)
            batch = max(1, min(batch * 4, 10_000, _FETCH_BYTES // (largest + 1)))
            messages += [
                Message(
                    broker=node.address,
                    partition=index,
                    offset=record.offset,
                    key=record.key,
                    value=record.value,
                    timestamp_ms=record.timestamp_ms,
                )
                for record in records
            ]
    return messages


async def _each(items: Sequence[Item], operation: Callable[[Item], Awaitable[T]]) -> list[T]:
    """Pipelines the operation over the items, a batch at a time, and stops at the first batch that fails."""
    results = []
    for start in range(0, len(items), _BATCH):
        for outcome in await asyncio.gather(*map(operation, items[start : start + _BATCH]), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
    return results
