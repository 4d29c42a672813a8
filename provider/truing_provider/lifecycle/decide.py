"""The one decision. A check and a diff raise its refusals, a report writes it down, and a write makes it again."""

import operator
import os

import attrs

from truing.errors import TruingError
from truing.kinds.changes import Risk, changes
from truing.kinds.unknown import holds_unknown
from truing_provider.causes import cause
from truing_provider.findings import ALREADY_GONE, Impact, Operation
from truing_provider.lifecycle import guard, ownership
from truing_provider.lifecycle.claims import Claims, Terms
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision, Disposal, Driver, Loss, Remark, Stake, WrongPlace
from truing_provider.lifecycle.journal import loss_key
from truing_provider.lifecycle.ownership import Mark, Observed
from truing_provider.lifecycle.property_paths import value_at

DELETE_UNREACHABLE = "TRUING_DELETE_UNREACHABLE"
_BESIDE_INPUTS = operator.attrgetter("type", "owner", "options", "cluster")
# An import is meant to change nothing, so this needs consent even where no message would go today.
_UNDECLARED = Loss(None, "It was imported with that value, which the program does not declare")
_RETAINED = "retain_on_delete now keeps it when its resource is removed, and lets another stack adopt it."
_REAPPLIED = "No field changes, but it is applied again: the last `up` failed, or its mark of ownership is renewed."


@attrs.frozen(kw_only=True)
class Purpose:
    writing: bool = False  # it is carried out at once, so what cannot be reached is an error
    again: bool = False  # the thing has changed under the last attempt
    live: bool = False  # also a thing whose inputs are as in state is compared with what is live
    impact: bool = False
    surveys: bool = False  # an adoption also tells what else there is in its place
    approved: frozenset[str] = frozenset()


async def decide(
    driver: Driver, declared: Declaration | None, recorded: Recorded | None, claims: Claims, purpose: Purpose
) -> Decision:
    """With nothing `declared` it is a deletion, which may be carried out only when the `claims` are complete."""
    if declared is None:
        assert recorded is not None
        return await _Deletion(driver, recorded, claims, purpose).decide()
    return await _Edit(driver, declared, recorded, claims, purpose).decide()


def from_state(driver: Driver, declared: Declaration, recorded: Recorded | None) -> Decision:
    """As far as state alone tells."""
    if recorded is None:
        protections = guard.switched_off(declared, None)
        return Decision(declared=declared, recorded=None, operation=Operation.CREATE, protections=protections)
    old = recorded.declared
    declared = declared.following(old).ignoring_changes_from(old.inputs)
    found = driver.changes(old.inputs, declared)
    return Decision(
        declared=declared,
        recorded=recorded,
        operation=Operation.UPDATE if found or recorded.failure else None,
        changes=found,
        protections=guard.switched_off(declared, old),
        state_only=settings_differ(declared, old),
        place=recorded.cluster,
        adopted=recorded.adopted,
    )


def settings_differ(declared: Declaration, old: Declaration) -> bool:
    if _BESIDE_INPUTS(declared) != _BESIDE_INPUTS(old):
        return True
    if declared.inputs == old.inputs:
        return False
    return declared.settings != old.settings and bool(changes(declared.type.settings, old.settings, declared.settings))


def unreachable(driver: Driver, declared: Declaration, error: TruingError) -> str:
    """For a refresh or a deletion. Raises, unless the user asked to forget what cannot be reached: then says so."""
    if (outage := driver.outage(declared, error)) is None:
        raise error
    if not outage.may_be_gone:
        raise TruingError(f"{error}. {outage.advice}".rstrip(". "))
    if os.environ.get(DELETE_UNREACHABLE, "").strip().lower() not in ("true", "1"):
        raise TruingError(
            f"{error}. It stays in the stack. {outage.advice}If its cluster is gone for good, run again with "
            f"{DELETE_UNREACHABLE}=true to drop it from the stack"
        )
    return f"dropped from the stack, as {DELETE_UNREACHABLE} asks: {error}"


