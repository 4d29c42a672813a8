"""WatchRule."""

from truing.kinds.declaration import Column, field, kind, model
from truing.kinds.metadata import READY_COLUMNS, ObjectMeta, condition_column
from truing.kinds.patterns import LABEL
from truing.kinds.references import LocalRef
from truing.kinds.resource_rules import (
    RETIRED_OPERATIONS,
    RETIRED_TARGET,
    ResourceRule,
    git_target_ref_field,
    rules_field,
)
from truing.kinds.streams import STREAMS_COLUMN, StreamingStatus


@model(retired=[RETIRED_OPERATIONS])
class NamespacedResourceRule(ResourceRule):
    """Selects objects by type, namespace and labels."""

    source_namespace: str | None = field(
        default=None,
        max_length=63,
        pattern=rf"^(\*|{LABEL})$",
        expects="the name of a namespace, or *",
        doc="The namespace to watch, or `*` for all; when omitted, the rule's. The KubeProvider must grant it.",
    )


@model(retired=[RETIRED_TARGET])
class WatchRuleSpec:
    """What to mirror, and where to."""

    git_target_ref: LocalRef = git_target_ref_field()
    rules: tuple[NamespacedResourceRule, ...] = rules_field()


@model()
class WatchRuleStatus(StreamingStatus):
    """What the operator last saw of a rule."""


@kind(
    "configbutler.ai",
    "v1alpha3",
    "watchrules",
    columns=[
        Column("GitTarget", ".spec.gitTargetRef.name"),
        *READY_COLUMNS,
        STREAMS_COLUMN,
        condition_column("SourceAuthorized", of="SourceNamespaceAuthorized", wide=True),
    ],
)
class WatchRule:
    """Mirrors namespaced objects into a GitTarget's folder."""

    metadata: ObjectMeta
    spec: WatchRuleSpec = field(doc="What to mirror, and where to.")
    status: WatchRuleStatus = field(factory=WatchRuleStatus, doc="What the operator last saw.")
