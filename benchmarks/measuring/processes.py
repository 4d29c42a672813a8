"""CPU seconds and peak memory of a program, as Linux counts them."""

import importlib.util
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import attrs

from truing.errors import TruingError
from truing.testing import Sandbox
from truing.testing.waiting import eventually

ROOT = Path(__file__).resolve().parents[2]


class BenchmarkError(TruingError):
    """A benchmark could not be measured."""


@attrs.frozen
class Usage:
    """Since the program's start. CPU includes the children that it has waited for; memory is its own."""

    cpu_seconds: float
    peak_megabytes: float
    wall_seconds: float


def require(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise BenchmarkError(f"{module} is not installed: pip install -r benchmarks/requirements.txt")


class Measured:
    """Runs a program against the sandbox for the length of a `with` block, from the repository's root."""

    def __init__(self, sandbox: Sandbox, *argv: str | Path, env: Mapping[str, str] | None = None) -> None:
        self._sandbox, self._argv, self._env = sandbox, argv, env

    def __enter__(self) -> Self:
        self._output = tempfile.TemporaryFile("a+")
        self._started = time.monotonic()
        self._keeper = self._sandbox.spawn(
            *self._argv, env=self._env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._output
        )
        self.pid = eventually(self._find_program)
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.stop()
        self._output.close()

    def check_running(self) -> None:
        if self._keeper.poll() is not None:
            self._output.seek(0)
            command = " ".join(map(str, self._argv))
            raise BenchmarkError(f"{command} ended with {self._keeper.returncode}:\n{self._output.read()[-2000:]}")

    def usage(self) -> Usage:
        self.check_running()
        process = Path(f"/proc/{self.pid}")
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
        peak = re.findall(r"VmHWM:\s*(\d+) kB", (process / "status").read_text())[0]
        seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return Usage(seconds, int(peak) / 1024, time.monotonic() - self._started)

    def heap_megabytes(self) -> float:
        """Resident now, without the pages of files: the kernel may drop those, which would hide a leak."""
        self.check_running()
        return int(re.findall(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024

    def terminate(self) -> None:
        """Lets the program end by itself, as after a Pod's deletion."""
        self._keeper.terminate()
        if self._keeper.wait():
            self.check_running()

    def _find_program(self) -> int | None:
        """The sandbox starts it under a keeper process."""
        self.check_running()
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self._keeper.pid:
                    return int(stat.parent.name)
            except OSError:
                continue
        return None
