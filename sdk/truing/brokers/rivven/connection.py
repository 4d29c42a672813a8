"""One pipelined connection: requests go out without waiting for replies, which come back in the same order."""

import asyncio
import collections
import contextlib
import copy
import socket
from typing import Any, cast

from truing.brokers.errors import BrokerRefused, ProtocolError
from truing.brokers.rivven import codec
from truing.brokers.rivven.messages import Error, Reply, Request, Throttled

_QUICK_ACK: int | None = getattr(socket, "TCP_QUICKACK", None)
_LAST_ID = 2**32 - 1


class Lost(Exception):
    """The connection ended before the reply came: the request may or may not have been carried out."""


class NotApplied(Exception):
    """The connection ended, and the request was certainly not carried out."""


class Connection(asyncio.Protocol):
    """`timeout` bounds the wait for the next reply, so a long queue that keeps moving never times out."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._frames = codec.Frames(codec.MAX_REPLY_BYTES)
        self._waiting: collections.deque[tuple[int, type[Reply], asyncio.Future[Reply]]] = collections.deque()
        self._last_id = 0
        self._last_progress = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._opening = b""
        self._unsent: list[bytes] = []
        self.ended: Exception | None = None

    def send(self, request: Request[Any]) -> asyncio.Future[Reply]:
        """Resolves to the request's own kind of reply, an `Error` or `Throttled`."""
        if self.ended or self._transport is None:
            raise NotApplied("it closed the connection")
        self._last_id = self._last_id % _LAST_ID + 1  # Never 0, which marks a request that the broker could not read.
        try:
            frame = codec.encode(request, self._last_id)
        except ValueError as error:
            raise BrokerRefused(f"{type(request).__name__} cannot be sent: {error}") from None
        if len(frame) - 4 > codec.MAX_REQUEST_BYTES:
            raise BrokerRefused(f"a request of {len(frame)} bytes is over Rivven's limit of {codec.MAX_REQUEST_BYTES}")
        if not self._waiting:
            self._last_progress = self._loop.time()
        if self._timer is None:
            self._timer = self._loop.call_later(self._timeout, self._check_progress)
        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._waiting.append((self._last_id, request.reply, reply))
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent.append(frame)
        return reply

    def _flush(self) -> None:
        """One system call for all the requests of a turn of the loop."""
        frames, self._unsent = self._unsent, []
        if self._transport and not self.ended:
            self._transport.write(b"".join(frames))

    def end(self, reason: Exception) -> None:
        """Closes the connection, and fails with `reason` whatever still waits."""
        if self.ended:
            return
        self.ended = reason
        if self._timer:
            self._timer.cancel()
        if self._transport:
            self._transport.abort()
        while self._waiting:
            if not (reply := self._waiting.popleft()[2]).done():
                reply.set_exception(copy.copy(reason))

    def _check_progress(self) -> None:
        self._timer = None
        if self._waiting:
            if (left := self._last_progress + self._timeout - self._loop.time()) > 0:
                self._timer = self._loop.call_later(left, self._check_progress)
            else:
                self.end(TimeoutError())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.end(Lost(getattr(exc, "reason", None) or "it closed the connection"))

    def data_received(self, data: bytes) -> None:
        self._opening += data[: 4 - len(self._opening)]
        try:
            for frame in self._frames.feed(data):
                self._deliver(*codec.decode_reply(frame))
        except ProtocolError as error:
            self.end(ProtocolError(self._other_protocol() or str(error)))
        if self._waiting:
            self._acknowledge()

    def _deliver(self, correlation_id: int, reply: Reply) -> None:
        if not self._waiting:
            raise ProtocolError("it sent a reply that nothing asked for")
        expected_id, expected_type, waiter = self._waiting[0]
        if correlation_id != expected_id and not (correlation_id == 0 and isinstance(reply, Error)):
            raise ProtocolError(f"it answered request {correlation_id} where {expected_id} was due")
        if not isinstance(reply, expected_type | Error | Throttled):
            raise ProtocolError(f"it answered with {type(reply).__name__} where {expected_type.__name__} was due")
        self._waiting.popleft()
        self._last_progress = self._loop.time()
        if not waiter.done():
            waiter.set_result(reply)

    def _other_protocol(self) -> str | None:
        if self._opening == b"HTTP":
            return "it speaks HTTP: use the client port, not the API or metrics port"
        return "it speaks TLS: set tls" if self._opening.startswith(b"\x15\x03") else None

    def _acknowledge(self) -> None:
        # Rivven writes a reply's length and body apart, with Nagle's algorithm on: each waits for our ACK of the
        # one before, which the kernel would delay by 40 ms.
        if _QUICK_ACK is not None and self._transport and not self.ended:
            with contextlib.suppress(OSError):
                self._transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
