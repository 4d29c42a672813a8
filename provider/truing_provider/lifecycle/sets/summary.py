"""Says what thousands of topics have to say, in a few lines."""

from collections.abc import Iterable

from truing_provider.lifecycle.declaration import HIDDEN, Declaration

MOST_LINES = 20
_MOST_NAMES = 5
_LONGEST_MESSAGE = 1000


def lines(declared: Declaration, told: Iterable[tuple[str, str]]) -> list[str]:
    """One line for the topics that share a message, with those that risk data first. `told` is names and messages."""
    groups: dict[str, list[str]] = {}
    for name, message in told:
        groups.setdefault(message, []).append(name)
    ranked = sorted(groups.items(), key=lambda group: (not group[0].startswith("data-loss"), min(group[1])))
    shown = [f"{_subject(declared, names)}: {_cut(message)}" for message, names in ranked[:MOST_LINES]]
    if rest := [name for _, names in ranked[MOST_LINES:] for name in names]:
        shown.append(
            f"{_subject(declared, rest)}: left out here, to keep this short; `truing preview` lists every topic"
        )
    return shown


def _subject(declared: Declaration, names: list[str]) -> str:
    names = sorted(set(names))
    secret = ("topics",) in declared.options.secrets
    listed = ", ".join(repr(HIDDEN if secret else name[:255]) for name in names[:_MOST_NAMES])
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return f"{declared}, topic{'s' if names[1:] else ''} {listed}{more}"


def _cut(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
