"""`truing sandbox`, as a shell runs it."""

import json
import os
import pty
import signal
import subprocess
import sys
import sysconfig
from itertools import takewhile
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.docs_code import blocks
from tests.real_programs import real_rivven
from tests.sandbox.leftovers import descendants, survivors
from tests.sandbox.widgets import widget_crd
from truing.testing.waiting import eventually
from truing_cli.main import main

SANDBOX = ["env", "--default-signal", sys.executable, "-m", "truing_cli", "sandbox"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def temporary_files(env):
    return list(Path(env["TMPDIR"]).iterdir())


def invoke(*args, env=None):
    return CliRunner().invoke(main, ["sandbox", *args], env=env)


@pytest.mark.server
def test_run_gives_the_command_its_streams_and_crds_and_passes_sigterm_on(private_env, tmp_path):
    folders = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "crd.json").write_text(json.dumps(widget_crd(f"{name}.example")))
        folders += ["--crds", tmp_path / name]
    (mine := tmp_path / "kubeconfig").write_text("not: [even valid")
    closed_proxy = "http://127.0.0.1:1"
    env = private_env | {"KUBECONFIG": str(mine), "HTTPS_PROXY": closed_proxy, "ETCD_DATA_DIR": "clash"}
    script = "head -n 1; kubectl get crd -o name; echo end; exec sleep 600"
    argv = [*SANDBOX, "run", "--no-operator", *folders, "--", "sh", "-c", script]
    with subprocess.Popen(argv, env=env, **PIPES) as owner:
        print("from stdin", file=owner.stdin, flush=True)
        lines = list(takewhile(lambda line: line != "end\n", owner.stdout))
        started = descendants(owner.pid)
        owner.terminate()
        assert owner.wait() == 128 + signal.SIGTERM, owner.stderr.read()
    assert [line.strip().split("/")[-1] for line in lines] == ["from stdin", "widgets.a.example", "widgets.b.example"]
    assert not survivors(started)
    assert mine.read_text() == "not: [even valid"
    assert temporary_files(private_env) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.server
def test_a_signal_during_start_up_leaves_nothing(private_env, number):
    with subprocess.Popen([*SANDBOX, "run", "--", "true"], env=private_env, **PIPES) as owner:
        eventually(lambda: "kube-apiserver" in descendants(owner.pid).values())
        started = descendants(owner.pid)
        owner.send_signal(number)
        assert owner.communicate() == ("", "")
    assert owner.returncode == 128 + number
    assert not survivors(started)
    assert temporary_files(private_env) == []


@pytest.mark.server
def test_sigkill_while_the_command_runs_leaves_nothing(private_env, rivven):
    real = ["--real-brokers"] if real_rivven() else []
    argv = [*SANDBOX, "run", *real, "--", "sh", "-c", "echo running; exec sleep 600"]
    with subprocess.Popen(argv, env=private_env, **PIPES) as owner:
        assert owner.stdout.readline() == "running\n", owner.stderr.read()
        started = descendants(owner.pid)
        assert {"etcd", "kube-apiserver", *(["rivvend"] if real else [])} <= set(started.values())
        owner.kill()
    eventually(lambda: not survivors(started) and not temporary_files(private_env))


COUNT_INTERRUPTS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
print("read", input(), flush=True)
signal.sigwait({signal.SIGINT})
sys.exit(12 if signal.sigtimedwait({signal.SIGINT}, 0.5) else 11)
"""


@pytest.mark.server
def test_on_a_terminal_the_command_reads_the_keyboard_and_gets_one_ctrl_c(private_env):
    keyboard, terminal = pty.openpty()
    argv = ["setsid", "--ctty", *SANDBOX, "run", "--", "python", "-c", COUNT_INTERRUPTS]
    with subprocess.Popen(argv, env=private_env, **PIPES | {"stdin": terminal}) as owner:
        os.write(keyboard, b"typed\n")
        assert owner.stdout.readline() == "read typed\n", owner.stderr.read()
        started = descendants(owner.pid)
        os.write(keyboard, b"\x03")
    os.close(keyboard)
    os.close(terminal)
    assert owner.returncode == 11
    assert not survivors(started)
    assert temporary_files(private_env) == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run"], "give a command to run"),
        (["run", "--brokers", "-1", "--", "true"], "0 to 100 brokers, not -1"),
        (["run", "--crds", "/absent", "--", "true"], "cannot read CRDs from /absent"),
        (["up", "--crds", "/absent"], "cannot read CRDs from /absent"),
        (["env"], "no sandbox is running"),
    ],
)
def test_a_mistake_gets_one_message(private_env, args, message):
    result = invoke(*args, env=private_env)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.server
def test_the_documented_background_session_works(private_env, tmp_path):
    up, *use, down = blocks("docs/tasks/test.md", "sh")[0].splitlines()
    env = private_env | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.defpath}

    def shell(*lines):
        return subprocess.run(["sh", "-ec", "\n".join(lines)], env=env, capture_output=True, text=True, timeout=200)

    try:
        assert shell(up).returncode == 0
        owner = json.loads((tmp_path / "state/truing/sandbox/state.json").read_text())["owner"]
        started = descendants(owner)
        assert "already running" in shell(up).stderr
        assert "main" in shell(*use).stdout
    finally:
        assert shell(down).stderr == "Sandbox stopped.\n"
    assert "etcd" in started.values()
    assert not survivors(started)
    assert temporary_files(private_env) == []
    eventually(lambda: not survivors([owner]))


def test_down_is_not_misled_by_stale_state(private_env, tmp_path):
    (state := tmp_path / "state/truing/sandbox").mkdir(parents=True)
    (state / "lock").touch()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        stale = {"owner": bystander.pid, "environment": {"variables": {}, "path": []}}
        (state / "state.json").write_text(json.dumps(stale))
        assert "no sandbox is running" in invoke("env", env=private_env).stderr
        for _ in range(2):
            result = invoke("down", env=private_env)
            assert (result.exit_code, result.stderr) == (0, "No sandbox is running.\n")
    assert bystander.returncode == 0
    assert not (state / "state.json").exists()
