"""A principal's password, quotas and grants on Kafka. It writes and removes only what its resource declares, or did."""

import asyncio
import math
from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING

import attrs

from truing.brokers import BrokerError, BrokerRefused, capabilities_of
from truing.brokers.acls import EVERYONE, AclIndex, Binding
from truing.brokers.permissions import LostAccess, possible_denials
from truing.brokers.roles import LISTED_ROLES, bindings_of, raw_entries, spec_of
from truing.brokers.sharing import acl_part, exclusive_part, joins_a_group, parts_of_user, password_part, quota_part
from truing.brokers.users import (
    SOME_PASSWORD,
    QuotaKey,
    UserState,
    WantedUser,
    observed_user,
    quota_spec,
    user_name,
    wanted_user,
)
from truing.errors import TruingError
from truing.kinds.changes import Risk
from truing.kinds.unknown import UNKNOWN
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.drivers import user_review
from truing_provider.drivers.access_edit import AccessEdit, acquit
from truing_provider.drivers.on_brokers import OnBrokers, with_brokers
from truing_provider.drivers.shared_parts import SharedParts
from truing_provider.drivers.user_marks import Owners, live_parts, owned_parts
from truing_provider.drivers.user_status import UserStatus, overruled
from truing_provider.drivers.user_trial import NO_LISTENER, has_password, overruled_roles, verify
from truing_provider.findings import ACCESS_UNTOLD, Finding, Impact, Operation
from truing_provider.lifecycle.claims import Claim, Shares
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision, Disposal, InDoubt, Refused, Remark, Stake
from truing_provider.lifecycle.ownership import Mark, Observed

if TYPE_CHECKING:
    from truing.brokers.kafka.client import KafkaClient


@attrs.frozen(kw_only=True)
class _Live:
    """What the brokers have of the declared principal, and of the recorded one if that is another."""

    state: UserState
    applying: AclIndex  # its ACLs, and everyone's
    has_password: bool  # the declared one
    earlier: WantedUser  # what the resource has declared so far
    earlier_state: UserState
    status: UserStatus
    place: Json | None = None
    owners: Owners = attrs.field(factory=Owners)


@attrs.frozen(kw_only=True)
class _Plan:
    wanted: WantedUser
    access: AccessEdit
    sets_password: bool = False
    quotas: dict[QuotaKey, float] = attrs.field(factory=dict)
    going: WantedUser


