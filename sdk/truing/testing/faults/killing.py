"""Kills a reconciler after its first write, then after its second, and so on."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from truing.testing.faults.proxies import Faults
from truing.testing.waiting import async_eventually

Case = TypeVar("Case")


async def kill_at_each_write(
    faults: Faults,
    *,
    arrange: Callable[[int], Awaitable[Case]],
    run: Callable[[], Awaitable[object]],
    converged: Callable[[Case], Awaitable[object]],
    meanwhile: Callable[[Case], Awaitable[object]] | None = None,
    timeout: float = 60,
    max_writes: int = 200,
) -> list[str]:
    """Checks that a new reconciler finishes the work of one that died, wherever that was. Returns each fatal write.

    In round n, `arrange(n)` makes the work. `run()` is the reconciler, which writes through `faults` and is cancelled
    after its nth write. After `meanwhile(case)` it runs anew, until `converged(case)` passes its assertions and does
    not return False; a `run` that returns is judged at once. The last round is the one that needs no nth write.
    """
    __tracebackhide__ = True
    fatal: list[str] = []
    for number in range(1, max_writes + 2):
        case = await arrange(number)
        check = functools.partial(_passes, converged, case)
        death = faults.kill_after(number)
        try:
            await _run_until(run, check, timeout, or_until=death.done)
        finally:
            faults.revive()
        if death.cancelled():
            if not fatal:
                raise AssertionError("it converged with no write through the proxies: give it their addresses")
            return fatal
        fatal.append(death.result())
        try:
            if meanwhile:
                await meanwhile(case)
            await _run_until(run, check, timeout)
        except Exception as error:
            error.add_note(f"The reconciler had been killed after its write {number}: {fatal[-1]}")
            raise
    raise AssertionError(f"it was still writing after {max_writes} writes; the last was {fatal[-1]}")


async def _passes(converged: Callable[[Case], Awaitable[object]], case: Case) -> bool:
    return await converged(case) is not False


async def _run_until(
    run: Callable[[], Awaitable[object]],
    check: Callable[[], Awaitable[bool]],
    timeout: float,
    or_until: Callable[[], bool] = bool,
) -> None:
    __tracebackhide__ = True
    async with _killed_afterwards(run) as running:

        async def is_over() -> bool:
            return running.done() or or_until() or await check()

        await async_eventually(is_over, timeout)
        if running.done() and not or_until():
            running.result()  # a reconciler that crashes says why
            if not await check():
                raise AssertionError("the reconciler returned, and has not converged")


@contextlib.asynccontextmanager
async def _killed_afterwards(run: Callable[[], Awaitable[object]]) -> AsyncIterator[asyncio.Future[object]]:
    running = asyncio.ensure_future(run())
    try:
        yield running
    finally:
        while running.cancel():  # again, if its clean-up waits for a server that no longer answers it
            await asyncio.wait([running], timeout=1)
