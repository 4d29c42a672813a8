"""The life of one thing, be it a resource or a member of a set: its decisions are made, told and carried out here."""

import contextlib
from collections.abc import Iterator

import attrs

from truing.errors import TruingError
from truing.kinds.changes import Risk
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem, validate
from truing.kube import Json
from truing_provider.findings import Finding, Operation
from truing_provider.lifecycle import guard, ownership
from truing_provider.lifecycle.alike import once_for_alike
from truing_provider.lifecycle.claims import Claims
from truing_provider.lifecycle.decide import Purpose, decide, unreachable
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision, Disposal, Drivers, InDoubt, Refused, Remark, Stale
from truing_provider.lifecycle.journal import Journal, finding_of, note_write
from truing_provider.lifecycle.ownership import Mark, Observed
from truing_provider.lifecycle.property_paths import covers

# Each write names the version that it was judged on, and a controller's status write makes that stale.
_ATTEMPTS = 10


class Things:
    """Its errors neither name the resource nor hide secrets, which its callers do."""

    def __init__(self, drivers: Drivers, claims: Claims, purpose: Purpose, journal: Journal | None) -> None:
        self.drivers, self.claims, self.journal, self.console = drivers, claims, journal, drivers.console
        self._purpose = purpose

    def validate(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        driver = self.drivers.of(declared)
        declared, problems = driver.complete(declared, old_inputs)
        problems += _problems_of_spec(declared) + validate(declared.type.settings, declared.settings)
        if old_inputs:
            problems = [each for each in problems if not any(covers(path, each.path) for path in declared.ignored)]
            declared = declared.ignoring_changes_from(old_inputs)
        for each in [] if problems else [*driver.review(declared), *map(Remark, guard.accepted_in_vain(declared))]:
            if isinstance(each, Remark):
                self.console.warn(declared, each.text)
            else:
                problems.append(each)
        return declared, problems

    async def plan(self, declared: Declaration | None, recorded: Recorded | None) -> Decision:
        """Raises its refusals, unless a report is being made."""
        decision = await self.decide(declared, recorded)
        if self.journal:
            self.journal.record(decision)
        if self.journal and declared and self._purpose.surveys:
            planned = Recorded(declared=decision.declared, cluster=decision.place)
            is_adopted = decision.operation is Operation.ADOPT
            if around := await self.drivers.of(declared).surroundings(planned, listing=is_adopted):
                self.journal.note(declared, around)
        self._tell(decision)
        if declared and recorded and declared.program.applying and not (decision.differs or self.journal):
            await self.drivers.of(declared).renew_mark(decision.declared, recorded)  # The engine calls no more.
        if declared and recorded and decision.operation is Operation.REPLACE:
            old = recorded.declared
            terms = guard.terms(self.drivers.of(old), old, declared, consents=declared.allows_data_loss)
            self.claims.settle(old, attrs.evolve(terms, makes_way_for=declared.key if decision.delete_first else None))
        return decision

    async def decide(self, declared: Declaration | None, recorded: Recorded | None, **purpose: bool) -> Decision:
        subject = declared or (recorded and recorded.declared)
        assert subject
        wanted = attrs.evolve(self._purpose, **purpose) if purpose else self._purpose  # type: ignore[arg-type]
        return await decide(self.drivers.of(subject), declared, recorded, self.claims, wanted)

    async def write(self, declared: Declaration, recorded: Recorded | None, token: str) -> Recorded:
        """Raises if nothing was written. After that it returns, with any failure, so that the thing reaches state."""
        with _failure_noted(declared, deletion=False):
            result = await self._write(declared, recorded, token)
        note_write(declared, result.failure, is_recorded=True)
        return result

    async def _write(self, declared: Declaration, recorded: Recorded | None, token: str) -> Recorded:
        driver = self.drivers.of(declared)
        if recorded is None:
            self.claims.settle(declared, None)  # a replace has made way, and no later deletion is a part of it
        attempt: Recorded | None = None
        for number in range(_ATTEMPTS):
            try:
                decision = await self.decide(declared, recorded, writing=True, again=number > 0)
            except TruingError as error:
                if attempt is None:
                    raise
                # What made the last attempt stale may have been that attempt itself, with its answer lost.
                return attrs.evolve(attempt, failure=f"it is not known whether it was stored: {error}")
            self._tell(decision)
            if recorded and not decision.operation:
                await driver.renew_mark(decision.declared, recorded)
                status = decision.seen.status if decision.seen else recorded.status
                return attrs.evolve(
                    recorded, declared=decision.declared, cluster=decision.place, status=status, intended=None
                )
            uid = decision.seen.uid if decision.seen else None
            is_marked = bool(uid and recorded and recorded.imported)
            result = Recorded(
                declared=decision.declared,
                token=token if driver.marks or driver.keeps_marks_apart(declared) else None,
                cluster=decision.place,
                adopted=decision.adopted,
            )
            attempt = attrs.evolve(result, uid=uid, token=recorded.token if recorded and is_marked else result.token)
            try:
                return await self._apply(decision, result, token)
            except Stale:
                continue
            except InDoubt as doubt:
                inputs = decision.declared.inputs | doubt.inputs
                return attrs.evolve(attempt, declared=declared.with_inputs(inputs), uid=doubt.uid, failure=str(doubt))
        raise TruingError(f"it changed under each of {_ATTEMPTS} attempts to write it; run again")

    async def _apply(self, decision: Decision, result: Recorded, token: str) -> Recorded:
        declared, driver = decision.declared, self.drivers.of(decision.declared)
        if going := decision.going:
            try:
                if going.is_marked_by(declared):  # any permission to delete its data is withdrawn
                    await driver.delete(declared, going, Disposal.KEEP)
                await driver.until_gone(declared, going)
            except TruingError as error:
                if isinstance(error, Stale) or decision.recorded is None:
                    raise
                raise InDoubt(str(error), decision.recorded.uid) from None
        seen = await driver.apply(decision, Mark.of(declared, token))
        observed = driver.as_seen(declared, seen)
        for change in [] if seen.trouble else driver.changes(seen.inputs, declared.ignoring_changes_from(seen.inputs)):
            told = f"{declared.field(change.path)} is stored as {declared.show(change.path, change.old)}"
            self.console.warn(
                declared, f"{told}, for something else changed it; name it in ignore_changes to accept that"
            )
        return attrs.evolve(
            result, declared=observed, uid=seen.uid, status=seen.status, failure=seen.trouble, defaulted=seen.defaulted
        )

    async def delete(self, recorded: Recorded) -> None:
        with _failure_noted(recorded.declared, deletion=True):
            await self._delete(recorded)
        note_write(recorded.declared, None, deletion=True)

    async def _delete(self, recorded: Recorded) -> None:
        declared = recorded.declared
        driver = self.drivers.of(declared)
        for number in range(_ATTEMPTS):
            decision = await self.decide(None, recorded, writing=True, again=number > 0)
            self._tell(decision)
            try:
                if decision.operation is Operation.DELETE or decision.disposal is not Disposal.KEEP:
                    await driver.delete(declared, decision.seen, decision.disposal)
                if decision.seen and decision.successor:
                    await driver.hand_over(declared, decision.seen, decision.successor)
            except Stale:
                continue
            except TruingError as error:
                self.console.warn(declared, unreachable(driver, declared, error))
            if decision.operation is Operation.FORGET:
                await self.release(recorded)
            return
        raise TruingError(f"it changed under each of {_ATTEMPTS} attempts to delete it; run again")

    async def release(self, recorded: Recorded) -> None:
        """Lets other stacks adopt what has left this one, unless another of its resources has come for it."""
        if (driver := self.drivers.of(recorded.declared)).keeps_marks_apart(recorded.declared):
            claims = await driver.claims(recorded.declared, recorded.cluster)
            if not any(map(self.claims.on, claims)):
                await driver.release_mark(recorded)

    async def read(self, recorded: Recorded) -> Recorded | None:
        """The record, corrected by what is live; None only if the thing is definitely gone. A report hears of drift."""
        old, driver = recorded.as_intended, self.drivers.of(recorded.declared)
        try:
            await driver.locate(old, recorded)
            seen = await driver.observe(old, recorded, fresh=False)
            if seen is None and recorded.uid and (left := await driver.remains(old, recorded)) and not left.unowned:
                self.note_gone(old, None if left.assumed else left)
                # Dropped from state, it would need `adopt` to get its own data back.
                return attrs.evolve(recorded, failure=f"it was deleted outside Pulumi, but {left.title} is still there")
        except TruingError as error:
            self.console.warn(old, unreachable(driver, old, error))
            seen = None
        if self.journal and (around := await driver.surroundings(recorded)):
            self.journal.note(old, attrs.evolve(around, drift=True))
        if seen is None:
            self.note_gone(old)
            return None
        if stack := ownership.lost_to(old, recorded, seen):
            self._note_drift(old, trouble := f"it now belongs to the stack {stack}")
            self.console.warn(old, f"{trouble}; remove the resource from this program")
            return recorded
        if not ownership.is_recorded(recorded, seen):
            # It stays in state. Dropped, it would be created next, and a standing `adopt` would take the stranger.
            self._note_drift(old, trouble := ownership.stranger(seen))
            return attrs.evolve(recorded, failure=trouble)
        seen = await driver.examine(old, seen)
        observed = driver.as_seen(old, seen)
        wanted = attrs.evolve(old, inherited=observed.inherited).ignoring_changes_from(observed.inputs)
        has_drifted = bool(driver.changes(observed.inputs, wanted))
        if has_drifted or seen.trouble:
            self._note_drift(wanted, seen.trouble, observed)
        if seen.trouble and not self.journal:
            self.console.warn(old, seen.trouble)
        return attrs.evolve(
            recorded,
            declared=observed,
            intended=wanted.inputs if has_drifted else None,
            uid=seen.uid,
            status=seen.status,
            failure=seen.trouble if seen.repairable or old.waits else None,
        )

    def note_gone(self, old: Declaration, left: Observed | None = None) -> None:
        if self.journal:
            reason = f"It was deleted outside Pulumi{f', but {left.title} is still there' if left else ''}."
            risk = Risk.CAUTION if left else Risk.DATA_LOSS
            self.journal.note(old, Finding(drift=True, operation=Operation.DELETE, risk=risk, reason=reason))

    def _note_drift(self, wanted: Declaration, trouble: str | None, observed: Declaration | None = None) -> None:
        """Its changes read from what was declared to what is live, and it warns where undoing one risks data."""
        if self.journal is None:
            return
        driver, observed = self.drivers.of(wanted), observed or wanted
        warnings = [
            f"Putting {wanted.field(each.path)} back {'is refused' if each.replaces else 'risks data'}. {each.reason}"
            for each in driver.changes(observed.inputs, wanted)
            if each.risk >= Risk.DATA_LOSS
        ]
        finding = finding_of(driver.changes(wanted.inputs, observed), observed)
        finding = attrs.evolve(finding, drift=True, operation=Operation.UPDATE, warnings=tuple(wanted.scrub(warnings)))
        if trouble:
            reason = wanted.scrub(f"{trouble[0].upper()}{trouble[1:]}.")
            finding = attrs.evolve(finding, risk=max(finding.risk, Risk.CAUTION), reason=reason)
        self.journal.note(wanted, finding)

    def _tell(self, decision: Decision) -> None:
        declared = decision.declared
        if not self.journal and (refusals := decision.refusals or decision.unconsented):
            raise Refused("; ".join(refusals))
        for remark in decision.remarks:
            if remark.risk is not Risk.REFUSED:
                self.console.warn(declared, remark.text, unchecked=remark.unchecked)
        if self.journal:  # a report shows each change with its risk
            return
        is_replace = decision.operation is Operation.REPLACE
        for change in decision.changes:
            if holds_unknown(change.new) and change.risk >= Risk.DATA_LOSS:
                self.console.warn(
                    declared, f"{declared.field(change.path)} is not known yet; `up` judges it once it is"
                )
            elif change.risk is not Risk.SAFE and not holds_unknown(change.new) and (declared.in_set or not is_replace):
                outcome = ", so it is replaced" if change.replaces else f". {change.reason}"
                risk = min(change.risk, Risk.DATA_LOSS).value
                self.console.warn(declared, f"{risk}: {guard.describe(declared, [change])}{outcome}")


@once_for_alike
def _problems_of_spec(declared: Declaration) -> list[Problem]:
    return validate(declared.type.spec, declared.spec)


@contextlib.contextmanager
def _failure_noted(declared: Declaration, *, deletion: bool) -> Iterator[None]:
    try:
        yield
    except TruingError as error:
        note_write(declared, str(error), deletion=deletion, is_refused=isinstance(error, Refused))
        raise
