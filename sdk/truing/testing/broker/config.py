"""Topic config as the real broker parses it. Kept apart from the client's rules, so that each can check the other."""

import re

DEFAULTS = {
    "retention.ms": "604800000",
    "retention.bytes": "-1",
    "max.message.bytes": "1048576",
    "segment.bytes": "1073741824",
    "segment.ms": "604800000",
    "cleanup.policy": "delete",
    "min.insync.replicas": "1",
    "compression.type": "producer",
}

_UNLIMITED = (-1, 64, ">= -1 (-1 = infinite)")
_NUMBERS = {
    "retention.ms": _UNLIMITED,
    "retention.bytes": _UNLIMITED,
    "segment.ms": _UNLIMITED,
    "max.message.bytes": (1, 64, "> 0"),
    "min.insync.replicas": (1, 32, "> 0"),
    "segment.bytes": (1024, 64, ">= 1024"),
}
_WORDS = {
    "cleanup.policy": ("delete", "compact", "compact,delete", "delete,compact"),
    "compression.type": ("none", "producer", "lz4", "zstd", "snappy", "gzip"),
}


def parsed(key: str, value: str | None) -> str:
    """The value to store; raises ValueError in the broker's words."""
    if key not in DEFAULTS:
        raise ValueError(f"Unknown configuration key: {key}")
    if value is None:
        return DEFAULTS[key]
    if key in _WORDS:
        if value.lower() not in _WORDS[key]:
            raise ValueError(f"Invalid {key.replace('.', ' ')}: {value}")
        return ",".join(sorted(value.lower().split(",")))
    least, bits, rule = _NUMBERS[key]
    if not value:
        raise ValueError(f"Invalid {key}: cannot parse integer from empty string")
    if not re.fullmatch(r"[+-]?[0-9]+", value):
        raise ValueError(f"Invalid {key}: invalid digit found in string")
    number = int(value)
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise ValueError(f"Invalid {key}: number too {'large' if number > 0 else 'small'} to fit in target type")
    if number < least:
        raise ValueError(f"{key} must be {rule}")
    return str(number)
