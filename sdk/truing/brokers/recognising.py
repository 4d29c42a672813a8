"""Asks what listens at an address, to explain why a client could not use it. No credential is sent."""

import asyncio
import contextlib
import struct
from collections.abc import AsyncIterator
from typing import Literal

from truing.brokers.access import Address, Tls
from truing.brokers.errors import ProtocolError
from truing.brokers.tls import client_context

_PATIENCE = 3.0
_LONGEST_REPLY = 1 << 20
_TLS_ALERT = b"\x15\x03"
_CORRELATION = b"true"
# Two Kafka requests that every version takes: ApiVersions, which needs no login, and Metadata of no topic, which does.
_VERSIONS = struct.pack(">ihh4sh", 10, 18, 0, _CORRELATION, 0)
_BROKERS = struct.pack(">ihh4shi", 14, 3, 1, _CORRELATION, 0, 0)

KafkaSign = Literal["open", "login", "tls"]


async def kafka_sign(address: str, tls: Tls | None) -> KafkaSign | None:
    """Whether Kafka answers there, without or only with a login, or something that wants TLS. Else None."""
    async with _unless_silent(), _stream(address, tls) as (reader, writer):
        writer.write(_VERSIONS)
        if (size := await reader.readexactly(4)).startswith(_TLS_ALERT):
            return "tls"
        if not (await _body(reader, size)).startswith(_CORRELATION):
            return None
        writer.write(_BROKERS)
        with contextlib.suppress(ConnectionError):
            if await reader.read(1):
                return "open"
        return "login"
    return None


async def is_rivven(address: str, tls: Tls | None) -> bool:
    from truing.brokers.rivven import codec, messages  # Kafka's client loads this module, and seldom asks.

    async with _unless_silent(), _stream(address, tls) as (reader, writer):
        writer.write(codec.encode(messages.Handshake(messages.PROTOCOL_VERSION, "truing"), 1))
        return codec.decode_reply(await _body(reader, await reader.readexactly(4)))[0] == 1
    return False


async def _body(reader: asyncio.StreamReader, size: bytes) -> bytes:
    if (length := int.from_bytes(size)) > _LONGEST_REPLY:
        raise ProtocolError("it is no broker's reply")
    return await reader.readexactly(length)


@contextlib.asynccontextmanager
async def _unless_silent() -> AsyncIterator[None]:
    with contextlib.suppress(OSError, EOFError, ProtocolError):
        async with asyncio.timeout(_PATIENCE):
            yield


@contextlib.asynccontextmanager
async def _stream(address: str, tls: Tls | None) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    _, host, port = Address.parse(address)
    context = await asyncio.to_thread(client_context, tls) if tls else None
    reader, writer = await asyncio.open_connection(host, port, ssl=context)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()
