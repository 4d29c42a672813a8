"""Figures and targets, as Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import attrs


@attrs.frozen
class Target:
    """A measured value and its bounds."""

    name: str
    value: float
    at_least: float | None = attrs.field(default=None, kw_only=True)
    at_most: float | None = attrs.field(default=None, kw_only=True)

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    @property
    def bounds(self) -> str:
        if self.at_least == self.at_most:
            return f"exactly {_cell(self.at_least)}"
        limits = (("at least", self.at_least), ("at most", self.at_most))
        return " and ".join(f"{words} {_cell(limit)}" for words, limit in limits if limit is not None)


@attrs.frozen
class Report:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    targets: Sequence[Target]

    @property
    def met(self) -> bool:
        return all(target.met for target in self.targets)

    def __str__(self) -> str:
        verdicts = [(each.name, each.value, each.bounds, "met" if each.met else "MISSED") for each in self.targets]
        targets = _table(("Measure", "Value", "Target", "Result"), verdicts)
        return f"## {self.title}\n\n{_table(self.columns, self.rows)}\n\n{targets}"


def scaled(size: int, scale: float) -> int:
    return max(1, round(size * scale))


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, Python {platform.python_version()}"


def _table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
