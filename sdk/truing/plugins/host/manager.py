"""Keeps one plugin running, and keeps its faults from the objects that it does not serve."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from google.protobuf.message import Message

from truing.plugins.host.discovery import Program
from truing.plugins.host.failures import INVALID_CONFIG, Failure, Fault
from truing.plugins.host.limits import Limits
from truing.plugins.host.output import logger_for
from truing.plugins.host.process import Process
from truing.plugins.host.reads import Reads
from truing.plugins.host.steps import Entry
from truing.reconcile import Key

T = TypeVar("T")

_PATIENCE = 1.0  # how long a call may wait for another, after a restart
_MAX_SUSPECTS = 1000


class Manager:
    """While the plugin is down, calls fail at once.

    After a restart, calls are trials, made one at a time: each kind of call until one is answered, and each object
    whose call a fault cut short until its own is. So a hang that repeats holds one of the controller's workers and not
    all. Those that were cut short most often go last, so an object that crashes the plugin shuts out no other.
    """

    def __init__(self, entry: Entry, program: Program, limits: Limits, on_recovery: Callable[["Manager"], None]):
        self.entry, self._program, self._limits, self._on_recovery = entry, program, limits, on_recovery
        self.reads = Reads(entry, entry.timeout or limits.call_timeout)
        self.starts = 0
        self.watches_status: bool | None = None
        self._process: Process | None = None
        self._settled = asyncio.Event()
        self._last_fault: Fault | None = None
        self._answered: set[str] = set()  # the kinds of call, since the last fault
        self._suspects: Counter[tuple[str, Key]] = Counter()
        self._turned_away = False
        self._trial: tuple[asyncio.Event, float] | None = None

    async def keep_running(self) -> None:
        now, failures, log = asyncio.get_running_loop().time, 0, logger_for(self.entry)
        try:
            while True:
                process, began = Process(self.entry, self._program, self.reads, self._limits), now()
                try:
                    fault = await self._live(process)
                    stable = self._process is process and now() - began >= self._limits.stable_after
                    failures = 1 if stable else failures + 1
                    delay = self._limits.restart_backoff.delay(failures)
                    self._process, self._last_fault, self._answered = None, fault, set()
                    self._settled.set()
                    log.warning("%s %s. It restarts in %g s", self.entry, fault, delay)
                finally:
                    await _uninterrupted(process.stop())
                await asyncio.sleep(delay)
        finally:
            self._process, self._last_fault, self._settled = None, None, asyncio.Event()

    async def running(self) -> Process:
        """Raises Fault. It waits for the first start, so that a new operator fails no object for being early."""
        if not self._settled.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), self._limits.start_timeout + _PATIENCE)
        process = self._process
        if process and not process.fault.done():
            return process
        if fault := process.fault.result() if process else self._last_fault:
            raise fault.again()
        raise Fault("PluginStopped", "was never started: give the Operator services=[pipeline.serve]")

    async def call(self, method: str, request: Message, read: Callable[[bytes], T], owner: Key) -> T:
        """Raises Failure."""
        process, ended, caller = await self.running(), None, (method, owner)
        if self._on_trial(caller):
            await self._wait_for_turn(caller)
            process = await self.running()
        if self._on_trial(caller):
            ended = asyncio.Event()
            self._trial = ended, asyncio.get_running_loop().time() + _PATIENCE
        try:
            result = await process.call(method, request, read)
        except Fault:
            if len(self._suspects) >= _MAX_SUSPECTS:  # some may have been deleted since
                self._suspects.clear()
            self._suspects[caller] += 1
            raise
        except Failure:
            self._clear(caller)
            raise
        finally:
            if ended:
                self._trial = None
                ended.set()
        self._clear(caller)
        return result

    async def _live(self, process: Process) -> Fault:
        try:
            reply = await process.start()
        except Fault as fault:
            return fault
        known = ["object", "tag", *reply.template_values]
        if unknown := self.entry.template.roots.difference(known):
            return process.fail(INVALID_CONFIG, f"has no value {min(unknown)} for templates, only {', '.join(known)}")
        self._process, self.watches_status = process, reply.watches_status
        self.starts += 1
        self._settled.set()
        logger_for(self.entry).info("%s is running", self.entry)
        if self._last_fault:
            self._on_recovery(self)
        return await process.until_fault()

    def _on_trial(self, caller: tuple[str, Key]) -> Fault | None:
        """The fault that it is on trial for."""
        return self._last_fault if caller[0] not in self._answered or caller in self._suspects else None

    async def _wait_for_turn(self, caller: tuple[str, Key]) -> None:
        if times := self._suspects[caller]:
            await asyncio.sleep(_PATIENCE * times / (times + 3))
        while (fault := self._on_trial(caller)) and self._trial:
            ended, deadline = self._trial
            try:
                async with asyncio.timeout_at(deadline):
                    await ended.wait()
            except TimeoutError:
                self._turned_away = True
                raise fault.again() from None

    def _clear(self, caller: tuple[str, Key]) -> None:
        self._suspects.pop(caller, None)
        if self._process and not self._process.fault.done():
            self._answered.add(caller[0])
            if self._turned_away and not self._trial:
                self._turned_away = False
                self._on_recovery(self)


async def _uninterrupted(work: Awaitable[None]) -> None:
    """A shutdown in the middle of a restart must still see the old process to its end."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
