"""The RBAC rules that the watch-rule controllers need."""

from truing.kube import Json

_KINDS = ["clusterwatchrules", "gitbranches", "gitproviders", "gittargets", "kubeproviders", "watchrules"]
_READ = ["get", "list", "watch"]

PERMISSIONS: tuple[Json, ...] = (
    {"apiGroups": ["configbutler.ai"], "resources": _KINDS, "verbs": _READ},
    {
        "apiGroups": ["configbutler.ai"],
        "resources": [f"{kind}/status" for kind in _KINDS],
        "verbs": ["patch", "update"],
    },
    {"apiGroups": ["configbutler.ai"], "resources": ["gitbranches"], "verbs": ["patch"]},  # the finalizer
    {"apiGroups": [""], "resources": ["namespaces"], "verbs": _READ},
    {"apiGroups": [""], "resources": ["configmaps"], "verbs": _READ},
    {"apiGroups": [""], "resources": ["secrets"], "verbs": [*_READ, "create", "patch"]},  # writes: generateWhenMissing
    {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch"]},
    {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["list", "watch"]},
)

MIRROR_PERMISSIONS: tuple[Json, ...] = ({"apiGroups": ["*"], "resources": ["*"], "verbs": _READ},)
"""What an in-cluster KubeProvider reads with. Narrow it to the types that are mirrored."""
