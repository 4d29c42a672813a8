"""The report for a terminal or a log."""

import textwrap
from collections.abc import Iterator

from pulumi_truing.automation import Plan, Risk, Verdict
from pulumi_truing.report import _wording
from truing.printing import escaped

_COLOURS: dict[str, str] = {
    Verdict.INCOMPLETE: "1;31",
    Risk.REFUSED: "1;35",
    Risk.DATA_LOSS: "1;31",
    Risk.CAUTION: "1;33",
    Risk.SAFE: "1;32",
}


def text(plan: Plan, *, color: bool = False, width: int | None = None) -> str:
    """Every entry, riskiest first. With `width`, long lines are wrapped."""

    def styled(words: str, level: str) -> str:
        return f"\x1b[{_COLOURS.get(level, '1')}m{words}\x1b[0m" if color else words

    def item(words: str, indent: int) -> Iterator[str]:
        first, rest = " " * indent + "- ", " " * (indent + 2)
        if width is None:
            yield first + words
        else:
            wrapper = textwrap.TextWrapper(width, first, rest, break_long_words=False, break_on_hyphens=False)
            yield from wrapper.wrap(words)

    lines = [styled(_wording.verdict(plan), plan.verdict)]
    lines.append(f"Stack {_wording.literal(f'{plan.project}/{plan.stack}')}: {_wording.totals(plan)}")
    if plan.errors:
        lines += ["", styled("Errors", Verdict.INCOMPLETE)]
        lines += [f"  | {escaped(line.expandtabs())}" for error in plan.errors for line in error.splitlines()]
    for risk in _wording.RISKS:
        if entries := [entry for entry in plan.entries if entry.risk is risk]:
            lines += ["", styled(_wording.RISK_NAMES[risk], risk)]
        for entry in entries:
            lines.append(f"  {_wording.action(plan, entry.operation)} {''.join(_wording.subject(entry))}")
            lines += [line for detail in _wording.details(entry) for line in item("".join(detail), 4)]
    if plan.undeclared:
        lines += ["", styled(_wording.UNDECLARED, "")]
        lines += [line for listing in _wording.undeclared(plan) for line in item("".join(listing), 2)]
    for title, notes in (("Not checked", plan.unchecked), ("Warnings", plan.warnings)):
        if notes:
            lines += ["", styled(title, Risk.CAUTION)]
            lines += [line for note in notes for line in item(_wording.sentence(note), 2)]
    return "\n".join(lines) + "\n"
