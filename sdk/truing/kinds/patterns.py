"""Regular expressions as the API server reads them, and the forms of Kubernetes' names."""

import functools
import re

from truing.kinds.constraints import Constraints

LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN = rf"{LABEL}(\.{LABEL})*"

DNS_LABEL = Constraints(
    max_length=63,
    pattern=f"^{LABEL}$",
    expects="lower-case letters, digits and '-', starting and ending with a letter or digit",
)
DNS_SUBDOMAIN = Constraints(
    max_length=253,
    pattern=f"^{SUBDOMAIN}$",
    expects="lower-case letters, digits, '-' and '.', with a letter or digit at each end and beside each '.'",
)

_SPACE = r"\t\n\f\r "
_OUTSIDE_CLASS = {"$": r"\Z", r"\z": r"\Z", r"\s": f"[{_SPACE}]", r"\S": f"[^{_SPACE}]"}


def matches(pattern: str, text: str) -> bool:
    """As in Go: `$` does not match before a final newline, and `\\s`, `\\d` and `\\w` are ASCII."""
    return _compiled(pattern).search(text) is not None


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    def translate(match: re.Match[str]) -> str:
        if match[0].startswith("["):
            return re.sub(r"\\.", lambda escape: _SPACE if escape[0] == r"\s" else escape[0], match[0])
        return _OUTSIDE_CLASS.get(match[0], match[0])

    return re.compile(re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\$", translate, pattern), re.ASCII)


def fits(constraints: Constraints, text: str) -> bool:
    """Whether the text has the length and pattern of one of the forms above."""
    return len(text) <= (constraints.max_length or len(text)) and matches(constraints.pattern or "", text)
