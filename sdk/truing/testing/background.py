"""The user's one long-lived sandbox, owned by a process that runs this module.

That process holds a lock, and the kernel names a lock's holder. So no stored process id can go stale.
"""

import dataclasses
import fcntl
import json
import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from truing.errors import TruingError
from truing.testing.environment import Environment
from truing.testing.errors import SandboxError
from truing.testing.foreground import exit_on_signals
from truing.testing.java import java
from truing.testing.kafka_jars import kafka_jars
from truing.testing.programs import programs, supported_platform
from truing.testing.sandbox import PROGRAMS, Sandbox
from truing.testing.waiting import eventually

_READY = "ready"
_STOP_TIMEOUT = 20
_FLOCK = struct.Struct("hhqqi4x")  # Linux's struct flock: type, whence, start, length, pid


def up(*, kafka: int, **options: object) -> list[str]:
    """Starts the background sandbox, and when it is ready returns why any controller does not run."""
    programs(*PROGRAMS)  # here, where the progress bar is seen
    if kafka > 0:
        java()
        kafka_jars()
    options["kafka"] = kafka
    log = _state_directory() / "log"
    try:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        output = log.open("a" if _owner() else "w")
    except OSError as error:
        raise SandboxError(f"cannot write {log}: {error.strerror}. XDG_STATE_HOME chooses another place") from None
    with exit_on_signals(), output:
        owner = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps(options, default=os.fspath)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
            start_new_session=True,
        )
        assert owner.stdout
        try:
            with owner.stdout:
                answer = owner.stdout.read()
            verdict, *skipped = answer.split("\n")
            if verdict != _READY:
                raise SandboxError(answer or f"the sandbox ended while starting; see {log}")
            return skipped
        except BaseException:
            owner.terminate()
            owner.wait()
            raise


def environment() -> Environment:
    """The background sandbox's environment."""
    if owner := _owner():
        with suppress(OSError, ValueError, KeyError, TypeError):
            state = json.loads(_state_file().read_text())
            if state["owner"] == owner:
                return Environment(**state["environment"])
        raise SandboxError("the sandbox is still starting or stopping: try again in a moment")
    raise SandboxError("no sandbox is running: start one with `truing sandbox up`")


def down() -> bool:
    """Stops the background sandbox, and returns whether there was one."""
    if (owner := _owner()) is None:
        _state_file().unlink(missing_ok=True)
        return False
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(owner, number)
        with suppress(AssertionError):
            return eventually(lambda: _owner() != owner, _STOP_TIMEOUT)
    raise SandboxError(f"the sandbox's process {owner} does not end, even on SIGKILL")


def _state_directory() -> Path:
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local" / "state") / "truing" / "sandbox"


def _state_file() -> Path:
    return _state_directory() / "state.json"


def _owner() -> int | None:
    supported_platform()
    try:
        with (_state_directory() / "lock").open("rb") as lock:
            answer = fcntl.fcntl(lock, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    except (FileNotFoundError, NotADirectoryError):
        return None
    lock_type, _, _, _, pid = _FLOCK.unpack(answer)
    if lock_type == fcntl.F_UNLCK:
        return None
    if pid <= 0:
        raise SandboxError(f"the sandbox of {_state_directory()} runs in another container: use it from there")
    return int(pid)


def _own(sandbox: Sandbox) -> None:
    with (_state_directory() / "lock").open("w") as lock, exit_on_signals():
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise SandboxError("a sandbox is already running: stop it with `truing sandbox down`") from None
        try:
            with sandbox:
                state = {"owner": os.getpid(), "environment": dataclasses.asdict(sandbox.environment)}
                _state_file().touch(mode=0o600)
                _state_file().write_text(json.dumps(state))
                os.chdir("/")
                # It raises, and so stops the sandbox, if `up` was killed meanwhile.
                _answer("\n".join([_READY, *sandbox.operator.skipped]))
                while True:
                    time.sleep(1)  # not signal.pause(), which misses a signal that a broker's thread receives
        finally:
            _state_file().unlink(missing_ok=True)


def _answer(text: str) -> None:
    print(text, end="", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # `down` needs it, whatever the caller ignored
    try:
        _own(Sandbox(**json.loads(sys.argv[1])))
    except TruingError as error:
        _answer(str(error))
        sys.exit(1)
