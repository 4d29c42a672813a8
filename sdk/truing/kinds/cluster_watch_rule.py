"""ClusterWatchRule."""

from truing.kinds.declaration import Column, field, kind, model
from truing.kinds.metadata import READY_COLUMNS, ObjectMeta
from truing.kinds.references import QualifiedRef
from truing.kinds.resource_rules import RETIRED_TARGET, ResourceRule, git_target_ref_field, rules_field
from truing.kinds.streams import STREAMS_COLUMN, StreamingStatus


@model(retired=[RETIRED_TARGET])
class ClusterWatchRuleSpec:
    """What to mirror, and where to."""

    git_target_ref: QualifiedRef = git_target_ref_field()
    rules: tuple[ResourceRule, ...] = rules_field()


@model()
class ClusterWatchRuleStatus(StreamingStatus):
    """What the operator last saw of a cluster rule."""


@kind(
    "configbutler.ai",
    "v1alpha3",
    "clusterwatchrules",
    namespaced=False,
    columns=[Column("GitTarget", ".spec.gitTargetRef.name"), *READY_COLUMNS, STREAMS_COLUMN],
)
class ClusterWatchRule:
    """Mirrors cluster-scoped objects into a GitTarget's folder. The target's KubeProvider must grant each type."""

    metadata: ObjectMeta
    spec: ClusterWatchRuleSpec = field(doc="What to mirror, and where to.")
    status: ClusterWatchRuleStatus = field(factory=ClusterWatchRuleStatus, doc="What the operator last saw.")
