"""How the six kinds point at each other."""

from truing.kinds import ClusterWatchRule, GitBranch, GitProvider, GitTarget, WatchRule
from truing.kinds.references import NamespacedRef
from truing.reconcile import Index, Key
from truing_controllers.mirror.errors import InvalidConfig
from truing_controllers.mirror.remote import Address


def key_of(ref: NamespacedRef, referrer: GitBranch | GitTarget) -> Key:
    return Key(ref.namespace or referrer.metadata.namespace, ref.name)


def target_of(rule: WatchRule | ClusterWatchRule) -> Key:
    namespace = rule.metadata.namespace if isinstance(rule, WatchRule) else rule.spec.git_target_ref.namespace
    return Key(namespace, rule.spec.git_target_ref.name)


def repository_of(provider: GitProvider) -> str | None:
    try:
        return Address.parse(provider.spec.url).repository
    except InvalidConfig:
        return None


def age(obj: GitBranch | GitTarget) -> tuple[str, Key]:
    """Sorts the older first."""
    return obj.metadata.creation_timestamp or "", Key.of(obj)


PROVIDERS_BY_REPOSITORY = Index(GitProvider, lambda provider: filter(None, [repository_of(provider)]))
BRANCHES_BY_PROVIDER = Index(GitBranch, lambda branch: [key_of(branch.spec.git_provider_ref, branch)])
TARGETS_BY_BRANCH = Index(GitTarget, lambda target: [key_of(target.spec.git_branch_ref, target)])
RULES_BY_TARGET = Index(WatchRule, lambda rule: [target_of(rule)])
CLUSTER_RULES_BY_TARGET = Index(ClusterWatchRule, lambda rule: [target_of(rule)])
