"""Valid specs that use every field, and ways to edit them."""

import copy

from truing.kinds import (
    ClusterWatchRule,
    GitBranch,
    GitProvider,
    GitTarget,
    KubeProvider,
    RivvenTopic,
    WatchRule,
)
from truing.kinds.shape import shape_of

OMIT = object()
SELECTOR = {"matchLabels": {"tier": "web"}, "matchExpressions": [{"key": "env", "operator": "In", "values": ["a"]}]}
RULE = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "objectSelector": SELECTOR}
SAME = {"from": "Same"}
NAMED = {"from": "Names", "names": ["shop", "bank"]}
SELECTED = {"from": "Selector", "selector": SELECTOR}

FULL = {
    RivvenTopic: {
        "clusterRef": {"name": "main", "namespace": "brokers"},
        "partitions": 6,
        "replicationFactor": 2,
        "config": {
            "retentionMs": 86_400_000,
            "retentionBytes": 2**30,
            "segmentBytes": 2**21,
            "cleanupPolicy": "compact",
            "compressionType": "zstd",
            "minInsyncReplicas": 2,
            "maxMessageBytes": 2048,
            "messageTimestampEnabled": False,
            "messageTimestampType": "LogAppendTime",
            "idempotentWrites": False,
            "flushIntervalMs": 10,
            "custom": {"segment.ms": "1000"},
        },
        "acls": [{"principal": "user:ada", "operations": ["Read", "Write"], "permissionType": "Allow", "host": "::1"}],
        "deleteOnRemove": False,
        "topicLabels": {"team": "shop"},
    },
    WatchRule: {"gitTargetRef": {"name": "live"}, "rules": [{**RULE, "sourceNamespace": "shop"}]},
    ClusterWatchRule: {"gitTargetRef": {"name": "live", "namespace": "shop"}, "rules": [RULE]},
    GitTarget: {
        "gitBranchRef": {"name": "main", "namespace": "shop"},
        "kubeProviderRef": {"name": "here", "namespace": "shop"},
        "path": "live",
        "commit": {
            "window": {"idleTimeout": "2s", "maxDuration": "1m30s"},
            "message": {"liveTemplate": "a", "reconcileTemplate": "b", "requestTemplate": "c"},
        },
        "prune": {"mode": "Always"},
        "placement": {"byType": {"v1/configmaps": "{name}.yaml"}, "default": "{kind}.yaml", "useKustomize": True},
        "serializeNamespace": False,
        "suspend": True,
        "encryption": {
            "provider": "sops",
            "secretRef": {"name": "keys"},
            "age": {
                "enabled": True,
                "recipients": {"publicKeys": ["age1"], "extractFromSecret": True, "generateWhenMissing": True},
            },
        },
        "applierClaimRef": {"kind": "FluxClaim", "name": "flux"},
        "onRefusal": "Reapply",
    },
    GitBranch: {
        "gitProviderRef": {"name": "repo", "namespace": "shop"},
        "branch": "live",
        "parentBranch": "main",
        "allowedGitTargets": [{"consumerNamespaces": NAMED}, {"consumerNamespaces": SELECTED}],
    },
    GitProvider: {
        "url": "https://git.example.com/state.git",
        "secretRef": {"name": "login"},
        "knownHostsRef": {"name": "hosts", "kind": "Secret"},
        "allowedGitBranches": [{"consumerNamespaces": SAME, "branchPatterns": ["main", "{consumer.namespace}/*"]}],
        "commit": {
            "committer": {"name": "Mirror", "email": "mirror@example.com"},
            "signing": {"secretRef": {"name": "signer"}, "generateWhenMissing": True},
        },
    },
    KubeProvider: {
        "secretRef": {"name": "remote", "key": "config"},
        "client": {"qps": 5, "burst": 10},
        "attribution": {"auditRoute": "shop.remote"},
        "allowedGitTargets": [
            {"consumerNamespaces": NAMED, "sourceNamespaces": ["shop"], "clusterResources": ["nodes"]}
        ],
        "allowedApplierClaims": [{"consumerNamespaces": SAME, "applierNamespaces": ["flux-system"]}],
    },
}

MINIMAL = {
    RivvenTopic: {"clusterRef": {"name": "main"}},
    WatchRule: {"gitTargetRef": {"name": "live"}, "rules": [{"resources": ["configmaps"]}]},
    ClusterWatchRule: {"gitTargetRef": {"name": "live", "namespace": "shop"}, "rules": [{"resources": ["nodes"]}]},
    GitTarget: {"gitBranchRef": {"name": "main"}, "kubeProviderRef": {"name": "here"}, "path": "live"},
    GitBranch: {"gitProviderRef": {"name": "repo"}, "branch": "main"},
    GitProvider: {"url": "https://git.example.com/state.git"},
    KubeProvider: {"inCluster": {}},
}


def spec_class(kind):
    return shape_of(kind).by_json_name["spec"].shape.cls


def edited(spec, path, value):
    """A copy with `value` at `path`, which may be dotted text. Missing parents are made."""
    if isinstance(path, str):
        path = [int(step) if step.isdigit() else step for step in path.split(".")]
    parent = result = _unshared(spec)
    for step in path[:-1]:
        parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
    if value is OMIT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = copy.deepcopy(value)
    return result


def _unshared(value):
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


def places(value, path=()):
    """Every path in a JSON value, with what stands there."""
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, step), item
        yield from places(item, (*path, step))
