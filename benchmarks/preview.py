"""`truing preview` beside `pulumi preview`: on 1,000 topics of which 10 have changed, and on ten stacks.

The commands take turns as whole processes, on the file backend and a stand-in broker, and each must list the changes.
The figure is a ratio of median wall times, so it needs an idle machine.
"""

import json
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import BenchmarkError, Report, Target, scaled
from truing.testing import Sandbox

CHANGED, STACKS, TOPICS_IN_A_STACK = 10, 10, 20
_PROGRAM = """\
import os
import pulumi
from pulumi_truing import Topic

stack = pulumi.get_stack()
for number in range({count}):
    partitions = 6 if stack == "s0" and number < int(os.environ["CHANGED"]) else 3
    Topic(f"{{stack}}-{count}-{{number}}", namespace="default", cluster_ref="main", partitions=partitions, wait=False)
"""
_COLUMNS = ("Command", "Runs", "Wall s, median", "Fastest", "Slowest", "CPU s, median")


def run(scale: float) -> Report:
    parts = one_stack(scale), ten_stacks(scale)
    rows, targets = [row for part in parts for row in part.rows], [each for part in parts for each in part.targets]
    return Report("; ".join(part.title for part in parts), _COLUMNS, rows, targets)


def one_stack(scale: float) -> Report:
    count = max(CHANGED, scaled(1000, scale))
    with Sandbox(brokers=1, operator=False) as sandbox, tempfile.TemporaryDirectory() as folder:
        project = _Project(sandbox, folder, count, ["s0"])
        commands = {
            "pulumi preview": project.pulumi,
            "truing preview --no-refresh": lambda: project.truing("--no-refresh"),
            "pulumi preview --refresh": lambda: project.pulumi("--refresh"),
            "truing preview": project.truing,
        }
        peers = {"truing preview": "pulumi preview --refresh", "truing preview --no-refresh": "pulumi preview"}
        return _compare(f"A preview of {count:,} topics, {CHANGED} of them changed", commands, peers, 3, 1.2)


def ten_stacks(scale: float) -> Report:
    stacks = [f"s{number}" for number in range(max(2, scaled(STACKS, scale)))]
    with Sandbox(brokers=1, operator=False) as sandbox, tempfile.TemporaryDirectory() as folder:
        project = _Project(sandbox, folder, TOPICS_IN_A_STACK, stacks)
        ours, peer = "truing preview --all", "pulumi preview --refresh on each stack in turn"
        commands = {peer: lambda: project.pulumi("--refresh"), ours: lambda: project.truing("--all")}
        return _compare(f"A report on {len(stacks)} stacks, one of them changed", commands, {ours: peer}, 2, 1.0)


class _Project:
    """Applies its stacks. Each preview then tells whether it has found the changes of the first, and no others."""

    def __init__(self, sandbox: Sandbox, folder: str, count: int, stacks: list[str]) -> None:
        self._sandbox, self._folder, self._stacks = sandbox, folder, stacks
        Path(folder, "Pulumi.yaml").write_text("name: preview\nruntime: python\n")
        Path(folder, "__main__.py").write_text(_PROGRAM.format(count=count))
        quickly = {"CHANGED": "0", "PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
        for stack in stacks:
            sandbox.run("pulumi", "stack", "init", stack, cwd=folder)
            sandbox.run("pulumi", "up", "--yes", "--skip-preview", "--non-interactive", cwd=folder, env=quickly)

    def pulumi(self, *options: str) -> bool:
        first, *rest = [
            self._run("pulumi", "preview", "--non-interactive", "-s", each, *options) for each in self._stacks
        ]
        return f"{CHANGED} to update" in first and not any("to update" in each for each in rest)

    def truing(self, *options: str) -> bool:
        report = json.loads(self._run("truing", "preview", "--format", "json", *options))
        plans = [each["plan"] for each in report["stacks"]] if "stacks" in report else [report]
        return [len(plan["entries"]) for plan in plans] == [CHANGED] + [0] * (len(self._stacks) - 1)

    def _run(self, *argv: str) -> str:
        return self._sandbox.run(*argv, cwd=self._folder, env={"CHANGED": str(CHANGED)}).stdout


def _compare(
    title: str, commands: dict[str, Callable[[], bool]], peers: dict[str, str], runs: int, at_most: float
) -> Report:
    wall: dict[str, list[float]] = {name: [] for name in commands}
    cpu: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):  # in turns, so that the machine's moods fall on both
        for name, command in commands.items():
            began, used = time.monotonic(), _cpu_of_children()
            if not command():
                raise BenchmarkError(f"{name} did not list just the {CHANGED} changes")
            wall[name].append(time.monotonic() - began)
            cpu[name].append(_cpu_of_children() - used)
    medians = {name: statistics.median(seconds) for name, seconds in wall.items()}
    return Report(
        title,
        _COLUMNS,
        [(name, runs, medians[name], min(wall[name]), max(wall[name]), statistics.median(cpu[name])) for name in wall],
        [
            Target(f"Wall time, {ours} / {peer}", medians[ours] / medians[peer], at_most=at_most)
            for ours, peer in peers.items()
        ],
    )


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
