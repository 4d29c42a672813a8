"""A GitTarget's conditions, and what they add up to."""

import re

import attrs

from truing.kinds import GitTarget
from truing.mirroring import unwatched
from truing.mirroring.collection import Collection
from truing.mirroring.gate import Refusal
from truing.reconcile import Context, Outcome, Progressing, Ready, Stalled
from truing.reconcile.status import timestamp
from truing_controllers.mirror.folder import Folder
from truing_controllers.watch_rules.cluster import Cluster
from truing_controllers.watch_rules.findings import Finding, publish, report_unsupported
from truing_controllers.watch_rules.git_branches import BranchState
from truing_controllers.watch_rules.progress import Progress, worst

_LAST_PUSH = "the last pushed commit is "


@attrs.frozen
class TargetStatus:
    """`cluster` is text if there is none. A refused target has no folder."""

    target: GitTarget
    refusal: Refusal | None
    encryption: Finding
    branch: BranchState
    cluster: Cluster | str
    folder: Folder | None

    @property
    def outcome(self) -> Outcome:
        """All but the streams."""
        folder, cluster = self.folder, self.cluster
        if self.refusal:
            return Stalled("ValidationFailed", self.refusal.message)
        if self.encryption.status is False:
            return Stalled("EncryptionNotConfigured", self.encryption.message)
        if folder and (obstacle := folder.obstacle):
            return Stalled(obstacle.reason, obstacle.message)
        if self.branch.problem:
            return Progressing("GitBranchNotReady", f"the GitBranch is not ready: {self.branch.problem}")
        if isinstance(cluster, str):
            return Progressing("KubeProviderNotReady", f"the KubeProvider is not ready: {cluster}")
        if cluster.problem:
            return Progressing("WatchPlanFailing", cluster.problem)
        if not (folder and folder.index.loaded and cluster.catalog):
            return Progressing("Progressing", "reading the folder and the source cluster's types")
        if self.target.spec.suspend:
            return Ready("Suspended", "no commits are made while the target is suspended")
        return Ready(message=f"{self.target.spec.path!r} is up to date")

    def write(self, ctx: Context, collections: list[Collection], progress: Progress) -> Outcome:
        spec = self.target.spec
        given = {
            "applierClaimRef": spec.applier_claim_ref,
            "commit.message.requestTemplate": spec.commit.message.request_template,
            "onRefusal": spec.on_refusal != "Ignore",
            "placement.useKustomize": spec.placement.use_kustomize,
        }
        unsupported = report_unsupported(ctx, spec, given)
        validated = Finding("Validated", not self.refusal, *(self.refusal or ("Succeeded", "")))
        publish(ctx, [validated, self.encryption, progress.finding, *self._sources(), *self._folder(progress)])
        ctx.set_status(streams=progress.status)
        if self.folder and self.folder.index.loaded:
            ctx.set_status(placement=None if self.folder.index.kustomizations else {"mode": "Plain"})
            self._report_unwatched(ctx, self.folder, collections)
            if not progress.hindrance:
                ctx.set_status(retention=self._retention(self.folder.retained))
        outcome = worst(self.outcome, progress.hindrance) or self.outcome
        return attrs.evolve(outcome, message="; ".join(filter(None, (outcome.message, unsupported))))

    def _report_unwatched(self, ctx: Context, folder: Folder, collections: list[Collection]) -> None:
        """Only under Always can a rule that comes later remove them."""
        if self.target.spec.prune.mode == "Always" and (told := unwatched.describe(folder.index.places, collections)):
            ctx.set_condition(unwatched.UNWATCHED, True, "NoRuleCovers", told)
        else:
            ctx.remove_condition(unwatched.UNWATCHED)

    def _sources(self) -> list[Finding]:
        cluster, problem = self.cluster, self.branch.problem
        findings = [
            Finding("GitBranchReady", not problem, "GitBranchNotReady" if problem else "Succeeded", problem or "")
        ]
        reachable = Finding("SourceClusterReachable", None, "NotChecked")
        if isinstance(cluster, str):
            return [*findings, Finding("KubeProviderReady", False, "KubeProviderNotReady", cluster), reachable]
        if cluster.problem:
            reachable = Finding(reachable.type, False, "Unreachable", cluster.problem)
        elif cluster.catalog:
            reachable = Finding(reachable.type, True, "Succeeded")
        return [*findings, Finding("KubeProviderReady", True, "Succeeded"), reachable]

    def _folder(self, progress: Progress) -> list[Finding]:
        folder = self.folder
        if folder is None or not folder.index.loaded:
            types = ("GitPathAccepted", "LayoutResolved", "RenderMatchesLive")
            return [*(Finding(each, None, "NotChecked") for each in types), self._pushed(None)]
        accepted = Finding("GitPathAccepted", True, "Succeeded")
        layout = Finding("LayoutResolved", True, "None", "the folder has no kustomization")
        matches = Finding("RenderMatchesLive", True, "Succeeded")
        if obstacle := folder.obstacle:
            accepted = Finding(accepted.type, False, obstacle.reason, obstacle.message)
        if path := min(folder.index.kustomizations, default=None):
            layout = Finding(layout.type, False, "Unsupported", f"{path!r} is not edited when files come and go")
        if obstacle or path or self.target.spec.suspend:
            matches = Finding(matches.type, None, "NotChecked")
        elif progress.hindrance or not isinstance(self.outcome, Ready):
            matches = Finding(matches.type, None, "Rechecking")
        return [accepted, layout, matches, self._pushed(folder)]

    def _pushed(self, folder: Folder | None) -> Finding:
        last = self._last_push
        if self.branch.is_failing:
            return Finding("Pushed", False, "PushFailing", "; ".join(filter(None, (self.branch.problem, last))))
        if folder is None:
            return Finding("Pushed", None, "NotChecked", last)
        return Finding("Pushed", True, "Succeeded" if last else "NothingToPush", last or "nothing has been pushed yet")

    @property
    def _last_push(self) -> str:
        """Upstream's schema has no field for the commit, so the condition's message carries it over a restart."""
        if self.folder and self.folder.last_commit:
            return _LAST_PUSH + self.folder.last_commit
        before = next((each.message for each in self.target.status.conditions if each.type == "Pushed"), "")
        found = re.search(rf"{_LAST_PUSH}[0-9a-f]{{40}}\Z", before)
        return found[0] if found else ""

    def _retention(self, count: int) -> dict[str, object]:
        before = self.target.status.retention
        since = before.last_changed_at if before and before.retained_documents == count else None
        changed = since or timestamp()
        return {"mode": self.target.spec.prune.mode, "retainedDocuments": count, "lastChangedAt": changed}