class _Edit:
    """A create, an adoption, an update or a replace."""

    def __init__(
        self, driver: Driver, declared: Declaration, recorded: Recorded | None, claims: Claims, purpose: Purpose
    ) -> None:
        self._driver, self._recorded, self._claims, self._purpose = driver, recorded, claims, purpose
        self._decision = from_state(driver, declared, recorded)

    async def decide(self) -> Decision:
        decision, driver, recorded = self._decision, self._driver, self._recorded
        declared, reached = decision.declared, False
        if recorded and driver.marks and Mark.of(declared) != Mark.of(recorded.declared):
            decision.operation = Operation.UPDATE
        try:
            if driver.can_reach(declared):
                await self._observe()
                reached = True
        except TruingError as error:
            self._go_on_without(error)
        for change in [] if decision.refusals else decision.changes:
            if change.risk is Risk.REFUSED and not change.replaces:
                decision.refuse(guard.edit_refusal(decision.declared, change))
        if recorded and decision.operation and not decision.refusals:
            self._replace_if_forced()
        try:
            if reached and decision.operation and not decision.refusals:
                await self._try_out()
        except TruingError as error:
            self._go_on_without(error)
        if decision.operation and (self._purpose.impact or not decision.refusals):
            await self._weigh(reached)
        return decision

    def _go_on_without(self, error: TruingError) -> None:
        decision, driver = self._decision, self._driver
        outage = None if isinstance(error, WrongPlace) else driver.outage(decision.declared, error)
        if outage is None:
            decision.refuse(str(error))
            return
        is_local = bool(decision.changes) and all(change.path in driver.local for change in decision.changes)
        if self._purpose.writing and is_local and self._recorded and not self._recorded.failure:
            decision.operation = None  # so that data can be protected while its place is away
        elif self._purpose.writing and decision.operation:
            raise error
        text = f"it, and others like it, could not be checked against {outage.summary}"
        decision.remarks.append(Remark(text, unchecked=True))

    async def _observe(self) -> None:
        decision, driver, recorded, purpose = self._decision, self._driver, self._recorded, self._purpose
        declared, is_edited = decision.declared, decision.operation is not None
        is_taking = recorded and (recorded.imported or ownership.adoption(declared, recorded) == "force")
        looks = is_edited or purpose.live or driver.marks or bool(is_taking and driver.keeps_marks_apart(declared))
        try:
            if looks:
                decision.place = await driver.locate(declared, recorded)
        finally:
            terms = guard.terms(driver, declared, declared, consents=declared.allows_data_loss)
            decision.claims = await driver.claims(declared, decision.place)
            decision.refuse(self._claims.add(declared, decision.claims, terms))
            if (shares := driver.shares(declared, decision.place)) and not decision.refusals:
                self._claims.share(declared, shares)
                decision.refuse(driver.rivalry(declared, decision.place))
        if shares and self._claims.withdrawers(shares):  # by a resource that could not know of this one yet
            looks = is_edited = True
        if not looks or decision.refusals or (recorded and declared.address != recorded.declared.address):
            return
        seen = await driver.observe(declared, recorded, fresh=purpose.again or (is_edited and recorded is not None))
        if recorded and not is_edited and not self._needs_comparing(recorded, seen):
            return
        if seen and purpose.live and recorded and not seen.going:
            seen = await driver.examine(declared, seen)
        await self._compare(seen)

    def _needs_comparing(self, recorded: Recorded, seen: Observed | None) -> bool:
        """For a resource whose inputs have not changed."""
        decision, live = self._decision, self._purpose.live
        declared = decision.declared
        if seen is None:
            return True
        if (stack := ownership.lost_to(declared, recorded, seen)) and ownership.adoption(declared, recorded) != "force":
            decision.remarks.append(
                Remark(f"it now belongs to the stack {stack}; remove the resource from this program")
            )
            return live and bool(self._driver.changes(seen.inputs, declared.ignoring_changes_from(seen.inputs)))
        # One that no operator has ever answered for is left to a refresh, or to its next edit.
        is_broken = seen.repairable or (seen.trouble and seen.status and declared.waits)
        if live or is_broken or self._needs_marking(recorded, seen):
            return True
        if seen.trouble:
            decision.remarks.append(Remark(seen.trouble))
        return False

    def _needs_marking(self, recorded: Recorded, seen: Observed) -> bool:
        declared = self._decision.declared
        is_foreign = seen.mark is not None and not seen.is_marked_by(declared)  # an import leaves the releaser's mark
        is_due = (recorded.imported and self._decision.state_only) or (seen.unowned and bool(declared.adopts))
        return seen.going or not ownership.holds(recorded, seen) or (seen.markable and (is_foreign or is_due))

    async def _compare(self, seen: Observed | None) -> None:
        decision, driver, recorded = self._decision, self._driver, self._recorded
        declared, is_remains = decision.declared, seen is None or seen.going
        if is_remains:
            decision.going, seen = seen, await driver.remains(declared, recorded)
        # What its own thing has left behind, or is about to, is the resource's own.
        is_own = is_remains and (
            decision.going.is_marked_by(declared) if decision.going else bool(recorded and recorded.uid)
        )
        is_own = is_own and not (seen and seen.unowned)
        decision.takes_over = is_own or bool(ownership.adoption(declared, recorded))
        decision.seen = seen
        if seen is None:
            decision.operation, decision.changes, decision.adopted = Operation.CREATE, [], False
            decision.reason = "It was deleted outside Pulumi, and is created again." if recorded else ""
            if declared.adopts and not recorded and not decision.going:
                decision.reason = "It was to be adopted, but does not exist, so it is created."
            return
        if not is_own:
            decision.refuse(ownership.refusal(declared, None if is_remains else recorded, seen))
        if stack := ownership.taken_from(declared, recorded, seen):
            told = f'adopt="force" takes it from the stack {stack}, which can then no longer change or delete it'
            decision.remarks.append(Remark(told, Risk.CAUTION))
        if seen.inherited:
            declared = attrs.evolve(declared, inherited=seen.inherited)
        decision.declared = declared.ignoring_changes_from(seen.inputs)
        edits, decision.changes = decision.changes, driver.compare(decision, seen)
        if recorded and not is_remains and not seen.unowned and ownership.is_recorded(recorded, seen):
            self._update(recorded, seen, is_edited=bool(edits))
            return
        decision.operation = Operation.ADOPT
        is_kept = is_own or (seen.is_marked_by(declared) and not seen.unowned)
        decision.adopted = decision.adopted or seen.adopted or not is_kept
        decision.takes_over = decision.takes_over or seen.unowned
        if (forcing := [each for each in decision.changes if each.replaces]) and not (recorded and decision.going):
            decision.refuse(guard.takeover_refusal(decision.declared, forcing))

    def _update(self, recorded: Recorded, seen: Observed, *, is_edited: bool) -> None:
        decision = self._decision
        declared = decision.declared
        is_broken = seen.trouble and (seen.repairable or declared.waits)
        is_marked = seen.markable or self._driver.keeps_marks_apart(declared)
        is_remarked = is_marked and Mark.of(declared) != Mark.of(recorded.declared)
        is_released = declared.options.retain_on_delete and not recorded.declared.options.retain_on_delete
        if is_broken and not decision.changes:
            decision.reason = f"It does not work, so it is applied again: {seen.trouble}."
        elif seen.trouble and not decision.changes:
            decision.remarks.append(Remark(seen.trouble))
        if decision.changes or is_broken or recorded.failure or is_remarked or self._needs_marking(recorded, seen):
            decision.operation = Operation.UPDATE
            decision.reason = decision.reason or ("" if decision.changes else _RETAINED if is_released else _REAPPLIED)
        else:  # the program has come to say what is live
            decision.operation, decision.state_only = None, decision.state_only or is_edited

    def _replace_if_forced(self) -> None:
        decision, driver = self._decision, self._driver
        assert self._recorded
        if not (forcing := [change for change in decision.changes if change.replaces]):
            return
        declared, old = decision.declared, self._recorded.declared
        if self._purpose.writing:  # the diff saw no need, so the engine will not delete it
            decision.refuse(guard.takeover_refusal(declared, forcing))
        else:
            decision.refuse(guard.replacement_refusal(driver, declared, old, forcing))
        if not decision.refusals:
            decision.operation = Operation.REPLACE
            decision.delete_first = driver.deletes_first(old, declared)

    async def _try_out(self) -> None:
        """Asks the place, and whoever acts there, about the write."""
        decision, driver, purpose = self._decision, self._driver, self._purpose
        if purpose.writing:
            return
        target = await self._successor() if decision.operation is Operation.REPLACE else decision
        works_as_it_is = target.seen and target.seen.status and not target.seen.trouble and not target.changes
        if not target.refusals and not works_as_it_is:
            target.remarks += await driver.objections(target)
        # A create that follows at once, and is conditional, finds the same.
        is_imminent = driver.marks and decision.declared.program.applying and self._recorded is None
        if not target.refusals and not is_imminent:
            target.remarks += await driver.dry_run(target, Mark.of(target.declared, "dry-run"))
        if target is not decision:
            decision.remarks += target.remarks
            decision.unconsented += target.unconsented
            decision.losing += target.losing
            paths = {change.path for change in target.changes}
            decision.changes = [
                each for each in decision.changes if each.replaces or each.path not in paths
            ] + target.changes

    async def _successor(self) -> Decision:
        """The create that follows, or comes before, the deletion of a replace."""
        decision, driver = self._decision, self._driver
        assert self._recorded
        declared, old = decision.declared, self._recorded.declared
        edit = _Edit(driver, declared, None, self._claims, self._purpose)
        before, after = [await driver.claims(each, decision.place) for each in (old, declared)]
        is_same = bool(before) and before[-1].is_surely(after[-1])
        is_vacated = is_same and not guard.terms(driver, old, declared, consents=True).keeps_data
        seen = await driver.observe(declared, None, fresh=False)
        if declared.address == old.address and seen:
            seen = attrs.evolve(seen, going=True, mark=None)
        if is_vacated and (seen is None or seen.going):
            edit._decision.going = seen
        else:
            await edit._compare(seen)
            await edit._weigh(True)
        edit._decision.recorded = self._recorded
        return edit._decision

    async def _weigh(self, reached: bool) -> None:
        """Loss needs consent. Where nothing could be observed, the write judges it."""
        decision, purpose = self._decision, self._purpose
        declared = decision.declared
        is_replace = decision.operation is Operation.REPLACE
        if is_replace and self._driver.data:  # its own data is the deletion's to count
            return
        if reached or purpose.impact:
            decision.stake = await self._driver.stake(decision, impact=purpose.impact)
        for index, change in enumerate(decision.changes):
            if (loss := decision.stake.losses.get(change.path)) and loss.count != 0 and change.risk < Risk.DATA_LOSS:
                change = decision.changes[index] = attrs.evolve(change, risk=Risk.DATA_LOSS)
            is_judged = loss is not None if is_replace else not change.replaces
            if change.risk is not Risk.DATA_LOSS or not is_judged or holds_unknown(change.new) or not reached:
                continue
            decision.losing.append(change)
            if self._recorded and purpose.impact:
                edits = self._driver.changes(self._recorded.as_intended.inputs, declared)
                decision.puts_back = decision.puts_back or all(each.path != change.path for each in edits)
            if self._recorded and self._recorded.imported and value_at(declared.inputs, change.path) is None:
                loss = loss if loss and loss.count != 0 else _UNDECLARED
            if loss_key(declared, change) not in purpose.approved:
                decision.unconsented += filter(None, [guard.unconsented(declared, change, loss)])


