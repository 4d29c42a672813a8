"""Reads one watch connection as events."""

import asyncio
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


class _Clock:
    """The limits on a whole watch and on each silence in it."""

    def __init__(self, path: str, total: float | None, idle: float | None) -> None:
        self._now = asyncio.get_running_loop().time
        self._path, self._total, self._idle = path, total, idle
        self._deadline = None if total is None else self._now() + total
        self.limited = total is not None or idle is not None

    def next_wait(self) -> asyncio.Timeout:
        now = self._now()
        if self._deadline is not None and now >= self._deadline:
            raise TimeoutError  # a stream that never pauses would give the timer no turn
        ends = (self._deadline, None if self._idle is None else now + self._idle)
        return asyncio.timeout_at(min((end for end in ends if end is not None), default=None))

    def error(self) -> TimedOut:
        if self._idle is not None and (self._deadline is None or self._now() < self._deadline):
            return TimedOut(f"the watch of {self._path} was silent for {self._idle:g} s")
        return TimedOut(f"the watch of {self._path} reached its request timeout of {self._total:g} s")


def camel_case(query: Mapping[str, Any]) -> dict[str, Any]:
    return {re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), name): value for name, value in query.items()}


async def events(
    session: Session, path: str, query: Mapping[str, Any], request_timeout: float | None, idle_timeout: float | None
) -> AsyncGenerator[WatchEvent, None]:
    clock = _Clock(path, request_timeout, idle_timeout)
    response = None
    try:
        async with clock.next_wait():
            response = await session.open_watch(path, {**query, "watch": True})
        chunks, lines, ended = _chunks(response), _Lines(), False
        while not ended:
            if clock.limited:
                async with clock.next_wait():
                    chunk = await anext(chunks, None)
            else:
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
        raise (clock.error() if clock.limited and isinstance(error, TimeoutError) else session.broken(error)) from None
    finally:
        if response and response.close:
            await response.close()


def _chunks(response: Response) -> AsyncIterator[bytes]:
    async def whole(body: bytes | str) -> AsyncIterator[bytes]:
        yield body.encode() if isinstance(body, str) else body

    return whole(response.body) if isinstance(response.body, bytes | str) else aiter(response.body)
