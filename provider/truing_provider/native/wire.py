"""Pulumi's property values, to and from plain JSON with the paths of its secrets beside it."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.struct_pb2 import NULL_VALUE, Struct, Value

from truing.kinds.paths import Path
from truing.kinds.unknown import UNKNOWN
from truing.kube import Json
from truing_provider.secrecy import SECRET, SIGNATURE, wrapped

_UNKNOWN_STRING = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
# The engine has a placeholder for each type: string, boolean, number, array and object.
_UNKNOWNS = {
    _UNKNOWN_STRING,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}


def decode(struct: Struct) -> tuple[Json, list[Path]]:
    """As everywhere in Pulumi, a key whose value is null is absent."""
    secrets: list[Path] = []
    return _mapping(struct, (), secrets), secrets


def encode(data: Json, secrets: Iterable[Path] = ()) -> Struct:
    struct = Struct()
    _fill_mapping(struct, wrapped(data, secrets))
    return struct


def _mapping(struct: Struct, path: Path, secrets: list[Path]) -> Json:
    fields = struct.fields
    return {key: value for key in sorted(fields) if (value := _value(fields[key], (*path, key), secrets)) is not None}


def _value(value: Value, path: Path, secrets: list[Path]) -> Any:
    match value.WhichOneof("kind"):
        case "string_value":
            return UNKNOWN if (text := value.string_value) in _UNKNOWNS else text
        case "number_value":
            return int(number) if (number := value.number_value).is_integer() else number
        case "bool_value":
            return value.bool_value
        case "list_value":
            return [_value(item, (*path, index), secrets) for index, item in enumerate(value.list_value.values)]
        case "struct_value":
            fields = value.struct_value.fields
            if SIGNATURE in fields and fields[SIGNATURE].string_value == SECRET:
                secrets.append(path)
                return _value(fields["value"], path, [])
            return _mapping(value.struct_value, path, secrets)
    return None


def _fill_mapping(struct: Struct, data: Json) -> None:
    fields = struct.fields
    for key, item in data.items():
        _fill(fields[key], item)


def _fill(value: Value, data: Any) -> None:
    if isinstance(data, str):
        value.string_value = data
    elif isinstance(data, dict):
        value.struct_value.SetInParent()
        _fill_mapping(value.struct_value, data)
    elif isinstance(data, bool):
        value.bool_value = data
    elif isinstance(data, int | float):
        value.number_value = data
    elif isinstance(data, list | tuple):
        value.list_value.SetInParent()
        for item in data:
            _fill(value.list_value.values.add(), item)
    elif data is UNKNOWN:
        value.string_value = _UNKNOWN_STRING
    else:
        value.null_value = NULL_VALUE
