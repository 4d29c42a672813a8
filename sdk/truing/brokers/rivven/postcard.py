"""The postcard encoding, derived from type annotations."""

import functools
import types
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import attrs

from truing.brokers.errors import ProtocolError

U8 = Annotated[int, "u8"]
U16 = Annotated[int, "u16"]
U32 = Annotated[int, "u32"]
U64 = Annotated[int, "u64"]
I64 = Annotated[int, "i64"]

MAX_ITEMS = 500_000
"""In all the lists and maps of one message. An item is one byte on the wire, and many more in memory."""


class Malformed(ProtocolError):
    """Bytes that are no message."""


class Truncated(Malformed):
    def __init__(self, message: str = "the message ends too early") -> None:
        super().__init__(message)


class Reader:
    __slots__ = ("_data", "_items_left", "_position")

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data = data
        self._position = position
        self._items_left = MAX_ITEMS

    def byte(self) -> int:
        try:
            value = self._data[self._position]
        except IndexError:
            raise Truncated from None
        self._position += 1
        return value

    def flag(self) -> bool:
        if (value := self.byte()) > 1:
            raise Malformed("an option or a flag is neither 0 nor 1")
        return value == 1

    def varint(self, bits: int = 64) -> int:
        if (value := self.byte()) < 0x80:
            return value
        value &= 0x7F
        for shift in range(7, bits, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and not value >> bits:
                return value
        raise Malformed(f"a number does not fit in {bits} bits")

    def signed(self) -> int:
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def blob(self) -> bytes:
        length = self.varint()
        start, self._position = self._position, self._position + length
        if self._position > len(self._data):
            raise Truncated
        return self._data[start : self._position]

    def text(self) -> str:
        try:
            return self.blob().decode()
        except UnicodeDecodeError:
            raise Malformed("a string is not UTF-8") from None

    def count(self) -> range:
        count = self.varint()
        if count > len(self._data) - self._position:
            raise Truncated
        self._items_left -= count
        if self._items_left < 0:
            raise Malformed(f"the message holds more than {MAX_ITEMS} items")
        return range(count)


def write_varint(out: bytearray, value: int, bits: int = 64) -> None:
    if value >> bits:
        raise ValueError(f"{value} is not an unsigned {bits}-bit number")
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)


def _write_blob(out: bytearray, value: bytes) -> None:
    write_varint(out, len(value))
    out += value


class Layout(NamedTuple):
    write: Callable[[bytearray, Any], None]
    read: Callable[[Reader], Any]


def _unsigned(bits: int) -> Layout:
    return Layout(functools.partial(write_varint, bits=bits), functools.partial(Reader.varint, bits=bits))


_SCALARS: dict[object, Layout] = {
    U8: Layout(bytearray.append, Reader.byte),
    U16: _unsigned(16),
    U32: _unsigned(32),
    U64: _unsigned(64),
    I64: Layout(lambda out, value: write_varint(out, (value << 1) ^ (value >> 63)), Reader.signed),
    bool: Layout(bytearray.append, Reader.flag),
    bytes: Layout(_write_blob, Reader.blob),
    str: Layout(lambda out, value: _write_blob(out, value.encode()), Reader.text),
}


@functools.cache
def layout_of(annotation: Any) -> Layout:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return _optional(layout_of(arguments[0]))
    if origin is list:
        return _sequence(layout_of(arguments[0]))
    if origin is tuple:
        return _fields(arguments)
    if origin is dict:
        pairs = _sequence(_fields(arguments))
        return Layout(lambda out, value: pairs.write(out, value.items()), lambda reader: dict(pairs.read(reader)))
    names = [field.name for field in attrs.fields(annotation)]
    fields = _fields(tuple(field.type for field in attrs.fields(annotation)))
    return Layout(
        lambda out, value: fields.write(out, [getattr(value, name) for name in names]),
        lambda reader: annotation(*fields.read(reader)),
    )


def _optional(inner: Layout) -> Layout:
    def write(out: bytearray, value: object) -> None:
        out.append(value is not None)
        if value is not None:
            inner.write(out, value)

    return Layout(write, lambda reader: inner.read(reader) if reader.flag() else None)


def _sequence(item: Layout) -> Layout:
    def write(out: bytearray, values: list[object]) -> None:
        write_varint(out, len(values))
        for value in values:
            item.write(out, value)

    return Layout(write, lambda reader: [item.read(reader) for _ in reader.count()])


def _fields(annotations: tuple[Any, ...]) -> Layout:
    layouts = [layout_of(annotation) for annotation in annotations]
    reads = [layout.read for layout in layouts]

    def write(out: bytearray, values: tuple[object, ...]) -> None:
        for layout, value in zip(layouts, values, strict=True):
            layout.write(out, value)

    return Layout(write, lambda reader: tuple([read(reader) for read in reads]))
