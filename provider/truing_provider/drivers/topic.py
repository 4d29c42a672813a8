"""A RivvenTopic: an object, and behind it a topic on the brokers of its RivvenCluster."""

import asyncio
import contextlib

import attrs

from truing.brokers import (
    BrokerAccess,
    BrokerUnreachable,
    ClusterClient,
    ClusterClients,
    InvalidAccess,
    TopicState,
    adoption,
    capabilities_of,
)
from truing.brokers import ownership as operator
from truing.brokers.locating import access_for, endpoints
from truing.brokers.planning import observed_spec, plan_topic
from truing.brokers.steps import SetConfig, SetPartitions, TopicPlan
from truing.brokers.topic_spec import problems_of, wanted_by
from truing.errors import TruingError
from truing.kinds import RivvenCluster, resource_of
from truing.kinds.changes import Change, Risk
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import SECRETS, Conflict, Forbidden, Json, NotFound
from truing.kube.marked_secrets import SecretNotMarked
from truing_provider.causes import cause
from truing_provider.drivers import messages, topic_support
from truing_provider.drivers.broker_topic import is_apart
from truing_provider.drivers.objects.cluster import Cluster
from truing_provider.drivers.objects.driver import Objects
from truing_provider.findings import Operation
from truing_provider.lifecycle.claims import Claim
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision, Disposal, Drivers, Remark, Stake, Stale
from truing_provider.lifecycle.ownership import Mark, Observed, new_token

_ASTRAY = "its brokers do not hold the topic as its object declares it"
_UNADOPTED = ("TopicExists", "AdoptionNotGranted")
_POLL_SECONDS = 0.2


class _ClusterMoved(TruingError):
    pass


