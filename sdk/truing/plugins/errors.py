"""What can go wrong with plugins."""

from truing.errors import TruingError


class PluginError(TruingError):
    """The base of this package's errors. Raised in a plugin, it fails one object, whose status quotes it."""


class InvalidConfig(PluginError):
    """A steps file or a plugin's config is wrong, so a retry cannot help."""


class ReadFailed(PluginError):
    """The host could not make a read. This says nothing about whether the object exists."""
