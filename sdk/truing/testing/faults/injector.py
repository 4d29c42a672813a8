"""Decides which request meets which fault, and which write is a client's last."""

import asyncio
import collections
import concurrent.futures
import contextlib
import enum
import random
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple, TypeVar

_WRITE_SECONDS = 10

T = TypeVar("T")


class Fault(enum.Enum):
    """What can happen to a request or a watch event.

    A lost request has no effect, and a lost reply follows one that had. Half of the writes that get a server error have
    taken effect. CONFLICT, GONE and THROTTLED are the statuses 409, 410 and 429.
    """

    LOST_REQUEST = "lost request"
    LOST_REPLY = "lost reply"
    DELAY = "delay"
    CONFLICT = "409"
    GONE = "410"
    THROTTLED = "429"
    SERVER_ERROR = "500"
    CUT_WATCH = "cut watch"
    STALLED_WATCH = "stalled watch"


class Injected(NamedTuple):
    fault: Fault
    request: str


class Draw(NamedTuple):
    fault: Fault | None
    degree: float
    """From 0 to 1: how long a delay is, where a cut falls, whether a 500 comes before or after the write."""


class Injector:
    """Used on the proxies' event loop only."""

    def __init__(self, seed: int, rate: float, kinds: Iterable[Fault], delay: float, stall: float) -> None:
        self.seed, self.rate, self.kinds, self.delay, self.stall = seed, rate, frozenset(kinds), delay, stall
        self.injected: list[Injected] = []
        self.writes: list[str] = []
        self._seen: collections.Counter[str] = collections.Counter()
        self._turn = asyncio.Lock()
        self._writes_left = 0
        self._death: concurrent.futures.Future[str] | None = None

    def draw(self, request: str, possible: Iterable[Fault]) -> Draw:
        """The nth request of one description gets the same draw in every run, whatever came between."""
        kinds = [each for each in possible if each in self.kinds]
        if not self.rate or not kinds or self._is_dead():
            return Draw(None, 0)
        self._seen[request] += 1
        dice = random.Random(f"{self.seed} {request} {self._seen[request]}")
        if dice.random() >= self.rate:
            return Draw(None, 0)
        self.injected.append(Injected(fault := dice.choice(kinds), request))
        return Draw(fault, dice.random())

    def arm(self, writes: int, death: concurrent.futures.Future[str]) -> None:
        self.disarm()
        self._writes_left, self._death = writes, death

    def disarm(self) -> None:
        death, self._death = self._death, None
        if death:
            death.cancel()

    async def finish_write(self) -> None:
        """Returns when the write under way has been counted, or when its server has been silent for too long."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WRITE_SECONDS), self._turn:
                pass

    async def carry(self, request: str, send: Callable[[], Awaitable[T]], *, writes: bool) -> T:
        """The server's answer. Once the client counts as killed, nothing is sent and nothing returns."""
        death = self._death if writes else None
        # One at a time before a kill, so that exactly that many take effect.
        async with self._turn if death else contextlib.nullcontext():
            if not self._is_dead():
                if writes:
                    self.writes.append(request)
                answer = await send()
                if death and death is self._death:
                    self._writes_left -= 1
                    if not self._writes_left and death.set_running_or_notify_cancel():
                        death.set_result(request)
        await self.unless_dead()
        return answer

    async def unless_dead(self) -> None:
        if self._is_dead():
            await asyncio.Event().wait()  # until its connection is severed

    def _is_dead(self) -> bool:
        return self._death is not None and self._death.done() and not self._death.cancelled()
