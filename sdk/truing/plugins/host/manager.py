"""Keeps one plugin running, and keeps its faults from the objects that it does not serve."""

import asyncio
import contextlib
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


class Manager:
    """While the plugin is down, calls fail at once. After a restart it is on trial: it gets one call at a time until
    it has answered one, so a plugin that keeps hanging holds one of the controller's workers and not all. Objects whose
    calls the fault cut short go last, so one that crashes the plugin does not shut out the rest.
    """

    def __init__(self, entry: Entry, program: Program, limits: Limits, on_recovery: Callable[["Manager"], None]):
        self.entry, self._program, self._limits, self._on_recovery = entry, program, limits, on_recovery
        self.reads = Reads(entry, entry.timeout or limits.call_timeout)
        self.starts = 0
        self.watches_status: bool | None = None
        self._process: Process | None = None
        self._settled = asyncio.Event()
        self._last_fault: Fault | None = None  # until a call has been answered since
        self._suspects: set[Key] = set()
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
                    self._process, self._last_fault = None, fault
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
        process, ended = await self.running(), None
        if self._last_fault:
            await self._wait_for_turn(owner)
            process = await self.running()
        if self._last_fault:
            ended = asyncio.Event()
            self._trial = ended, asyncio.get_running_loop().time() + _PATIENCE
        try:
            result = await process.call(method, request, read)
        except Fault:
            self._suspects.add(owner)
            raise
        except Failure:
            self._trust(process)
            raise
        finally:
            if ended:
                self._trial = None
                ended.set()
        self._trust(process)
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

    async def _wait_for_turn(self, owner: Key) -> None:
        if owner in self._suspects:
            self._suspects.discard(owner)
            await asyncio.sleep(_PATIENCE)
        while (fault := self._last_fault) and self._trial:
            ended, deadline = self._trial
            try:
                async with asyncio.timeout_at(deadline):
                    await ended.wait()
            except TimeoutError:
                raise fault.again() from None

    def _trust(self, process: Process) -> None:
        if self._last_fault and not process.fault.done():
            self._last_fault = None
            self._suspects.clear()
            self._on_recovery(self)


async def _uninterrupted(work: Awaitable[None]) -> None:
    """A shutdown in the middle of a restart must still see the old process to its end."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
