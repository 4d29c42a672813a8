"""The backend for resources that are Kubernetes objects."""

import asyncio

import attrs

from truing.brokers import ClusterClients
from truing.errors import TruingError
from truing.kinds.changes import Change
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import ApiError, Conflict, Json, KubeError, NotFound
from truing_provider.lifecycle import broker_support, data_guard, differences
from truing_provider.lifecycle.adoptions import Adoptions
from truing_provider.lifecycle.declaration import Declaration, Operation, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.kubernetes import addressing, ownership, presence, rehearsal, topic_data, waiting
from truing_provider.lifecycle.kubernetes.applying import apply, resource_for
from truing_provider.lifecycle.kubernetes.cluster import Cluster, place_of
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.owner import Mark, new_token
from truing_provider.lifecycle.run import Run, key_of, rivalry

# Each write names the version that it was judged on, and a controller's status write makes that stale.
_ATTEMPTS = 10
# A CRD that the same `up` has just created is served a moment later.
_CRD_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5)


class _InDoubt(TruingError):
    """A write that may have landed. `is_new`: it would have made a new object, of whose UID nothing is known."""

    def __init__(self, error: KubeError, *, is_new: bool) -> None:
        super().__init__(f"it is not known whether the {'object' if is_new else 'update'} was stored: {error}")
        self.is_new = is_new


