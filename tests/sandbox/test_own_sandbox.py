"""Promises that need a sandbox to themselves."""

import json
import os
import socket
import tempfile
from pathlib import Path

import pytest

from tests.sandbox.leftovers import descendants, survivors
from tests.upstream_data import upstream
from truing.testing import Sandbox, SandboxError, control_plane
from truing.testing.waiting import eventually


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def listening_hosts(pids):
    sockets = {str(fd.readlink()) for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.exists()}
    tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_a_sandbox_survives_a_lost_port_and_a_restart_and_leaves_nothing(temporary, monkeypatch):
    before = descendants(os.getpid())
    with socket.create_server(("127.0.0.1", 0)) as rival:
        reservations = iter([rival.dup(), control_plane.reserve_port()])
        monkeypatch.setattr(control_plane, "reserve_port", lambda: next(reservations))
        with Sandbox(brokers=0, crds=[]) as sandbox:
            assert f":{rival.getsockname()[1]}" not in sandbox.kubeconfig.read_text()
            sandbox.kubectl("create", "configmap", "kept")

            sandbox.stop_api_server()
            assert "refused" in sandbox.run("kubectl", "get", "--raw", "/readyz", check=False).stderr
            sandbox.start_api_server()

            assert sandbox.kubectl("get", "configmap", "kept", "-o", "name") == "configmap/kept\n"
            event = json.loads(sandbox.kubectl("get", "--raw", "/api/v1/configmaps?watch=1&resourceVersion=1"))
            assert (event["type"], event["object"]["code"]) == ("ERROR", 410)
            eventually(lambda: "kube-controller" in descendants(os.getpid()).values())
            started = descendants(os.getpid()).keys() - before.keys()
            assert listening_hosts(started) == {"0100007F"}  # 127.0.0.1
    assert not survivors(started)
    assert list(temporary.iterdir()) == []
    sandbox.stop()
    with pytest.raises(SandboxError, match="not running"):
        sandbox.kubectl("version")


def test_under_upstreams_crds_the_brokers_are_in_the_field_that_survives():
    with Sandbox(brokers=2, crds=[upstream("rivven/crds")]) as sandbox:
        status = json.loads(sandbox.kubectl("get", "rivvencluster", "main", "-o", "json"))["status"]
        assert status["endpoints"]["client"].split(",") == sandbox.broker_addresses
        assert "brokerEndpoints" not in status


def test_a_server_that_fails_to_start_is_quoted_and_nothing_is_left(temporary, monkeypatch):
    real = control_plane.program
    monkeypatch.setattr(control_plane, "program", lambda name: real("etcd"))
    before = descendants(os.getpid())
    with pytest.raises(SandboxError, match=r"kube-apiserver ended with status 2 while starting. Its last output:\n.+"):
        Sandbox(brokers=0, crds=[]).start()
    assert descendants(os.getpid()).keys() <= before.keys()
    assert list(temporary.iterdir()) == []