class KafkaUsers(OnBrokers):
    noun = "user"

    def complete(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        declared, problems = with_brokers(declared, only_kafka=True)
        if "principal" in declared.inputs:
            return declared, problems
        secrets = (*declared.options.secrets, *[("principal",)] * declared.is_secret(("name",)))
        inputs = declared.inputs | {"principal": UNKNOWN if declared.name is UNKNOWN else f"User:{declared.name}"}
        return attrs.evolve(declared, inputs=inputs, options=attrs.evolve(declared.options, secrets=secrets)), problems

    def review(self, declared: Declaration) -> list[Problem | Remark]:
        if self.can_reach(declared) and not capabilities_of(self._access(declared).brokers).acls:
            return [Problem(("brokers",), None, "must be Kafka's: Rivven has no way to manage users")]
        return list(user_review.review(declared))

    async def claims(self, declared: Declaration, place: Json | None) -> list[Claim]:
        """Any number of resources may grant to one principal."""
        return []

    def shares(self, declared: Declaration, place: Json | None) -> Shares:
        return SharedParts(self._run, declared, place).shares(parts_of_user(wanted_user(declared.spec)))

    def rivalry(self, declared: Declaration, place: Json | None) -> str | None:
        shared, wanted = SharedParts(self._run, declared, place), wanted_user(declared.spec)
        for part in parts_of_user(attrs.evolve(wanted, bindings=frozenset())):
            if others := shared.others_with(part):
                return f"{min(others)} also declares the {part[0]} of {wanted.principal}. Leave it to one of the two"
        for each in sorted(
            each for each in wanted.bindings if each.resource.type == "Topic" and each.resource.is_single
        ):
            if others := shared.others_with(exclusive_part(each.resource.name)) - shared.others_with(acl_part(each)):
                return (
                    f"the acls of {min(others)} are exclusive, and would remove its grant of {each.operation} on "
                    f'{each.resource}. Give the topic acl_ownership="shared", or list the grant there too'
                )
        for grant in sorted(bindings_of(wanted.principal, declared.spec, raw=False)):
            for denial in possible_denials(grant):
                if others := shared.others_with(acl_part(denial)):
                    return f"{overruled(grant, denial)}. {min(others)} declares that ACL, so remove one of the two"
        return None

    def deletes_first(self, old: Declaration, declared: Declaration) -> bool:
        return False

    async def observe(self, declared: Declaration, recorded: Recorded | None, *, fresh: bool) -> Observed | None:
        """Grants alone do not make a user exist, since any number of resources and tools may have the same."""
        live = await self._look(declared, recorded)
        found = wanted_user(declared.spec).among(live.state)
        if recorded or found.mechanisms or found.quotas or (found and declared.adopts):
            return self._observed(declared, recorded, live)
        return None

    async def discover(self, declared: Declaration) -> Observed | None:
        client, principal = self._kafka(declared), declared.spec["principal"]
        bindings, quotas = await client.bindings.of_principal(principal), await client.quotas.of(user_name(principal))
        if not (bindings or quotas or await client.credentials.of(user_name(principal))):
            return None
        whole = declared.with_inputs(declared.inputs | spec_of(bindings) | quota_spec(quotas))
        return attrs.evolve(self._observed(whole, None, await self._look(whole, None)), unsaid=whole.spec)

    async def _look(self, declared: Declaration, recorded: Recorded | None) -> _Live:
        from truing.brokers.kafka.errors import Unsupported

        client, wanted = self._kafka(declared), wanted_user(declared.spec)
        # An import has recorded all that the principal has, which is not for that reason the resource's.
        earlier = wanted_user(recorded.as_intended.spec) if recorded else WantedUser(principal=wanted.principal)
        earlier = earlier - (earlier - wanted) if recorded and recorded.imported else earlier
        is_same = earlier.principal == wanted.principal
        try:
            state, everyones = await asyncio.gather(
                _state_of(client, wanted | earlier if is_same else wanted),
                client.bindings.of_principal(EVERYONE) if wanted.bindings else _nothing(),
            )
            earlier_state = state if is_same else await _state_of(client, earlier)
        except Unsupported as error:
            raise Refused(f"it cannot be managed here: {error}") from None
        return _Live(
            state=state,
            applying=AclIndex(state.bindings | everyones),
            has_password=await has_password(client, declared, recorded if is_same else None, state),
            earlier=earlier,
            earlier_state=earlier_state,
            status=UserStatus.read(recorded.status if recorded else None),
            place=recorded.cluster if recorded else None,
            owners=await Owners.read(
                self._marks(declared),
                declared,
                recorded,
                wanted=wanted,
                earlier=earlier,
                live=[*live_parts(wanted, state), *live_parts(earlier, earlier_state)],
            ),
        )

    def keeps_marks_apart(self, declared: Declaration) -> bool:
        return True

    async def renew_mark(self, declared: Declaration, recorded: Recorded) -> None:
        if await self._is_where_recorded(declared, recorded) and (wanted := wanted_user(declared.spec)).complete:
            marks = self._marks(declared, quiet=True)
            owners = await Owners.read(marks, declared, recorded, wanted=wanted, earlier=wanted)
            await marks.write(owners.renewals(declared, wanted))

    async def surroundings(self, recorded: Recorded, *, listing: bool = True) -> Finding | None:
        if not self.can_reach(declared := recorded.as_intended):
            return None
        return await self._survey(recorded, parts_of_user(wanted_user(declared.spec)), listing)

    async def _unmark(self, declared: Declaration, plan: _Plan, live: _Live) -> None:
        left = live.owners.removals(live.earlier - plan.wanted, plan.access.shared.is_declared)
        await self._marks(declared, quiet=True).write(left)

    def _observed(self, declared: Declaration, recorded: Recorded | None, live: _Live) -> Observed:
        wanted, state = wanted_user(declared.spec), live.state
        if live.earlier.principal != wanted.principal and recorded:
            spec = observed_user(live.earlier_state, recorded.as_intended.spec, has_password=False)
        else:
            earlier = [recorded.as_intended.spec] if recorded and not recorded.imported else []
            spec = observed_user(state, declared.spec, earlier, has_password=live.has_password)
        inputs, counts = spec | declared.settings, {state.credentials[each] for each in wanted.among(state).mechanisms}
        status = attrs.evolve(
            live.status,
            acl_count=len(wanted.among(state).bindings),
            iterations=min(counts) if len(counts) == 1 else None,
        )
        missing = self._missing(declared.ignoring_changes_from(inputs), recorded, live)
        repairable = status.removal(missing) if missing else status.failed_trial if declared.waits else None
        causes = dict.fromkeys(filter(None, [repairable, *overruled_roles(declared, live.applying)[:1]]))
        trouble = "; and ".join(causes) or None
        mark = live.owners.overruled if recorded or declared.adopts else live.owners.first_foreign
        return Observed(
            title=f"the user {user_name(wanted.principal)!r}",
            inputs=inputs,
            live=live,
            mark=mark,
            markable=bool(mark),
            status=status.written(trouble),
            trouble=trouble,
            repairable=bool(repairable),
        )

    def _missing(self, declared: Declaration, recorded: Recorded | None, live: _Live) -> WantedUser:
        """What an earlier `up` has seen in place, and is gone though it is still wanted."""
        wanted = wanted_user(declared.spec)
        if not (recorded and recorded.status):
            return WantedUser(principal=wanted.principal)
        kept, shared = wanted - (wanted - live.earlier), SharedParts(self._run, declared, live.place)
        missing = kept - kept.among(live.state)
        return attrs.evolve(
            missing, bindings=frozenset(b for b in missing.bindings if not shared.is_withdrawn(acl_part(b)))
        )

    def _plan(self, declared: Declaration, live: _Live, place: Json | None, *, deleting: bool = False) -> _Plan:
        wanted = WantedUser(principal=live.state.principal) if deleting else wanted_user(declared.spec)
        shared, state = SharedParts(self._run, declared, place), live.state
        going = (live.earlier - wanted).among(live.earlier_state) if wanted.complete else WantedUser(principal="")
        going = live.owners.without_foreign(going)
        is_passed_on = not wanted.mechanisms or going.principal != wanted.principal
        is_passed_on = is_passed_on and shared.is_declared(password_part(going.principal))
        going = attrs.evolve(
            going,
            bindings=shared.unheld(going.bindings),
            mechanisms=frozenset() if is_passed_on else going.mechanisms,
            quotas={
                key: v for key, v in going.quotas.items() if not shared.is_declared(quota_part(going.principal, key))
            },
        )
        is_set = live.has_password and wanted.mechanisms <= state.credentials.keys()
        return _Plan(
            wanted=wanted,
            access=AccessEdit(
                self._kafka(declared), declared, shared, wanted.bindings - state.bindings, going.bindings
            ),
            sets_password=bool(wanted.mechanisms and declared.spec["password"] != SOME_PASSWORD and not is_set),
            quotas={key: value for key, value in wanted.quotas.items() if state.quotas.get(key) != value},
            going=going,
        )

    async def _planned(self, decision: Decision) -> tuple[_Plan, _Live]:
        live = decision.live or await self._look(decision.declared, decision.recorded)
        return self._plan(
            decision.declared, live, decision.place, deleting=decision.operation is Operation.DELETE
        ), live

    async def _refusals(self, declared: Declaration, plan: _Plan, live: _Live, *, writing: bool) -> list[Remark]:
        found, state, auth = [], live.state, self._kafka(declared).admin.access.auth
        foreign = plan.wanted.among(state) - live.earlier
        taken = ["a password"] * bool(plan.sets_password and foreign.mechanisms and not live.has_password)
        taken += ["a quota"] * (not foreign.quotas.keys().isdisjoint(plan.quotas))
        rewritten = [password_part(state.principal)] * plan.sets_password
        rewritten += [quota_part(state.principal, key) for key in plan.quotas]
        if theirs := live.owners.refusal([*owned_parts(plan.wanted - live.earlier), *rewritten]):
            found.append(theirs)
        elif taken and not declared.adopts:
            found.append(
                f"{state.principal} already has {' and '.join(taken)} that this resource did not set. "
                "Pass adopt=True to take that over"
            )
        if len(plan.wanted.mechanisms) > 1 and (await self._kafka(declared).admin.cluster(math.inf)).is_redpanda:
            found.append('Redpanda keeps one SCRAM mechanism for a user: choose it, as by mechanism="SCRAM-SHA-512"')
        if auth and (own := f"User:{auth.username}"):
            replaces = (
                plan.sets_password
                and state.principal == own
                and declared.spec["password"] not in (auth.password, UNKNOWN)
            )
            if (replaces and auth.mechanism in plan.wanted.mechanisms) or (
                plan.going.principal == own and auth.mechanism in plan.going.mechanisms
            ):
                found.append(
                    f"it would end the password with which Truing itself logs in as {own}, and no later `up` would "
                    "work. Make this change with another login"
                    + ", or keep the user with retain_on_delete=True"
                    * (not plan.wanted)
                )
        lock_out = await plan.access.lock_out(writing=writing)
        return [*(Remark(each, Risk.REFUSED) for each in found), *filter(None, [lock_out])]

    async def dry_run(self, decision: Decision, mark: Mark) -> list[Remark]:
        declared, (plan, live) = decision.declared, await self._planned(decision)
        found, wanted = await self._refusals(declared, plan, live, writing=False), plan.wanted
        has_group = not wanted.complete or any(map(joins_a_group, wanted.bindings))
        found += map(Remark, filter(None, [live.owners.loss(owned_parts(live.earlier))]))
        found += await plan.access.warnings(has_password=bool(wanted.mechanisms), has_group=has_group)
        after = AclIndex({*live.applying, *plan.access.add} - plan.access.remove)
        found += [Remark(text, Risk.CAUTION) for text in overruled_roles(declared, after)[:1]]
        if missing := self._missing(declared, decision.recorded, live):
            found.append(Remark(live.status.removal(missing), Risk.CAUTION if live.status.restored else Risk.SAFE))
        theirs = [
            each
            for each in (wanted.among(live.state) - live.earlier).bindings
            if not plan.access.shared.others_with(acl_part(each))
        ]
        if theirs and not declared.adopts:
            found.append(
                Remark(
                    f"{len(theirs):,} of its ACLs exist already, such as '{min(theirs)}'. "
                    "They become this resource's, and go when it no longer declares them"
                )
            )
        return found

    async def stake(self, decision: Decision, *, impact: bool) -> Stake:
        declared, deleting = decision.declared, decision.operation is Operation.DELETE
        if not (impact or deleting):
            return Stake()
        try:
            if not self.can_reach(declared):
                raise TruingError("where it lives is not known yet")
            plan, live = await self._planned(decision)
        except TruingError as error:
            return Stake(impact=Impact(unchecked=(declared.scrub(f"{ACCESS_UNTOLD}: {error}"),)))
        for remark in await self._refusals(declared, plan, live, writing=not impact) if deleting else ():
            if remark.risk is Risk.REFUSED:
                raise Refused(remark.text)
        reason = f"It removes {plan.going or 'nothing'}. What others declare stays." if deleting else ""
        told = await self._impact(declared, plan, live) if impact else None
        acquit(decision, told, (*LISTED_ROLES, "streamsApp", "acls"))
        return Stake(impact=told, reason=reason)

    async def _impact(self, declared: Declaration, plan: _Plan, live: _Live) -> Impact:
        is_secret = any(path[0] in declared.spec and path[0] != "password" for path in declared.options.secrets)
        found = await plan.access.impact(secret=is_secret)
        if not plan.wanted.complete:
            found = attrs.evolve(
                found, losing_access=None, unchecked=(*found.unchecked, "Some of its grants are not known yet")
            )
        if plan.going.mechanisms and found.losing_access is not None:
            logins = LostAccess(
                principal=plan.going.principal, host="*", operations=tuple(sorted(plan.going.mechanisms))
            )
            found = attrs.evolve(found, losing_access=(*found.losing_access, logins))
        return found

    async def apply(self, decision: Decision, mark: Mark) -> Observed:
        declared, recorded, (plan, live) = decision.declared, decision.recorded, await self._planned(decision)
        if refusals := await self._refusals(declared, plan, live, writing=True):
            raise Refused("; ".join(each.text for each in refusals))
        self.console.refuse_if_cancelled()
        status = live.status
        if missing := self._missing(declared, recorded, live):
            self.console.warn(declared, status.removal(missing))
            status = status.after_restoring()
        done, marks, renewals = 0, self._marks(declared), live.owners.renewals(declared, plan.wanted)
        if live.owners.taken:
            await marks.write(renewals, taking=True)
        try:
            async with asyncio.timeout(timeout := declared.options.timeout("update" if recorded else "create")):
                for write in self._writes(declared, plan, live):
                    await write
                    done += 1
                now = await self._after_writing(declared, plan)
                verified = await verify(self._kafka(declared), declared, now.applying)
                status = attrs.evolve(status, verified=verified)
                if verified["reason"] == NO_LISTENER:
                    self.console.warn(declared, f"not verified: {verified['message']}")
        except (BrokerError, TimeoutError) as error:
            cause = declared.quote(str(error)) or f"the brokers had not finished after {timeout:g} s"
            if isinstance(error, BrokerRefused) and not done:
                raise Refused(cause) from None
            raise InDoubt(
                f"it may be only partly applied: {cause}", None, _still_held(declared, recorded, plan)
            ) from None
        await marks.write({} if live.owners.taken else renewals)
        await self._unmark(declared, plan, live)
        seen = self._observed(declared, None, attrs.evolve(now, status=status))
        if seen.trouble and not declared.waits:
            self.console.warn(declared, seen.trouble)
            return attrs.evolve(seen, trouble=None)
        if unmet := self.changes(seen.inputs, declared.ignoring_changes_from(seen.inputs)):
            fields = ", ".join(declared.field(change.path) for change in unmet)
            return attrs.evolve(
                seen, trouble=f"the brokers accepted {fields}, and something else has removed it at once"
            )
        return seen

    def _writes(self, declared: Declaration, plan: _Plan, live: _Live) -> Iterator[Awaitable[None]]:
        """What is new comes first, and the password last of that: whoever can log in has its rights and its limits."""
        client, wanted, going = self._kafka(declared), plan.wanted, plan.going
        name, old_name = user_name(wanted.principal), user_name(going.principal)
        if plan.access.add:
            yield client.bindings.change(plan.access.add, ())
        if plan.quotas:
            yield client.quotas.change(name, plan.quotas)
        if plan.sets_password:
            yield client.credentials.set(name, declared.spec["password"], wanted.mechanisms, live.state.credentials)
        if going.mechanisms:
            yield client.credentials.remove(old_name, going.mechanisms)
        if going.quotas:
            yield client.quotas.change(old_name, dict.fromkeys(going.quotas))
        if going.bindings:
            yield client.bindings.change((), going.bindings)
            yield plan.access.put_back_what_others_declare()
        plan.access.shared.withdraw(parts_of_user(attrs.evolve(going, bindings=frozenset())))

    async def _after_writing(self, declared: Declaration, plan: _Plan) -> _Live:
        client, wanted = self._kafka(declared), plan.wanted
        state, everyones = await asyncio.gather(
            _state_of(client, wanted), client.bindings.of_principal(EVERYONE) if wanted.bindings else _nothing()
        )
        applying = AclIndex(state.bindings | everyones)
        return _Live(
            state=state, applying=applying, has_password=True, earlier=wanted, earlier_state=state, status=UserStatus()
        )

    async def delete(self, declared: Declaration, seen: Observed | None, disposal: Disposal) -> None:
        if seen:
            self.console.refuse_if_cancelled()
            plan = self._plan(declared, seen.live, seen.live.place, deleting=True)
            if lost := seen.live.owners.loss(owned_parts(seen.live.earlier)):
                self.console.warn(declared, lost)
            for write in self._writes(declared, plan, seen.live):
                await write
            await self._unmark(declared, plan, seen.live)


async def _nothing() -> frozenset[Binding]:
    return frozenset()


async def _state_of(client: "KafkaClient", user: WantedUser) -> UserState:
    """Asks only for the sorts of things that it has, since a cluster may lack the others, or hide them."""
    principal, name = user.principal, user_name(user.principal)
    return UserState(
        principal=principal,
        bindings=await client.bindings.of_principal(principal) if user.bindings else frozenset(),
        credentials=await client.credentials.of(name) if user.mechanisms else {},
        quotas=await client.quotas.of(name) if user.quotas else {},
    )


def _still_held(declared: Declaration, recorded: Recorded | None, plan: _Plan) -> Json:
    """The inputs by which state remembers, after a failure, what is yet to be removed."""
    going, spec = plan.going, declared.spec
    if not going or not recorded:
        return {}
    if going.principal != plan.wanted.principal:
        return (
            dict.fromkeys(spec) | recorded.as_intended.spec | {"password": SOME_PASSWORD if going.mechanisms else None}
        )
    held = {"acls": [*spec.get("acls", ()), *raw_entries(going.bindings)]} | quota_spec(
        {**going.quotas, **plan.wanted.quotas}
    )
    return held | ({"password": spec.get("password", SOME_PASSWORD), "mechanism": None} if going.mechanisms else {})
