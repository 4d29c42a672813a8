"""The backend for resources that are Kubernetes objects."""

import attrs

from truing.brokers import ClusterClients
from truing.kinds.changes import Change
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing_provider.lifecycle import data_guard
from truing_provider.lifecycle.brokers import support
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.kubernetes import addressing, deleting, ownership, presence, rehearsal, waiting, writing
from truing_provider.lifecycle.kubernetes.cluster import Cluster, place_of
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.kubernetes.readiness import is_going
from truing_provider.lifecycle.owner import Mark, new_token
from truing_provider.lifecycle.run import Run, key_of


class Objects:
    def __init__(self, run: Run, clusters: Clusters, brokers: ClusterClients) -> None:
        self._run = run
        self._brokers = brokers
        self._clusters = clusters

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        if declared.type.name == "Topic":
            support.warn_of_unenforced(self._run, declared)
            for problem in support.refused_settings(declared):
                self._run.warn(declared, f"the broker will not take this: {declared.tell(problem)}")
        if not declared.cluster.known:
            return []
        with self._clusters.if_reachable(declared):
            cluster = self._clusters.chosen(declared.cluster)
            identity = await cluster.identity()
            addressed = not holds_unknown([declared.name, declared.namespace])
            if addressed:
                self._run.claim(declared, [place_of(identity, declared)])
                self._run.other_providers.announce([place_of(identity, declared)])
            if not is_new:
                return []
            if problems := await rehearsal.dropped_fields(cluster, declared):
                return problems
            # When it is applied at once, the write finds the same, unless something is deleted before it.
            is_plain_create = declared.program.applying and key_of(declared) not in self._run.replacing
            if not addressed or is_plain_create:
                return []
            live = await cluster.glance(declared)
            if live is None or key_of(declared) in self._run.recreating or is_going(live):
                await rehearsal.rehearse(self._run, cluster, declared, None, [], in_place_of=live)
            else:
                declared, changes = await writing.judge(self._run, cluster, declared, None, live)
                data_guard.warn_of_risks(self._run, declared, changes)
                await rehearsal.rehearse(self._run, cluster, declared, live, changes)
        return []

    async def review(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        old, changes = recorded.declared, diff.changes
        reapply = diff.reapply or _mark_changes(declared, recorded)
        moves = any(change.path in (("name",), ("namespace",)) for change in changes)
        if declared.cluster.known:
            with self._clusters.if_reachable(declared):
                cluster = self._clusters.chosen(declared.cluster)
                await cluster.confirm(recorded.cluster)
                if not changes and not reapply:
                    if not await self._needs_marking(cluster, declared, recorded):
                        return diff
                    reapply = True  # the mark is written with the whole spec, so that is judged too
                if not moves and (judged := await self._review_in_place(cluster, declared, recorded)) is not None:
                    changes, reapply = judged, reapply or not judged
        if not (forcing := [change for change in changes if change.replaces]):
            data_guard.warn_of_risks(self._run, declared, changes)
            return attrs.evolve(diff, changes=changes, reapply=reapply)
        data_guard.refuse_replacement(declared, old, forcing)
        self._run.replacing.update((key_of(declared), key_of(old)))
        if not moves:
            self._run.recreating.add(key_of(declared))
        # The newer of two objects loses to the older for a path, a branch or a topic, so the old one goes first.
        delete_first = not (data_guard.holds_data(declared) and declared.name != old.name)
        keys = sorted({str(change.path[0]) for change in forcing})
        return attrs.evolve(diff, changes=changes, replace_keys=keys, delete_first=delete_first)

    async def create(self, declared: Declaration, token: str) -> Recorded:
        cluster = self._clusters.chosen(declared.cluster)
        created = Recorded(declared=declared, token=token, cluster=await cluster.identity())
        try:
            applied = await writing.write(self._run, cluster, declared, None, token)
        except writing.InDoubt as doubt:  # outside state, nothing would ever delete it
            return attrs.evolve(created, failure=str(doubt))
        return await writing.settle(self._run, cluster, created, applied, "create")

    async def update(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Recorded:
        token = new_token() if recorded.imported or not recorded.token else recorded.token
        updated = attrs.evolve(recorded, declared=declared, token=token, imported=False, failure=None)
        if not (diff.changes or diff.reapply or recorded.imported or _mark_changes(declared, recorded)):
            needs_marking = False
            with self._clusters.if_reachable(declared):
                cluster = self._clusters.chosen(declared.cluster)
                updated = attrs.evolve(updated, cluster=await cluster.confirm(recorded.cluster))
                needs_marking = await self._needs_marking(cluster, declared, recorded)
            if not needs_marking:
                return updated
        cluster = self._clusters.chosen(declared.cluster)
        updated = attrs.evolve(updated, cluster=await cluster.confirm(recorded.cluster))
        try:
            applied = await writing.write(self._run, cluster, declared, recorded, token)
        except writing.InDoubt as doubt:  # a program that is now reverted must still be applied
            kept = attrs.evolve(updated, uid=None) if doubt.is_new else recorded
            return attrs.evolve(kept, failure=str(doubt))
        return await writing.settle(self._run, cluster, updated, applied, "update")

    async def read(self, recorded: Recorded) -> Recorded | None:
        declared = recorded.declared
        with self._clusters.never_assuming_gone(recorded):
            cluster = await self._clusters.recorded(recorded)
            live = await cluster.glance(declared)
            if live is None or not ownership.is_recorded(recorded, live):
                live = await cluster.find(declared)
            if live is None or not ownership.is_recorded(recorded, live):
                return None
            if stack := ownership.lost_to(declared, recorded, live):
                self._warn_of_loss(declared, stack)
                return recorded
            if is_going(live):  # it is still ours to wait for, and then to create again
                recorded = attrs.evolve(recorded, failure="its object is being deleted")
            return await presence.observed(cluster, attrs.evolve(recorded, uid=live["metadata"]["uid"]), live)
        return None

    async def discover(self, declared: Declaration) -> Recorded | None:
        declared, _ = addressing.complete(self._clusters, declared, {})
        cluster = self._clusters.chosen(declared.cluster)
        if (live := await cluster.find(declared)) is None:
            return None
        token = mark.token if (mark := Mark.of(live)) else None
        uid, identity = live["metadata"]["uid"], await cluster.identity()
        return await presence.observed(
            cluster, Recorded(declared=declared, uid=uid, token=token, cluster=identity, imported=True), live
        )

    async def permit_import(self, declared: Declaration) -> None:
        if live := await self._clusters.chosen(declared.cluster).find(declared):
            adopt = declared.inputs.get("adopt") or True
            ownership.refuse_taking(declared.with_inputs(declared.inputs | {"adopt": adopt}), live)

    async def delete(self, recorded: Recorded) -> None:
        declared = recorded.declared
        # An heir that was imported, or whose write failed, has not renewed the token.
        heir = self._run.claimant(places := [place_of(recorded.cluster or {}, declared)])
        if heir and key_of(heir) != key_of(declared) and key_of(heir) not in self._run.recreating:
            return
        if self._run.other_providers.have_announced(places):
            return
        with self._clusters.never_assuming_gone(recorded):
            cluster = await self._clusters.recorded(recorded)
            if (deleted := await deleting.begin(self._run, cluster, self._brokers, recorded)) is not None:
                await waiting.until_gone(self._run, declared, "delete", cluster, deleted)

    async def _review_in_place(
        self, cluster: Cluster, declared: Declaration, recorded: Recorded
    ) -> list[Change] | None:
        """The changes from the live object, if there is one, checked by the server."""
        if problems := await rehearsal.dropped_fields(cluster, declared):
            raise data_guard.Refused("; ".join(declared.tell(problem) for problem in problems))
        if (live := await cluster.find(declared)) is None or is_going(live):
            await rehearsal.rehearse(self._run, cluster, declared, None, [], in_place_of=live)
            return None
        await writing.refuse_rival_elsewhere(self._run, cluster, declared, live)
        ownership.refuse_keeping(declared, recorded, live)
        declared, changes = await presence.compare(cluster, declared, recorded, live)
        self._run.judge(declared, changes)
        if not any(change.replaces for change in changes):
            await rehearsal.rehearse(self._run, cluster, declared, live, changes)
        return changes

    async def _needs_marking(self, cluster: Cluster, declared: Declaration, recorded: Recorded) -> bool:
        """For a resource whose inputs have not changed: whether its object has lost its mark, or is going."""
        live = await cluster.glance(declared)
        if live is None or (live["metadata"]["uid"] != recorded.uid and Mark.of(live) is None):
            self._run.warn(declared, "its object was deleted outside Pulumi; `pulumi up --refresh` creates it again")
            return False
        if stack := ownership.lost_to(declared, recorded, live):
            if ownership.newly_forced(declared, recorded):
                return True
            self._warn_of_loss(declared, stack)
            return False
        if is_going(live):
            return True
        mark = Mark.of(live)  # an import leaves that of the stack which released the object
        return not ownership.holds(recorded, live) or (
            mark is not None and mark.owner.stack_name != declared.owner.stack_name
        )

    def _warn_of_loss(self, declared: Declaration, stack: str) -> None:
        self._run.warn(declared, f"its object now belongs to the stack {stack}; remove the resource from this program")


def _mark_changes(declared: Declaration, recorded: Recorded) -> bool:
    return ownership.mark_for(declared, "") != ownership.mark_for(recorded.declared, "")
