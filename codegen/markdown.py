"""The pieces of Markdown that every generated page uses."""

import re


def escaped(text: str) -> str:
    """Markdown in which only the backticks mean anything."""
    return re.sub(r"`[^`]*`|[\\*_\[\]<>|~]", lambda m: m[0] if len(m[0]) > 1 else f"\\{m[0]}", text)


def table(head: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def page(*sections: str) -> str:
    return "\n".join(section.strip() + "\n" for section in sections if section.strip())