class Objects:
    def __init__(self, run: Run, clusters: Clusters, brokers: ClusterClients, adoptions: Adoptions) -> None:
        self._run = run
        self._adoptions = adoptions
        self._brokers = brokers
        self._clusters = clusters

    def complete(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        return addressing.complete(self._clusters, declared, old_inputs)

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        if declared.type.name == "Topic":
            broker_support.warn_of_unenforced(self._run, declared)
            for problem in broker_support.refused_settings(declared):
                self._run.warn(declared, f"the broker will not take this: {declared.tell(problem)}")
        if not declared.cluster.known:
            return []
        with self._clusters.if_reachable(declared):
            cluster = self._clusters.chosen(declared.cluster)
            identity = await cluster.identity()
            addressed = not holds_unknown([declared.name, declared.namespace])
            if addressed:
                self._run.claim(declared, [place_of(identity, declared)])
                self._adoptions.announce([place_of(identity, declared)])
            if not is_new:
                return []
            if problems := await rehearsal.dropped_fields(cluster, declared):
                return problems
            # When it is applied at once, the write finds the same, unless something is deleted before it.
            is_plain_create = declared.program.applying and key_of(declared) not in self._run.replacing
            if not addressed or is_plain_create:
                return []
            live = await cluster.glance(resource_for(declared), declared.namespace, declared.name)
            if live is None or key_of(declared) in self._run.recreating or _is_going(live):
                await rehearsal.rehearse(self._run, cluster, declared, None, [], in_place_of=live)
            else:
                declared, changes = await self._judge_write(cluster, declared, None, live)
                self._run.judge(declared, changes)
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
            applied = await self._write(cluster, declared, None, token)
        except _InDoubt as doubt:  # outside state, nothing would ever delete it
            return attrs.evolve(created, failure=str(doubt))
        return await self._settle(cluster, created, applied, "create")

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
            applied = await self._write(cluster, declared, recorded, token)
        except _InDoubt as doubt:  # a program that is now reverted must still be applied
            kept = attrs.evolve(updated, uid=None) if doubt.is_new else recorded
            return attrs.evolve(kept, failure=str(doubt))
        return await self._settle(cluster, updated, applied, "update")

    async def read(self, recorded: Recorded) -> Recorded | None:
        declared = recorded.declared
        with self._clusters.never_assuming_gone(recorded):
            cluster = await self._clusters.recorded(recorded)
            live = await cluster.glance(resource_for(declared), declared.namespace, declared.name)
            if live is None or not ownership.is_recorded(recorded, live):
                live = await _find(cluster, declared)
            if live is None or not ownership.is_recorded(recorded, live):
                return None
            if stack := ownership.lost_to(declared, recorded, live):
                self._warn_of_loss(declared, stack)
                return recorded
            if _is_going(live):  # it is still ours to wait for, and then to create again
                recorded = attrs.evolve(recorded, failure="its object is being deleted")
            return await _observed(cluster, attrs.evolve(recorded, uid=live["metadata"]["uid"]), live)
        return None

    async def discover(self, declared: Declaration) -> Recorded | None:
        declared, _ = self.complete(declared, {})
        cluster = self._clusters.chosen(declared.cluster)
        if (live := await _find(cluster, declared)) is None:
            return None
        token = mark.token if (mark := Mark.of(live)) else None
        uid, identity = live["metadata"]["uid"], await cluster.identity()
        return await _observed(
            cluster, Recorded(declared=declared, uid=uid, token=token, cluster=identity, imported=True), live
        )

    async def permit_import(self, declared: Declaration) -> None:
        if live := await _find(self._clusters.chosen(declared.cluster), declared):
            adopt = declared.inputs.get("adopt") or True
            ownership.refuse_taking(declared.with_inputs(declared.inputs | {"adopt": adopt}), live)

    async def delete(self, recorded: Recorded) -> None:
        declared = recorded.declared
        # An heir that was imported, or whose write failed, has not renewed the token.
        heir = self._run.claimant(places := [place_of(recorded.cluster or {}, declared)])
        if heir and key_of(heir) != key_of(declared) and key_of(heir) not in self._run.recreating:
            return
        if self._adoptions.made_elsewhere(places):
            return
        with self._clusters.never_assuming_gone(recorded):
            cluster = await self._clusters.recorded(recorded)
            if (deleted := await self._begin_deletion(cluster, recorded)) is not None:
                live = cluster.watching(resource_for(declared), declared.namespace)
                await waiting.until_gone(self._run, declared, "delete", live, deleted)

    async def close(self) -> None:
        await self._clusters.close()

    async def _review_in_place(
        self, cluster: Cluster, declared: Declaration, recorded: Recorded
    ) -> list[Change] | None:
        """The changes from the live object, if there is one, checked by the server."""
        if problems := await rehearsal.dropped_fields(cluster, declared):
            raise data_guard.Refused("; ".join(declared.tell(problem) for problem in problems))
        if (live := await _find(cluster, declared)) is None or _is_going(live):
            await rehearsal.rehearse(self._run, cluster, declared, None, [], in_place_of=live)
            return None
        await self._refuse_rival_elsewhere(cluster, declared, live)
        ownership.refuse_keeping(declared, recorded, live)
        declared, changes = await presence.compare(cluster, declared, recorded, live)
        self._run.judge(declared, changes)
        if not any(change.replaces for change in changes):
            await rehearsal.rehearse(self._run, cluster, declared, live, changes)
        return changes

    async def _needs_marking(self, cluster: Cluster, declared: Declaration, recorded: Recorded) -> bool:
        """For a resource whose inputs have not changed: whether its object has lost its mark, or is going."""
        live = await cluster.glance(resource_for(declared), declared.namespace, declared.name)
        if live is None or (live["metadata"]["uid"] != recorded.uid and Mark.of(live) is None):
            self._run.warn(declared, "its object was deleted outside Pulumi; `pulumi up --refresh` creates it again")
            return False
        if stack := ownership.lost_to(declared, recorded, live):
            if ownership.newly_forced(declared, recorded):
                return True
            self._warn_of_loss(declared, stack)
            return False
        if _is_going(live):
            return True
        mark = Mark.of(live)  # an import leaves that of the stack which released the object
        return not ownership.holds(recorded, live) or (
            mark is not None and mark.owner.stack_name != declared.owner.stack_name
        )

    async def _refuse_rival_elsewhere(self, cluster: Cluster, declared: Declaration, live: Json) -> None:
        """Another front, or another provider resource, is another process, whose claims this run does not hold."""
        if (mark := Mark.of(live)) and self._adoptions.made_elsewhere([place_of(await cluster.identity(), declared)]):
            rival = "a resource of another provider" if mark.owner == declared.owner else repr(mark.owner.name)
            raise data_guard.Refused(rivalry(declared, rival))

    async def _judge_write(
        self, cluster: Cluster, declared: Declaration, recorded: Recorded | None, live: Json
    ) -> tuple[Declaration, list[Change]]:
        """Raises unless `declared` may be written over `live`. Returns what to write, and what that changes."""
        await self._refuse_rival_elsewhere(cluster, declared, live)
        if recorded is None:
            ownership.refuse_taking(declared, live)
        else:
            ownership.refuse_keeping(declared, recorded, live)
        declared, changes = await presence.compare(cluster, declared, recorded, live)
        data_guard.refuse_takeover(declared, changes)
        return declared, changes

    async def _write(self, cluster: Cluster, declared: Declaration, recorded: Recorded | None, token: str) -> Json:
        written_over: list[Json | None] = []
        try:
            return await self._keep_writing(cluster, declared, recorded, token, written_over)
        except KubeError as error:
            # A 429 may answer the repeat of a write whose first answer was lost.
            is_refusal = isinstance(error, ApiError) and error.status < 500 and error.status != 429
            if is_refusal or not (written_over or recorded):
                raise
            raise _InDoubt(error, is_new=None in written_over) from None

    async def _keep_writing(
        self,
        cluster: Cluster,
        declared: Declaration,
        recorded: Recorded | None,
        token: str,
        written_over: list[Json | None],
    ) -> Json:
        mark = ownership.mark_for(declared, token)
        live = await _find(cluster, declared) if recorded else None
        pauses = iter(_CRD_PAUSES)
        for _ in range(_ATTEMPTS):
            if live is not None and _is_going(live):
                watch = cluster.watching(resource_for(declared), declared.namespace)
                await waiting.until_gone(self._run, declared, "update" if recorded else "create", watch, live)
                live = None
            wanted, changes = await self._judge_write(cluster, declared, recorded, live) if live else (declared, [])
            data_guard.warn_of_risks(self._run, wanted, changes)
            try:
                async with cluster.turn:
                    self._run.refuse_if_cancelled()
                    written_over.append(live)
                    return await apply(cluster.client, wanted, mark, live, changes)
            except Conflict:
                pass
            except NotFound as error:
                if rehearsal.lacks_namespace(error) or (pause := next(pauses, None)) is None:
                    raise TruingError(rehearsal.missing(declared, error)) from None
                await asyncio.sleep(pause)
            live = await _find(cluster, declared)
        raise TruingError(f"its object changed under each of {_ATTEMPTS} attempts to write it; run again")

    async def _settle(self, cluster: Cluster, recorded: Recorded, live: Json, operation: Operation) -> Recorded:
        declared, failure = recorded.declared, None
        if declared.inputs.get("wait", True):
            watch = cluster.watching(resource_for(declared), declared.namespace)
            live, failure = await waiting.until_ready(self._run, declared, operation, watch, live)
        recorded = attrs.evolve(recorded, uid=live["metadata"]["uid"], status=live.get("status"), failure=failure)
        try:
            observed = await _observed(cluster, recorded, live)
        except KubeError:
            return recorded  # the object is written, and must reach state
        seen = observed.declared.inputs
        for change in differences.between(seen, declared.ignoring_changes_from(seen)):
            told = f"{declared.field(change.path)} is stored as {declared.show(change.path, change.old)}"
            self._run.warn(declared, f"{told}, for something else changed it; name it in ignore_changes to accept that")
        if failure is None and declared.inputs.get("wait", True) and (gap := topic_data.shortfall(live)):
            self._run.warn(declared, gap)
        return observed

    async def _begin_deletion(self, cluster: Cluster, recorded: Recorded) -> Json | None:
        """The object, if it has yet to go."""
        declared, guarded = recorded.declared, None
        # The delete names the version that was judged, so a glance will do, but not to forget the object by.
        glanced = await cluster.glance(resource_for(declared), declared.namespace, declared.name)
        for attempt in range(_ATTEMPTS):
            is_good = attempt == 0 and glanced is not None and ownership.holds(recorded, glanced)
            live = glanced if is_good else await _find(cluster, declared)
            if live is None or not ownership.holds(recorded, live):
                if live is not None and (
                    (mark := Mark.of(live)) is None or ownership.lost_to(declared, recorded, live)
                ):
                    holder = (
                        f"belongs to the stack {mark.owner.stack_name}" if mark else "no longer has this stack's mark"
                    )
                    self._run.warn(declared, f"its object {holder}, so it is only dropped from this stack")
                return None
            if _is_going(live):
                return live
            metadata = live["metadata"]
            if guarded != metadata["generation"]:
                await self._guard_data(cluster, recorded, live)
                guarded = metadata["generation"]
            try:
                async with cluster.turn:
                    self._run.refuse_if_cancelled()
                    answer = await cluster.client.delete(
                        resource_for(declared),
                        declared.name,
                        namespace=declared.namespace,
                        uid=metadata["uid"],
                        resource_version=metadata["resourceVersion"],
                    )
            except (Conflict, NotFound):
                continue
            return answer if answer.get("metadata", {}).get("finalizers") else None
        raise TruingError(f"its object changed under each of {_ATTEMPTS} attempts to delete it; run again")

    async def _guard_data(self, cluster: Cluster, recorded: Recorded, live: Json) -> None:
        declared = recorded.declared
        if data_guard.holds_data(declared) and live["spec"].get("deleteOnRemove") is not False:
            await data_guard.refuse_deletion(
                self._run, declared, lambda: topic_data.count_messages(cluster, self._brokers, live)
            )

    def _warn_of_loss(self, declared: Declaration, stack: str) -> None:
        self._run.warn(declared, f"its object now belongs to the stack {stack}; remove the resource from this program")


def _is_going(live: Json) -> bool:
    return "deletionTimestamp" in live["metadata"]


def _mark_changes(declared: Declaration, recorded: Recorded) -> bool:
    return ownership.mark_for(declared, "") != ownership.mark_for(recorded.declared, "")


async def _find(cluster: Cluster, declared: Declaration) -> Json | None:
    return await cluster.client.find(resource_for(declared), declared.name, namespace=declared.namespace)


async def _observed(cluster: Cluster, recorded: Recorded, live: Json) -> Recorded:
    present = await presence.inputs_of(cluster, recorded.declared, live)
    return attrs.evolve(recorded, declared=differences.as_seen(recorded.declared, present), status=live.get("status"))
