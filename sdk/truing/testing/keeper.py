"""Runs one command for an owner, and kills all that descends from it once either of the two has ended.

    python -I -S keeper.py OWNER_PID HELD_FD GROUP COMMAND...

It is a process of its own because an owner that got SIGKILL cleans up nothing. It adopts the command's orphans, so it
also finds those that left their process group, as Pulumi's plugins do. It ends as the command ended. GROUP is "shared"
to leave the command in the owner's process group, where a terminal reaches it. HELD_FD stays open to the very end.

Linux only. This file is run as a script, and imports little so that it starts fast.
"""

import ctypes
import os
import resource
import signal
import sys

PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
KILL_ALL = signal.SIGUSR2
_PARENT_ENDED = signal.SIGUSR1
_AWAITED = {*PASSED_ON, KILL_ALL, _PARENT_ENDED, signal.SIGCHLD}
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _keep(owner: int, held: int, share_group: bool, argv: list[str]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.set_inheritable(held, False)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _prctl(_PR_SET_PDEATHSIG, _PARENT_ENDED)
    if os.getppid() != owner:
        return
    command = _spawn(argv)
    if share_group:
        os.setpgid(0, 0)  # out of reach of a SIGKILL for the owner's whole group
    try:
        code = _wait(owner, command)
    finally:
        _kill_descendants()
    _end_with(code)


def _spawn(argv: list[str]) -> int:
    if pid := os.fork():
        return pid
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot run {argv[0]!r}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _wait(owner: int, command: int) -> int:
    while True:
        number = signal.sigwait(_AWAITED)
        # The kernel also reports the end of the owner's starting thread, which leaves the parent's id as it was.
        if number == KILL_ALL or os.getppid() != owner:
            return -signal.SIGKILL
        if number in PASSED_ON:
            os.kill(command, number)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return os.waitstatus_to_exitcode(ended[1])


def _kill_descendants() -> None:
    """Kills children until there are none: each death hands the next generation to this process."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            children = _children()
            killed = [pid for pid in children if _kill(pid)]
            if children and not killed:
                return
            for pid in killed:
                os.waitpid(pid, 0)
    except ChildProcessError:
        return


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except PermissionError:  # it became another user
        return False
    return True


def _children() -> list[int]:
    # Not every kernel has /proc/PID/task/TID/children.
    return [int(entry) for entry in os.listdir("/proc") if entry.isdigit() and _is_child(int(entry))]  # noqa: PTH208


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _end_with(code: int) -> None:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        os.kill(os.getpid(), -code)
    os._exit(code)


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    _keep(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "shared", sys.argv[4:])
