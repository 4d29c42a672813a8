"""Tells which values must not be printed."""

import re

from truing.kinds.paths import Path

# Over HTTP a token often stands alone as the user; over SSH a user alone is only a name.
_LOGIN_IN_URL = re.compile(r"(?i)https?://[^/\s@]{1,4096}+@|://[^/\s@:]{0,512}+:(?![0-9]{1,5}/)[^\s@]{1,4096}+@")
_LOGIN_IN_SCP_ADDRESS = re.compile(r"[^/\s@:]+:[^/\s@]+@(?!sha256:)[^/\s@:]+:")
_WORDS = r"(?:password|passwd|passphrase|token|secret|api[-_.]?key)"
_ASSIGNMENT = re.compile(rf"(?i){_WORDS}=\S")
_NAME = re.compile(rf"(?i)(?:{_WORDS}|jaas\.config)$")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----|AGE-SECRET-KEY-")


def is_credential(path: Path, value: object) -> bool:
    if path and _NAME.search(str(path[-1])):
        return value not in ("", "true", "false")
    return isinstance(value, str) and bool(
        _LOGIN_IN_URL.search(value)
        or _LOGIN_IN_SCP_ADDRESS.match(value)
        or _ASSIGNMENT.search(value)
        or _PRIVATE_KEY.search(value)
    )
