"""Which name someone meant by one that does not exist."""

import difflib
import re
from collections.abc import Collection, Iterable

from truing.kinds.spelling import to_snake

_LONGEST = 100
_LONGEST_UNIT = 4


def meant(given: str, names: Iterable[str], *, risky: Collection[str] = ()) -> str | None:
    """The nearest of `names`, if any is near.

    One that is `risky` can destroy data, and is offered only for a slip of the fingers. A name with another word, such
    as `delete.retention.ms` or `retention_hours`, means something else, and its value would do harm as `retention.ms`.
    """
    words = _words(given)
    by_letters = {"".join(_words(name)): name for name in names}
    if not (nearest := difflib.get_close_matches("".join(words), by_letters, n=1)):
        return None
    name = by_letters[nearest[0]]
    if name not in risky or nearest[0] == "".join(words):
        return name
    return name if len(words) == len(_words(name)) and all(map(_is_slip, words, _words(name))) else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", to_snake(name[:_LONGEST]).lower())


def _is_slip(typed: str, word: str) -> bool:
    if sorted(typed) == sorted(word):
        return True
    # One letter tells `ms` from `us` or `mb`, and `bytes` from `kbytes`.
    is_prefixed = typed != word and typed.endswith(word)
    return len(word) > _LONGEST_UNIT and not is_prefixed and difflib.SequenceMatcher(None, typed, word).ratio() >= 0.8
