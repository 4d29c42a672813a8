"""Text as editors and shells save it."""

import codecs


def decode_saved(content: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. Raises `UnicodeDecodeError`."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    if b"\0" in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be")
    return content.decode("utf-8-sig")
