"""Makes changes at steady rates, and samples the operator meanwhile."""

import asyncio
import heapq
import math
import statistics
import sys
import time
from collections.abc import Awaitable, Callable

from benchmarks.churn.flatness import WINDOWS, Sample, flatness, windows
from benchmarks.measuring import Report, Target, scaled
from benchmarks.scale.operator_process import OperatorProcess
from benchmarks.scale.rule_load import RuleLoad
from benchmarks.scale.site import brokers, new_sandbox, settle
from benchmarks.scale.topic_load import TopicLoad
from truing.kube import Client, Connection
from truing.testing import Sandbox

MINUTES = 30
_SAMPLES = 30 * WINDOWS
_SCRAPE_INTERVAL = 30
_LONGEST_WAIT, _LONGEST_LAG = 30, 60
_ORPHANED = ("watchrule", "Stalled", "GitTargetNotFound")

Schedule = list[tuple[float, Callable[[], Awaitable[object]]]]
"""Each change, with the seconds between two of its kind."""


def measure(scale: float, minutes: float) -> Report:
    with new_sandbox(scaled(10_000, scale)) as sandbox:
        return asyncio.run(_measure(sandbox, scale, minutes * 60))


async def _measure(sandbox: Sandbox, scale: float, seconds: float) -> Report:
    async with Client(Connection.load(sandbox.kubeconfig)) as client:
        namespace, targets = sandbox.new_namespace("churn"), scaled(100, scale)
        topics = TopicLoad(sandbox, client, namespace, scaled(10_000, scale))
        rules = RuleLoad(sandbox, client, namespace, targets * 10, targets, 10)
        schedule: Schedule = [
            (0.5, topics.replace_one),
            (0.5, topics.edit_one),
            (0.5, rules.replace_object),
            (0.5, rules.edit_object),
            (4, rules.replace_rule),
            (4, rules.edit_rule),
            (30, rules.replace_target),
        ]
        for load in (topics, rules):
            await load.declare()
        with OperatorProcess(sandbox, namespace) as operator:
            for load in (topics, rules):
                await settle(load, [operator])
            samples, made, _, earlier = await asyncio.gather(
                _sample(operator, seconds),
                _churn(schedule, seconds),
                _scrape(operator, seconds),
                _waits_after_warm_up(operator, seconds),
            )
            ended = time.monotonic()
            for load in (topics, rules):
                await settle(load, [operator])
            lag = time.monotonic() - ended
            for load in (topics, rules):
                await load.verify()
            peak, runs, errors = operator.usage().peak_megabytes, operator.runs(), operator.errors()
            waits = {bound: count - earlier[bound] for bound, count in operator.topic_waits().items()}
    longest_wait = min(bound for bound, count in waits.items() if count == waits[math.inf])
    planned = sum(math.ceil(seconds / interval) for interval, _ in schedule)
    causes = "".join(f"\n- {', '.join(cause)}: {count:,}" for cause, count in errors.most_common())
    return Report(
        f"{made:,} changes to {topics.title} on {brokers()}, and {rules.title}; "
        f"peak {peak:.0f} MB, {errors.total():,} of {runs:,} runs failed or stalled{causes}",
        ("Until minute", "Median MB", "Most MB", "Median descriptors", "Most disk MB", "Cores"),
        [
            (
                window[-1].minute,
                f"{statistics.median(each.megabytes for each in window):.1f}",
                f"{max(each.megabytes for each in window):.1f}",
                statistics.median_low(each.descriptors for each in window),
                max(each.work_megabytes for each in window),
                (window[-1].cpu_seconds - window[0].cpu_seconds) / (window[-1].minute - window[0].minute) / 60,
            )
            for window in windows(samples)
        ],
        [
            *flatness(samples),
            Target("Planned changes that were made in time, %", 100 * made / planned, at_least=99),
            # Else an operator could stall, stay flat, and catch up at the end.
            Target("After warm-up, no topic waited longer for a worker, s", longest_wait, at_most=_LONGEST_WAIT),
            Target("Seconds from the last change until Git and all statuses agree", lag, at_most=_LONGEST_LAG),
            # The load deletes a target before its rules, and each of those must say so, once.
            Target("Stalls of rules whose target was deleted", errors[_ORPHANED], at_most=rules.orphaned),
            Target("Other runs that failed or stalled", errors.total() - errors[_ORPHANED], at_most=0),
        ],
    )


async def _churn(schedule: Schedule, seconds: float) -> int:
    """One change at a time, so that none meets an object that another is replacing."""
    clock = asyncio.get_running_loop().time
    started, made = clock(), 0
    turns = [(0.0, number) for number in range(len(schedule))]
    while turns[0][0] < seconds and clock() < started + seconds:
        due, number = turns[0]
        interval, change = schedule[number]
        heapq.heapreplace(turns, (due + interval, number))
        await asyncio.sleep(started + due - clock())
        await change()
        made += 1
    return made


async def _sample(operator: OperatorProcess, seconds: float) -> list[Sample]:
    clock = asyncio.get_running_loop().time
    started, samples = clock(), []
    for number in range(1, _SAMPLES + 1):
        await asyncio.sleep(started + seconds * number / _SAMPLES - clock())
        held = operator.heap_megabytes(), operator.descriptors, operator.work_megabytes
        samples.append(sample := Sample((clock() - started) / 60, *held, operator.usage().cpu_seconds))
        if number % 6 == 0:
            print("minute {:.1f}: {:.1f} MB, {} descriptors, {:.1f} MB on disk".format(*sample), file=sys.stderr)
    return samples


async def _waits_after_warm_up(operator: OperatorProcess, seconds: float) -> dict[float, float]:
    """Periodic runs that queued up behind the creation of all topics are still waiting when the last is Ready."""
    await asyncio.sleep(seconds / WINDOWS)
    return await asyncio.to_thread(operator.topic_waits)


async def _scrape(operator: OperatorProcess, seconds: float) -> None:
    """As Prometheus would."""
    for _ in range(int(seconds // _SCRAPE_INTERVAL)):
        await asyncio.gather(asyncio.to_thread(operator.fetch, "/metrics"), asyncio.sleep(_SCRAPE_INTERVAL))
