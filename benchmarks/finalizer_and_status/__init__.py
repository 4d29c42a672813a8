"""An operator that adds a finalizer and writes status, on this SDK and on kopf; then the same at rest."""

import sys
import time
from collections import Counter
from pathlib import Path

import attrs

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


def measure_truing(sandbox: Sandbox, count: int, rest: float = 0) -> Result:
    """Makes `count` RivvenTopics in a new namespace, where no other operator may be at work."""
    return _measure(sandbox, count, rest, sys.executable, _HERE / "on_truing.py")


def measure_kopf(sandbox: Sandbox, count: int, rest: float = 0) -> Result:
    return _measure(
        sandbox, count, rest, sys.executable, "-m", "kopf", "run", _HERE / "on_kopf.py", "--standalone", "-n"
    )


def _measure(sandbox: Sandbox, count: int, rest: float, *argv: str | Path) -> Result:
    namespace, spec = sandbox.new_namespace(), {"clusterRef": {"name": "main"}, "partitions": 3}
    create_all(
        sandbox, TOPICS, ({"metadata": {"name": f"t{n}", "namespace": namespace}, "spec": spec} for n in range(count))
    )
    before = count_writes(sandbox)
    with Measured(sandbox, *argv, namespace) as operator:
        wait_for_all(sandbox, TOPICS, _is_done, namespace=namespace, program=operator)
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
        ours, kopf = measure_truing(sandbox, count, rest), measure_kopf(sandbox, count)
    rows = [
        (
            name,
            result.usage.cpu_seconds,
            result.usage.peak_megabytes,
            result.usage.wall_seconds,
            result.writes[TOPICS.plural] / count,
            result.writes[EVENTS.plural] / count,
        )
        for name, result in (("`truing.reconcile`", ours), ("kopf", kopf))
    ]
    return Report(
        f"Finalizer and status: {count:,} RivvenTopics",
        ("Operator", "CPU s", "Peak MB", "Wall s", "Writes per object", "Events per object"),
        rows,
        [
            Target("CPU to kopf's", ours.usage.cpu_seconds / kopf.usage.cpu_seconds, at_most=1 / 3),
            Target("Memory to kopf's", ours.usage.peak_megabytes / kopf.usage.peak_megabytes, at_most=0.5),
            Target("Writes per object, Events apart", ours.writes[TOPICS.plural] / count, at_most=2),
            Target(f"Writes in {rest:g} s at rest, Leases apart", ours.writes_at_rest, at_most=0),
        ],
    )
