"""The queue and its timers, on virtual time."""

import asyncio
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reconcile.virtual_time import now, virtually
from truing.reconcile import Backoff, ReconcileError, WorkQueue


def test_a_key_waits_once_and_one_added_while_out_comes_back():
    async def main():
        queue = WorkQueue()
        for key in "aaba":
            queue.add(key)
        assert [await queue.get(), await queue.get(), len(queue)] == ["a", "b", 0]
        queue.add("a")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(queue.get(), 1000)
        queue.done("a")
        assert await queue.get() == "a"

    virtually(main)


def test_the_earlier_timer_stands_and_a_run_cancels_it():
    async def main():
        queue, start = WorkQueue(), now()
        for seconds in (300, 100, 200):
            queue.add_after("a", seconds)
        assert (await queue.get(), now() - start) == ("a", 100)
        queue.add_after("a", 50)
        queue.done("a")
        queue.add("a")
        queue.done(await queue.get())
        await asyncio.sleep(1000)
        assert len(queue) == 0

    virtually(main)


def test_closing_releases_the_workers_and_drops_timers():
    async def main():
        queue = WorkQueue()
        queue.add_after("a", 10)
        waiting = asyncio.gather(queue.get(), queue.get())
        await asyncio.sleep(1)
        queue.close()
        await asyncio.sleep(100)
        assert (await waiting, len(queue)) == ([None, None], 0)

    virtually(main)


def test_groups_take_turns():
    async def main():
        queue = WorkQueue(group_of=lambda key: key[0], group_limit=2)
        for key in ("a1", "a2", "a3", "b1"):
            queue.add(key)
        assert [await queue.get() for _ in range(3)] == ["a1", "b1", "a2"]

    virtually(main)


def test_backoff_doubles_up_to_its_limit():
    assert [Backoff().delay(n) for n in (1, 2, 3, 19, 10**6)] == [0.005, 0.01, 0.02, 1000, 1000]
    assert Backoff.fixed(30).delay(1) == Backoff.fixed(30).delay(9) == 30
    with pytest.raises(ReconcileError, match="first must be above 0"):
        Backoff(0)


@settings(max_examples=150)
@given(
    adds=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5), st.none() | st.integers(0, 6)), max_size=30),
    durations=st.lists(st.integers(0, 5), min_size=1, max_size=5),
    workers=st.integers(1, 4),
    group_limit=st.integers(1, 3),
)
def test_no_wake_up_is_lost_and_no_key_runs_twice_at_once(adds, durations, workers, group_limit):
    async def main():
        queue = WorkQueue(group_of=lambda key: key % 2, group_limit=group_limit)
        owed, running, runs = set(), set(), Counter()

        async def work():
            while (key := await queue.get()) is not None:
                assert key not in running
                running.add(key)
                assert sum(each % 2 == key % 2 for each in running) <= group_limit
                owed.discard(key)  # only a run that starts after the wake-up pays for it
                runs[key] += 1
                await asyncio.sleep(durations[runs.total() % len(durations)])
                running.remove(key)
                queue.done(key)

        working = asyncio.gather(*(work() for _ in range(workers)))
        for pause, key, delay in adds:
            await asyncio.sleep(pause)
            owed.add(key)
            queue.add(key) if delay is None else queue.add_after(key, delay)
        await asyncio.sleep(1000)
        queue.close()
        await working
        assert not owed
        assert runs <= Counter(key for _, key, _ in adds)

    virtually(main)


def test_a_worker_that_is_cancelled_as_it_is_woken_passes_the_key_on():
    async def main():
        queue = WorkQueue()
        first, second = (asyncio.create_task(queue.get()) for _ in range(2))
        await asyncio.sleep(1)
        queue.add("a")
        first.cancel()
        assert await asyncio.wait_for(second, 1000) == "a"

    virtually(main)
