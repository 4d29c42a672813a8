"""Reads, and only reads, what a change or a deletion will meet."""

import asyncio
import math

import attrs

from truing.brokers import ClusterClient, ClusterClients, EnforcingClient
from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.lifecycle import data_guard
from truing_provider.lifecycle.brokers import access, identity
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.kubernetes import ownership, topic_data
from truing_provider.lifecycle.kubernetes.cluster import Cluster, place_of
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.reporting import enforcement, mirroring, wording
from truing_provider.lifecycle.reporting.findings import Finding, Impact, Operation, Undeclared, place_keys
from truing_provider.lifecycle.run import Run

_RULES = ("WatchRule", "ClusterWatchRule")


class Foresight:
    def __init__(self, run: Run, clusters: Clusters, brokers: ClusterClients) -> None:
        self._run, self._clusters, self._brokers = run, clusters, brokers
        self._listed: set[str] = set()

    async def impact(
        self, declared: Declaration, changes: list[Change] | None, old: Declaration | None = None
    ) -> Impact | None:
        """Of `changes` to what exists, or with None, of creating it."""
        if data_guard.holds_data(declared):
            impact = await self._on_topic(declared, changes or [], old or declared)
            return await self._as_enforced(declared, changes or [], impact)
        if declared.type.name not in _RULES:
            return None
        if changes is None:
            return await self._on_rule(declared, [], declared.spec["rules"])
        if edit := next((change for change in changes if change.path == ("rules",)), None):
            return await self._on_rule(declared, edit.old, edit.new)
        return None

    async def deletion(self, recorded: Recorded) -> Finding:
        """What `delete` would do, if no other resource takes the thing over first."""
        declared = recorded.declared
        if declared.options.retain_on_delete:
            return _forgotten("retain_on_delete leaves it as it is.")
        if declared.type.kind is None:
            finding = await self._deletion_on_brokers(recorded)
            return attrs.evolve(finding, vacates=place_keys(identity.places_of(recorded)))
        finding = await self._deletion_of_object(recorded)
        return attrs.evolve(finding, vacates=place_keys([place_of(recorded.cluster or {}, declared)]))

    async def surroundings(self, recorded: Recorded) -> Finding | None:
        """For drift: the topic's place and, once for each cluster that has an id, all the topics there."""
        declared = recorded.declared
        if declared.type.kind or not (cluster := identity.cluster_id(recorded.cluster)):
            return None
        finding = Finding(drift=True, holds=place_keys(identity.place_in(recorded.cluster, declared)))
        if cluster in self._listed:
            return finding
        self._listed.add(cluster)
        try:
            client = self._brokers.get(access.stored_access(declared))
            await identity.confirm(client, recorded)
            names = tuple(name for name in await client.list_topics() if not name.startswith("_"))
        except TruingError as error:
            return attrs.evolve(finding, unchecked=(declared.scrub(f"Undeclared topics are not listed: {error}"),))
        return attrs.evolve(finding, listing=Undeclared(cluster=cluster, topics=names))

    async def _as_enforced(self, declared: Declaration, changes: list[Change], impact: Impact | None) -> Impact | None:
        known = [change for change in changes if not holds_unknown(change.new)]
        if declared.type.kind or not known or not access.can_connect(declared):
            return impact
        if not isinstance(client := self._brokers.get(access.declared_access(declared)), EnforcingClient):
            return impact
        found = await enforcement.of_changes(client, declared, known, impact or Impact())
        return impact if found == Impact() else found

    async def _deletion_on_brokers(self, recorded: Recorded) -> Finding:
        declared = recorded.declared
        if declared.inputs.get("deleteOnRemove") is False:
            return _forgotten("delete_on_remove=False leaves the topic and its messages on the brokers.")
        try:
            client = self._brokers.get(access.stored_access(declared))
            await identity.confirm(client, recorded)
            if (state := await client.describe(declared.name)) is None:
                return _forgotten("It is already gone.")
            if not identity.is_ours(recorded, state):
                return _forgotten("The topic of this name is no longer this stack's, and is left as it is.")
            contents = await _contents(client, declared)
            if isinstance(client, EnforcingClient):
                contents = await enforcement.with_active_groups(client, declared, contents)
            return await self._loss(declared, contents)
        except TruingError as error:
            return await self._loss(declared, error)

    async def _deletion_of_object(self, recorded: Recorded) -> Finding:
        declared, live = recorded.declared, None
        trouble: TruingError | None = None
        try:
            cluster = await self._clusters.recorded(recorded)
            if (live := await cluster.glance(declared)) is None:
                return _forgotten("It is already gone.")
            if not ownership.holds(recorded, live):
                return _forgotten("Its object is no longer this stack's, and is left as it is.")
        except TruingError as error:
            trouble = error
        if not data_guard.holds_data(declared):
            impact = _unchecked(declared, "The object could not be read", trouble) if trouble else None
            if live and declared.type.name in _RULES:
                impact = await mirroring.impact(cluster.client, declared, live["spec"].get("rules", []), [])
            reason = "The object is deleted."
            if declared.type.name in _RULES:
                reason = "The rule is deleted, so its objects are no longer mirrored; their files stay in Git."
            return Finding(operation=Operation.DELETE, risk=Risk.DATA_LOSS, reason=reason, impact=impact)
        if (live["spec"] if live else declared.inputs).get("deleteOnRemove") is False:
            reason = "Only the object goes: delete_on_remove=False leaves the topic and its messages on the brokers."
            return Finding(operation=Operation.DELETE, reason=reason)
        try:
            return await self._loss(declared, trouble or await self._contents_behind(cluster, live, declared))
        except TruingError as error:
            return await self._loss(declared, error)

    async def _loss(self, declared: Declaration, contents: Impact | TruingError) -> Finding:
        async def count() -> int:
            if isinstance(contents, TruingError):
                raise contents
            return contents.messages or 0

        refusals = []
        if obstacle := await data_guard.obstacle_to_deletion(self._run, declared, count):
            refusals.append(f"The topic {obstacle}")
        return Finding(
            operation=Operation.DELETE,
            risk=Risk.DATA_LOSS,
            reason="The topic is deleted with its messages.",
            refusals=wording.of_refusal(declared, refusals),
            impact=_uncounted(declared, contents) if isinstance(contents, TruingError) else contents,
        )

    async def _on_topic(self, declared: Declaration, changes: list[Change], old: Declaration) -> Impact | None:
        known = [change for change in changes if not holds_unknown(change.new)]
        growth = next((each for each in known if each.path == ("partitions",) and each.risk is Risk.CAUTION), None)
        if growth is None and all(change.risk < Risk.DATA_LOSS for change in known):
            return None
        # What is at stake is in the old topic, but the new credentials are the ones that work.
        where = {key: old.inputs[key] for key in ("name", "namespace") if key in old.inputs}
        present = declared.with_inputs(declared.inputs | where)
        try:
            impact = await self._present_contents(present)
        except TruingError as error:
            impact = _uncounted(present, error)
        if growth is None or declared.is_secret(growth.path) or not growth.old:
            return impact
        # A key stays only where its hash leaves the same remainder by both counts.
        return attrs.evolve(impact, keys_moving=1 - math.gcd(growth.old, growth.new) / growth.new)

    async def _present_contents(self, declared: Declaration) -> Impact:
        if not declared.cluster.known or not access.can_connect(declared):
            raise TruingError("where it lives is not known yet")
        if declared.type.kind is None:
            return await _contents(self._brokers.get(access.declared_access(declared)), declared)
        cluster = self._clusters.chosen(declared.cluster)
        await cluster.identity()  # which remembers a failure, so that each topic does not wait for a dead server
        return await self._contents_behind(cluster, await cluster.glance(declared), declared)

    async def _contents_behind(self, cluster: Cluster, live: Json | None, declared: Declaration) -> Impact:
        if live is None:
            raise TruingError("its object does not exist")
        client = await topic_data.brokers_of(cluster, self._brokers, live)
        return await _contents(client, declared) if client else Impact(messages=0, consumer_groups=())

    async def _on_rule(self, declared: Declaration, before: list[Json], after: list[Json]) -> Impact | None:
        if declared.is_secret(("rules",)):
            return Impact(unchecked=("What it mirrors is not shown, for its rules are secret.",))
        if not declared.cluster.known or holds_unknown([after, declared.namespace, declared.spec["gitTargetRef"]]):
            return Impact(unchecked=("What it mirrors could not be counted: some of its inputs are not known yet.",))
        try:
            cluster = self._clusters.chosen(declared.cluster)
            await cluster.identity()
        except TruingError as error:
            return _unchecked(declared, "What it mirrors could not be counted", error)
        return await mirroring.impact(cluster.client, declared, before or [], after)


async def _contents(client: ClusterClient, declared: Declaration) -> Impact:
    """Raises if the messages cannot be counted."""
    messages, groups = await asyncio.gather(
        client.count_messages(declared.name), client.consumer_groups(declared.name), return_exceptions=True
    )
    if isinstance(messages, BaseException):
        raise messages
    if isinstance(groups, TruingError):
        return attrs.evolve(_unchecked(declared, "Its consumer groups could not be read", groups), messages=messages)
    if isinstance(groups, BaseException):
        raise groups
    return Impact(messages=messages, consumer_groups=tuple(declared.scrub(groups)))


def _forgotten(reason: str) -> Finding:
    return Finding(operation=Operation.FORGET, reason=reason)


def _uncounted(declared: Declaration, error: TruingError) -> Impact:
    return _unchecked(declared, "Its messages and consumer groups could not be read", error)


def _unchecked(declared: Declaration, what: str, error: TruingError) -> Impact:
    return Impact(unchecked=(declared.scrub(f"{what}: {error}"),))
