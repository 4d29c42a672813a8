"""Processes and a temporary directory that cannot outlive their owner, however it ends."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from truing.testing import keeper
from truing.testing.errors import SandboxError

Argument = str | os.PathLike[str]

# Reads to the end of a pipe that the owner and every keeper hold, so nothing writes to the directory any more.
_JANITOR = 'trap "" HUP INT TERM; read -r _; exec rm -rf -- "$0"'


class Process(subprocess.Popen[str]):
    """A command under a keeper. Signals reach the command, and `kill` ends all its descendants too."""

    log: Path | None = None

    def send_signal(self, sig: int) -> None:
        # A keeper that got SIGKILL itself could end nothing.
        super().send_signal(keeper.KILL_ALL if sig == signal.SIGKILL else sig)

    def stop(self) -> None:
        """Kills the command and its descendants, and returns when they are gone."""
        self.kill()
        self.wait()

    def await_ready(self, name: str, is_ready: Callable[[], object], timeout: float) -> None:
        """Raises SandboxError, with the end of its log, if the server ends or takes too long. It is then gone."""
        deadline = time.monotonic() + timeout
        while not is_ready():
            if (code := self.poll()) is not None:
                what = f"ended with status {code} while starting"
            elif time.monotonic() > deadline:
                self.stop()
                what = f"was not ready in {timeout:g} s"
            else:
                time.sleep(0.05)
                continue
            raise SandboxError(f"{name} {what}. Its last output:\n{self.last_output()}")

    def last_output(self, lines: int = 15) -> str:
        """The end of a server's log."""
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:]) if self.log else ""


class Supervisor:
    """Owns `directory` and the processes started here until `close`, or until this process ends."""

    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="truing-sandbox-"))
        (self.directory / "logs").mkdir()
        self._processes: set[Process] = set()
        reader, self._held = os.pipe()
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, self.directory],
            stdin=reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            start_new_session=True,
        )
        os.close(reader)

    def spawn(self, argv: Sequence[Argument], *, share_group: bool = False, **options: Any) -> Process:
        """Starts a command with `subprocess.Popen`'s options, in a session of its own unless `share_group`."""
        keep = [sys.executable, "-I", "-S", keeper.__file__, str(os.getpid()), str(self._held)]
        process = Process(
            [*keep, "shared" if share_group else "own", *argv],
            pass_fds=[self._held],
            start_new_session=not share_group,
            text=True,
            **options,
        )
        process.args = list(argv)
        self._processes.difference_update([each for each in self._processes.copy() if each.returncode is not None])
        self._processes.add(process)
        return process

    def serve(self, name: str, argv: Sequence[Argument], env: Mapping[str, str]) -> Process:
        """Starts a server in `directory`, with its output added to `logs/<name>.log`."""
        log = self.directory / "logs" / f"{name}.log"
        if libraries := os.environ.get("LD_LIBRARY_PATH"):  # some Pythons, and so their keepers, need it to start
            env = {"LD_LIBRARY_PATH": libraries, **env}
        with log.open("ab") as output:
            process = self.spawn(
                argv, cwd=self.directory, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        process.log = log
        return process

    def close(self) -> None:
        """Kills every process without grace, since their data goes too, and removes the directory."""
        processes = self._processes.copy()
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()
        shutil.rmtree(self.directory, ignore_errors=True)
        self._janitor.kill()
        self._janitor.wait()
        os.close(self._held)
