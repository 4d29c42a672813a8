"""Runs a command in a sandbox as if the shell had started it: same streams, same signals, same status."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from truing.testing.programs import supported_platform
from truing.testing.sandbox import Sandbox


def run_in_foreground(sandbox: Sandbox, argv: Sequence[str], *, on_ready: Callable[[], None]) -> int:
    """Starts the sandbox, runs the command, and stops the sandbox. Returns the status, or 128+n after signal n."""
    with exit_on_signals(), sandbox:
        on_ready()
        terminal = _foreground_group() is not None
        # With a terminal, the command stays in this job, so that it can prompt and be suspended.
        process = sandbox.spawn(*argv, share_group=terminal)

        def pass_on(number: int, _: FrameType | None) -> None:
            # The terminal has sent its keys to the command already, and Pulumi takes a second Ctrl-C for "abort".
            if number not in (signal.SIGINT, signal.SIGQUIT) or _foreground_group() != os.getpgrp():
                process.send_signal(number)

        with _handling_signals(pass_on):
            code = process.wait()
    return code if code >= 0 else 128 - code


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Turns the first signal n that would end this process into SystemExit(128+n). Later ones let it clean up."""
    leaving = False

    def leave(number: int, _: FrameType | None) -> None:
        nonlocal leaving
        if not leaving:
            leaving = True
            raise SystemExit(128 + number)

    with _handling_signals(leave):
        yield


@contextmanager
def _handling_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    supported_platform()
    from truing.testing.keeper import PASSED_ON

    # A signal that the caller ignores, as nohup does, stays ignored.
    previous = {n: signal.signal(n, handler) for n in PASSED_ON if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _foreground_group() -> int | None:
    """The process group that has the controlling terminal, or None without such a terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno())
    except OSError:
        return None
