"""A report on an estate of Kafka topics, users and ACLs, and on ten times that: its requests, CPU and memory.

`truing preview` runs on the native front, with five shorter retentions and five users that lose a topic. One user is
applied by `up`, and the others are copies of it. A proxy counts the requests to the one broker.
"""

import asyncio
import collections
import contextlib
import json
import os
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import BenchmarkError, Report, Target, scaled
from truing.brokers.access import Address, BrokerAccess
from truing.brokers.batching import MAX_BATCH
from truing.brokers.kafka.client import KafkaClient
from truing.brokers.roles import bindings_of
from truing.testing import Sandbox
from truing.testing.kafka import KafkaCluster
from truing.testing.ports import HOST

_TOPICS, _USERS, _ACLS_OF_A_USER, _EDITED = 300, 500, 4, 5
_MECHANISM = "SCRAM-SHA-256"
_REQUESTS_IN_A_BATCH = 2  # a topic's partitions, and its settings
_PROGRAM = """\
import json, os, pathlib
from pulumi_truing.native import KafkaUser, TopicSet

edited, topics = int(os.environ["EDITED"]), [f"topic-{{n:06}}" for n in range({topics})]
shorter = {{name: {{"config": {{"retention.ms": 86_400_000}}}} for name in topics[:edited]}}
TopicSet("all", defaults={{"partitions": 1}}, topics={{name: {{}} for name in topics}} | shorter)
for n, (name, password, group, *used) in enumerate(json.loads(pathlib.Path("users.json").read_text())):
    roles = {{"produces": used[:1], "consumes": used[1:2] if n < edited else used[1:], "groups": [group]}}
    KafkaUser(name, password=password, mechanism="{mechanism}", **roles)
"""


class _Cost(NamedTuple):
    topics: int
    users: int
    acls: int
    requests: int
    cpu_seconds: float
    megabytes: float


