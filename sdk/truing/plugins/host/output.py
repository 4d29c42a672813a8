"""Carries what a plugin prints into the operator's log, under the plugin's name and within bounds."""

import logging
import time
from collections.abc import Callable

from truing.plugins import wire
from truing.plugins.host.steps import Entry

log = logging.getLogger("truing.plugins")

MAX_LINE = 16 * 2**10
LOGGED_LINES_A_SECOND = 100
FLOOD_BYTES_A_SECOND = 2**20
_BURST_SECONDS = 4
_COST_OF_A_LINE = 100  # bytes, so that a flood of short lines counts too
_LEVELS = {name.lower(): level for name, level in logging.getLevelNamesMapping().items() if level}


class _Allowance:
    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._since = rate, rate * _BURST_SECONDS, time.monotonic()

    def take(self, amount: float) -> bool:
        now = time.monotonic()
        self._left = min(self._left + (now - self._since) * self._rate, self._rate * _BURST_SECONDS)
        self._since = now
        if amount > self._left:
            return False
        self._left -= amount
        return True


def logger_for(entry: Entry, **fields: str) -> "logging.LoggerAdapter[logging.Logger]":
    return logging.LoggerAdapter(log, {"plugin": entry.name, **({"tag": entry.tag} if entry.tag else {}), **fields})


class Output:
    def __init__(self, entry: Entry, on_flood: Callable[[], None]) -> None:
        self._entry, self._on_flood = entry, on_flood
        self._bytes, self._lines = _Allowance(FLOOD_BYTES_A_SECOND), _Allowance(LOGGED_LINES_A_SECOND)
        self._unfinished, self._dropped = b"", 0

    def feed(self, data: bytes) -> None:
        if not self._bytes.take(len(data) + data.count(b"\n") * _COST_OF_A_LINE):
            self._on_flood()
            return
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[:MAX_LINE]
        for line in filter(None, lines):
            if self._lines.take(1):
                self._log(line[:MAX_LINE])
            else:
                self._dropped += 1

    def close(self) -> None:
        if self._unfinished:
            self._log(self._unfinished)
        self._note_dropped()

    def _log(self, line: bytes) -> None:
        self._note_dropped()
        try:
            record = wire.decode(line)
        except ValueError:
            record = {}
        message = record.get("message", record.get("msg"))
        fields = {"object": record["object"]} if isinstance(record.get("object"), str) else {}
        level = _LEVELS.get(str(record.get("level")).lower(), logging.INFO)
        text = message if isinstance(message, str) else line.decode(errors="replace").rstrip()
        logger_for(self._entry, **fields).log(level, "%s: %s", self._entry.name, text)

    def _note_dropped(self) -> None:
        if self._dropped:
            logger_for(self._entry).warning("%s: %d lines were not logged", self._entry.name, self._dropped)
            self._dropped = 0
