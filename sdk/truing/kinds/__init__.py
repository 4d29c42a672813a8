"""Models of Kubernetes kinds. Each is described once; validation, diffs, JSON and CRDs follow from that.

A field is snake_case in Python and camelCase in JSON. It may be a `str`, `int`, `float`, `bool`, `Literal`, `Enum`,
`int | str`, `Any`, `datetime`, `timedelta`, `bytes`, `Quantity` or another model; a list, tuple or dict of those; or
any of them `| None`. A model cannot contain itself.

`truing.kinds.builtin` has Kubernetes 1.34's workloads, Services, ConfigMaps, Secrets, volumes and RBAC as models, under
Kubernetes' own names. Fields that a newer cluster has are not read.
"""

from typing import TYPE_CHECKING

from truing.lazy_names import imported_on_first_use

if TYPE_CHECKING:
    from truing.kinds.broker_topic import BrokerTopicSpec
    from truing.kinds.cluster_watch_rule import ClusterWatchRule, ClusterWatchRuleSpec, ClusterWatchRuleStatus
    from truing.kinds.constraints import Constraints, Rule
    from truing.kinds.conversion import ParseError, from_json, to_json
    from truing.kinds.declaration import Column, ModelError, Scale, evolve, field, kind, model, resource_of
    from truing.kinds.definitions import crd
    from truing.kinds.git_branch import GitBranch, GitBranchSpec, GitBranchStatus
    from truing.kinds.git_provider import GitProvider, GitProviderSpec, GitProviderStatus
    from truing.kinds.git_target import GitTarget, GitTargetSpec, GitTargetStatus
    from truing.kinds.kube_provider import KubeProvider, KubeProviderSpec, KubeProviderStatus
    from truing.kinds.label_selector import LabelSelector
    from truing.kinds.metadata import Condition, ObjectMeta, ObservedStatus, OwnerReference
    from truing.kinds.own_kinds import KINDS
    from truing.kinds.quantity import Quantity
    from truing.kinds.risk import Cost, Edit, Risk, lowered, raised, tightened
    from truing.kinds.rivven_cluster import RivvenCluster, RivvenClusterSpec, RivvenClusterStatus
    from truing.kinds.rivven_topic import RivvenTopic, RivvenTopicSpec, RivvenTopicStatus
    from truing.kinds.watch_rule import WatchRule, WatchRuleSpec, WatchRuleStatus
else:
    __getattr__ = imported_on_first_use(__name__)

__all__ = [
    "KINDS",
    "BrokerTopicSpec",
    "ClusterWatchRule",
    "ClusterWatchRuleSpec",
    "ClusterWatchRuleStatus",
    "Column",
    "Condition",
    "Constraints",
    "Cost",
    "Edit",
    "GitBranch",
    "GitBranchSpec",
    "GitBranchStatus",
    "GitProvider",
    "GitProviderSpec",
    "GitProviderStatus",
    "GitTarget",
    "GitTargetSpec",
    "GitTargetStatus",
    "KubeProvider",
    "KubeProviderSpec",
    "KubeProviderStatus",
    "LabelSelector",
    "ModelError",
    "ObjectMeta",
    "ObservedStatus",
    "OwnerReference",
    "ParseError",
    "Quantity",
    "Risk",
    "RivvenCluster",
    "RivvenClusterSpec",
    "RivvenClusterStatus",
    "RivvenTopic",
    "RivvenTopicSpec",
    "RivvenTopicStatus",
    "Rule",
    "Scale",
    "WatchRule",
    "WatchRuleSpec",
    "WatchRuleStatus",
    "crd",
    "evolve",
    "field",
    "from_json",
    "kind",
    "lowered",
    "model",
    "raised",
    "resource_of",
    "tightened",
    "to_json",
]