class Topics(Objects):
    noun = "topic"
    data = "messages"
    keeping = "delete_on_remove=False"
    reserved = (*Objects.reserved, operator.MAY_DELETE)

    def __init__(self, drivers: Drivers) -> None:
        super().__init__(drivers)
        self._clients = drivers.shared(ClusterClients)
        self._unreachable: dict[BrokerAccess, BrokerUnreachable] = {}
        self._rivven_clusters: dict[Cluster, list[Json]] = {}
        self._listing = asyncio.Lock()

    def review(self, declared: Declaration) -> list[Problem | Remark]:
        return topic_support.review(declared)

    def can_reach(self, declared: Declaration) -> bool:
        return super().can_reach(declared) and not holds_unknown(declared.spec["clusterRef"])

    def keeps_data(self, declared: Declaration, seen: Observed | None = None) -> bool:
        return (seen.inputs if seen else declared.inputs).get("deleteOnRemove") is False

    async def claims(self, declared: Declaration, place: Json | None) -> list[Claim]:
        (own,), topic, addresses = await super().claims(declared, place), _as_object(declared), []
        with contextlib.suppress(TruingError):
            addresses = endpoints(found) if place and (found := await self._rivven_cluster(declared, topic)) else []
        return [own, messages.claim_on(declared, addresses, [*own.places, operator.referenced_cluster(topic)])]

    async def is_apart(self, declared: Declaration, seen: Observed, other: Claim) -> bool:
        with contextlib.suppress(TruingError):
            if access := await self._access(declared, seen.live):
                return await is_apart(self._clients, access, declared.name, other)
        return False

    async def observed(self, declared: Declaration, live: Json, recorded: Recorded | None = None) -> Observed:
        seen, annotations = await super().observed(declared, live, recorded), live["metadata"].get("annotations") or {}
        seen = attrs.evolve(seen, adopted=operator.ADOPT in annotations)
        if operator.MAY_DELETE in annotations and not seen.going:
            return attrs.evolve(seen, trouble="an unfinished deletion has left its permit", repairable=True)
        if operator.condition_of(live, "Ready").get("reason") == "TopicExists" and not seen.adopted:
            found = await self.remains(attrs.evolve(declared, inputs=declared.inputs | {"adopt": True}), None)
            held = {key: found.inputs[key] for key in ("partitions", "config")} if found else {}
            return attrs.evolve(seen, unowned=found is not None, inputs=seen.inputs | held)
        return seen

    async def remains(self, declared: Declaration, recorded: Recorded | None) -> Observed | None:
        spec, state = topic_support.effective_spec(declared), None
        try:
            if (state := await self._describe(declared, _as_object(declared))) is None:
                return None
            spec = observed_spec(state, spec)
        except TruingError as error:
            if not isinstance(error, Forbidden):
                message = f"it, and others like it, could not be checked against the brokers: {cause(error)}"
                self.console.warn(declared, message, unchecked=True)
            if not declared.adopts:  # then our operator does not take a topic that is there
                return None
            config = spec["config"] if isinstance(spec["config"], dict) else {}
            spec = spec | {"config": config | {"cleanupPolicy": "delete"}}  # the policy that has most to lose
        claimed = operator.condition_of({"status": recorded and recorded.status}, operator.CLAIMED).get("status")
        title = f"the topic {declared.name!r} on its brokers"
        return Observed(title=title, inputs=spec | declared.settings, unowned=claimed == "False", assumed=state is None)

    async def examine(self, declared: Declaration, seen: Observed) -> Observed:
        """Our operator looks at the brokers only every few minutes, and says Ready until it does."""
        if not seen.trouble and (moved := await self._move_refusal(declared, seen.live)):
            return attrs.evolve(seen, trouble=moved)
        if not seen.trouble and not operator.is_ours(seen.live):
            return attrs.evolve(seen, trouble=await self._never_applied(declared, seen.live))
        is_astray = not seen.trouble and await self._is_astray(declared, seen.live)
        return attrs.evolve(seen, trouble=_ASTRAY, repairable=True) if is_astray else seen

    def compare(self, decision: Decision, seen: Observed) -> list[Change]:
        """The spec may have been edited to what the operator refuses. It is the topic that cannot shrink or move."""
        declared, found = decision.declared, super().compare(decision, seen)
        if not seen.markable or seen.unowned:
            return found
        live = seen.live
        if any(change.path == ("partitions",) for change in found):
            reported = (live.get("status") or {}).get("currentPartitions") or 0
            # After a failed wait the spec's count may never have reached the brokers, so it can be taken back.
            has_failed = decision.recorded and decision.recorded.failure
            kept = reported if has_failed else max(reported, live["spec"].get("partitions", 0))
            wanted = topic_support.effective_spec(declared)["partitions"]
            found = self.changes(seen.inputs | {"partitions": kept or wanted}, declared)
        if operator.claimed_cluster(live) == operator.referenced_cluster(_as_object(declared)):
            back = {"risk": Risk.SAFE, "replaces": False, "reason": "It names the cluster that holds the topic again."}
            return [attrs.evolve(each, **back) if each.path[0] == "clusterRef" else each for each in found]  # type: ignore[arg-type]
        return found

    async def objections(self, decision: Decision) -> list[Remark]:
        declared, remarks = decision.declared, await super().objections(decision)
        if conflict := await self._conflict(decision):
            return [*remarks, Remark(conflict, Risk.REFUSED if declared.waits else Risk.CAUTION)]
        if obstacle := await self._obstacle(decision):
            # Another provider's resource may annotate the RivvenCluster, or label its Secret, in this very run.
            is_certain = declared.waits and not declared.program.foreign
            return [*remarks, Remark(obstacle, Risk.REFUSED if is_certain else Risk.CAUTION)]
        return remarks

    async def _obstacle(self, decision: Decision) -> str | None:
        """What about its RivvenCluster our operator will stall on, as far as this account can tell."""
        declared, seen = decision.declared, decision.seen
        is_live = seen is not None and seen.markable
        topic = _as_object(declared)
        if seen and is_live:
            topic = seen.live | {"spec": declared.spec}
            if operator.claimed_cluster(seen.live) and not operator.is_ours(seen.live):
                return None  # Rivven's operator has it, and knows none of these marks.
        stall = operator.condition_of(topic, "Ready").get("reason")
        try:
            if (cluster := await self._rivven_cluster(declared, topic)) is None:
                return None
            await self._access(declared, topic)
            holds_it = operator.claim_of(topic) and stall not in _UNADOPTED
            if seen is None or holds_it or (stall not in _UNADOPTED and not await self._describe(declared, topic)):
                return None
        except (InvalidAccess, SecretNotMarked, _ClusterMoved) as error:
            return declared.quote(str(error))
        except TruingError:
            return None
        brokers = adoption.addresses_of(cluster)
        others = [
            each
            for each in await self._all_rivven_clusters(declared)
            if operator.ClusterKey.of(each) != operator.ClusterKey.of(cluster) and brokers & adoption.addresses_of(each)
        ]
        is_accepted = operator.claim_of(topic) and adoption.accepts_move(cluster, brokers)
        refusal = adoption.missing_grant(declared.inputs["namespace"], others if is_accepted else [cluster, *others])
        return refusal and f"the topic already exists on the brokers, and {refusal}"

    async def _all_rivven_clusters(self, declared: Declaration) -> list[Json]:
        cluster = self.cluster(declared)
        async with self._listing:
            if cluster not in self._rivven_clusters:
                try:
                    self._rivven_clusters[cluster] = list((await cluster.client.list(resource_of(RivvenCluster))).items)
                except Forbidden:
                    self._rivven_clusters[cluster] = []
        return self._rivven_clusters[cluster]

    async def _conflict(self, decision: Decision) -> str | None:
        declared = decision.declared
        if decision.seen and decision.seen.markable and operator.claimed_cluster(decision.seen.live):
            return None
        ours = (await self.claims(declared, decision.place))[-1]
        replaced = decision.recorded and decision.recorded.uid if not declared.options.retain_on_delete else None
        with contextlib.suppress(Forbidden, NotFound):
            for other in await self.cluster(declared).namesakes(declared):
                if (
                    other["metadata"]["uid"] == replaced
                    or operator.is_deleting(other)
                    or not operator.claimed_cluster(other)
                ):
                    continue
                key, namespace = operator.cluster_of(other), other["metadata"]["namespace"]
                theirs = declared.with_inputs(declared.inputs | {"clusterRef": key._asdict(), "namespace": namespace})
                if ours.is_surely((await self.claims(theirs, decision.place))[-1]):
                    conflict = f"the RivvenTopic {namespace}/{declared.name} has claimed this topic on the same brokers"
                    return f"{conflict}. Choose another name, or remove that first"
        return None

    async def stake(self, decision: Decision, *, impact: bool) -> Stake:
        declared, seen = decision.declared, decision.seen

        async def reach() -> ClusterClient | None:
            if not self.can_reach(declared):
                raise TruingError("where it lives is not known yet")
            live = seen.live if seen and seen.markable else _as_object(declared)
            # An object that has lost its claim or its brokers, or never got a claim, deletes nothing.
            is_outranked = operator.condition_of(live, operator.CLAIMED).get("status") == "False"
            has_moved = operator.condition_of(live, "Ready").get("reason") == "ClusterMoved"
            if decision.operation is Operation.DELETE and (is_outranked or has_moved):
                return None
            return self._clients.get(access) if (access := await self._access(declared, live)) else None

        return await messages.stake(decision, capabilities_of(), reach, impact=impact)

    def manifest(self, decision: Decision, mark: Mark) -> Json:
        body, seen = super().manifest(decision, mark), decision.seen
        if decision.takes_over or (seen and seen.adopted):
            body["metadata"]["annotations"][operator.ADOPT] = "true"
        # Labels and annotations raise no generation, and steps read them. The operator answers a new token.
        has_steps = seen and seen.markable and operator.condition_of(seen.live, operator.RESYNC_HANDLED)
        if has_steps or (seen and seen.trouble == _ASTRAY):
            body["metadata"]["annotations"][operator.RESYNC] = new_token()
        return body

    async def apply(self, decision: Decision, mark: Mark) -> Observed:
        declared, before = decision.declared, decision.seen
        if before and before.markable and operator.MAY_DELETE in (before.live["metadata"].get("annotations") or {}):
            with contextlib.suppress(Conflict, NotFound):
                await self.patch(declared, before.live, {"metadata": {"annotations": {operator.MAY_DELETE: None}}})
            raise Stale
        seen = await super().apply(decision, mark)
        if seen.trouble or not declared.waits:
            return seen
        if not operator.is_ours(seen.live) and (trouble := await self._never_applied(declared, seen.live)):
            return attrs.evolve(seen, trouble=trouble)
        if (seen.status or {}).get("currentPartitions") not in (None, 0, seen.live["spec"].get("partitions")):
            self.console.warn(declared, "its operator calls it Ready, but reports another partition count")
        try:  # Its status was Ready all along, so only the brokers tell when the operator has acted.
            async with asyncio.timeout(declared.options.timeout("update")):
                while before and before.trouble == _ASTRAY and await self._is_astray(declared, seen.live):
                    if self.console.cancelled:
                        raise TimeoutError
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            return attrs.evolve(seen, trouble=_ASTRAY)
        return seen

    def before_deletion(self, live: Json, disposal: Disposal) -> Json | None:
        if disposal is Disposal.KEEP:
            has_permit = operator.MAY_DELETE in (live["metadata"].get("annotations") or {})
            if operator.condition_of(live, operator.PROTECTED) and not has_permit:
                return None
            # The field is the only switch that upstream's operator knows.
            return {"metadata": {"annotations": {operator.MAY_DELETE: None}}, "spec": {"deleteOnRemove": False}}
        permit = operator.deletion_permit(live["metadata"]["uid"], only_if_empty=disposal is Disposal.DELETE_IF_EMPTY)
        return {"metadata": {"annotations": {operator.MAY_DELETE: permit}}}

    async def delete(self, declared: Declaration, seen: Observed | None, disposal: Disposal) -> None:
        try:
            await super().delete(declared, seen, disposal)
        except TruingError as error:
            # Upstream's operator would delete it whenever it returns, and without counting again.
            if seen and disposal is Disposal.DELETE_IF_EMPTY and not isinstance(error, Stale):
                with contextlib.suppress(TruingError):
                    live = await self.cluster(declared).find(declared)
                    if live and live["metadata"]["uid"] == seen.uid and not operator.is_ours(live):
                        await self.patch(declared, live, self.before_deletion(live, Disposal.KEEP) or {})
            raise
        live = seen.live if seen else _as_object(declared)
        if disposal is not Disposal.KEEP and (operator.claimed_cluster(live) or not seen):
            with contextlib.suppress(TruingError):
                if not self.keeps_data(declared) and await self._describe(declared, live):
                    self.console.warn(declared, "its object is gone, but the topic stays on its brokers, in no stack")

    async def hand_over(self, declared: Declaration, seen: Observed, successor: Claim) -> None:
        """As long as the object was there, its operator could put its config back over the successor's."""
        if not (wanted := successor.settings) or not (access := await self._access(declared, seen.live)):
            return
        state = await (client := self._clients.get(access)).describe(name := declared.name)
        undone = {key for copy in (state.copies if state else ()) for key in wanted if copy.config[key] != wanted[key]}
        if "cleanup.policy" in undone and "compact" in wanted["cleanup.policy"] and await client.count_messages(name):
            raise TruingError("its operator has undone the compaction that its successor declares; run `truing up`")
        if undone:
            await client.apply(TopicPlan(name=name, steps=(SetConfig(broker=None, changes=wanted),)))

    async def _move_refusal(self, declared: Declaration, live: Json) -> str | None:
        try:
            await self._access(declared, live)
        except TruingError as error:
            return declared.quote(str(error)) if isinstance(error, _ClusterMoved) else None
        return None

    async def _is_astray(self, declared: Declaration, live: Json) -> bool:
        with contextlib.suppress(TruingError):
            if not problems_of(live) and operator.claimed_cluster(live):
                return bool(plan_topic(wanted_by(live), await self._describe(declared, live), capabilities_of()).steps)
        return False

    async def _never_applied(self, declared: Declaration, live: Json) -> str | None:
        """Rivven's operator creates a topic, and from then on says Ready whatever the spec asks for."""
        if problems_of(live) or not operator.claimed_cluster(live):
            return None
        try:
            state = await self._describe(declared, live)
        except TruingError as error:
            text = f"its operator's word that it is ready could not be checked against the brokers: {cause(error)}"
            self.console.warn(declared, text, unchecked=True)
            return None
        capabilities, differing = capabilities_of(), set[str]()
        for step in plan_topic(wanted_by(live), state, capabilities).steps:
            if isinstance(step, SetPartitions):
                differing.add("partitions")
            elif isinstance(step, SetConfig):
                differing |= {key for key, about in capabilities.config_keys.items() if about.enforced} & {
                    *step.changes
                }
        if not differing:
            return None
        return (
            f"its operator calls it Ready, but the brokers do not have the declared {' and '.join(sorted(differing))}. "
            "Rivven's operator does not change a topic that exists: run Truing's, or declare what the brokers have"
        )

    async def _describe(self, declared: Declaration, live: Json) -> TopicState | None:
        """Brokers are often out of a program's reach, and a thousand topics must not each wait for them."""
        if (access := await self._access(declared, live)) is None:
            return None
        if access in self._unreachable:
            raise self._unreachable[access]
        try:
            return await self._clients.get(access).describe(declared.name)
        except BrokerUnreachable as error:
            self._unreachable[access] = error
            raise

    async def _access(self, declared: Declaration, live: Json) -> BrokerAccess | None:
        """To the brokers where the object holds its topic, or else wants it. None if it has none, and never had."""
        if found := await self._rivven_cluster(declared, live):
            claim, brokers = operator.claim_of(live), endpoints(found)
            has_moved = claim and brokers and adoption.has_moved(claim, brokers)
            if claim and has_moved and not any(adoption.accepts_move(each, brokers) for each in (found, live)):
                raise _ClusterMoved(adoption.move_refusal(claim, found, brokers))
            return await access_for(found, lambda *key: self.cluster(declared).recent(SECRETS, *key))
        if (live.get("status") or {}).get("topicExists"):
            raise TruingError(f"the RivvenCluster {operator.cluster_of(live)} does not exist")
        return None

    async def _rivven_cluster(self, declared: Declaration, live: Json) -> Json | None:
        return await self.cluster(declared).recent(resource_of(RivvenCluster), *operator.cluster_of(live))


def _as_object(declared: Declaration) -> Json:
    return {"metadata": {"name": declared.name, "namespace": declared.inputs["namespace"]}, "spec": declared.spec}
