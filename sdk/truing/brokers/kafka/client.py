"""A Kafka cluster. Concurrent calls about different topics travel in shared requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import attrs

from truing.brokers.access import BrokerAccess
from truing.brokers.client import Expiry, Message, Objection
from truing.brokers.errors import BrokerRefused, NotCreated
from truing.brokers.kafka import messages
from truing.brokers.kafka.acls import NEEDS_ALTER, Acls, AclsUnavailable
from truing.brokers.kafka.admin import Admin, KafkaRefused
from truing.brokers.kafka.offsets import Offsets
from truing.brokers.kafka.reading import InFlux, Overrides, Reader
from truing.brokers.kafka.settings import CAPABILITIES
from truing.brokers.kafka.writing import TopicStep, Writer, objection
from truing.brokers.state import Defaults, TopicAcls, TopicState
from truing.brokers.steps import Create, SetAcls, SetConfig, SetPartitions, SetReplication, Step, TopicPlan

T = TypeVar("T")

# How many times `timeout` a cluster may take to show a change. Opening thousands of logs is slow.
_PATIENCE = 12


class KafkaClient:
    """The `EnforcingClient` for Kafka; the contract of each method is stated there."""

    capabilities = CAPABILITIES

    def __init__(self, access: BrokerAccess, *, timeout: float) -> None:
        self._admin = Admin(access, timeout)
        self._acls = Acls(self._admin)
        self._reader = Reader(self._admin, self._acls)
        self._writer = Writer(self._admin)
        self._offsets = Offsets(self._admin, self._reader)

    async def cluster_id(self) -> str | None:
        return (await self._admin.cluster()).id

    async def describe(self, name: str) -> TopicState | None:
        return await self._settled(lambda: self._reader.state(name))

    async def defaults(self) -> Defaults:
        return await self._reader.defaults()

    async def acls(self, name: str) -> TopicAcls:
        return await self._acls.of(name)

    async def dry_run(self, plan: TopicPlan) -> list[Objection]:
        objections = []
        for step in plan.steps:
            try:
                if isinstance(step, TopicStep):
                    await self._writer.carry_out(plan.name, step, dry_run=True)
                elif isinstance(step, SetAcls):  # Kafka has no dry run for these.
                    own = (await self._acls.of(plan.name)).own
                    if (step.remove or own != step.add) and not await self._acls.may_change():
                        objections.append(Objection("acls", NEEDS_ALTER, forbidden=True))
            except AclsUnavailable as error:
                objections.append(Objection("acls", f"cannot be managed: {error}"))
            except KafkaRefused as refusal:
                if not isinstance(step, TopicStep):
                    raise
                objections.append(objection(step, refusal))
        return objections

    async def apply(self, plan: TopicPlan) -> TopicState | None:
        if plan.refusal or any(isinstance(step, SetReplication) for step in plan.steps):
            raise BrokerRefused(plan.refusal or "Truing does not move a Kafka topic's replicas")
        # One step is all or nothing by itself. Of several, none is begun unless all would pass.
        if len(plan.steps) > 1 and (objections := await self.dry_run(plan)):
            raise _refusal(plan.steps[0], objections[0])
        steps = [await self._carry_out(plan.name, step) for step in plan.steps]
        return await self._settled(lambda: self._showing(plan.name, steps)) if steps else None

    async def delete(self, name: str) -> None:
        if problem := CAPABILITIES.name_problem(name):
            raise BrokerRefused(f"{name!r} was not deleted: its name {problem}")
        if (before := await self.describe(name)) is None:
            return
        try:
            await self._writer.delete(name)
        except KafkaRefused as refusal:
            raise BrokerRefused(f"Kafka refuses to delete {name!r}: {refusal}") from None

        async def gone() -> None:
            # A client may have had it created anew at once, which gives it another id.
            if (now := await self._reader.state(name)) and now.topic_id == before.topic_id:
                raise InFlux(f"Kafka accepted the deletion of {name!r}, but still shows it")

        await self._settled(gone)

    async def count_messages(self, name: str) -> int:
        async def count() -> int:
            starts, ends = await self._offsets.bounds(name)
            # A broker that lags knows no partition of it, and a count of 0 would let the topic be deleted.
            if not ends and await self._reader.state(name):
                raise InFlux(f"the brokers disagree on whether {name!r} exists, so its messages cannot be counted")
            return sum(ends.values()) - sum(starts.values())

        return await self._settled(count)

    async def older_than(self, name: str, timestamp_ms: int) -> Expiry:
        return await self._settled(lambda: self._offsets.older_than(name, timestamp_ms))

    async def consumer_groups(self, name: str) -> list[str]:
        return sorted(await self._offsets.commits(name))

    async def active_groups(self, name: str) -> list[str]:
        return await self._offsets.active_groups(name)

    async def list_topics(self, *, partial: bool = False) -> list[str]:
        return sorted(name for name in await self._admin.topic_names() if not name.startswith("__"))

    async def publish(
        self, name: str, value: bytes, *, key: bytes | None = None, partition: int | None = None
    ) -> Message:
        await self._served(name, partition)
        return await asyncio.to_thread(messages.publish, self._admin, name, value, key, partition)

    async def consume(
        self, name: str, *, partition: int | None = None, offset: int = 0, limit: int = 1000, partial: bool = False
    ) -> list[Message]:
        first, ends = await self._served(name, partition)
        starts = {each: max(offset, first[each]) for each in first if partition in (None, each)}
        starts = {each: start for each, start in starts.items() if start < ends[each]}
        return await asyncio.to_thread(messages.consume, self._admin, name, starts, limit) if starts else []

    async def close(self) -> None:
        await self._admin.close()

    async def _served(self, name: str, partition: int | None) -> tuple[dict[int, int], dict[int, int]]:
        starts, ends = await self._settled(lambda: self._offsets.bounds(name))
        if not ends:
            raise BrokerRefused(f"Kafka has no topic {name!r}")
        if partition is not None and partition not in ends:
            raise BrokerRefused(f"the topic {name!r} has no partition {partition}")
        return starts, ends

    async def _carry_out(self, name: str, step: Step) -> Step:
        """Returns the step as it was carried out."""
        try:
            if isinstance(step, TopicStep):
                await self._writer.carry_out(name, step)
            elif isinstance(step, SetAcls):
                if step.remove is None:
                    step = attrs.evolve(step, remove=(await self._acls.of(name)).own - step.add)
                await self._acls.change(name, step.add, step.remove or frozenset())
        except KafkaRefused as refusal:
            if isinstance(step, TopicStep):
                raise _refusal(step, objection(step, refusal)) from None
            raise BrokerRefused(f"acls: Kafka refuses to change them: {refusal}") from None
        return step

    async def _showing(self, name: str, steps: list[Step]) -> TopicState | None:
        state = await self._reader.state(name)
        if state is None and not any(isinstance(step, TopicStep) for step in steps):
            return None  # Only ACLs were changed, and those outlive their topic.
        shown = state is not None and all(_shows(state, step) for step in steps)
        settings = [step for step in steps if isinstance(step, Create | SetConfig)]
        if shown and settings and len((await self._admin.cluster()).nodes) > 1:
            accounts = await self._reader.overrides_on_each_broker(name)
            shown = all(_has_settings(account, step) for account in accounts for step in settings)
        if not shown:
            raise InFlux(f"Kafka accepted the change to {name!r}, but does not show it")
        return state

    async def _settled(self, read: Callable[[], Awaitable[T]]) -> T:
        deadline, pause = time.monotonic() + _PATIENCE * self._admin.timeout, 0.02
        while True:
            try:
                return await read()
            except InFlux:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.5)


def _refusal(step: Step, found: Objection) -> BrokerRefused:
    kind = NotCreated if isinstance(step, Create) else BrokerRefused
    return kind(f"{found.setting}: {found.message}" if found.setting else found.message)


def _shows(state: TopicState, step: Step) -> bool:
    if isinstance(step, SetAcls):
        return state.acls is not None and step.add <= state.acls and state.acls.isdisjoint(step.remove or ())
    if isinstance(step, SetPartitions):
        return state.partitions >= step.wanted
    if isinstance(step, Create) and any(each.leader is None for each in state.partition_states or ()):
        return False
    if isinstance(step, Create) and state.partitions < step.partitions:
        return False
    (copy,) = state.copies
    return isinstance(step, Create | SetConfig) and _has_settings({k: copy.config[k] for k in copy.overridden}, step)


def _has_settings(overrides: Overrides | None, step: Create | SetConfig) -> bool:
    if isinstance(step, Create):  # Its settings come into being with it.
        return overrides is not None
    return overrides is not None and all(overrides.get(key) == value for key, value in step.changes.items())