class _Deletion:
    def __init__(self, driver: Driver, recorded: Recorded, claims: Claims, purpose: Purpose) -> None:
        self._driver, self._recorded, self._claims, self._purpose = driver, recorded, claims, purpose
        old = recorded.declared
        self._terms = claims.terms_for(old) or claims.standing_terms(old) or Terms(consents=old.allows_data_loss)
        self._keeps_data = self._terms.keeps_data
        self._decision = Decision(declared=old, recorded=recorded, operation=Operation.DELETE, place=recorded.cluster)

    async def decide(self) -> Decision:
        decision, driver, old = self._decision, self._driver, self._recorded.declared
        try:
            reason = await self._reason_to_stay()
        except TruingError as error:
            try:
                decision.remarks.append(Remark(reason := unreachable(driver, old, error)))
            except TruingError as failure:
                if self._purpose.writing:
                    raise
                decision.unreachable = str(failure)
                self._judge_unseen(error)
                return decision
        if reason:
            decision.operation, decision.reason, decision.claims = Operation.FORGET, reason, []
        elif self._keeps_data or driver.keeps_data(old, decision.seen):
            decision.reason = decision.reason or f"{driver.keeping} leaves its {driver.data}."
            decision.reason, decision.claims = f"Only the object goes: {decision.reason}", decision.claims[:1]
        else:
            decision.stake = await driver.stake(decision, impact=self._purpose.impact)
            self._guard()
        return decision

    async def _reason_to_stay(self) -> str | None:
        decision, driver, recorded = self._decision, self._driver, self._recorded
        old = recorded.declared
        if old.options.retain_on_delete or self._terms.keeps_all:
            return f"{'retain_on_delete' if old.options.retain_on_delete else 'A protection'} leaves it as it is."
        if not driver.marks and (self._keeps_data or driver.keeps_data(old)):
            return f"{driver.keeping} leaves the {driver.noun} and its {driver.data}."
        own = decision.claims = await driver.claims(old, recorded.cluster)
        others = [
            (claim, claimant, theirs)
            for claim in own
            for claimant, theirs in self._claims.on(claim)
            if claimant.key != self._terms.makes_way_for and not (claimant.only_reads and self._terms.makes_way_for)
        ]
        if any(claimant.only_reads and claim.is_surely(theirs) for claim, claimant, theirs in others):
            return "The program still reads it, so nothing is deleted."
        if any(claim is own[0] and claim.is_surely(theirs) for claim, _, theirs in others):
            return "A resource of this stack takes it over, so nothing is deleted."
        await driver.locate(old, recorded)
        if (seen := await driver.observe(old, recorded, fresh=self._purpose.again)) is None:
            decision.disposal = Disposal.DELETE_IF_EMPTY  # of what it may have left behind
            return ALREADY_GONE
        if not ownership.holds(recorded, seen) or (seen.mark and seen.mark.releasable):
            if not seen.is_marked_by(old):
                stack = ownership.lost_to(old, recorded, seen)
                why = f"{seen.title} belongs to the stack {stack}" if stack else f"{seen.title} has lost its mark"
                why = why if stack or ownership.is_recorded(recorded, seen) else ownership.stranger(seen)
                decision.remarks.append(Remark(f"{why}, so it is only dropped from this stack"))
            return "It is no longer this resource's, and is left as it is."
        decision.seen = seen
        for claim, claimant, theirs in others:
            if not claim.is_surely(theirs):
                if await driver.is_apart(old, seen, theirs):
                    continue
                doubt = f"{claimant.subject} has the same name, and the two clusters cannot be told apart"
                decision.remarks.append(Remark(f"its data is not deleted: {doubt}"))
            else:
                decision.successor = theirs
            self._keeps_data, decision.reason = True, f"{claimant.subject} takes over its {driver.data or 'place'}."
            if claim is own[0]:
                return decision.reason
        return None

    def _judge_unseen(self, error: TruingError) -> None:
        driver, old = self._driver, self._recorded.declared
        holds_data = driver.data and not self._keeps_data and not driver.keeps_data(old)
        loss = Loss(None, f"may hold {driver.data}, for they could not be counted ({cause(error)})")
        impact = Impact(unchecked=(old.scrub(f"It could not be read: {cause(error)}"),))
        self._decision.stake = Stake(losses={(): loss} if holds_data else {}, impact=impact)
        self._guard()

    def _guard(self) -> None:
        decision, driver = self._decision, self._driver
        stake = decision.stake
        consents = self._terms.consents or guard.is_named_for_loss(decision.declared)
        decision.disposal = Disposal.DELETE if consents else Disposal.DELETE_IF_EMPTY
        loss = stake.losses.get(())
        decision.stake = attrs.evolve(stake, risk=max(stake.risk, Risk.DATA_LOSS if loss else Risk.CAUTION))
        along = f" with its {driver.data}" if loss and driver.data else ""
        decision.reason = stake.reason or f"The {driver.noun} is deleted{along}."
        if loss and not consents:
            decision.refuse(guard.deletion_refusal(driver, self._recorded, loss))
