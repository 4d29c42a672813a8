"""Keeps any text as text in GitHub's and GitLab's Markdown.

Both look for mentions, references and links after rendering, where a backslash no longer helps, but never within
code. So a word is either plainly harmless or set as code.
"""

import re

from pulumi_truing.report._wording import Line, Literal, visible

_WORD = re.compile(r"""(?P<open>[("']*)(?:`(?P<code>[^`]+)`|(?P<word>\S+?))(?P<close>[)"'.,;:?]*)(?=\s|$)""")
_HARMLESS = re.compile(r"(?!GH-\d)[^\W_]+([-,'][^\W_]+)*|-?\d[\d,.]*%?|[→⚠=.,;:?()]", re.IGNORECASE)


def inline(line: Line) -> str:
    return "".join(code(part) if isinstance(part, Literal) else _WORD.sub(_word, part) for part in line)


def code(text: str) -> str:
    fence = _fence(text, 1)
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def block(text: str) -> str:
    """Indented, since GitLab runs a line that starts with a slash as a command."""
    fence = _fence(text, 3)
    lines = [f"{fence}text", *(visible(line.expandtabs()) for line in text.splitlines()), fence]
    return "\n".join(f"  {line}" for line in lines)


def _word(match: re.Match[str]) -> str:
    word = match["word"]
    shown = word if word and _HARMLESS.fullmatch(word) else code(word or match["code"])
    return f"{match['open']}{shown}{match['close']}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
