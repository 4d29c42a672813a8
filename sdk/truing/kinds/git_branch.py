"""GitBranch."""

from truing.kinds.declaration import Column, field, kind, model
from truing.kinds.grants import OWN_NAMESPACE, Grant, grants_field
from truing.kinds.metadata import READY_COLUMNS, Int32, NonEmpty, ObjectMeta, ObservedStatus, Timestamp
from truing.kinds.references import NamespacedRef


@model()
class GitBranchSpec:
    """A branch, and who may write to it."""

    git_provider_ref: NamespacedRef = field(immutable=True, refers_to="GitProvider", doc="The branch's repository.")
    branch: NonEmpty = field(immutable=True, doc="The branch's name. If it is missing, the first commit creates it.")
    parent_branch: NonEmpty | None = field(
        default=None, immutable=True, doc="The branch that a missing one starts from; when omitted, the remote's HEAD."
    )
    allowed_git_targets: tuple[Grant, ...] = grants_field(
        default=(Grant(consumer_namespaces=OWN_NAMESPACE),),
        doc="Whose GitTargets may write here. A list replaces the default, and an empty one admits nobody.",
    )


@model()
class ParentStatus:
    """The branch that a missing one would start from."""

    state: str = field(enum=("Found", "Missing", "Unborn"), doc="Whether it exists; Unborn has no commit yet.")
    branch: str | None = field(default=None, doc="Its name.")
    commit: str | None = field(default=None, doc="Its latest commit.")


@model()
class RemoteStatus:
    """The branch as the remote last showed it."""

    commit: str | None = field(default=None, doc="Its latest commit.")
    last_verified_at: Timestamp | None = field(default=None, doc="When that was seen.")
    verified_by: str | None = field(default=None, enum=("Push", "Fetch"), doc="How it was seen.")
    parent: ParentStatus | None = field(default=None, doc="The branch that it would start from.")


@model()
class GitBranchStatus(ObservedStatus):
    """What the operator last saw of a branch."""

    repository: str | None = field(default=None, doc="The repository's normalised URL.")
    git_target_count: Int32 | None = field(default=None, doc="How many GitTargets use the branch.")
    last_push_notice_at: Timestamp | None = field(default=None, doc="When the Git host last gave notice of a push.")
    remote: RemoteStatus | None = field(default=None, doc="The branch as the remote last showed it.")


@kind(
    "configbutler.ai",
    "v1alpha3",
    "gitbranches",
    columns=[
        Column("Provider", ".spec.gitProviderRef.name"),
        Column("Branch", ".spec.branch"),
        Column("Commit", ".status.remote.commit"),
        *READY_COLUMNS,
    ],
)
class GitBranch:
    """One branch of a GitProvider's repository, which GitTargets write to."""

    metadata: ObjectMeta
    spec: GitBranchSpec = field(doc="The branch, and who may write to it.")
    status: GitBranchStatus = field(factory=GitBranchStatus, doc="What the operator last saw.")
