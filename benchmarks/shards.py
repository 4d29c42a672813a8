"""How the CPU and memory that a load costs one operator divide among three replicas with a shard each.

The load comes once each replica holds its shard, so no handover is counted. Branches are placed by a hash of an address
that is new in each run, so their shares vary.
"""

import asyncio
import contextlib
from collections.abc import Callable

from benchmarks.measuring import Report, Target, scaled
from benchmarks.scale.operator_process import OperatorProcess
from benchmarks.scale.rule_load import RuleLoad
from benchmarks.scale.site import Load, brokers, new_sandbox, settle
from benchmarks.scale.topic_load import TopicLoad
from truing.kube import Client, Connection
from truing.testing import Sandbox
from truing.testing.waiting import eventually

_REPLICAS = 3


def run(scale: float) -> Report:
    topics = scaled(1_500, scale)
    with new_sandbox(2 * topics) as sandbox:
        return asyncio.run(_compare(sandbox, topics, scaled(30, scale)))


async def _compare(sandbox: Sandbox, topics: int, targets: int) -> Report:
    rows, verdicts = [], []
    async with Client(Connection.load(sandbox.kubeconfig)) as client:
        makers: list[Callable[[str], Load]] = [
            lambda namespace: TopicLoad(sandbox, client, namespace, topics),
            lambda namespace: RuleLoad(sandbox, client, namespace, 10 * targets, targets, 10, branches=targets),
        ]
        for make in makers:
            load = make(sandbox.new_namespace("alone"))
            (cpu,), (memory,), _ = await _costs(sandbox, load, 1)
            cpus, memories, shares = await _costs(sandbox, make(sandbox.new_namespace("shared")), _REPLICAS)
            rows.append((load.title, cpu, _listed(cpus), memory, _listed(memories), _listed(shares)))
            verdicts.append(
                Target(f"{load.title}: busiest replica's CPU to one operator's", max(cpus) / cpu, at_most=0.6)
            )
    columns = (
        *("Load", "CPU s, one operator", "CPU s, each replica"),
        *("MB, one operator", "MB, each replica", "% of the runs, each replica"),
    )
    return Report(f"One operator against {_REPLICAS} replicas, above idle, with {brokers()}", columns, rows, verdicts)


async def _costs(sandbox: Sandbox, load: Load, replicas: int) -> tuple[list[float], list[float], list[float]]:
    """The load comes once the shards are shared out, so no handover is counted."""
    options = [f"--shards={replicas}"] if replicas > 1 else []
    with contextlib.ExitStack() as running:
        operators = [running.enter_context(OperatorProcess(sandbox, load.namespace, *options)) for _ in range(replicas)]
        if options:
            eventually(lambda: all(operator.shards() == 1 for operator in operators))
        before = [operator.usage() for operator in operators]
        await load.declare()
        await settle(load, operators)
        pairs = [(operator.usage(), idle) for operator, idle in zip(operators, before, strict=True)]
        runs = [operator.runs() for operator in operators]
    await load.verify()
    return (
        [loaded.cpu_seconds - idle.cpu_seconds for loaded, idle in pairs],
        [loaded.peak_megabytes - idle.peak_megabytes for loaded, idle in pairs],
        [100 * count / sum(runs) for count in runs],
    )


def _listed(figures: list[float]) -> str:
    return ", ".join(f"{figure:.1f}" for figure in figures)
