"""Names for resources, variables and configuration keys."""

import collections
import re
from collections.abc import Sequence

from pulumi_truing._importing.findings import Found, Key
from truing.kinds.spelling import to_snake

_LONGEST_PART = 36


class UniqueNames:
    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._taken: set[str] = set()
        self._tried: collections.Counter[str] = collections.Counter()

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._tried[wanted] += 1
            name = f"{wanted}{self._separator}{self._tried[wanted] + 1}"
        self._taken.add(name)
        return name


def pulumi_names(resources: Sequence[Found]) -> dict[Key, str]:
    """An object's own name, led by its place where another of its type has that name too."""
    uses = collections.Counter((each.type.name, each.name) for each in resources)
    unique: dict[str, UniqueNames] = collections.defaultdict(lambda: UniqueNames("-"))
    names = {}
    for each in sorted(resources, key=lambda each: uses[each.type.name, each.name] > 1):
        shared = each.place and uses[each.type.name, each.name] > 1
        names[each.key] = unique[each.type.name].take(f"{each.place}-{each.name}" if shared else each.name)
    return names


def identifier(name: str, what: str) -> str:
    """Such as `audit_git_target`. Having two parts, it is no keyword or builtin."""
    name, what = (re.sub("[^a-z0-9]+", "_", to_snake(part))[:_LONGEST_PART].strip("_") for part in (name, what))
    return f"{what}_{name}" if name[:1].isdigit() else f"{name}_{what}"
