"""Reads one watch connection as events."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, Literal

import msgspec

from truing.kube.errors import KubeError, TimedOut
from truing.kube.resource import Json
from truing.kube.session import Session
from truing.kube.transport import Response

MAX_EVENT_BYTES = 64 << 20


class WatchEvent(msgspec.Struct, frozen=True, gc=False):
    """A BOOKMARK's object holds only a resource version. An ERROR's is a Status: see `ApiError.from_status`."""

    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: Json

    def __repr__(self) -> str:
        # Without the content, which may be a Secret's.
        return f"WatchEvent({self.type}, {self.object.get('kind')} {self.object.get('metadata', {}).get('name')!r})"


_decode_event = msgspec.json.Decoder(WatchEvent).decode


class _Lines:
    """Splits chunks into lines, copying a long line once however many chunks it spans."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[bytes]:
        lines = chunk.split(b"\n")
        if self._size + len(lines[0]) > MAX_EVENT_BYTES:
            raise KubeError(f"a watch event is larger than {MAX_EVENT_BYTES >> 20} MiB")
        rest = lines.pop()
        if lines and self._parts:
            lines[0] = b"".join([*self._parts, lines[0]])
            self._parts, self._size = [], 0
        if rest:
            self._parts.append(rest)
            self._size += len(rest)
        return lines


class _Limits:
    """Entered around each wait, to limit the whole watch and each silence in it.

    It keeps one timer across waits: an `asyncio.timeout` for each adds 40% to the cost of an event that comes alone.
    """

    def __init__(self, path: str, total: float | None, idle: float | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._path = path
        self._total = math.inf if total is None else total
        self._idle = math.inf if idle is None else idle
        self._deadline = self._due = self._loop.time() + self._total
        self._timer: asyncio.TimerHandle | None = None
        self._waiter: asyncio.Task[Any] | None = None
        self._earlier_cancels = 0
        self._expired = False

    def __enter__(self) -> None:
        now = self._loop.time()
        if now >= self._deadline:  # a stream that never pauses would give the timer no turn
            self._due = self._deadline
            raise self._error()
        self._due = min(self._deadline, now + self._idle)
        if self._due < math.inf and (waiter := asyncio.current_task(self._loop)):
            self._waiter, self._earlier_cancels = waiter, waiter.cancelling()
            if self._timer is None:
                self._timer = self._loop.call_at(self._due, self._check, self._due)

    def __exit__(self, *_: object) -> None:
        waiter, self._waiter = self._waiter, None
        if self._expired and waiter and waiter.uncancel() <= self._earlier_cancels:
            raise self._error() from None

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self, set_for: float) -> None:
        self._timer = None
        if self._waiter and self._due > set_for:
            self._timer = self._loop.call_at(self._due, self._check, self._due)
        elif self._waiter:
            self._expired = True
            self._waiter.cancel()

    def _error(self) -> TimedOut:
        if self._due < self._deadline:
            return TimedOut(f"the watch of {self._path} was silent for {self._idle:g} s")
        return TimedOut(f"the watch of {self._path} reached its request timeout of {self._total:g} s")


def camel_case(query: Mapping[str, Any]) -> dict[str, Any]:
    return {re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), name): value for name, value in query.items()}


async def events(
    session: Session, path: str, query: Mapping[str, Any], request_timeout: float | None, idle_timeout: float | None
) -> AsyncGenerator[WatchEvent, None]:
    session.open_transport()  # before the clock starts, since the first time imports
    limits = _Limits(path, request_timeout, idle_timeout)
    response = None
    try:
        with limits:
            response = await session.open_watch(path, {**query, "watch": True})
        chunks, lines, ended = _chunks(response), _Lines(), False
        while not ended:
            with limits:
                chunk = await anext(chunks, None)
            ended = chunk is None
            for line in lines.feed(b"\n" if chunk is None else chunk):
                try:
                    event = _decode_event(line)
                except (ValueError, RecursionError):
                    if not line.strip():
                        continue
                    if ended and line.startswith(b'{"type"'):
                        raise ConnectionError("the watch ended in the middle of an event") from None
                    raise KubeError(f"{path} did not answer with watch events: is it a collection's path?") from None
                yield event
    except OSError as error:
        raise session.broken(error) from None
    finally:
        limits.stop()
        if response and response.close:
            await response.close()


def _chunks(response: Response) -> AsyncIterator[bytes]:
    async def whole(body: bytes | str) -> AsyncIterator[bytes]:
        yield body.encode() if isinstance(body, str) else body

    return whole(response.body) if isinstance(response.body, bytes | str) else aiter(response.body)
