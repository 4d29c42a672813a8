"""A whole operator's timers on virtual time, against a stand-in for the API server that holds ConfigMaps."""

import asyncio
import contextlib
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reconcile.virtual_time import now, virtually
from truing.kube import CONFIG_MAPS, Listing, Unreachable, WatchEvent
from truing.reconcile import Backoff, Controller, Failed, Key, Operator, Progressing, Ready, Stalled


class StandInClient:
    field_manager = "stand-in"

    def __init__(self, *names):
        self.versions, self.events, self.watches = itertools.count(1), asyncio.Queue(), []
        self.items = [self.make(name) for name in names]
        self.down = False

    def make(self, name):
        return {"metadata": {"name": name, "namespace": "n", "uid": name, "resourceVersion": str(next(self.versions))}}

    def edit(self, name):
        self.events.put_nowait(WatchEvent("MODIFIED", raw := self.make(name)))
        return raw["metadata"]["resourceVersion"]

    async def pages(self, *_, **__):
        yield Listing(self.items, "1")

    async def watch(self, path, **query):
        self.watches.append(now())
        if self.down:
            raise Unreachable("no route")
        while True:  # it never ends a watch, as a dead connection would not
            yield await self.events.get()


def starts(outcomes, seconds, **options):
    """When each run began, for an object whose runs end as given."""
    times, endings = [], itertools.chain(outcomes, itertools.repeat(None))

    async def reconcile(obj, ctx):
        times.append(round(now(), 3))
        ending = next(endings)
        return await ending() if callable(ending) else ending

    async def main():
        async with Operator(Controller(CONFIG_MAPS, reconcile, **options), client=StandInClient("a")):
            await asyncio.sleep(seconds)

    virtually(main)
    return [round(time - times[0], 3) for time in times]


def test_failures_back_off_and_a_success_starts_over():
    failed = Failed("Down")
    outcomes = [failed, failed, failed, Ready(requeue_after=100), failed]
    assert starts(outcomes, 1000, backoff=Backoff(1, 3)) == [0, 1, 3, 6, 106, 107]


def test_fixed_retry_and_resync_intervals_hold():
    outcomes = [Failed("Down"), Failed("Down"), Stalled("Bad"), Progressing("Soon", requeue_after=10)]
    assert starts(outcomes, 320, backoff=Backoff.fixed(30), resync=120) == [0, 30, 60, 180, 190, 310]


@pytest.mark.parametrize("outcome", [None, Stalled("Bad"), Progressing("Soon")])
def test_only_a_failure_is_retried(outcome):
    assert starts([outcome], 2000) == [0]


def test_a_run_that_hangs_is_cancelled_and_retried():
    assert starts([asyncio.Event().wait], 500, timeout=40, backoff=Backoff.fixed(5)) == [0, 45]


def test_a_leaked_cancellation_or_a_wrong_result_is_a_failure_and_costs_no_worker():
    async def leak():
        raise asyncio.CancelledError

    assert starts([leak, "done"], 100, concurrency=1, backoff=Backoff.fixed(5)) == [0, 5, 10]


@pytest.mark.parametrize(("run_takes", "stop_takes", "finished"), [(11, 10, ["a"]), (500, 20, [])])
def test_a_stop_waits_for_current_runs_within_the_grace_and_starts_no_more(run_takes, stop_takes, finished):
    done = []

    async def reconcile(obj, ctx):
        await asyncio.sleep(run_takes)
        done.append(ctx.key.name)

    async def main():
        async with Operator(Controller(CONFIG_MAPS, reconcile, concurrency=1), client=StandInClient("a", "b")):
            await asyncio.sleep(1)
            stopped = now()
        return now() - stopped

    assert (virtually(main), done) == (pytest.approx(stop_takes), finished)


