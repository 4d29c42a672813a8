"""The topic names and settings that Rivven takes."""

import re
from collections.abc import Callable

from truing.brokers.capabilities import Capabilities, ConfigKey

_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}")
_INTEGER = re.compile(r"[+-]?[0-9]{1,40}")


def _name_problem(name: str) -> str | None:
    if _NAME.fullmatch(name) and ".." not in name:
        return None
    return "must be 1 to 255 ASCII letters, digits, '.', '_' or '-', start with a letter or digit, and not hold '..'"


def _integer(least: int, bits: int = 64) -> Callable[[str], str]:
    most = 2 ** (bits - 1) - 1

    def canonical(value: str) -> str:
        if not _INTEGER.fullmatch(value) or not least <= int(value) <= most:
            raise ValueError(f"must be a whole number from {least} to {most}")
        return str(int(value))

    return canonical


def _word(*words: str, aliases: dict[str, str] | None = None) -> Callable[[str], str]:
    spellings = {word: word for word in words} | (aliases or {})

    def canonical(value: str) -> str:
        if value.lower() not in spellings:
            raise ValueError(f"must be one of {', '.join(map(repr, words))}")
        return spellings[value.lower()]

    return canonical


def _stored_only(field: str | None, canonical: Callable[[str], str], *true_anyway: str) -> ConfigKey:
    return ConfigKey(field=field, canonical=canonical, enforced=False, true_anyway=frozenset(true_anyway))


CAPABILITIES = Capabilities(
    kind="Rivven",
    name_problem=_name_problem,
    config_keys={
        "cleanup.policy": ConfigKey(
            field="cleanupPolicy",
            canonical=_word("delete", "compact", "compact,delete", aliases={"delete,compact": "compact,delete"}),
        ),
        "compression.type": _stored_only(
            "compressionType", _word("none", "producer", "lz4", "zstd", "snappy", "gzip"), "producer"
        ),
        "max.message.bytes": _stored_only("maxMessageBytes", _integer(1)),
        "min.insync.replicas": _stored_only("minInsyncReplicas", _integer(1, bits=32), "1"),
        "retention.bytes": _stored_only("retentionBytes", _integer(-1), "-1"),
        "retention.ms": _stored_only("retentionMs", _integer(-1), "-1"),
        "segment.bytes": _stored_only("segmentBytes", _integer(1024)),
        "segment.ms": _stored_only(None, _integer(-1), "-1"),
    },
)
