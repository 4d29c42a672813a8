"""Property values as the engine writes them in events, plans and exported state."""

import json
from collections.abc import Iterator
from typing import Any

from pulumi.runtime import rpc

_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"


def is_secret(value: Any) -> bool:
    return value == "[secret]" or (isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET)


def is_map(value: Any) -> bool:
    """A plain one: neither a secret, nor an asset, nor a reference to a resource."""
    return isinstance(value, dict) and _SIGNATURE not in value


def parts(value: Any) -> Iterator[Any]:
    """The value and all within it, in an order that does not depend on that of keys."""
    yield value
    if isinstance(value, dict | list) and not is_secret(value):
        for inner in value if isinstance(value, list) else (value[key] for key in sorted(value)):
            yield from parts(inner)


def holds_secret(value: Any) -> bool:
    return any(map(is_secret, parts(value)))


def holds_unknown(value: Any) -> bool:
    return rpc.UNKNOWN in parts(value)


def revealed(value: Any) -> Any:
    """For what was written with `--show-secrets`."""
    if isinstance(value, list):
        return [revealed(item) for item in value]
    if not isinstance(value, dict):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if is_secret(value):
        return revealed(json.loads(value["plaintext"]) if "plaintext" in value else value.get("value"))
    return {key: revealed(inner) for key, inner in value.items()}
