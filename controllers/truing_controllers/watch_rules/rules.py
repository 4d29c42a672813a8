"""WatchRule and ClusterWatchRule: each reports what its target has made of it."""

from truing.kinds import GitTarget
from truing.mirroring.gate import Rule
from truing.reconcile import Context, Outcome, Progressing, Stalled
from truing_controllers.watch_rules.findings import publish
from truing_controllers.watch_rules.git_targets import GitTargets
from truing_controllers.watch_rules.references import target_of
from truing_controllers.watch_rules.rule_reports import RuleReport, unevaluated


class Rules:
    def __init__(self, targets: GitTargets) -> None:
        self._targets = targets

    async def reconcile(self, rule: Rule, ctx: Context) -> Outcome:
        report = await self._report(rule, ctx)
        ctx.remove_condition("SecretsMirrored")  # it is there only while it is false
        publish(ctx, report.findings)
        ctx.set_status(streams=report.progress.status if report.progress else None)
        return report.outcome

    async def _report(self, rule: Rule, ctx: Context) -> RuleReport:
        where = target_of(rule)
        if not all(where):
            return unevaluated(rule, Stalled("GitDestinationInvalid", "gitTargetRef names no GitTarget"))
        if report := self._targets.report(where, rule, ctx):
            return report  # also of a target that is gone, until its streams are too
        # Read only now: a rule with a report is told of its target's end, and the deletion would wake it once more.
        target = await ctx.get(GitTarget, where.name, namespace=where.namespace, when=_never)
        if target is None or target.metadata.deletion_timestamp:
            return unevaluated(rule, Stalled("GitTargetNotFound", f"the GitTarget {where} does not exist"))
        return unevaluated(rule, Progressing("Progressing", f"waiting for the GitTarget {where} to plan the rule"))


def _never(*_: object) -> bool:
    """Only a target's coming and going counts here. All else arrives as a new report."""
    return False
