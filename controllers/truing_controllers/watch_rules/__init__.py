"""The controllers that turn watch rules into commits. See docs/watch-rules.md."""

from truing_controllers.watch_rules.controllers import install
from truing_controllers.watch_rules.permissions import MIRROR_PERMISSIONS, PERMISSIONS
from truing_controllers.watch_rules.settings import Settings

__all__ = ["MIRROR_PERMISSIONS", "PERMISSIONS", "Settings", "install"]
