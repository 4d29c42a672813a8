"""Runs a command, and prints as JSON the CPU, wall time and memory of it and all its descendants. For Linux.

Pulumi kills its plugins and does not wait for them all, so `time` would miss their share.
"""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_PARTS = {"program": "language-python-exec", "provider": r"pulumi\.dynamic|pulumi-resource-|floor\.py"}


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            children.setdefault(int(stat.read_text().rpartition(")")[2].split()[1]), []).append(int(stat.parent.name))
    found = list(children.get(os.getpid(), ()))
    for pid in found:
        found += children.get(pid, ())
    return found


def _sample(shares: dict[int, tuple[str, float]]) -> int:
    """Notes each process's part and its CPU so far. Returns the sum of their peak memory in kB."""
    total = 0
    for pid in _descendants():
        with contextlib.suppress(OSError):
            ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            if command := Path(f"/proc/{pid}/cmdline").read_text():
                part = next((part for part, pattern in _PARTS.items() if re.search(pattern, command)), "engine")
                shares[pid] = part, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
            total += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())))
    return total


def main() -> int:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    began, peak = time.monotonic(), 0
    shares: dict[int, tuple[str, float]] = {}
    command = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
    while command.returncode is None:
        peak = max(peak, _sample(shares))
        with contextlib.suppress(subprocess.TimeoutExpired):
            command.wait(0.25)
    wall = time.monotonic() - began
    with contextlib.suppress(ChildProcessError):
        while True:
            for pid in _descendants():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()
    times = os.times()
    cpu = times.children_user + times.children_system
    parts = [sum(seconds for part, seconds in shares.values() if part == name) for name in ("engine", *_PARTS)]
    print("CPU of engine, program, provider:", *(f"{seconds:.1f}" for seconds in parts), file=sys.stderr)
    print(json.dumps({"cpu_seconds": cpu, "wall_seconds": wall, "peak_megabytes": peak / 1024}))
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
