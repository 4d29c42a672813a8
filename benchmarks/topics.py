"""The topic controller takes topics to Ready on three brokers, beside an operator that only writes status.

Both figures include start-up, Events, logs and a Lease. The controller then rests through one resync, while the API
server counts its writes.
"""

import sys
import time
from pathlib import Path

from benchmarks.finalizer_and_status import TOPICS, measure_truing
from benchmarks.measuring import Measured, Report, Target, count_writes, create_all, scaled, wait_for_all
from truing.kube import EVENTS, Json
from truing.testing import Sandbox
from truing.testing.rivvend import find_rivvend
from truing.testing.waiting import eventually

_BROKERS = 3


def run(scale: float) -> Report:
    count, resync, real = scaled(1000, scale), max(120 * min(scale, 1), 10), find_rivvend() is not None
    rest = 1.1 * resync  # so that every topic is compared with its brokers again
    with Sandbox(brokers=_BROKERS, operator=False, real_brokers=real) as sandbox:
        plain = measure_truing(sandbox, count)
        namespace = sandbox.new_namespace()
        spec = {"clusterRef": {"name": "main", "namespace": "default"}, "partitions": 3}
        topics = ({"metadata": {"name": f"t{n}", "namespace": namespace}, "spec": spec} for n in range(count))
        create_all(sandbox, TOPICS, topics)
        argv = [sys.executable, "-m", "truing_cli", "operator", "--controllers=topics", "--leader-elect"]
        argv += [f"--namespaces={namespace},default", f"--topic-resync={resync}"]
        before, earlier_connections = count_writes(sandbox), _connections(sandbox)
        with Measured(sandbox, *argv) as operator:
            wait_for_all(sandbox, TOPICS, _is_ready, namespace=namespace, program=operator)
            eventually(lambda: (count_writes(sandbox) - before)[EVENTS.plural] >= count)
            usage, settled = operator.usage(), count_writes(sandbox)
            connections = len(_connections(sandbox) - earlier_connections)
            time.sleep(rest)
            resting_cpu, later = operator.usage().cpu_seconds - usage.cpu_seconds, count_writes(sandbox) - settled
    rows = [
        (name, used.cpu_seconds, used.peak_megabytes, used.wall_seconds, writes[TOPICS.plural] / count, resting)
        for name, used, writes, resting in (
            ("Topic controller", usage, settled - before, resting_cpu),
            ("Finalizer and status", plain.usage, plain.writes, ""),
        )
    ]
    return Report(
        f"Topic controller: {count:,} topics on {_BROKERS} {'rivvend' if real else 'stand-in'} brokers",
        ("Operator", "CPU s", "Peak MB", "Wall s", "Writes per object", f"CPU s in {rest:.0f} s at rest"),
        rows,
        [
            Target("CPU to finalizer and status", usage.cpu_seconds / plain.usage.cpu_seconds, at_most=2.5),
            Target(f"Writes in {rest:.0f} s at rest, Leases apart", later.total() - later["leases"], at_most=0),
            Target("Connections to brokers", connections, at_least=_BROKERS, at_most=_BROKERS),
        ],
    )


def _is_ready(topic: Json) -> bool:
    return bool(topic.get("status", {}).get("phase") == "Ready")


def _connections(sandbox: Sandbox) -> set[tuple[str, str]]:
    """The TCP connections to the brokers. Linux also lists those closed in the last minute."""
    ports = tuple(f":{int(address.rpartition(':')[2]):04X}" for address in sandbox.broker_addresses)
    sockets = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return {(local, remote) for _, local, remote, *_ in sockets if remote.endswith(ports)}
