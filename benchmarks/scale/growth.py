"""Gives each load an operator of its own: one after another to Ready, all together at rest, and then each anew."""

import asyncio
import contextlib
import statistics
import sys

import attrs

from benchmarks.measuring import BenchmarkError, Report, Target, Usage, scaled
from benchmarks.scale.operator_process import OperatorProcess, Scrape
from benchmarks.scale.rule_load import RuleLoad
from benchmarks.scale.site import Load, brokers, new_sandbox, settle
from benchmarks.scale.topic_load import TopicLoad
from truing.kube import Client, Connection
from truing.testing import Sandbox

GROWTH = 12
_REST = 600  # five resyncs of a topic, and two of a rule
_IDLE_STARTS = 5
_MEASURES = ("CPU s to Ready", "CPU s at rest", "CPU s to restart", "Peak MB", "Peak MB in a restart")


@attrs.define
class _Case:
    load: Load
    operator: OperatorProcess
    first: Usage
    resting_cpu: float = 0.0
    peak_megabytes: float = 0.0
    descriptors: int = 0
    work_megabytes: float = 0.0
    scrape: Scrape = attrs.field(init=False)
    restart: Usage = attrs.field(init=False)


@attrs.frozen
class _Idle:
    starting_cpu: float
    resting_cpu: float
    rest: float
    megabytes: float

    def excess(self, case: _Case) -> tuple[float, ...]:
        """The `_MEASURES`, less what an idle operator uses in the same time."""

        def cpu(usage: Usage) -> float:
            return usage.cpu_seconds - self.starting_cpu - self.resting_cpu / self.rest * usage.wall_seconds

        memory = (peak - self.megabytes for peak in (case.peak_megabytes, case.restart.peak_megabytes))
        return cpu(case.first), case.resting_cpu - self.resting_cpu, cpu(case.restart), *memory


def run(scale: float) -> Report:
    with new_sandbox(scaled(11_000, scale)) as sandbox:
        idle, cases = asyncio.run(_measure(sandbox, scale))
    targets = []
    for name, small, large in (("Topics", cases[0], cases[1]), ("Rules", cases[2], cases[3])):
        for measure, little, much in zip(_MEASURES, idle.excess(small), idle.excess(large), strict=True):
            growth = much / little if little > 0 else float("inf")  # a load too small to measure proves nothing
            targets.append(Target(f"{name}: growth of {measure}", growth, at_most=GROWTH))
    columns = ["Wall s to Ready", "Wall s to restart", "Descriptors", "Disk MB"]
    columns += ["Scrape MB", "Scrape CPU s", "Longest probe in a scrape, s"]
    rows: list[tuple[object, ...]] = [
        ("Idle, whole", idle.starting_cpu, idle.resting_cpu, idle.starting_cpu, idle.megabytes, idle.megabytes)
        + ("",) * len(columns)
    ]
    for case in cases:
        more = case.first.wall_seconds, case.restart.wall_seconds, case.descriptors, case.work_megabytes, *case.scrape
        rows.append((case.load.title, *idle.excess(case), *more))
    title = f"Above an idle operator, with {brokers()} and {idle.rest:.0f} s of rest"
    return Report(title, ("Load", *_MEASURES, *columns), rows, targets)


async def _measure(sandbox: Sandbox, scale: float) -> tuple[_Idle, list[_Case]]:
    async with Client(Connection.load(sandbox.kubeconfig)) as client:
        topics, targets = scaled(1_000, scale), scaled(10, scale)
        loads: list[Load] = [
            *(TopicLoad(sandbox, client, sandbox.new_namespace("topics"), topics * times) for times in (1, 10)),
            *(
                RuleLoad(sandbox, client, sandbox.new_namespace("rules"), targets * rules, targets * times, each)
                # The last two tell the cost of a target, and of an object, from that of a rule.
                for rules, times, each in ((10, 1, 10), (100, 10, 10), (10, 10, 10), (10, 1, 100))
            ),
        ]
        for load in loads:
            await load.declare()
        starting_cpu = statistics.median(_start_idle(sandbox) for _ in range(_IDLE_STARTS))
        rest = _REST * min(scale, 1)
        with contextlib.ExitStack() as running:
            idle = running.enter_context(OperatorProcess(sandbox, sandbox.new_namespace("idle")))
            cases = []
            for load in loads:
                operator = running.enter_context(OperatorProcess(sandbox, load.namespace))
                await settle(load, [operator])
                cases.append(_Case(load, operator, operator.usage()))
                print(f"{load.title}: Ready after {cases[-1].first.cpu_seconds:.1f} CPU s", file=sys.stderr)
                await load.verify()
            resting_cpu = await _rest(idle, cases, rest)
            baseline = _Idle(starting_cpu, resting_cpu, rest, idle.usage().peak_megabytes)
            for case in cases:
                case.operator.terminate()
        for case in cases:
            case.restart = await _restart(sandbox, case.load)
        return baseline, cases


def _start_idle(sandbox: Sandbox) -> float:
    with OperatorProcess(sandbox, sandbox.new_namespace("idle")) as operator:
        return operator.usage().cpu_seconds


async def _rest(idle: OperatorProcess, cases: list[_Case], seconds: float) -> float:
    """Fills in the cases, and returns the idle operator's CPU."""
    operators = [idle, *(case.operator for case in cases)]
    runs_before = [case.operator.runs() for case in cases]
    before = [operator.usage().cpu_seconds for operator in operators]
    await asyncio.sleep(seconds)
    used = [operator.usage().cpu_seconds - earlier for operator, earlier in zip(operators, before, strict=True)]
    idle.scrape()
    for case, cpu, earlier in zip(cases, used[1:], runs_before, strict=True):
        # An operator that fell behind would seem to be cheap.
        due = case.load.count * max(seconds // case.load.resync - 1, 0)
        if (runs := case.operator.runs() - earlier) < due:
            raise BenchmarkError(f"{case.load.title}: {runs} runs at rest, where at least {due:.0f} were due")
        case.resting_cpu, case.scrape = cpu, case.operator.scrape()
        case.peak_megabytes = case.operator.usage().peak_megabytes
        case.descriptors, case.work_megabytes = case.operator.descriptors, case.operator.work_megabytes
    return used[0]


async def _restart(sandbox: Sandbox, load: Load) -> Usage:
    await load.disturb()
    with OperatorProcess(sandbox, load.namespace) as operator:
        await settle(load, [operator])
        usage = operator.usage()
        if (runs := operator.runs()) < load.count:
            raise BenchmarkError(f"{load.title}: the restart was measured after only {runs} runs")
        operator.terminate()
    await load.verify()
    return usage