def run(scale: float) -> Report:
    topics, users = (max(2 * _EDITED, scaled(count, scale)) for count in (_TOPICS, _USERS))
    with Sandbox(brokers=0, operator=False) as sandbox:
        small, large = (_measure(sandbox, factor * topics, factor * users) for factor in (1, 10))
    batches = -(-large.topics // MAX_BATCH) - -(-small.topics // MAX_BATCH)
    return Report(
        f"A report on a Kafka estate in which {_EDITED} topics and {_EDITED} users change",
        ("Topics", "Users", "ACLs", "Requests", "CPU s", "Memory, MB"),
        [small, large],
        [
            Target("More requests", large.requests - small.requests, at_most=batches * _REQUESTS_IN_A_BATCH),
            Target("CPU, large / small", large.cpu_seconds / small.cpu_seconds, at_most=12),
            Target("Memory, large / small", large.megabytes / small.megabytes, at_most=12),
        ],
    )


def _measure(sandbox: Sandbox, topics: int, count: int) -> _Cost:
    (folder := sandbox.directory / f"estate-{topics}").mkdir()
    (folder / "Pulumi.yaml").write_text(f"name: {folder.name}\nruntime: python\n")
    (folder / "__main__.py").write_text(_PROGRAM.format(topics=topics, mechanism=_MECHANISM))
    users = [
        [f"user-{n:06}", f"password-{n:06}", f"group-{n:06}", *(f"topic-{(n + i) % topics:06}" for i in range(3))]
        for n in range(count)
    ]
    with _counted_kafka() as (address, requests), tempfile.TemporaryFile() as output:
        _apply(sandbox, folder, address, users)
        requests.clear()
        env = {**os.environ, **sandbox.env, "TRUING_KAFKA": address, "EDITED": str(_EDITED)}
        with subprocess.Popen(["truing", "preview", "--format=json"], cwd=folder, env=env, stdout=output) as process:
            seconds, megabytes = _usage_of_tree(process)
        output.seek(0)
        entries = json.load(output)["entries"]
    if len(entries) != 2 * _EDITED or sum(bool(each["impact"].get("losing_access")) for each in entries) != _EDITED:
        raise BenchmarkError(f"the report did not list just the {2 * _EDITED} changes")
    return _Cost(topics, count, count * _ACLS_OF_A_USER, requests.total(), seconds, megabytes)


def _usage_of_tree(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """The sums of CPU seconds and of peak memory. Pulumi kills its plugins unawaited, so they are sampled."""
    ticks: dict[int, int] = {process.pid: 0}
    kilobytes: dict[int, int] = {}
    while process.poll() is None:
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, IndexError):
                pid, fields = int(folder.name), (folder / "stat").read_text().rpartition(")")[2].split()
                if pid in ticks or int(fields[1]) in ticks:
                    ticks[pid] = int(fields[11]) + int(fields[12])
                    kilobytes[pid] = int(re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[0])
        time.sleep(0.1)
    return sum(ticks.values()) / os.sysconf("SC_CLK_TCK"), sum(kilobytes.values()) / 1024


def _apply(sandbox: Sandbox, folder: Path, address: str, users: list[list[str]]) -> None:
    """An `up` of thousands of resources takes long, so it makes one user, and the others are copies of that."""

    def pulumi(*arguments: str) -> str:
        env = {"TRUING_KAFKA": address, "EDITED": "0"}
        return sandbox.run("pulumi", "--non-interactive", *arguments, cwd=folder, env=env).stdout

    def copy_for(user: list[str]) -> object:
        own, template = ([*each, f'"scramIterations": {iterations[each[0]]}'] for each in (user, users[0]))
        words = dict(zip(template, own, strict=True))
        return json.loads(re.sub("|".join(words), lambda found: words[found[0]], json.dumps(first)))

    (folder / "users.json").write_text(json.dumps(users[:1]))
    pulumi("stack", "init", "dev")
    pulumi("up", "--yes", "--skip-preview")
    iterations = asyncio.run(_create(address, users[1:]))
    stack = json.loads(pulumi("stack", "export", "--show-secrets"))
    (first,) = (each for each in stack["deployment"]["resources"] if each["type"].endswith("KafkaUser"))
    stack["deployment"]["resources"] += map(copy_for, users[1:])
    (folder / "stack.json").write_text(json.dumps(stack))
    (folder / "users.json").write_text(json.dumps(users))
    pulumi("stack", "import", "--file=stack.json")


async def _create(address: str, users: list[list[str]]) -> dict[str, int]:
    """Gives each user's count of iterations, by which state knows its password."""
    client = KafkaClient(BrokerAccess([address]), timeout=60)
    specs = {name: {"produces": used[:1], "consumes": used[1:], "groups": [group]} for name, _, group, *used in users}
    await client.bindings.change([each for name in specs for each in bindings_of(f"User:{name}", specs[name])], ())
    await asyncio.gather(*(client.credentials.set(name, password, [_MECHANISM], {}) for name, password, *_ in users))
    iterations = {name: each[_MECHANISM] for name, each in (await client.credentials.all()).items() if each}
    await client.close()
    return iterations


@contextlib.contextmanager
def _counted_kafka() -> Iterator[tuple[str, collections.Counter[int]]]:
    """A broker that advertises a proxy, and the requests that pass that, by API key."""
    requests: collections.Counter[int] = collections.Counter()

    class Relay(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError), socket.create_connection(broker) as onward:
                replies = onward.makefile("rb")
                while len(size := self.rfile.read(4)) == 4:
                    request = self.rfile.read(int.from_bytes(size))
                    requests[int.from_bytes(request[:2])] += 1
                    onward.sendall(size + request)
                    self.wfile.write((size := replies.read(4)) + replies.read(int.from_bytes(size)))

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as proxy:
        proxy.daemon_threads, address = True, f"{HOST}:{proxy.server_address[1]}"
        settings = {"advertised.listeners": f"PLAINTEXT://{address}", "allow.everyone.if.no.acl.found": "false"}
        cluster = KafkaCluster(settings=settings)
        broker = Address.parse(cluster.addresses()[0])[1:]
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            with cluster:
                yield f"kafka://{address}", requests
        finally:
            proxy.shutdown()
