"""Whether a GitTarget may write its folder, and what it may read."""

from truing.kinds import GitBranch, GitTarget, KubeProvider
from truing.reconcile import Context, Key, generation_changed
from truing_controllers.mirror.errors import InvalidConfig
from truing_controllers.mirror.placement import folder_path, nested
from truing_controllers.watch_rules.gate import Refusal
from truing_controllers.watch_rules.grants import SourceScope, admitting
from truing_controllers.watch_rules.references import TARGETS_BY_BRANCH, age, key_of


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
    held: dict[str, Key] = {}
    for other in sorted(await ctx.lookup(TARGETS_BY_BRANCH, where, when=generation_changed), key=age):
        if age(other) < age(target) and isinstance(path := await _claim(other, branch, held, ctx), str):
            held[path] = Key.of(other)
    return await _claim(target, branch, held, ctx)


async def _claim(target: GitTarget, branch: GitBranch, held: dict[str, Key], ctx: Context) -> str | Refusal:
    namespace = target.metadata.namespace
    if not await admitting(ctx, branch.spec.allowed_git_targets, holder=branch.metadata.namespace, consumer=namespace):
        return _not_admitted("GitBranch", Key.of(branch), namespace)
    try:
        path = folder_path(target.spec.path)
    except InvalidConfig as error:
        return Refusal("InvalidConfig", str(error))
    for other, holder in held.items():
        if nested(path, other):
            return Refusal("TargetConflict", f"the older GitTarget {holder} writes {other or '.'!r} on this branch")
    return path


def _not_admitted(kind: str, holder: Key, namespace: str) -> Refusal:
    message = f"allowedGitTargets of the {kind} {holder} does not admit the namespace {namespace!r}"
    return Refusal("NamespaceNotAuthorized", message)
