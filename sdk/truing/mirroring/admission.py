"""Whether a GitBranch may hold its branch, and a GitTarget its folder and its source.

`labels` are those of the namespace of the object that asks.
"""

from truing.kinds import GitBranch, GitProvider, GitTarget, KubeProvider
from truing.mirroring.address import check_branch_name
from truing.mirroring.errors import InvalidConfig
from truing.mirroring.gate import Refusal
from truing.mirroring.grants import Labels, SourceScope, admitting, allows_branch
from truing.mirroring.overlap import Holders
from truing.mirroring.placement import folder_path


def age(obj: GitBranch | GitTarget) -> tuple[str, str, str]:
    """Sorts the older first."""
    return obj.metadata.creation_timestamp or "", obj.metadata.namespace, obj.metadata.name


def branch_refusal(branch: GitBranch, provider: GitProvider, labels: Labels) -> Refusal | None:
    namespace, name = branch.metadata.namespace, branch.spec.branch
    grants = admitting(provider.spec.allowed_git_branches, provider.metadata.namespace, namespace, labels)
    grantor = f"allowedGitBranches of the GitProvider {_name(provider)}"
    if not grants:
        return Refusal("NamespaceNotAuthorized", f"{grantor} does not admit the namespace {namespace!r}")
    try:
        check_branch_names(branch)
    except InvalidConfig as error:
        return Refusal("BranchNotAllowed", str(error))
    if not allows_branch(grants, (namespace, branch.metadata.name), name):
        return Refusal("BranchNotAllowed", f"no pattern in {grantor} matches {name!r}")
    return None


def check_branch_names(branch: GitBranch) -> None:
    for name in filter(None, (branch.spec.branch, branch.spec.parent_branch)):
        check_branch_name(name)


def branch_conflict(older: GitBranch) -> Refusal:
    message = f"the older GitBranch {_name(older)} holds {older.spec.branch!r} of this repository"
    return Refusal("BranchConflict", message)


def source_scope(target: GitTarget, provider: KubeProvider, labels: Labels) -> SourceScope | Refusal:
    namespace = target.metadata.namespace
    grants = admitting(provider.spec.allowed_git_targets, provider.metadata.namespace, namespace, labels)
    return SourceScope.of(grants, namespace) if grants else _not_admitted(provider, namespace)


def claim_folder(target: GitTarget, branch: GitBranch, labels: Labels, held: Holders[str]) -> str | Refusal:
    """Adds the folder to `held`, unless it is refused. A branch's targets ask in the order of their ages."""
    namespace = target.metadata.namespace
    if not admitting(branch.spec.allowed_git_targets, branch.metadata.namespace, namespace, labels):
        return _not_admitted(branch, namespace)
    try:
        path = folder_path(target.spec.path)
    except InvalidConfig as error:
        return Refusal("InvalidConfig", str(error))
    if found := held.first_overlapping(path):
        other, holder = found
        return Refusal("TargetConflict", f"the older GitTarget {holder} writes {other or '.'!r} on this branch")
    held.add(path, _name(target))
    return path


def _not_admitted(holder: GitBranch | KubeProvider, namespace: str) -> Refusal:
    grantor = f"allowedGitTargets of the {type(holder).__name__} {_name(holder)}"
    return Refusal("NamespaceNotAuthorized", f"{grantor} does not admit the namespace {namespace!r}")


def _name(obj: GitBranch | GitProvider | GitTarget | KubeProvider) -> str:
    return f"{obj.metadata.namespace}/{obj.metadata.name}"
