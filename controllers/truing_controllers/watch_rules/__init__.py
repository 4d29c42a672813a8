"""The controllers that turn watch rules into commits. See docs/tasks/mirror.md.

`install(operator, Settings(...))` adds them to an operator of your own. `PERMISSIONS` are their RBAC rules, and
`MIRROR_PERMISSIONS` the read access that `inCluster` needs.
"""

from truing_controllers.watch_rules.controllers import install
from truing_controllers.watch_rules.permissions import MIRROR_PERMISSIONS, PERMISSIONS
from truing_controllers.watch_rules.settings import Settings

__all__ = ["MIRROR_PERMISSIONS", "PERMISSIONS", "Settings", "install"]
