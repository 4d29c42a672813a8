"""Text that someone else wrote, on its way to a terminal or a log."""


def escaped(text: str) -> str:
    """With line breaks, terminal escapes and all else that is not printable spelt as in a Python string."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
