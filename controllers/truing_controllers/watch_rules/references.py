"""How the six kinds point at each other."""

from truing.kinds import ClusterWatchRule, GitBranch, GitProvider, GitTarget, WatchRule
from truing.kinds.references import NamespacedRef
from truing.mirroring.address import repository_of
from truing.reconcile import Index, Key


def key_of(ref: NamespacedRef, referrer: GitBranch | GitTarget) -> Key:
    return Key(ref.namespace or referrer.metadata.namespace, ref.name)


def target_of(rule: WatchRule | ClusterWatchRule) -> Key:
    namespace = rule.metadata.namespace if isinstance(rule, WatchRule) else rule.spec.git_target_ref.namespace
    return Key(namespace, rule.spec.git_target_ref.name)


PROVIDERS_BY_REPOSITORY = Index(GitProvider, lambda provider: filter(None, [repository_of(provider)]))
BRANCHES_BY_PROVIDER = Index(GitBranch, lambda branch: [key_of(branch.spec.git_provider_ref, branch)])
TARGETS_BY_BRANCH = Index(GitTarget, lambda target: [key_of(target.spec.git_branch_ref, target)])
RULES_BY_TARGET = Index(WatchRule, lambda rule: [target_of(rule)])
CLUSTER_RULES_BY_TARGET = Index(ClusterWatchRule, lambda rule: [target_of(rule)])
