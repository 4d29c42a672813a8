"""The backend for topics that are managed straight on their brokers, where nothing can mark an owner."""

import asyncio
import contextlib
from collections.abc import Hashable, Iterator, Sequence

import attrs

from truing.brokers import BrokerError, BrokerRefused, ClusterClient, ClusterClients, EnforcingClient, TopicState
from truing.brokers.access import normalised
from truing.brokers.errors import NotCreated
from truing.brokers.planning import plan_topic
from truing.brokers.steps import Create, SetAcls, TopicPlan
from truing.kinds.changes import Change
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.lifecycle import data_guard, differences
from truing_provider.lifecycle.brokers import access, identity, status, support
from truing_provider.lifecycle.brokers.rehearsal import rehearse
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.run import ResourceKey, Run, key_of

# On brokers whose topics inherit, leaving one of these out leaves it as it is.
_OPTIONAL = {("partitions",), ("replicationFactor",), ("acls",)}


class BrokerTopics:
    def __init__(self, run: Run, clients: ClusterClients) -> None:
        self._run = run
        self._clients = clients
        self._adopted: set[Hashable] = set()
        self._kept: set[ResourceKey] = set()  # a delete of one of these is left over from an earlier replace

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        if problems := support.refused_settings(declared):
            return problems
        support.warn_of_unenforced(self._run, declared)
        if not holds_unknown([declared.name, declared.inputs["brokers"]]):
            self._claim(declared, access.places(declared))
        if not access.can_connect(declared):
            return []
        client = self._client(declared)
        if is_new and key_of(declared) not in self._run.recreating:
            with self._if_reachable(declared):
                self._claim(declared, identity.place_in(await identity.identity_of(client), declared))
                if state := await client.describe(declared.name):
                    declared, changes = _judge_adoption(self._run, declared, state)
                    data_guard.warn_of_risks(self._run, declared, changes)
                await rehearse(self._run, client, declared, state)
        return []

    async def review(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        old, changes, reapply = recorded.declared, diff.changes, diff.reapply
        if not holds_unknown(declared.inputs["brokers"]):
            access.refuse_other_cluster(declared, old)
        if not holds_unknown(declared.name):
            self._claim(declared, identity.place_in(recorded.cluster, declared))
        if (changes or reapply) and access.can_connect(declared):
            with self._if_reachable(declared):
                await identity.confirm(self._client(declared), recorded)
                if declared.name == old.name:
                    diff = await self._against_live(declared, recorded, diff)
                    changes, reapply = diff.changes, diff.reapply
        if not (forcing := [change for change in changes if change.replaces]):
            data_guard.warn_of_risks(self._run, declared, changes)
            self._kept.add(key_of(declared))
            return attrs.evolve(diff, changes=changes, reapply=reapply)
        data_guard.refuse_replacement(declared, old, forcing)
        self._run.replacing.add(key_of(old))
        if in_place := declared.name == old.name:
            self._run.recreating.update((key_of(declared), key_of(old)))
        keys = sorted({str(change.path[0]) for change in forcing})
        return attrs.evolve(diff, changes=changes, replace_keys=keys, delete_first=in_place)

    async def create(self, declared: Declaration, token: str) -> Recorded:
        client = self._client(declared)
        cluster = await identity.identity_of(client)
        if state := await client.describe(declared.name):
            declared, _ = _judge_adoption(self._run, declared, state)
            self._adopted.update(access.places(declared), identity.place_in(cluster, declared))
        return await self._converge(declared, state, cluster)

    async def update(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Recorded:
        access.refuse_other_cluster(declared, recorded.declared)
        # Whether the topic goes with its resource matters to nobody but state.
        if not diff.reapply and all(change.path == ("deleteOnRemove",) for change in diff.changes):
            return attrs.evolve(recorded, declared=declared)
        client = self._client(declared)
        cluster = await identity.confirm(client, recorded)
        if state := await client.describe(declared.name):
            identity.refuse_stranger(declared, recorded, state)
            declared, changes = _compare(declared, state)
            data_guard.refuse_takeover(declared, changes)
        return await self._converge(declared, state, cluster, recorded.declared)

    async def read(self, recorded: Recorded) -> Recorded | None:
        declared = recorded.declared
        with access.never_assuming_gone(self._run, declared):
            state = await self._own_topic(recorded)
            return status.observed(declared, state, recorded.cluster) if state else None
        return None

    async def discover(self, declared: Declaration) -> Recorded | None:
        client = self._client(declared)
        if (state := await client.describe(declared.name)) is None:
            return None
        if state.capabilities.inherits:
            counts = {"partitions": state.partitions, "replicationFactor": state.replication_factor}
            declared = declared.with_inputs(declared.inputs | counts)
        return status.observed(declared, state, await identity.identity_of(client))

    async def permit_import(self, declared: Declaration) -> None:
        self._adopted.update(access.places(declared))
        self._run.other_providers.announce(access.places(declared))

    async def delete(self, recorded: Recorded) -> None:
        declared = recorded.declared
        if declared.inputs.get("deleteOnRemove") is False or self._is_taken_over(recorded):
            return
        with access.never_assuming_gone(self._run, declared):
            client = self._clients.get(access.stored_access(declared))
            owns_acls, acls = declared.inputs.get("acls") is not None, None
            if state := await self._own_topic(recorded):
                await data_guard.refuse_deletion(self._run, declared, lambda: client.count_messages(declared.name))
                self._run.refuse_if_cancelled()
                await client.delete(declared.name)
                acls = state.acls
            elif (
                declared.inputs.get("acls")
                and isinstance(client, EnforcingClient)
                and not await client.describe(declared.name)
            ):
                acls = (await client.acls(declared.name)).own  # an earlier run deleted the topic, and may have failed
            if owns_acls and acls:  # They would apply to the next of its name.
                await client.apply(TopicPlan(name=declared.name, steps=(SetAcls(add=frozenset(), remove=acls),)))

    def _client(self, declared: Declaration) -> ClusterClient:
        return self._clients.get(access.declared_access(declared))

    def _claim(self, declared: Declaration, things: Sequence[Hashable]) -> None:
        self._run.claim(declared, things)
        if things and declared.inputs.get("adopt"):
            self._run.other_providers.announce(things)

    async def _against_live(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        client = self._client(declared)
        changes: list[Change] = []
        if state := await client.describe(declared.name):
            identity.refuse_stranger(declared, recorded, state)
            declared, changes = _compare(declared, state, recorded.declared)
        self._run.judge(declared, changes)
        anew = any(change.replaces for change in changes)
        await rehearse(self._run, client, declared, None if anew else state, recorded.declared, anew=anew)
        # To start or stop declaring what the topic already has changes nothing but state.
        if state and all(change.path in _OPTIONAL and None in (change.old, change.new) for change in diff.changes):
            return attrs.evolve(diff, changes=changes, state_only=True)
        return attrs.evolve(diff, changes=changes, reapply=diff.reapply or not changes)

    async def _own_topic(self, recorded: Recorded) -> TopicState | None:
        declared = recorded.declared
        client = self._clients.get(access.stored_access(declared))
        await identity.confirm(client, recorded)
        state = await client.describe(declared.name)
        if state is None or identity.is_ours(recorded, state):
            return state
        self._run.warn(declared, f"{identity.NOT_OURS}. It is left as it is, and adopt=True takes it over")
        return None

    def _is_taken_over(self, recorded: Recorded) -> bool:
        old, its_places = recorded.declared, identity.places_of(recorded)
        if key_of(old) in self._run.recreating:
            return False
        heir = self._run.claimant(its_places)
        if heir is not None and (key_of(heir) != key_of(old) or key_of(heir) in self._kept):
            return True
        return not self._adopted.isdisjoint(its_places) or self._run.other_providers.have_announced(its_places)

    async def _converge(
        self, declared: Declaration, state: TopicState | None, cluster: Json | None, old: Declaration | None = None
    ) -> Recorded:
        """An update if there is an `old` declaration, and else a create."""
        client = self._client(declared)
        wanted = support.wanted_by(declared, old, state)
        plan = plan_topic(wanted, state, client.capabilities)
        if plan.refusal:
            raise Refused(plan.refusal)
        self._run.refuse_if_cancelled()
        timeout = declared.options.timeout("update" if old else "create")
        try:
            async with asyncio.timeout(timeout):
                if plan.steps:
                    state = await client.apply(plan) or await client.describe(declared.name)
        except NotCreated as error:
            raise Refused(str(error)) from None
        except (BrokerError, TimeoutError) as error:
            cause = str(error) or f"the brokers had not finished after {timeout:g} s"
            uid = state.topic_id if state else await _id_after_failure(client, plan, error)
            failure = f"it may be only partly applied: {cause}"
            if old and wanted.acls is not None and "acls" in old.inputs:  # State keeps them until they are gone.
                declared = declared.with_inputs({"acls": old.inputs["acls"]} | declared.inputs)
            return Recorded(declared=declared, uid=uid, cluster=cluster, failure=failure)
        if state is None:
            failure = "the brokers accepted the topic, but do not show it"
            return Recorded(declared=declared, cluster=cluster, failure=failure)
        observed = status.observed(declared, state, cluster)
        if unmet := differences.between(observed.declared.inputs, declared):
            fields = ", ".join(declared.field(change.path) for change in unmet)
            return attrs.evolve(observed, failure=f"the brokers accepted the change, but do not show it for {fields}")
        return observed

    @contextlib.contextmanager
    def _if_reachable(self, declared: Declaration) -> Iterator[None]:
        try:
            yield
        except BrokerError as error:
            message = f"it, and others like it, could not be checked against the brokers: {error}"
            self._run.warn(declared, message, once_for=normalised(declared.inputs["brokers"]))


async def _id_after_failure(client: ClusterClient, plan: TopicPlan, error: Exception) -> str | None:
    """Of a topic whose create passed, and whose next step was refused. After silence, it might be anyone's."""
    if client.capabilities.identified and isinstance(error, BrokerRefused) and isinstance(plan.steps[0], Create):
        with contextlib.suppress(BrokerError):
            state = await client.describe(plan.name)
            return state.topic_id if state else None
    return None


def _compare(
    declared: Declaration, state: TopicState, old: Declaration | None = None
) -> tuple[Declaration, list[Change]]:
    """What to apply, given `ignore_changes`, and what that changes. What brokers do not hold is as `old` has it."""
    present = status.present(declared, state)
    declared = status.inheriting(declared, state).ignoring_changes_from(present)
    changes = differences.between(present, declared)
    if old is not None:
        held = {change.path for change in changes} | {("partitions",)}
        if state.capabilities.inherits:  # All of these were compared above, unless the ACLs go with their keyword.
            held |= _OPTIONAL - ({("acls",)} if declared.inputs.get("acls") is None else set())
        changes += [
            change for change in differences.between(status.present(old, state), declared) if change.path not in held
        ]
    return declared, changes


def _judge_adoption(run: Run, declared: Declaration, state: TopicState) -> tuple[Declaration, list[Change]]:
    if not declared.inputs.get("adopt"):
        raise Refused(
            f"the topic {declared.name!r} already exists. Brokers keep no mark of an owner, so it may be someone "
            "else's, or this stack's own from a renamed resource or an interrupted `up`. Pass adopt=True to take it "
            "over, or choose another name"
        )
    declared, changes = _compare(declared, state)
    run.judge(declared, changes)
    data_guard.refuse_takeover(declared, changes)
    return declared, changes
