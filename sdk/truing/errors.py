"""The base of every error that Truing raises on purpose."""


class TruingError(Exception):
    """A failure whose message is all that a user needs: it is shown without a traceback."""
