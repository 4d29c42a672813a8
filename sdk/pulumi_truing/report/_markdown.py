"""The report for a pull request, within a limit of size."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pulumi_truing.automation import Entry, Operation, Plan, Risk, Verdict
from pulumi_truing.report import _wording
from pulumi_truing.report._escaping import block, code, inline
from pulumi_truing.report._quantities import counted
from truing.errors import TruingError

GITHUB_LIMIT = 65_536
_SMALLEST_LIMIT = 16_384
_FRAME = 1000  # the headings of the risks, the fold, and the note on what was left out
_LONGEST_ERROR = 1500
_UNFOLDED = 10
_MARKS: dict[str, str] = {
    Verdict.INCOMPLETE: "❌",
    Verdict.NO_CHANGES: "✅",
    Risk.REFUSED: "⛔",
    Risk.DATA_LOSS: "🔴",
    Risk.CAUTION: "🟡",
    Risk.SAFE: "🟢",
}
_TIERS = ((Risk.REFUSED, Risk.DATA_LOSS), (Risk.CAUTION,), (Risk.SAFE,))


def markdown(plan: Plan, *, commit: str | None = None, limit: int = GITHUB_LIMIT) -> str:
    """At most `limit` bytes. Safe changes are shortened and dropped first, deletions last, and the report says so."""
    if limit < _SMALLEST_LIMIT:
        raise TruingError(f"a Markdown report needs a limit of at least {_SMALLEST_LIMIT:,} bytes, not {limit:,}")
    where = code(_wording.literal(f"{plan.project}/{plan.stack}"))
    at = f" at commit {code(_wording.literal(commit[:12]))}" if commit else ""
    mark = _MARKS[max(plan.risk, Risk.CAUTION) if plan.command == "drift" and plan.entries else plan.verdict]
    head = [
        f"### {mark if plan.complete else _MARKS[plan.verdict]} {_wording.verdict(plan)}",
        f"Stack {where}{at}: {_wording.totals(plan)}",
    ]
    if plan.errors:
        errors = _within((block(_ends_of(error)) for error in plan.errors), len(plan.errors), limit // 4, "error")
        head += ["#### Errors", *errors]
    tail = []
    if plan.undeclared:
        listings = (f"- {inline(line)}" for line in _wording.undeclared(plan))
        tail += [f"#### {_wording.UNDECLARED}", *_within(listings, len(plan.undeclared), limit // 4, "cluster")]
    if plan.unchecked:
        tail += ["#### Not checked", _notes(plan.unchecked, limit // 12, "note")]
    if plan.warnings:
        tail.append(_folded(counted(len(plan.warnings), "warning"), _notes(plan.warnings, limit // 12, "warning")))
    shown, shortened = _fitting(plan, limit - _FRAME - sum(_size(part) + 2 for part in (*head, *tail)))
    sections = [_section(plan, risk, shown) for risk in _wording.RISKS]
    return "\n\n".join(filter(None, [*head, _omissions(plan, shown, shortened), *sections, *tail])) + "\n"


def _fitting(plan: Plan, room: int) -> tuple[dict[int, str], int]:
    """The text of each entry that fits, by its index, and how many of those lack their details."""
    shown: dict[int, str] = {}
    for tier in _TIERS:
        indexes = [index for index, entry in enumerate(plan.entries) if entry.risk in tier]
        indexes.sort(key=lambda index: plan.entries[index].operation not in (Operation.DELETE, Operation.REPLACE))
        for position, index in enumerate(indexes):
            title = _title(plan, plan.entries[index])
            if (room := room - _size(title) - 1) < 0:
                return shown, position
            shown[index] = title
        for position, index in enumerate(indexes):
            details = "".join(f"\n  - {inline(line)}" for line in _wording.details(plan.entries[index]))
            if (room := room - _size(details)) < 0:
                return shown, len(indexes) - position
            shown[index] += details
    return shown, 0


def _title(plan: Plan, entry: Entry) -> str:
    return f"- **{_wording.action(plan, entry.operation)}** {inline(_wording.subject(entry))}"


def _section(plan: Plan, risk: Risk, shown: dict[int, str]) -> str:
    indexes = [index for index, entry in enumerate(plan.entries) if entry.risk is risk]
    if not (items := "\n".join(shown[index] for index in indexes if index in shown)):
        return ""
    if risk is Risk.SAFE and len(indexes) > _UNFOLDED:
        return _folded(f"{_MARKS[risk]} {counted(len(indexes), 'safe change')}", items)
    return f"#### {_MARKS[risk]} {_wording.RISK_NAMES[risk]}\n\n{items}"


def _omissions(plan: Plan, shown: dict[int, str], shortened: int) -> str:
    dropped = Counter(entry.risk for index, entry in enumerate(plan.entries) if index not in shown)
    said = [counted(count, f"{risk} change") for risk, count in dropped.items()]
    said += [f"the details of {counted(shortened, 'listed change')}"] if shortened else []
    if not said:
        return ""
    return f"> Cut to fit. Left out: {', '.join(said)}. `truing {plan.command} --format json` has them all."


def _notes(notes: Sequence[str], room: int, noun: str) -> str:
    return "\n".join(_within((f"- {inline((_wording.sentence(note),))}" for note in notes), len(notes), room, noun))


def _within(parts: Iterable[str], count: int, room: int, noun: str) -> list[str]:
    kept: list[str] = []
    for part in parts:
        if (room := room - _size(part) - 2) < 0:
            return [*kept, f"- {counted(count - len(kept), noun)} left out."]
        kept.append(part)
    return kept


def _ends_of(error: str) -> str:
    """A traceback's cause is at its end."""
    half = _LONGEST_ERROR // 2
    return error if len(error) <= _LONGEST_ERROR else f"{error[:half]}\n[…]\n{error[-half:]}"


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _size(text: str) -> int:
    return len(text.encode())
