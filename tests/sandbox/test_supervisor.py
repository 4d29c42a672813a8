"""Each way for an owner to end, with `sleep` for a server. test_command.py has the real servers."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.sandbox.leftovers import descendants, survivors
from truing.testing.supervisor import Supervisor
from truing.testing.waiting import eventually

OWNER = """
import sys
from truing.testing.supervisor import Supervisor
supervisor = Supervisor()
supervisor.serve("server", ["/bin/sh", "-c", "setsid sleep 600 & exec sleep 600"], {})
supervisor.spawn(["/bin/sh", "-c", "setsid sleep 600 & exec sleep 600"], share_group=True)
sys.stdin.read()
"""


@pytest.fixture
def supervisor():
    supervisor = Supervisor()
    yield supervisor
    supervisor.close()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_an_owner_that_never_cleans_up(tmp_path, send, number):
    with subprocess.Popen(
        ["env", "--default-signal", f"TMPDIR={tmp_path}", sys.executable, "-c", OWNER],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as owner:
        eventually(lambda: list(descendants(owner.pid).values()).count("sleep") == 4)
        started = descendants(owner.pid)
        assert list(tmp_path.iterdir())
        if number:
            send(owner.pid, number)
    eventually(lambda: not survivors(started) and not list(tmp_path.iterdir()))


def test_close_returns_with_everything_gone():
    supervisor = Supervisor()
    server = supervisor.serve("server", ["/bin/sh", "-c", "trap '' TERM; setsid sleep 600 & exec sleep 600"], {})
    eventually(lambda: list(descendants(server.pid).values()) == ["sleep", "sleep"])
    started = descendants(server.pid)
    supervisor.close()
    assert not survivors(started)
    assert not supervisor.directory.exists()


def test_a_process_outlives_the_thread_that_started_it(supervisor):
    def echo(process):
        print("alive", file=process.stdin, flush=True)
        return process.stdout.readline()

    def start():
        process = supervisor.spawn(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        echo(process)
        return process, Path("/proc/thread-self").resolve()

    with ThreadPoolExecutor(1) as pool:
        process, thread = pool.submit(start).result()
    eventually(lambda: not thread.exists())
    with process:
        assert echo(process) == "alive\n"
    assert process.returncode == 0


def test_a_command_takes_its_orphans_with_it(supervisor):
    with supervisor.spawn(["sh", "-c", "setsid sleep 600 & echo $!"], stdout=subprocess.PIPE) as process:
        orphan = int(process.stdout.readline())
    assert not survivors([orphan])


def test_a_command_does_not_outlive_its_keeper(supervisor):
    with supervisor.spawn(["sh", "-c", "echo $$; exec sleep 600"], stdout=subprocess.PIPE) as process:
        command = int(process.stdout.readline())
        os.kill(process.pid, signal.SIGKILL)
    eventually(lambda: not survivors([command]))


def test_sending_sigkill_ends_the_descendants_as_kill_does(supervisor):
    with supervisor.spawn(["sh", "-c", "setsid sleep 600 & echo $!; wait"], stdout=subprocess.PIPE) as process:
        descendant = int(process.stdout.readline())
        process.send_signal(signal.SIGKILL)
    assert (process.returncode, survivors([descendant])) == (-signal.SIGKILL, set())


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
        (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL),
        (["no-such-program"], 127),
        (["/"], 126),
    ],
)
def test_the_status_is_the_commands_own(supervisor, argv, code):
    assert supervisor.spawn(argv).wait() == code


def test_a_server_inherits_the_library_path_and_no_other_variable(supervisor, monkeypatch):
    libraries = os.environ.get("LD_LIBRARY_PATH") or "/absent"
    monkeypatch.setenv("LD_LIBRARY_PATH", libraries)
    monkeypatch.setenv("ETCD_NAME", "mine")
    server = supervisor.serve("server", ["/bin/sh", "-c", 'echo "$LD_LIBRARY_PATH,$ETCD_NAME,$GIVEN"'], {"GIVEN": "1"})
    server.wait()
    assert server.last_output() == f"{libraries},,1"
