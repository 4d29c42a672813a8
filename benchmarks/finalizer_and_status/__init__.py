"""An operator that adds a finalizer and writes status, on this SDK, on controller-runtime and on kopf.

This SDK and controller-runtime both have 16 workers and a Lease, serve no metrics, and make two writes an object. The
figures are medians of five runs in turn, from the start of each process. It needs Go.
"""

import compileall
import importlib.metadata
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import attrs

import truing
from benchmarks.measuring import (
    BenchmarkError,
    Measured,
    Report,
    Target,
    Usage,
    count_writes,
    create_all,
    require,
    scaled,
    wait_for_all,
)
from truing.kinds import RivvenTopic, resource_of
from truing.kube import EVENTS, Json
from truing.testing import Sandbox
from truing.testing.waiting import eventually

TOPICS = resource_of(RivvenTopic)
_HERE = Path(__file__).parent
_GO = _HERE / "on_controller_runtime"
_ROUNDS = 5
_CONTROL_PLANE_WRITES = ("leases",)


@attrs.frozen
class Result:
    """`usage` is from the process's start until every object is done."""

    usage: Usage
    writes: Counter[str]
    writes_at_rest: int


def measure_truing(sandbox: Sandbox, count: int, rest: float = 0, *, events: bool = True) -> Result:
    """Makes `count` RivvenTopics in a new namespace, where no other operator may be at work."""
    # pip compiled kopf. A checkout is compiled at each start where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(truing.__file__).parent, quiet=1)
    return _measure(sandbox, count, rest, events, sys.executable, _HERE / "on_truing.py")


def build_go(folder: Path) -> Path:
    if not shutil.which("go"):
        raise BenchmarkError("controller-runtime needs Go, which is not on PATH")
    built = subprocess.run(["go", "build", "-o", folder / "operator", "."], cwd=_GO, capture_output=True, text=True)
    if built.returncode:
        raise BenchmarkError(f"the operator on controller-runtime does not build:\n{built.stderr}")
    return folder / "operator"


def measure_go(sandbox: Sandbox, program: Path, count: int, *, events: bool) -> Result:
    return _measure(sandbox, count, 0, events, program)


def measure_kopf(sandbox: Sandbox, count: int, *, events: bool) -> Result:
    argv = "-m", "kopf", "run", _HERE / "on_kopf.py", "--standalone", "-n"
    return _measure(sandbox, count, 0, events, sys.executable, *argv)


def _measure(sandbox: Sandbox, count: int, rest: float, events: bool, *argv: str | Path) -> Result:
    namespace, spec = sandbox.new_namespace(), {"clusterRef": {"name": "main"}, "partitions": 3}
    create_all(
        sandbox, TOPICS, ({"metadata": {"name": f"t{n}", "namespace": namespace}, "spec": spec} for n in range(count))
    )
    before = count_writes(sandbox)
    with Measured(sandbox, *argv, namespace, env={"EVENTS": "yes" if events else ""}) as operator:
        wait_for_all(sandbox, TOPICS, _is_done, namespace=namespace, program=operator)
        if events:
            eventually(lambda: (count_writes(sandbox) - before)[EVENTS.plural] >= count, timeout=600)
        settled = _when_quiet(sandbox)
        usage = operator.usage()
        time.sleep(rest)
        later = count_writes(sandbox) - settled
    return Result(usage, settled - before, _total(later))


def _is_done(topic: Json) -> object:
    return topic["metadata"].get("finalizers") and topic.get("status", {}).get("phase") == "Ready"


def _when_quiet(sandbox: Sandbox) -> Counter[str]:
    """The last Events follow the last status."""

    def unchanged() -> Counter[str] | None:
        first = count_writes(sandbox)
        time.sleep(0.5)
        return None if _total(count_writes(sandbox) - first) else first

    return eventually(unchanged, timeout=600)


def _total(writes: Counter[str]) -> int:
    return sum(count for plural, count in writes.items() if plural not in _CONTROL_PLANE_WRITES)


def run(scale: float) -> Report:
    require("kopf")
    count, rest = scaled(1000, scale), min(70, 70 * scale)  # long enough for each watch to be renewed
    (go_version,) = re.findall(r"controller-runtime v(\S+)", (_GO / "go.mod").read_text())
    rows, targets = [], []
    with tempfile.TemporaryDirectory() as folder:
        go_program = build_go(Path(folder))
        with Sandbox(brokers=0, operator=False) as sandbox:
            for way, events in (("no Events", False), ("Events", True)):
                ours, go = alternate(sandbox, go_program, count, events=events)
                kopf = [measure_kopf(sandbox, count, events=events)]
                named = {"`truing.reconcile`": ours, "controller-runtime": go, "kopf": kopf}
                rows += [row(f"{name}, {way}", results, count) for name, results in named.items()]
                targets += _ratios(ours, go, f"controller-runtime's, {way}", cpu=1.25, memory=1.2)
                targets += _ratios(ours, kopf, f"kopf's, {way}", cpu=1 / 3, memory=0.5)
            rested = measure_truing(sandbox, count, rest)
    return Report(
        f"Finalizer and status: {count:,} RivvenTopics, controller-runtime {go_version}, "
        f"kopf {importlib.metadata.version('kopf')}",
        ("Operator", "CPU s", "Least and most", "Peak MB", "Wall s", "Writes per object", "Events per object"),
        rows,
        [
            *targets,
            Target("Writes per object, Events apart", rested.writes[TOPICS.plural] / count, at_most=2),
            Target(f"Writes in {rest:g} s at rest, Leases apart", rested.writes_at_rest, at_most=0),
        ],
    )


def alternate(sandbox: Sandbox, go_program: Path, count: int, *, events: bool) -> tuple[list[Result], list[Result]]:
    """Ours and Go's in turn, so that a change in the machine's load meets both."""
    ours, go = [], []
    for _ in range(_ROUNDS):
        ours.append(measure_truing(sandbox, count, events=events))
        go.append(measure_go(sandbox, go_program, count, events=events))
    return ours, go


def row(name: str, results: list[Result], count: int) -> tuple[object, ...]:
    seconds = [each.usage.cpu_seconds for each in results]
    writes = (statistics.median(each.writes[kind.plural] for each in results) / count for kind in (TOPICS, EVENTS))
    usage = _median(results)
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    return name, usage.cpu_seconds, spread, usage.peak_megabytes, usage.wall_seconds, *writes


def _median(results: list[Result]) -> Usage:
    return Usage(*map(statistics.median, zip(*(attrs.astuple(each.usage) for each in results), strict=True)))


def _ratios(ours: list[Result], theirs: list[Result], whose: str, *, cpu: float, memory: float) -> list[Target]:
    one, other = _median(ours), _median(theirs)
    return [
        Target(f"CPU to {whose}", one.cpu_seconds / other.cpu_seconds, at_most=cpu),
        Target(f"Memory to {whose}", one.peak_megabytes / other.peak_megabytes, at_most=memory),
    ]
