"""A TopicSet on Kafka is created and refreshed, beside one batched call of the admin library and an empty `up`."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from benchmarks.measuring import BenchmarkError, Report, Target, scaled
from truing.testing import Sandbox
from truing.testing.waiting import eventually

_ROUNDS = 3
_FRONTS = {"Dynamic": "pulumi_truing", "Native": "pulumi_truing.native"}
_PROGRAM = """\
import os
from {front} import TopicSet

TopicSet(
    "all",
    brokers=os.environ["TRUING_KAFKA"].split(","),
    defaults={{"partitions": 1, "replication_factor": 1, "config": {{"retention_ms": 86_400_000}}}},
    topics={{f"{stem}-{{n}}": {{}} for n in range({count})}},
)
"""


def run(scale: float) -> Report:
    count = scaled(1000, scale)
    with Sandbox(brokers=0, operator=False, kafka=1) as sandbox:
        servers = sandbox.env["TRUING_KAFKA"].replace("kafka://", "")
        admin = AdminClient({"bootstrap.servers": servers, "log_level": 0})
        _library(admin, "warm-up", count)  # so that the first to run does not pay for the JVM's compiler
        rounds = [_round(sandbox, admin, number, count) for number in range(_ROUNDS)]
    seconds = {name: [statistics.median(each[name][i] for each in rounds) for i in (0, 1)] for name in rounds[0]}
    empty, library = seconds.pop("Empty `pulumi up`"), seconds.pop("Admin library")
    rows = [("Admin library", *library), ("Empty `pulumi up`", *empty)]
    rows += [(f"TopicSet, {front.lower()} front", *taken) for front, taken in seconds.items()]
    targets = [
        Target(f"{front}: {work} to (library + empty `up`)", taken[i] / (library[i] + empty[i]), at_most=2)
        for front, taken in seconds.items()
        for i, work in enumerate(("create", "refresh"))
    ]
    return Report(
        f"TopicSet of {count:,} topics on Kafka, median of {_ROUNDS}", ("", "Create s", "Refresh s"), rows, targets
    )


def _round(sandbox: Sandbox, admin: AdminClient, number: int, count: int) -> dict[str, tuple[float, float]]:
    empty = _project(sandbox, f"empty-{number}", "import pulumi\n")
    nothing = _timed(lambda: _pulumi(sandbox, empty, "up"))
    seconds = {"Empty `pulumi up`": (nothing, nothing), "Admin library": _library(admin, f"library-{number}", count)}
    for front, package in _FRONTS.items():
        stem = f"{front.lower()}-{number}"
        seconds[front] = _topic_set(sandbox, admin, _PROGRAM.format(front=package, stem=stem, count=count), stem, count)
    return seconds


def _topic_set(sandbox: Sandbox, admin: AdminClient, program: str, stem: str, count: int) -> tuple[float, float]:
    folder = _project(sandbox, stem, program)
    created = _timed(lambda: _pulumi(sandbox, folder, "up"))
    _await_quiet(admin, stem)
    refreshed = _timed(lambda: _pulumi(sandbox, folder, "refresh", "--expect-no-changes"))
    _remove(admin, stem, count)
    return created, refreshed


def _library(admin: AdminClient, stem: str, count: int) -> tuple[float, float]:
    """To read a topic back takes two calls, one for its partitions and one for its settings."""
    names = [f"{stem}-{n}" for n in range(count)]
    topics = [NewTopic(name, 1, 1, config={"retention.ms": "86400000"}) for name in names]
    created = _timed(lambda: [done.result() for done in admin.create_topics(topics).values()])
    _await_quiet(admin, stem)

    def describe() -> object:
        layouts = admin.describe_topics(TopicCollection(names))
        configs = admin.describe_configs([ConfigResource("topic", name) for name in names])
        return [done.result() for done in (*layouts.values(), *configs.values())]

    described = _timed(describe)
    _remove(admin, stem, count)
    return created, described


def _remove(admin: AdminClient, stem: str, count: int) -> None:
    names = [name for name in admin.list_topics().topics if name.startswith(f"{stem}-")]
    if len(names) != count:
        raise BenchmarkError(f"{stem} made {len(names):,} of {count:,} topics")
    for done in admin.delete_topics(names).values():
        done.result()
    _await_quiet(admin, stem)


def _await_quiet(admin: AdminClient, stem: str) -> None:
    """A broker opens and closes logs after it has answered. It shows a later change only when it is through."""
    marker = f"marker-{stem}-{time.monotonic_ns()}"
    admin.create_topics([NewTopic(marker, 1, 1)])[marker].result()
    eventually(lambda: marker in admin.list_topics().topics, timeout=600)


def _project(sandbox: Sandbox, name: str, program: str) -> Path:
    (folder := sandbox.directory / name).mkdir()
    (folder / "Pulumi.yaml").write_text(f"name: {name}\nruntime: python\n")
    (folder / "__main__.py").write_text(program)
    sandbox.run("pulumi", "stack", "init", "dev", cwd=folder)
    return folder


def _pulumi(sandbox: Sandbox, folder: Path, *command: str) -> None:
    sandbox.run("pulumi", *command, "--yes", "--skip-preview", "--non-interactive", cwd=folder)


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
