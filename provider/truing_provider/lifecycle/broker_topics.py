"""The backend for topics that are managed straight on their brokers, where nothing can mark an owner."""

import asyncio
import contextlib
from collections.abc import Hashable, Iterator

import attrs

from truing.brokers import BrokerError, ClusterClient, ClusterClients, TopicState
from truing.brokers.access import normalised
from truing.brokers.planning import observed_spec, plan_topic, wanted_topic
from truing.kinds.changes import Change
from truing.kinds.defaults import effective
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.lifecycle import broker_access, broker_support, data_guard, differences
from truing_provider.lifecycle.adoptions import Adoptions
from truing_provider.lifecycle.broker_access import declared_access, places
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Operation, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.run import Run, key_of


class BrokerTopics:
    def __init__(self, run: Run, adoptions: Adoptions) -> None:
        self._run = run
        self._adoptions = adoptions
        self._adopted: set[Hashable] = set()
        self.clients = ClusterClients()

    def complete(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        return declared.with_inputs({"name": declared.owner.name} | declared.inputs), []

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        if problems := broker_support.refused_settings(declared):
            return problems
        broker_support.warn_of_unenforced(self._run, declared)
        if not holds_unknown([declared.name, declared.inputs["brokers"]]):
            self._run.claim(declared, places(declared))
            if declared.inputs.get("adopt"):
                self._adoptions.announce(places(declared))
        if not _can_connect(declared):
            return []
        client = self._client(declared)
        if is_new and key_of(declared) not in self._run.recreating:
            with self._if_reachable(declared):
                if state := await client.describe(declared.name):
                    changes = _judge_adoption(declared, state)[1]
                    self._run.judge(declared, changes)
                    data_guard.warn_of_risks(self._run, declared, changes)
        return []

    async def review(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        old, changes, reapply = recorded.declared, diff.changes, diff.reapply
        if not holds_unknown(declared.inputs["brokers"]):
            broker_access.refuse_other_cluster(declared, old)
        if (changes or reapply) and declared.name == old.name and _can_connect(declared):
            with self._if_reachable(declared):
                state = await self._client(declared).describe(declared.name)
                changes = _compare(declared, state, old)[1] if state else []
                reapply = reapply or not changes
                self._run.judge(declared, changes)
        if not (forcing := [change for change in changes if change.replaces]):
            data_guard.warn_of_risks(self._run, declared, changes)
            return attrs.evolve(diff, changes=changes, reapply=reapply)
        data_guard.refuse_replacement(declared, old, forcing)
        self._run.replacing.add(key_of(old))
        if in_place := declared.name == old.name:
            self._run.recreating.update((key_of(declared), key_of(old)))
        keys = sorted({str(change.path[0]) for change in forcing})
        return attrs.evolve(diff, changes=changes, replace_keys=keys, delete_first=in_place)

    async def create(self, declared: Declaration, token: str) -> Recorded:
        if state := await self._client(declared).describe(declared.name):
            declared, _ = _judge_adoption(declared, state)
            self._adopted.update(places(declared))
        return await self._converge(declared, state, "create")

    async def update(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Recorded:
        broker_access.refuse_other_cluster(declared, recorded.declared)
        # Whether the topic goes with its resource matters to nobody but state.
        if not diff.reapply and all(change.path == ("deleteOnRemove",) for change in diff.changes):
            return attrs.evolve(recorded, declared=declared)
        if state := await self._client(declared).describe(declared.name):
            declared, changes = _compare(declared, state)
            data_guard.refuse_takeover(declared, changes)
        return await self._converge(declared, state, "update")

    async def read(self, recorded: Recorded) -> Recorded | None:
        declared = recorded.declared
        with broker_access.never_assuming_gone(self._run, declared):
            state = await self.clients.get(broker_access.stored_access(declared)).describe(declared.name)
            return _observed(declared, state) if state else None
        return None

    async def discover(self, declared: Declaration) -> Recorded | None:
        state = await self._client(declared).describe(declared.name)
        return _observed(declared, state) if state else None

    async def permit_import(self, declared: Declaration) -> None:
        self._adopted.update(places(declared))
        self._adoptions.announce(places(declared))

    async def delete(self, recorded: Recorded) -> None:
        declared = recorded.declared
        if declared.inputs.get("deleteOnRemove") is False or self._is_taken_over(declared):
            return
        with broker_access.never_assuming_gone(self._run, declared):
            client = self.clients.get(broker_access.stored_access(declared))
            if await client.describe(declared.name) is None:
                return
            if key_of(declared) not in self._run.replacing:
                await data_guard.refuse_deletion(declared, lambda: client.count_messages(declared.name))
            self._run.refuse_if_cancelled()
            await client.delete(declared.name)

    async def close(self) -> None:
        self._adoptions.close()
        await self.clients.close()

    def _client(self, declared: Declaration) -> ClusterClient:
        return self.clients.get(declared_access(declared))

    def _is_taken_over(self, old: Declaration) -> bool:
        if key_of(old) in self._run.recreating:
            return False
        heir = self._run.claimant(places(old))
        if heir is not None and key_of(heir) != key_of(old):
            return True
        return not self._adopted.isdisjoint(places(old)) or self._adoptions.made_elsewhere(places(old))

    async def _converge(self, declared: Declaration, state: TopicState | None, operation: Operation) -> Recorded:
        client = self._client(declared)
        wanted = wanted_topic(declared.name, effective(declared.type.spec, declared.spec))
        plan = plan_topic(wanted, state, client.capabilities)
        if plan.refusal:
            raise Refused(plan.refusal)
        self._run.refuse_if_cancelled()
        timeout = declared.options.timeout(operation)
        try:
            async with asyncio.timeout(timeout):
                if plan.steps:
                    await client.apply(plan)
                    state = await client.describe(declared.name)
        except (BrokerError, TimeoutError) as error:
            cause = str(error) or f"the brokers had not finished after {timeout:g} s"
            return Recorded(declared=declared, failure=f"it may be only partly applied: {cause}")
        if state is None:
            return Recorded(declared=declared, failure="the brokers accepted the topic, but do not show it")
        observed = _observed(declared, state)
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


def _can_connect(declared: Declaration) -> bool:
    return not holds_unknown([declared.inputs.get(key) for key in ("name", "brokers", "tls", "auth")])


def _present(declared: Declaration, state: TopicState) -> Json:
    return observed_spec(state, effective(declared.type.spec, declared.spec)) | declared.settings


def _compare(
    declared: Declaration, state: TopicState, old: Declaration | None = None
) -> tuple[Declaration, list[Change]]:
    """What to apply, given `ignore_changes`, and what that changes. What brokers do not hold is as `old` has it."""
    present = _present(declared, state)
    declared = declared.ignoring_changes_from(present)
    changes = differences.between(present, declared)
    if old is not None:
        held = {change.path for change in changes} | {("partitions",)}
        changes += [change for change in differences.between(_present(old, state), declared) if change.path not in held]
    return declared, changes


def _judge_adoption(declared: Declaration, state: TopicState) -> tuple[Declaration, list[Change]]:
    if not declared.inputs.get("adopt"):
        raise Refused(
            f"the topic {declared.name!r} already exists. Brokers keep no mark of an owner, so it may be someone "
            "else's, or this stack's own from a renamed resource or an interrupted `up`. Pass adopt=True to take it "
            "over, or choose another name"
        )
    declared, changes = _compare(declared, state)
    data_guard.refuse_takeover(declared, changes)
    return declared, changes


def _observed(declared: Declaration, state: TopicState) -> Recorded:
    missing = f"the topic is missing on {', '.join(state.missing_on)}" if state.missing_on else None
    ready = {"status": "False", "reason": "MissingOnBrokers", "message": missing}
    if missing is None:
        ready = {"status": "True", "reason": "TopicReady", "message": "every broker has the topic"}
    conditions = [{"type": "Ready", **ready}, *broker_support.support_conditions(declared)]
    return Recorded(
        declared=differences.as_seen(declared, _present(declared, state)),
        status={"currentPartitions": state.partitions, "conditions": conditions},
        failure=missing,
    )
