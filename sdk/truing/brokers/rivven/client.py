"""A Rivven cluster. Each broker has its own topics, config and records, so most operations go to all of them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from truing.brokers.access import BrokerAccess
from truing.brokers.client import Message
from truing.brokers.errors import BrokerError, BrokerRefused, BrokerUnreachable
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven import topics
from truing.brokers.rivven.node import Node, OutcomeUnknown
from truing.brokers.rivven.settings import CAPABILITIES
from truing.brokers.state import TopicState
from truing.brokers.steps import Create, SetConfig, SetPartitions, TopicPlan

T = TypeVar("T")


class RivvenClient:
    """The `ClusterClient` for Rivven; the contract of each method is stated there."""

    capabilities = CAPABILITIES

    def __init__(self, access: BrokerAccess, *, timeout: float) -> None:
        self._nodes = {address: Node(address, access, timeout) for address in access.brokers}

    async def cluster_id(self) -> str | None:
        await self._on_any(lambda node: node.ask(wire.Ping()))
        return None

    async def describe(self, name: str) -> TopicState | None:
        copies = await self._on_all(lambda node: topics.describe(node, name))
        if not any(copies):
            return None
        return TopicState(
            name=name,
            capabilities=CAPABILITIES,
            copies=tuple(filter(None, copies)),
            missing_on=tuple(address for address, copy in zip(self._nodes, copies, strict=True) if copy is None),
        )

    async def apply(self, plan: TopicPlan) -> None:
        if plan.refusal:
            raise BrokerRefused(plan.refusal)
        steps = []
        for step in plan.steps:
            if not isinstance(step, Create | SetPartitions | SetConfig):
                raise BrokerRefused(f"Rivven cannot carry out {type(step).__name__}")
            if step.broker is not None and step.broker not in self._nodes:
                raise BrokerRefused(f"the plan is for broker {step.broker}, which is not one of this client's")
            steps.append(step)

        async def carry_out(node: Node) -> None:
            for step in steps:
                if step.broker in (None, node.address):
                    await topics.carry_out(node, plan.name, step)

        if steps:
            await self._require_all()
            await self._on_all(carry_out)

    async def delete(self, name: str) -> None:
        await self._require_all()
        await self._on_all(lambda node: topics.delete(node, name))

    async def count_messages(self, name: str) -> int:
        return sum(await self._on_all(lambda node: topics.count_messages(node, name)))

    async def consumer_groups(self, name: str) -> list[str]:
        return _union(await self._on_all(lambda node: topics.consumer_groups(node, name)))

    async def list_topics(self, *, partial: bool = False) -> list[str]:
        replies = await self._on_all(lambda node: node.ask(wire.ListTopics()), partial=partial)
        return _union(reply.topics for reply in replies)

    async def publish(
        self, name: str, value: bytes, *, key: bytes | None = None, partition: int | None = None
    ) -> Message:
        async def publish(node: Node) -> Message:
            if await topics.partition_count(node, name) is None:  # Publishing would create it.
                raise BrokerRefused(f"broker {node.address} has no topic {name!r}", node.address)
            try:
                reply = await node.ask(wire.Publish(name, partition, key, value), repeatable=False)
            except OutcomeUnknown as error:
                raise BrokerError(f"{error}; the message may or may not be stored", node.address) from None
            return Message(broker=node.address, partition=reply.partition, offset=reply.offset, key=key, value=value)

        return await self._on_any(publish)

    async def consume(
        self, name: str, *, partition: int | None = None, offset: int = 0, limit: int = 1000, partial: bool = False
    ) -> list[Message]:
        found = await self._on_all(lambda node: topics.consume(node, name, partition, offset, limit), partial=partial)
        if all(messages is None for messages in found):
            raise BrokerRefused(f"no broker that answered has a topic {name!r}")
        return [message for messages in found for message in messages or ()][:limit]

    async def close(self) -> None:
        await asyncio.gather(*(node.close() for node in self._nodes.values()))

    async def _require_all(self) -> None:
        await self._on_all(lambda node: node.ask(wire.Ping()))

    async def _on_all(self, operation: Callable[[Node], Awaitable[T]], *, partial: bool = False) -> list[T]:
        """Lets every broker finish, so that nothing is still being written when an error is raised."""
        outcomes = await asyncio.gather(*map(operation, self._nodes.values()), return_exceptions=True)
        results = [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
        down = []
        for outcome in outcomes:
            if isinstance(outcome, BrokerUnreachable):
                down.append(outcome)
            elif isinstance(outcome, BaseException):
                raise outcome
        if down and not (partial and results):
            raise _combined(down)
        return results

    async def _on_any(self, operation: Callable[[Node], Awaitable[T]]) -> T:
        down = []
        for node in self._nodes.values():
            try:
                return await operation(node)
            except BrokerUnreachable as error:
                down.append(error)
        raise _combined(down)


def _combined(errors: list[BrokerUnreachable]) -> BrokerUnreachable:
    return BrokerUnreachable("; ".join(map(str, errors)), *(broker for error in errors for broker in error.brokers))


def _union(lists: Iterable[list[str]]) -> list[str]:
    return sorted({name for names in lists for name in names})
