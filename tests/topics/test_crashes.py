"""Stops the operator dead after its first write, then after its second, and so on, to the API server or a broker."""

import asyncio
import contextvars
import itertools

import pytest

from tests.reconcile.tap import Tap
from truing.brokers.rivven.node import Node
from truing.testing.waiting import async_eventually

_fuse = contextvars.ContextVar("fuse", default=None)


class Fuse:
    """Lets that many writes through, one at a time. The last one is carried out, and its answer never comes."""

    def __init__(self, writes):
        self._left, self._turn, self.blown = writes, asyncio.Lock(), False

    async def write(self, send):
        async with self._turn:
            answer = await send()
            self._left -= 1
            if not self._left:
                self.blown = True
                await asyncio.Event().wait()
            return answer


class FusedTap(Tap):
    async def send(self, request):
        send = super().send
        return await (send(request) if request.method == "GET" else _fuse.get().write(lambda: send(request)))


@pytest.fixture
def crash(world, monkeypatch):
    """Runs an operator until it has made that many writes, and says whether it got that far."""
    ask = Node.ask

    async def fused(node, request, **options):
        if request.writes and (fuse := _fuse.get()):
            return await fuse.write(lambda: ask(node, request, **options))
        return await ask(node, request, **options)

    async def run(writes):
        _fuse.set(fuse := Fuse(writes))
        async with world.operator(tap=FusedTap(world.connection)):
            finished = asyncio.create_task(world.first_pass())
            await async_eventually(lambda: fuse.blown or finished.done())
            finished.cancel()
        return fuse.blown

    monkeypatch.setattr(Node, "ask", fused)
    return lambda writes: asyncio.create_task(run(writes))


async def test_killed_anywhere_in_a_creation_it_converges_and_keeps_what_was_published_meanwhile(world, crash):
    for writes in itertools.count(1):
        key = await world.declare(name := f"t{writes}", partitions=2, config={"cleanupPolicy": "compact"})
        if not await crash(writes):
            break
        holders = [each.broker for each in getattr(await world.direct.describe(name), "copies", ())]
        for broker in world.brokers:
            if broker.address in holders:
                await world.client_of(broker).publish(name, b"kept")
        async with world.operator():
            await world.reaches(key, "Ready")
            await world.first_pass()
        assert await world.on_brokers(name=name) == [2] * 3
        assert await world.on_brokers("cleanup.policy", name) == ["compact"] * 3
        assert await world.messages(name) == [b"kept"] * len(holders)
    assert world.deletions == []
    assert writes > 1 + 1 + 2 * 3 + 1  # finalizer, claim, a create and a config on each broker, status


async def test_killed_anywhere_in_a_creation_it_leaves_no_topic_if_the_object_is_then_moved_and_deleted(world, crash):
    for writes in itertools.count(1):
        key = await world.declare(f"t{writes}")
        if not await crash(writes):
            break
        await world.edit(key, clusterRef={"name": "other"})
        await world.delete(key)
        async with world.operator():
            await world.gone(key)
        assert await world.direct.list_topics() == []
    assert writes > 9


async def test_killed_anywhere_in_an_update_it_converges_and_loses_no_message(world, crash):
    key = await world.declare(partitions=1)
    async with world.operator():
        await world.reaches(key, "Ready")
    for writes in itertools.count(1):
        await world.direct.publish("orders", b"kept")
        await world.edit(key, partitions=1 + writes, config={"retentionMs": 3_600_000 + writes})
        if not await crash(writes):
            break
        async with world.operator():
            assert (await world.reaches(key, "Ready"))["status"]["currentPartitions"] == 1 + writes
        assert await world.on_brokers() == [1 + writes] * 3
        assert await world.on_brokers("retention.ms") == [str(3_600_000 + writes)] * 3
        assert await world.messages() == [b"kept"] * writes
    assert world.deletions == []
    assert writes > 2 * 3 + 1


async def test_killed_anywhere_in_a_deletion_it_finishes_it(world, crash):
    for writes in itertools.count(1):
        async with world.operator():
            await world.reaches(key := await world.declare(f"t{writes}"), "Ready")
        await world.delete(key)
        if not await crash(writes):
            break
        async with world.operator():
            await world.gone(key)
        assert await world.direct.list_topics() == []
    assert writes > 3 + 1


async def test_killed_anywhere_in_a_conflict_it_still_lets_the_loser_delete_nothing(world, crash):
    older = await world.declare()
    async with world.operator():
        await world.reaches(older, "Ready")
    await world.direct.publish("orders", b"kept")
    world.broker_writes.clear()
    for writes in itertools.count(1):
        younger = await world.declare(namespace=world.there, partitions=9)
        if not await crash(writes):
            break
        await world.delete(younger)
        async with world.operator():
            await world.gone(younger)
    assert (await world.messages(), world.broker_writes) == ([b"kept"], [])
    assert writes > 2
