"""Frames: a length, a format byte, a correlation id, and a tagged postcard message."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from truing.brokers.rivven.messages import REPLIES, REQUESTS, Reply, Request
from truing.brokers.rivven.postcard import Malformed, Reader, Truncated, layout_of, write_varint

MAX_REQUEST_BYTES = 10 * 1024 * 1024
MAX_REPLY_BYTES = 16 * 1024 * 1024

_LENGTH = 4
_HEADER = struct.Struct(">BI")
_POSTCARD = 0

M = TypeVar("M")


class Oversized(Malformed):
    def __init__(self, length: int, limit: int) -> None:
        super().__init__(f"a frame of {length} bytes is over the limit of {limit}")
        self.length = length


class UnknownFormat(Malformed):
    pass


def encode(message: Request[Any] | Reply, correlation_id: int) -> bytes:
    """A whole frame, with its length."""
    body = bytearray(_HEADER.pack(_POSTCARD, correlation_id))
    write_varint(body, message.tag)
    layout_of(cast(type, type(message))).write(body, message)
    return len(body).to_bytes(_LENGTH) + body


def decode_request(frame: bytes) -> tuple[int, Request[Any]]:
    """The correlation id and message of a frame that `Frames` gave."""
    return _decode(frame, REQUESTS)


def decode_reply(frame: bytes) -> tuple[int, Reply]:
    """The correlation id and message of a frame that `Frames` gave."""
    return _decode(frame, REPLIES)


def _decode(frame: bytes, table: Mapping[int, type[M]]) -> tuple[int, M]:
    if len(frame) < _HEADER.size:
        raise Truncated
    wire_format, correlation_id = _HEADER.unpack_from(frame)
    if wire_format != _POSTCARD:
        raise UnknownFormat(f"wire format {wire_format:#04x} is unknown")
    reader = Reader(frame, _HEADER.size)
    if (tag := reader.varint(32)) not in table:
        raise Malformed(f"message tag {tag} is unknown")
    return correlation_id, layout_of(cast(type, table[tag])).read(reader)


class Frames:
    """Cuts a byte stream into frames. A length over the limit fails at once, before its bytes are awaited."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _LENGTH:
            if (length := int.from_bytes(buffer[:_LENGTH])) > self._limit:
                raise Oversized(length, self._limit)
            if len(buffer) < _LENGTH + length:
                return
            frame = bytes(buffer[_LENGTH : _LENGTH + length])
            del buffer[: _LENGTH + length]
            yield frame
