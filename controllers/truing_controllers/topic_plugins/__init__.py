"""The plugins that come with the topic controller. See docs/tasks/plugins.md."""

from truing.kinds import RivvenTopic, resource_of
from truing.kube import Json

TOPICS = resource_of(RivvenTopic)
_MANAGE = ["get", "list", "watch", "create", "patch", "delete"]

BUILT_IN = {
    "truing.connection-details": f"{__name__}.connection_details:ConnectionDetails",
    "truing.dead-letter": f"{__name__}.dead_letter:DeadLetter",
    "truing.metadata": f"{__name__}.metadata:Metadata",
}

# Beyond the topic controller's own: the built-ins' children, and the Events that status watching reads.
PERMISSIONS: tuple[Json, ...] = (
    {"apiGroups": [TOPICS.group], "resources": [TOPICS.plural], "verbs": ["create", "delete"]},
    # Some clusters ask for it before a child may block its owner's deletion.
    {"apiGroups": [TOPICS.group], "resources": [f"{TOPICS.plural}/finalizers"], "verbs": ["update"]},
    {"apiGroups": [""], "resources": ["configmaps"], "verbs": _MANAGE},
    {"apiGroups": [""], "resources": ["events"], "verbs": ["list", "watch"]},
)

__all__ = ["BUILT_IN", "PERMISSIONS", "TOPICS"]
