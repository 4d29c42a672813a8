"""A topic that is managed straight on its brokers. Of those, only Kafka's keep a mark of its owner."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import attrs

from truing.brokers import (
    BrokerAccess,
    BrokerError,
    BrokerRefused,
    ClusterClient,
    ClusterClients,
    EnforcingClient,
    capabilities_of,
)
from truing.brokers.acls import Binding
from truing.brokers.errors import NotCreated
from truing.brokers.planning import WantedTopic, plan_topic, wanted_topic
from truing.brokers.sharing import Part
from truing.brokers.state import Acl
from truing.brokers.steps import Create, SetReplication, TopicPlan
from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.inheriting_topic import inheriting_changes
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.catalog.broker_topic import DEFAULT_THROTTLE
from truing_provider.digests import digest
from truing_provider.drivers import broker_dry_run, messages, pasted_config, survey, topic_acls, topic_support
from truing_provider.drivers.access_edit import AccessEdit, acquit
from truing_provider.drivers.on_brokers import cluster_id_in, with_brokers
from truing_provider.drivers.owner_marks import Record
from truing_provider.drivers.shared_parts import SharedParts
from truing_provider.drivers.topic_marks import MarkedTopics, is_tokenless_own
from truing_provider.drivers.topic_status import observed
from truing_provider.findings import ACCESS_UNTOLD, Finding, Impact, Operation
from truing_provider.lifecycle.claims import Claim, Shares
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision, Disposal, InDoubt, Refused, Remark, Stake
from truing_provider.lifecycle.ownership import Mark, Observed

_PROGRESS_SECONDS = 5.0
_OF_ACLS = ("acls", "aclOwnership")


async def is_apart(clients: ClusterClients, access: BrokerAccess, name: str, other: Claim) -> bool:
    """Rivven has no cluster id, so its brokers are compared. A login is not sent to brokers that it is not for."""
    if access.auth or capabilities_of(access.brokers).identified:
        return False
    ours, theirs = (
        [clients.get(BrokerAccess([address], access.tls)) for address in each]
        for each in (access.brokers, other.addresses)
    )
    return await messages.are_apart(ours, theirs, name)


class BrokerTopics(MarkedTopics):
    noun = "topic"
    data = "messages"
    keeping = "delete_on_remove=False"
    local = (("deleteOnRemove",),)

    def complete(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        if declared.in_set:  # which has done this for all of its topics
            return declared, []
        declared, problems = with_brokers(declared)
        on_kafka = not problems and topic_support.may_be_kafka(declared)
        declared, pasted = pasted_config.respelled(declared, [("config",)], on_kafka=on_kafka)
        return declared, problems + pasted

    def review(self, declared: Declaration) -> list[Problem | Remark]:
        if self.can_reach(declared):
            self._access(declared)  # raises for what cannot be used
        return topic_support.review(declared)

    async def claims(self, declared: Declaration, place: Json | None) -> list[Claim]:
        claim = messages.claim_on(
            declared, declared.inputs["brokers"], known := cluster_id_in(place), exact=bool(known)
        )
        if known or declared.from_state or declared.is_secret(("config",)) or holds_unknown(declared.spec):
            return [claim]
        wanted = wanted_topic(declared.name, topic_support.effective_spec(declared))
        return [attrs.evolve(claim, settings=None if declared.ignored else wanted.config(capabilities_of()))]

    def shares(self, declared: Declaration, place: Json | None) -> Shares | None:
        if not capabilities_of(declared.inputs["brokers"]).acls:
            return None
        parts = [*_name_parts(declared), *topic_acls.parts(declared)]
        return SharedParts(self._run, declared, place).shares(parts) if parts else None

    def rivalry(self, declared: Declaration, place: Json | None) -> str | None:
        shared = SharedParts(self._run, declared, place)
        if others := [other for part in _name_parts(declared) for other in shared.others_with(part)]:
            return f"its name differs from that of {min(others)} only in '.' and '_', and Kafka allows one of the two"
        return topic_acls.rivalry(declared, shared)

    async def is_apart(self, declared: Declaration, seen: Observed, other: Claim) -> bool:
        return await is_apart(self._clients, self._access(declared), declared.name, other)

    async def observe(self, declared: Declaration, recorded: Recorded | None, *, fresh: bool) -> Observed | None:
        state = await self._client(declared).describe(declared.name)
        record = await self._record_of(declared)
        if state is None:
            return None
        seen = observed(declared, state, recorded)
        if not record or not record.is_for(state.topic_id) or (recorded and is_tokenless_own(record, recorded)):
            return seen
        return attrs.evolve(seen, mark=record.mark, markable=True, adopted=record.adopted)

    def keeps_data(self, declared: Declaration, seen: Observed | None = None) -> bool:
        return declared.inputs.get("deleteOnRemove") is False

    def spec_changes(self, old: Declaration, declared: Declaration) -> list[Change]:
        # What is observed has the defaults spelt out, and is otherwise as declared for nearly every topic.
        own = topic_support.capabilities_for(declared)
        if own and old.spec == topic_support.effective_spec(declared) and not holds_unknown(declared.spec):
            return []
        capabilities = own or topic_support.capabilities_for(old)
        if capabilities and capabilities.inherits:
            return inheriting_changes(old.spec, declared.spec, declared.inherited)
        return super().spec_changes(old, declared)

    def changes(self, present: Json, declared: Declaration) -> list[Change]:
        found = super().changes(present, declared)
        if found and "acls" not in declared.inputs and topic_acls.is_released(declared, declared.with_inputs(present)):
            left = {"risk": Risk.SAFE, "reason": "They are released, and stay on the brokers."}
            return [attrs.evolve(each, **left) if each.path[0] in _OF_ACLS else each for each in found]  # type: ignore[arg-type]
        return found

    def compare(self, decision: Decision, seen: Observed) -> list[Change]:
        """What brokers do not hold is as state has it."""
        declared, found = decision.declared, super().compare(decision, seen)
        if decision.recorded is None or decision.recorded.declared.inputs == declared.inputs:
            return found
        held = {change.path for change in found} | {("partitions",)}
        if seen.live.capabilities.inherits:
            held.add(("replicationFactor",))
        if seen.live.acls is not None and "acls" in declared.inputs:  # Without their keyword, the earlier ones go.
            held.add(("acls",))
        earlier = observed(decision.recorded.declared, seen.live).inputs
        return found + [change for change in self.changes(earlier, declared) if change.path not in held]

    async def dry_run(self, decision: Decision, mark: Mark) -> list[Remark]:
        if not isinstance(client := self._client(decision.declared), EnforcingClient):
            return []
        found = await broker_dry_run.remarks(client, decision, wanted := self._wanted(decision))
        if any(each.risk is Risk.REFUSED for each in found) or not (edit := await self._access_edit(decision, wanted)):
            return found
        return [*found, *await self._refusals(edit, writing=False), *await edit.warnings()]

    def _wanted(self, decision: Decision) -> WantedTopic:
        declared = decision.declared
        wanted = wanted_topic(declared.name, topic_support.effective_spec(declared))
        if not capabilities_of(declared.inputs["brokers"]).acls:
            return wanted
        throttle = declared.inputs.get("replicationThrottle", DEFAULT_THROTTLE)
        wanted = attrs.evolve(wanted, throttle=DEFAULT_THROTTLE if holds_unknown(throttle) else throttle)
        if "acls" not in declared.inputs and not (decision.recorded and decision.seen):
            return wanted
        return topic_acls.with_acls(
            wanted, declared, decision.recorded, SharedParts(self._run, declared, decision.place)
        )

    async def _access_edit(self, decision: Decision, wanted: WantedTopic) -> AccessEdit | None:
        """None where the resource leaves ACLs alone, or they cannot be read, which the plan tells of."""
        declared, state = decision.declared, decision.live
        if (
            wanted.acls is None
            or not capabilities_of(declared.inputs["brokers"]).acls
            or (state and state.acls is None)
        ):
            return None
        try:
            live = state.acls if state else (await self._kafka(declared).acls(declared.name)).own
        except BrokerRefused:
            return None
        remove = live - wanted.acls if wanted.revoked is None else live & wanted.revoked
        return self._edit_of(declared, decision.place, wanted.acls - live, remove)

    def _edit_of(self, declared: Declaration, place: Json | None, *sides: frozenset[Acl]) -> AccessEdit:
        add, remove = (frozenset(Binding.on_topic(declared.name, acl) for acl in side) for side in sides)
        return AccessEdit(self._kafka(declared), declared, SharedParts(self._run, declared, place), add, remove)

    async def _refusals(self, edit: AccessEdit, *, writing: bool) -> list[Remark]:
        if rivalry := topic_acls.rivalry(edit.declared, edit.shared, frozenset(each.acl for each in edit.remove)):
            return [Remark(rivalry, Risk.REFUSED)]
        advice = "Give that principal All in this topic's acls, or use another login"
        return list(filter(None, [await edit.lock_out(writing=writing, advice=advice)]))

    async def stake(self, decision: Decision, *, impact: bool) -> Stake:
        declared = decision.declared

        async def reach() -> ClusterClient:
            if not self.can_reach(declared):
                raise TruingError("where it lives is not known yet")
            return self._client(declared)

        capabilities = topic_support.capabilities_for(declared) or capabilities_of()
        found = await messages.stake(decision, capabilities, reach, impact=impact)
        if not (impact and capabilities.acls and self.can_reach(declared)) or decision.operation is Operation.DELETE:
            return found
        return attrs.evolve(found, impact=await self._with_access_and_moves(decision, found.impact))

    async def _with_access_and_moves(self, decision: Decision, impact: Impact | None) -> Impact | None:
        declared, state, wanted = decision.declared, decision.live, self._wanted(decision)
        changed = {each.path[0] for each in decision.changes}

        def noted(*unchecked: str, **facts: object) -> Impact:
            known = impact or Impact()
            return attrs.evolve(known, unchecked=(*known.unchecked, *declared.scrub([*unchecked])), **facts)  # type: ignore[arg-type]

        try:
            if (not changed.isdisjoint(_OF_ACLS) or (wanted.acls and not decision.recorded)) and (
                edit := await self._access_edit(decision, wanted)
            ) is not None:
                told = await edit.impact(secret=declared.is_secret(("acls",)) or declared.is_secret(("name",)))
                impact = noted(*told.unchecked, gaining_access=told.gaining_access, losing_access=told.losing_access)
                acquit(decision, told, ["acls"])
            elif "acls" in changed and not topic_acls.is_released(
                declared, decision.recorded.declared if decision.recorded else None
            ):
                impact = noted(f"{ACCESS_UNTOLD}: the ACLs are not known, or cannot be read")
        except BrokerError as error:
            impact = noted(f"{ACCESS_UNTOLD}: {error}")
        try:
            moves = state and ("replicationFactor" in changed or state.is_moving)
            if state and moves and wanted.replication_factor and not decision.refusals:
                move = await self._kafka(declared).mover.remaining(state, wanted.replication_factor)
                impact = noted(moving_replicas=move.replicas, moving_bytes=move.bytes)
        except BrokerError as error:
            impact = noted(f"The bytes to copy could not be counted: {error}")
        return impact

    async def surroundings(self, recorded: Recorded, *, listing: bool = True) -> Finding | None:
        if not self.can_reach(declared := recorded.as_intended):
            return None
        if not (found := await self._survey(recorded, topic_acls.parts(declared), listing)):
            return None
        found = attrs.evolve(found, holds=(*found.holds, digest((cluster_id_in(recorded.cluster), declared.name))))
        if (seconds := survey.asked().idle_seconds) is None or not await self._is_where_recorded(declared, recorded):
            return found
        use = await survey.idleness(self._kafka(declared), declared.name, seconds)
        unchecked = (*found.unchecked, *declared.scrub([*use.unchecked]))
        return attrs.evolve(found, idle=use.idle, warnings=use.warnings, unchecked=unchecked)

    async def apply(self, decision: Decision, mark: Mark) -> Observed:
        declared, recorded, state = decision.declared, decision.recorded, decision.live
        client, wanted = self._client(declared), self._wanted(decision)
        plan = attrs.evolve(plan_topic(wanted, state, client.capabilities), progress=self._progress_of(declared))
        if plan.refusal:
            raise Refused(declared.quote(plan.refusal))
        if (edit := await self._access_edit(decision, wanted)) and (
            refusals := await self._refusals(edit, writing=True)
        ):
            raise Refused(refusals[0].text)
        self.console.refuse_if_cancelled()
        # One that has an owner is taken before it is changed. A new one has no id to be marked by until it is made.
        found = decision.seen.mark if decision.seen else None
        if state and found and found.token != mark.token:
            await self._note(declared, Record(mark, state.topic_id, decision.adopted), taking=True)
        try:
            async with asyncio.timeout(timeout := declared.options.timeout("update" if recorded else "create")):
                if plan.steps:
                    state = await client.apply(plan) or await client.describe(declared.name)
                if edit and wanted.revoked:
                    await edit.put_back_what_others_declare()
        except NotCreated as error:
            raise Refused(declared.quote(str(error))) from None
        except (BrokerError, TimeoutError) as error:
            cause = declared.quote(str(error)) or f"the brokers had not finished after {timeout:g} s"
            uid = state.topic_id if state else await _id_after_failure(client, plan, error)
            if any(isinstance(step, SetReplication) for step in plan.steps) and not isinstance(error, BrokerRefused):
                cause += ". The brokers go on with the move, and custom_timeouts lets `up` wait longer for it"
            raise InDoubt(
                f"it may be only partly applied: {cause}", uid, topic_acls.still_held(declared, recorded, wanted)
            ) from None
        if state is None:
            raise InDoubt("the brokers accepted the topic, but do not show it", None)
        if await self._record_of(declared) != (record := Record(mark, state.topic_id, decision.adopted)):
            await self._note(declared, record)
        seen = observed(declared, state)
        if dropped := sorted(filter(state.has_dropped, wanted.config(client.capabilities))):
            self.console.warn(declared, broker_dry_run.not_kept(declared, dropped))
        if unmet := self.changes(seen.inputs, attrs.evolve(declared, inherited=seen.inherited)):
            fields = ", ".join(declared.field(change.path) for change in unmet)
            return attrs.evolve(seen, trouble=f"the brokers accepted the change, but do not show it for {fields}")
        return seen

    def _progress_of(self, declared: Declaration) -> Callable[[str], None]:
        due = time.monotonic() + 1

        def tell(message: str) -> None:
            nonlocal due
            if self.console.cancelled:
                raise BrokerError("the run was cancelled")
            if time.monotonic() >= due:
                self.console.announce(declared, message)
                due = time.monotonic() + _PROGRESS_SECONDS

        return tell

    async def delete(self, declared: Declaration, seen: Observed | None, disposal: Disposal) -> None:
        client = self._client(declared)
        self.console.refuse_if_cancelled()
        if seen:
            await client.delete(declared.name)
        record = await self._record_of(declared, quiet=True)
        if record and record.stack == declared.owner.stack_name:
            await self._note(declared, None, quiet=True)
        if "acls" not in declared.inputs or topic_acls.is_released(declared) or not isinstance(client, EnforcingClient):
            return
        # They would apply to the next of its name. An earlier run may have deleted the topic, and then failed.
        live = seen.live.acls if seen else declared.inputs["acls"] and (await client.acls(declared.name)).own
        own = (
            frozenset(live or ())
            if topic_acls.is_exclusive(declared)
            else topic_acls.listed(declared) & set(live or ())
        )
        shared = SharedParts(self._run, declared, await self.locate(declared, None))
        await self._kafka(declared).bindings.change(
            (), shared.unheld(Binding.on_topic(declared.name, acl) for acl in own)
        )


def _name_parts(declared: Declaration) -> list[Part]:
    """That of a name which another could collide with."""
    unified = capabilities_of(declared.inputs["brokers"]).collision_key
    return [("name", unified(declared.name))] if unified and "_" in unified(declared.name) else []


async def _id_after_failure(client: ClusterClient, plan: TopicPlan, error: Exception) -> str | None:
    """Of a topic whose create passed, and whose next step was refused. After silence, it might be anyone's."""
    if client.capabilities.identified and isinstance(error, BrokerRefused) and isinstance(plan.steps[0], Create):
        with contextlib.suppress(BrokerError):
            state = await client.describe(plan.name)
            return state.topic_id if state else None
    return None