def test_one_slow_group_leaves_workers_for_the_others():
    began = {}

    async def reconcile(obj, ctx):
        began[ctx.key.name] = now()
        await asyncio.sleep(100 if ctx.key.name.startswith("slow") else 0)

    async def main():
        groups = {"group_by": lambda obj: obj["metadata"]["name"][:4], "group_concurrency": 2}
        controller = Controller(CONFIG_MAPS, reconcile, concurrency=3, **groups)
        async with Operator(controller, client=StandInClient("slow1", "slow2", "slow3", "fast1", "fast2")):
            start = now()
            await controller.first_pass()
            return {name: time - start for name, time in began.items()}, now() - start

    assert virtually(main) == ({"slow1": 0, "slow2": 0, "fast1": 0, "fast2": 0, "slow3": 100}, 200)


def test_by_default_a_silent_watch_is_replaced_within_71_s_and_health_fails_if_it_cannot_be():
    async def reconcile(obj, ctx):
        pass

    async def main():
        client = StandInClient()
        async with Operator(Controller(CONFIG_MAPS, reconcile), client=client) as operator:
            await asyncio.sleep(1)
            client.down = True
            await asyncio.sleep(100)
            assert 55 <= client.watches[1] - client.watches[0] <= 71
            assert "no route" in operator.readiness()["watch configmaps"]
            assert not operator.health()
            await asyncio.sleep(300)
            assert "no route" in operator.health()["watch configmaps"]
            assert len(client.watches) < 60
            client.down = False
            client.edit("a")
            await asyncio.sleep(16)
            assert not operator.health()

    virtually(main)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abc"), st.booleans()), max_size=20), st.integers(0, 5))
def test_the_last_run_sees_the_last_edit_and_runs_of_one_object_never_overlap(edits, run_takes):
    seen, running, overlaps = {}, set(), []

    async def reconcile(obj, ctx):
        overlaps.append(ctx.key in running)
        running.add(ctx.key)
        await asyncio.sleep(run_takes)
        running.discard(ctx.key)
        seen[ctx.key.name] = obj["metadata"]["resourceVersion"]

    async def main():
        client, controller, last = StandInClient(), Controller(CONFIG_MAPS, reconcile, concurrency=2), {}
        async with Operator(controller, client=client, watch_timeout=1000):
            for pause, name, trigger in edits:
                await asyncio.sleep(pause)
                last[name] = client.edit(name)
                if trigger:
                    controller.trigger(Key("n", name))
            await asyncio.sleep(100)
        return last

    assert virtually(main) == seen
    assert not any(overlaps)


def test_a_task_group_whose_child_fails_is_a_failure_and_costs_no_worker():
    async def fail():
        raise ValueError

    async def fan_out():
        async with asyncio.TaskGroup() as group:
            group.create_task(fail())

    assert starts([fan_out, fan_out], 100, concurrency=1, backoff=Backoff.fixed(5)) == [0, 5, 10]


def test_a_run_that_swallows_its_cancellation_reports_nothing_and_lets_the_operator_end():
    observed = []

    async def stubborn(obj, ctx):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(1000)

    async def main():
        controller = Controller(CONFIG_MAPS, stubborn, observe=lambda *run: observed.append(run))
        running = asyncio.create_task(Operator(controller, client=StandInClient("a")).run())
        await asyncio.sleep(1)
        running.cancel()  # as losing the Lease does
        await asyncio.wait([running], timeout=10)
        assert (running.done(), observed) == (True, [])

    virtually(main)


def test_a_gone_that_leaks_a_cancellation_is_retried():
    calls = []

    async def gone(key):
        calls.append(key)
        if len(calls) == 1:
            raise asyncio.CancelledError

    async def main():
        client = StandInClient("a")
        async with Operator(Controller(CONFIG_MAPS, lambda *_: asyncio.sleep(0), gone=gone), client=client):
            await asyncio.sleep(1)
            client.events.put_nowait(WatchEvent("DELETED", client.make("a")))
            await asyncio.sleep(1)

    virtually(main)
    assert calls == [Key("n", "a")] * 2
