"""Patterns with `*`, `?`, `[a-z]` and `{a,b}`."""

import fnmatch
import re
from collections.abc import Iterable

from truing.plugins.errors import InvalidConfig

MAX_ALTERNATIVES = 256
MAX_LENGTH = 1024
_INNERMOST = re.compile(r"\{([^{}]*)\}")


def any_glob(patterns: Iterable[str], where: str) -> re.Pattern[str]:
    """What matches when any pattern does, or always if there is none."""
    plain = [each for pattern in patterns for each in _expanded(pattern, where)]
    return re.compile("|".join(map(fnmatch.translate, plain)))


def _expanded(pattern: str, where: str) -> set[str]:
    if len(pattern) > MAX_LENGTH:
        raise InvalidConfig(f"{where} has a pattern of more than {MAX_LENGTH} characters")
    pending, plain = {pattern}, set()
    while pending:
        each = pending.pop()
        if group := _INNERMOST.search(each):
            pending |= {each[: group.start()] + choice + each[group.end() :] for choice in group[1].split(",")}
        elif "{" in each or "}" in each or each.count("[") != each.count("]"):
            raise InvalidConfig(f"{where} has the pattern {pattern!r}, whose brackets do not pair up")
        else:
            plain.add(each)
        if len(pending) + len(plain) > MAX_ALTERNATIVES:
            raise InvalidConfig(f"{where} has a pattern with more than {MAX_ALTERNATIVES} alternatives")
    return plain
