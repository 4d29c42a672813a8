"""Stands before a backend while a report is being made: it writes down each outcome, and lets refusals pass."""

import attrs

from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.validation import Problem
from truing_provider.lifecycle import differences
from truing_provider.lifecycle.backend import Backend
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.reporting import wording
from truing_provider.lifecycle.reporting.findings import Finding, Operation
from truing_provider.lifecycle.reporting.foresight import Foresight
from truing_provider.lifecycle.reporting.journal import Journal
from truing_provider.lifecycle.run import Run, key_of

_REAPPLIED = "No field changes, but it is applied again: the last `up` failed, or its mark of ownership is renewed."


class Reporter:
    def __init__(self, backend: Backend, run: Run, journal: Journal, foresight: Foresight) -> None:
        self._backend, self._run, self._journal, self._foresight = backend, run, journal, foresight

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        try:
            refusals = [declared.tell(problem) for problem in await self._backend.admit(declared, is_new=is_new)]
        except TruingError as error:
            refusals = [str(error)]
        if is_new:
            if (changes := self._run.judged.pop(key_of(declared), None)) is None:
                finding = wording.of_changes(Operation.CREATE, wording.given(declared), declared)
            else:
                finding = wording.of_changes(Operation.ADOPT, changes, declared)
            if not refusals:
                finding = wording.with_impact(finding, await self._foresight.impact(declared, changes))
            self._journal.note(declared, finding)
        if refusals:
            self._run.refused.add(key_of(declared))
        # Also with nothing to say: only then may the reader take silence about its diff for "no change".
        self._journal.note(declared, Finding(refusals=wording.of_refusal(declared, refusals)))
        return []

    async def review(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        old, refusals = recorded.declared, []
        try:
            if key_of(declared) not in self._run.refused:
                diff = await self._backend.review(declared, recorded, diff)
        except TruingError as error:
            refusals = [str(error)]
            self._run.refused.add(key_of(declared))
        judged = self._run.judged.pop(key_of(declared), diff.changes)
        if key_of(declared) in self._run.refused:
            # As an update it ends in the core's refusal to write, and a replace might first delete what depends on it.
            diff = Diff(changes=judged, reapply=True)
        if diff.changes or diff.reapply:
            operation = Operation.REPLACE if diff.replace_keys else Operation.UPDATE
            finding = attrs.evolve(
                wording.of_changes(operation, diff.changes, declared),
                refusals=wording.of_refusal(declared, refusals),
            )
            finding = wording.with_impact(finding, await self._foresight.impact(declared, diff.changes, old))
            self._journal.note(declared, attrs.evolve(finding, reason=finding.reason or _REAPPLIED))
        return diff

    async def read(self, recorded: Recorded) -> Recorded | None:
        seen = await self._backend.read(recorded)
        if finding := _drift(recorded, seen):
            self._journal.note(recorded.declared, attrs.evolve(finding, drift=True))
        if finding := await self._foresight.surroundings(recorded):
            self._journal.note(recorded.declared, finding)
        return seen


def _drift(recorded: Recorded, seen: Recorded | None) -> Finding | None:
    old = recorded.declared
    if seen is None:
        return Finding(operation=Operation.DELETE, risk=Risk.DATA_LOSS, reason="It was deleted outside Pulumi.")
    changes = differences.between(old.inputs, seen.declared)
    failure = seen.failure if seen.failure != recorded.failure else None
    if not changes and not failure:
        return None
    finding = wording.of_changes(Operation.UPDATE, changes, seen.declared.following(old))
    restored = attrs.evolve(old, inherited=seen.declared.inherited)
    warnings = [_undoing(old, change) for change in differences.between(seen.declared.inputs, restored)]
    finding = attrs.evolve(finding, warnings=tuple(filter(None, warnings)))
    if failure:
        reason = old.scrub(f"{failure[0].upper()}{failure[1:]}.")
        return attrs.evolve(finding, risk=max(finding.risk, Risk.CAUTION), reason=reason)
    return finding


def _undoing(declared: Declaration, change: Change) -> str | None:
    if change.risk < Risk.DATA_LOSS:
        return None
    outcome = "is refused" if change.risk is Risk.REFUSED else "risks data"
    return str(declared.scrub(f"Putting {declared.field(change.path)} back {outcome}. {change.reason}"))
