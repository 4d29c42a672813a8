"""The sandbox's own Kafka."""

import socket
import subprocess
import sys

import pytest

from truing.testing import Sandbox, SandboxError
from truing.testing.kafka import KafkaCluster, missing_for_kafka

PROBE = """
import asyncio, os
from truing.brokers import Auth, BrokerAccess, ClusterClients

async def main():
    async with ClusterClients(timeout=60) as clients:
        plain = clients.get(BrokerAccess(os.environ["TRUING_KAFKA"]))
        login = Auth("SCRAM-SHA-256", "alice", "alice-secret")
        as_alice = clients.get(BrokerAccess(os.environ["TRUING_KAFKA_SASL"], auth=login))
        assert await plain.cluster_id() == await as_alice.cluster_id()
        print(os.environ["TRUING_KAFKA"], await plain.list_topics())

asyncio.run(main())
"""


@pytest.mark.skipif(bool(missing_for_kafka()), reason=str(missing_for_kafka()))
def test_a_command_finds_kafka_in_its_environment_and_none_is_left_afterwards():
    argv = [sys.executable, "-m", "truing_cli", "sandbox", "run", "--kafka=1", "--no-operator", "--", "python", "-"]
    done = subprocess.run(argv, input=PROBE, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    address, topics = done.stdout.split()
    assert (address.rpartition(":")[0], topics) == ("kafka://127.0.0.1", "[]")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) != 0


def test_a_sandbox_without_kafka_hides_the_users_own(sandbox, monkeypatch):
    monkeypatch.setenv("TRUING_KAFKA", "kafka://127.0.0.1:1")
    assert (sandbox.kafka, "TRUING_KAFKA" in sandbox.env) == (None, False)


def test_what_is_missing_or_out_of_range_is_named(monkeypatch, tmp_path):
    with pytest.raises(SandboxError, match="0 to 9 Kafka brokers, not 10"):
        Sandbox(kafka=10)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(SandboxError, match="no `java` on PATH"):
        KafkaCluster().start()
    (tmp_path / "java").touch(0o755)
    with pytest.raises(SandboxError, match="no `mvn` on PATH"):
        KafkaCluster().start()
