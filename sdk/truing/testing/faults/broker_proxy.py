"""A TCP server on loopback that stands before one broker, and passes on one request of a connection at a time."""

import asyncio
import contextlib
import functools
import socket

from truing.testing.faults.broker_protocols import Asked, BrokerProtocol
from truing.testing.faults.injector import Fault, Injector

_MAX_FRAME_BYTES = 128 << 20
_POSSIBLE = (Fault.LOST_REQUEST, Fault.LOST_REPLY, Fault.DELAY)
_QUICK_ACK: int | None = getattr(socket, "TCP_QUICKACK", None)

_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class BrokerProxy:
    def __init__(self, injector: Injector, name: str, host: str, port: int, protocol: BrokerProtocol) -> None:
        self._injector, self._name, self._upstream, self._protocol = injector, name, (host, port), protocol
        self._conversations: set[asyncio.Task[None]] = set()

    async def start(self) -> int:
        """The port that leads here."""
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return int(self._listener.sockets[0].getsockname()[1])

    def sever(self) -> None:
        for conversation in self._conversations:
            conversation.cancel()

    async def close(self) -> None:
        self._listener.close()
        self.sever()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        conversation = asyncio.create_task(self._converse((reader, writer)))
        self._conversations.add(conversation)
        conversation.add_done_callback(self._conversations.discard)
        conversation.add_done_callback(lambda _: writer.close())

    async def _converse(self, client: _Stream) -> None:
        with contextlib.suppress(OSError, EOFError):
            broker = await asyncio.open_connection(*self._upstream)
            with contextlib.closing(broker[1]):
                while await self._pass_on(client, broker):
                    pass

    async def _pass_on(self, client: _Stream, broker: _Stream) -> bool:
        """Whether the connection lives on."""
        request = await _receive(client)
        asked = self._protocol.read(request)
        described = f"{self._name}: {asked.name}"
        fault, degree = self._injector.draw(described, _POSSIBLE)
        if fault is Fault.LOST_REQUEST:
            return False
        exchange = functools.partial(_exchange, broker, asked, request)
        reply = await self._injector.carry(described, exchange, writes=asked.writes)
        if fault is Fault.LOST_REPLY:
            return False
        if fault is Fault.DELAY:
            await asyncio.sleep(degree * self._injector.delay)
        if reply is not None:
            await _send(client, self._protocol.redirect(asked, reply))
        return True


async def _exchange(broker: _Stream, asked: Asked, request: bytes) -> bytes | None:
    await _send(broker, request)
    return await _receive(broker) if asked.is_answered else None


async def _send(stream: _Stream, frame: bytes) -> None:
    stream[1].write(len(frame).to_bytes(4) + frame)
    await stream[1].drain()


async def _receive(stream: _Stream) -> bytes:
    reader, writer = stream
    if (length := int.from_bytes(await reader.readexactly(4))) > _MAX_FRAME_BYTES:
        raise ConnectionError("this is no broker's frame; TLS starts so")
    if _QUICK_ACK is not None and not writer.is_closing():  # Rivven sends the rest only once the length is acknowledged
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
    return await reader.readexactly(length)
