"""Makes text from outside safe to show."""


def printable(text: str) -> str:
    """One line: line breaks, terminal escapes and marks that reorder text are written out, as in a Python literal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
