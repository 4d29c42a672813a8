"""Runs a plugin, and ends its whole process group once the plugin or the host has gone.

    python -I -S guard.py DIRECTORY COMMAND...

The host holds this process's standard input, which the kernel closes however the host ends, SIGKILL included.
DIRECTORY is removed at the end; until then its GROUP_FILE names the group, for a host that outlives this process.
The exit status is the plugin's, or 128 and the signal's number.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import sys
import threading
import time

GRACE = 2.0
GROUP_FILE = ".process-group"
_PR_SET_PDEATHSIG = 1


def _start(directory: str, argv: list[str]) -> int:
    if pid := os.fork():
        with contextlib.suppress(OSError):  # whichever of the two comes first makes the group
            os.setpgid(pid, pid)
        return pid
    try:
        os.setpgid(0, 0)
        with open(f"{directory}/{GROUP_FILE}", "w") as file:  # noqa: PTH123 (pathlib is slow to import)
            file.write(str(os.getpid()))
        if sys.platform == "linux":  # for the case that the guard itself is killed
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot run {argv[0]}: {error.strerror}", flush=True)
    finally:
        os._exit(127)


def _send(plugin: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(plugin, number)


def _follow_host(plugin: int) -> None:
    os.read(0, 1)
    _send(plugin, signal.SIGTERM)
    time.sleep(GRACE)
    os.kill(plugin, signal.SIGKILL)


def _guard(directory: str, argv: list[str]) -> int:
    plugin = _start(directory, argv)
    threading.Thread(target=_follow_host, args=[plugin], daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(plugin, 0)[1])
    _send(plugin, signal.SIGKILL)
    shutil.rmtree(directory, ignore_errors=True)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(_guard(sys.argv[1], sys.argv[2:]))
