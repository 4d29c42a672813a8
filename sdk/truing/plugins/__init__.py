"""Write a plugin, which extends a reconciler from its own process."""

from truing.plugins.errors import InvalidConfig, PluginError, ReadFailed
from truing.plugins.plugin import Plugin
from truing.plugins.run import Run
from truing.plugins.serving import serve
from truing.plugins.watchers import Condition, ObjectStatus, ObjectWatcher, OwnerWatcher, Part, State

__all__ = [
    "Condition",
    "InvalidConfig",
    "ObjectStatus",
    "ObjectWatcher",
    "OwnerWatcher",
    "Part",
    "Plugin",
    "PluginError",
    "ReadFailed",
    "Run",
    "State",
    "serve",
]
