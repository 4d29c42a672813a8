"""Whether a GitTarget may write its folder, and what it may read."""

from collections.abc import Hashable

from truing.kinds import GitBranch, GitTarget, KubeProvider
from truing.reconcile import Context, Index, Key, generation_changed
from truing_controllers.mirror.errors import InvalidConfig
from truing_controllers.mirror.overlap import Holders, filed_under, overlapping
from truing_controllers.mirror.placement import folder_path
from truing_controllers.watch_rules.gate import Refusal
from truing_controllers.watch_rules.grants import SourceScope, admitting
from truing_controllers.watch_rules.references import age, key_of


def _path(target: GitTarget) -> str | None:
    try:
        return folder_path(target.spec.path)
    except InvalidConfig:
        return None


def _places(target: GitTarget) -> list[Hashable]:
    branch, path = key_of(target.spec.git_branch_ref, target), _path(target)
    return [] if path is None else [(branch, mark) for mark in filed_under(path)]


_TARGETS_BY_PLACE = Index(GitTarget, _places)


async def source_of(target: GitTarget, ctx: Context) -> tuple[KubeProvider, SourceScope] | Refusal:
    where, namespace = key_of(target.spec.kube_provider_ref, target), target.metadata.namespace
    provider = await ctx.get(KubeProvider, where.name, namespace=where.namespace, when=generation_changed)
    if provider is None:
        return Refusal("KubeProviderNotFound", f"the KubeProvider {where} does not exist")
    grants = await admitting(ctx, provider.spec.allowed_git_targets, holder=where.namespace, consumer=namespace)
    if not grants:
        return _not_admitted("KubeProvider", where, namespace)
    return provider, SourceScope.of(grants, namespace)


async def folder_of(target: GitTarget, ctx: Context) -> str | Refusal:
    where = key_of(target.spec.git_branch_ref, target)
    branch = await ctx.get(GitBranch, where.name, namespace=where.namespace, when=generation_changed)
    if branch is None or branch.metadata.deletion_timestamp:
        return Refusal("GitBranchNotFound", f"the GitBranch {where} does not exist")
    held: Holders[Key] = Holders()
    for other in await _older_rivals(target, where, ctx):
        if isinstance(path := await _claim(other, branch, held, ctx), str):
            held.add(path, Key.of(other))
    return await _claim(target, branch, held, ctx)


async def _older_rivals(target: GitTarget, branch: Key, ctx: Context) -> list[GitTarget]:
    """Those whose folders overlap its own, and their rivals in turn, oldest first. No other sibling wakes it."""
    rivals: dict[Key, GitTarget] = {}
    asked: set[Hashable] = set()
    unvisited = [target]
    while unvisited:
        path = _path(unvisited.pop())
        for mark in set(() if path is None else overlapping(path)) - asked:
            asked.add(mark)
            for other in await ctx.lookup(_TARGETS_BY_PLACE, (branch, mark), when=generation_changed):
                if age(other) < age(target) and Key.of(other) not in rivals:
                    rivals[Key.of(other)] = other
                    unvisited.append(other)
    return sorted(rivals.values(), key=age)


async def _claim(target: GitTarget, branch: GitBranch, held: Holders[Key], ctx: Context) -> str | Refusal:
    namespace = target.metadata.namespace
    if not await admitting(ctx, branch.spec.allowed_git_targets, holder=branch.metadata.namespace, consumer=namespace):
        return _not_admitted("GitBranch", Key.of(branch), namespace)
    try:
        path = folder_path(target.spec.path)
    except InvalidConfig as error:
        return Refusal("InvalidConfig", str(error))
    if found := held.first_overlapping(path):
        other, holder = found
        return Refusal("TargetConflict", f"the older GitTarget {holder} writes {other or '.'!r} on this branch")
    return path


def _not_admitted(kind: str, holder: Key, namespace: str) -> Refusal:
    message = f"allowedGitTargets of the {kind} {holder} does not admit the namespace {namespace!r}"
    return Refusal("NamespaceNotAuthorized", message)
