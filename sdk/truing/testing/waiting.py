"""Waiting for a condition in place of sleeping."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar, overload

__all__ = ["async_eventually", "eventually"]

T = TypeVar("T")


def eventually(check: Callable[[], T | None], timeout: float = 60) -> T:
    """Calls `check` until it returns a truthy value without an AssertionError, and returns that value.

    Past `timeout` seconds it raises an AssertionError with the last outcome. Other exceptions pass at once.
    """
    __tracebackhide__ = True
    pauses = _pauses(timeout)
    while True:
        try:
            outcome = check()
        except AssertionError as error:
            time.sleep(_pause_or_give_up(pauses, timeout, error))
            continue
        if inspect.iscoroutine(outcome):
            outcome.close()
            raise TypeError("the check is asynchronous: use async_eventually")
        if outcome:
            return outcome
        time.sleep(_pause_or_give_up(pauses, timeout, outcome))


@overload
async def async_eventually(check: Callable[[], Awaitable[T | None]], timeout: float = 60) -> T: ...
@overload
async def async_eventually(check: Callable[[], T | None], timeout: float = 60) -> T: ...
async def async_eventually(check: Callable[[], object], timeout: float = 60) -> object:
    """`eventually` for a running event loop. `check` may be plain or asynchronous."""
    __tracebackhide__ = True
    pauses = _pauses(timeout, asyncio.get_running_loop().time)
    while True:
        try:
            outcome = check()
            if inspect.isawaitable(outcome):
                outcome = await outcome
            if outcome:
                return outcome
        except AssertionError as error:
            outcome = error
        await asyncio.sleep(_pause_or_give_up(pauses, timeout, outcome))


def _pauses(timeout: float, now: Callable[[], float] = time.monotonic) -> Iterator[float]:
    """A tenth of the time waited so far: quick conditions are seen at once, and slow ones cost little CPU."""
    started = now()
    while (waited := now() - started) < timeout:
        yield min(max(waited / 10, 0.01), 0.5, timeout - waited)


def _pause_or_give_up(pauses: Iterator[float], timeout: float, outcome: object) -> float:
    __tracebackhide__ = True
    if (pause := next(pauses, None)) is not None:
        return pause
    if isinstance(outcome, AssertionError):
        raise AssertionError(f"still failing after {timeout:g} s: {outcome}") from outcome
    raise AssertionError(f"still {outcome!r} after {timeout:g} s")
