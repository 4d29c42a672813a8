"""The sandbox's own Kafka, and the example that runs on it."""

import socket
import subprocess
import sys

import pytest

from tests.docs_code import ROOT
from truing.testing import Sandbox, SandboxError

PROBE = """
import asyncio, os
from truing.brokers import Auth, BrokerAccess, ClusterClients

async def main():
    async with ClusterClients(timeout=60) as clients:
        plain = clients.get(BrokerAccess(os.environ["TRUING_KAFKA"]))
        login = Auth("SCRAM-SHA-256", "alice", "alice-secret")
        as_alice = clients.get(BrokerAccess(os.environ["TRUING_KAFKA_SASL"], auth=login))
        assert await plain.cluster_id() == await as_alice.cluster_id()
        print(os.environ["TRUING_KAFKA"])

asyncio.run(main())
"""


@pytest.mark.server
def test_the_example_imports_the_sandboxs_kafka_unchanged_and_none_is_left_afterwards():
    example = ROOT / "examples" / "kafka-import" / "run.sh"
    argv = [sys.executable, "-m", "truing_cli", "sandbox", "run", "--kafka=1", "--no-operator", "--"]
    argv += ["sh", "-ec", '"$0" </dev/null; truing import --live </dev/null; python -', example]
    done = subprocess.run(argv, input=PROBE, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("Applied: 6 changes", "The brokers hold exactly what they held before,", "No drift"):
        assert words in done.stdout
    # Once by --brokers, and once by TRUING_KAFKA.
    topic = 'config={"retention_ms": 604_800_000, "compression_type": "none"},\n    adopt=True,'
    user = 'produces=["orders"],\n    consumes=["orders"],\n    groups=["alice-*"],\n    adopt=True,'
    assert (done.stdout.count(topic), done.stdout.count(user)) == (2, 2), done.stdout
    assert "a name that starts with _: _schemas" in done.stderr

    address = done.stdout.split()[-1]
    assert address.startswith("kafka://127.0.0.1:")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) != 0


def test_a_sandbox_without_kafka_hides_the_users_own(sandbox, monkeypatch):
    monkeypatch.setenv("TRUING_KAFKA", "kafka://127.0.0.1:1")
    assert (sandbox.kafka, "TRUING_KAFKA" in sandbox.env) == (None, False)


def test_too_many_brokers_are_refused():
    with pytest.raises(SandboxError, match="0 to 9 Kafka brokers, not 10"):
        Sandbox(kafka=10)
