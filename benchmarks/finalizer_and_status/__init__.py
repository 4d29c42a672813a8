"""An operator that adds a finalizer and writes status, on this SDK and on kopf; then the same at rest."""

import compileall
import importlib.metadata
import sys
import time
from collections import Counter
from pathlib import Path

import attrs

import truing
from benchmarks.measuring import (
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
    with Sandbox(brokers=0, operator=False) as sandbox:
        return compare(sandbox, count, rest)


def compare(sandbox: Sandbox, count: int, rest: float) -> Report:
    """By default this SDK writes an Event for each object and kopf writes none, so each runs both ways."""
    ours, kopf = measure_truing(sandbox, count, events=False), measure_kopf(sandbox, count, events=False)
    ours_with, kopf_with = measure_truing(sandbox, count, rest), measure_kopf(sandbox, count, events=True)
    rows = [
        (
            name,
            result.usage.cpu_seconds,
            result.usage.cpu_seconds / kopf.usage.cpu_seconds,
            result.usage.peak_megabytes,
            result.usage.wall_seconds,
            result.writes[TOPICS.plural] / count,
            result.writes[EVENTS.plural] / count,
        )
        for name, result in (
            ("`truing.reconcile`, no Events", ours),
            ("kopf, no Events (its default)", kopf),
            ("`truing.reconcile`, Events (its default)", ours_with),
            ("kopf, Events", kopf_with),
        )
    ]
    targets = []
    for way, one, other in (("no Events", ours, kopf), ("Events", ours_with, kopf_with)):
        targets += [
            Target(f"CPU to kopf's, {way}", one.usage.cpu_seconds / other.usage.cpu_seconds, at_most=1 / 3),
            Target(f"Memory to kopf's, {way}", one.usage.peak_megabytes / other.usage.peak_megabytes, at_most=0.5),
        ]
    return Report(
        f"Finalizer and status: {count:,} RivvenTopics, kopf {importlib.metadata.version('kopf')}",
        ("Operator", "CPU s", "To kopf's default", "Peak MB", "Wall s", "Writes per object", "Events per object"),
        rows,
        [
            *targets,
            Target("Writes per object, Events apart", ours_with.writes[TOPICS.plural] / count, at_most=2),
            Target(f"Writes in {rest:g} s at rest, Leases apart", ours_with.writes_at_rest, at_most=0),
        ],
    )
