"""Keeps all that leads to one branch of one repository on one shard: its GitBranches, their targets, and their rules.

All who want one branch or folder then meet in one process, and a rule's status is made where its streams are.
"""

from typing import TypeVar

from truing.kinds import GitBranch, GitProvider, GitTarget
from truing.kinds.patterns import DNS_LABEL, DNS_SUBDOMAIN, fits
from truing.kube import Json, KubeError
from truing.mirroring.address import repository_of
from truing.mirroring.gate import Rule
from truing.reconcile import Context, Key, WatchFailed
from truing_controllers.watch_rules.references import key_of, target_of

T = TypeVar("T")


def of_destination(provider: GitProvider, branch: GitBranch) -> str:
    return f"{repository_of(provider)} {branch.spec.branch}"


async def of_branch(branch: GitBranch, ctx: Context) -> str:
    where = key_of(branch.spec.git_provider_ref, branch)
    try:
        provider = await _linked(GitProvider, where, ctx)
    except (KubeError, WatchFailed):
        if not branch.metadata.deletion_timestamp:
            raise
        provider = None  # Any replica can let it go.
    return of_destination(provider, branch) if provider else str(where)


async def of_target(target: GitTarget, ctx: Context) -> str:
    where = key_of(target.spec.git_branch_ref, target)
    branch = await _linked(GitBranch, where, ctx)
    return await of_branch(branch, ctx) if branch else str(where)


async def of_rule(rule: Rule, ctx: Context) -> str:
    where = target_of(rule)
    target = await _linked(GitTarget, where, ctx)
    return await of_target(target, ctx) if target else str(where)


async def _linked(kind: type[T], where: Key, ctx: Context) -> T | None:
    """Its absence is confirmed, or a replica whose cache lags would take the object, and report a broken link."""
    if not (fits(DNS_LABEL, where.namespace) and fits(DNS_SUBDOMAIN, where.name)):
        return None
    cached = await ctx.get(kind, where.name, namespace=where.namespace, when=_replaced)
    return cached or await ctx.get(kind, where.name, namespace=where.namespace, watch="none")


def _replaced(old: Json, new: Json) -> bool:
    """What a shard key is made from is immutable, so no edit matters."""
    return bool(old["metadata"]["uid"] != new["metadata"]["uid"])
