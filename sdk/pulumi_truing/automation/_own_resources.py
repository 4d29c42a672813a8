"""Entries for Truing's resources: the engine's steps, joined with what the lifecycle core found."""

from collections.abc import Iterable, Iterator, Mapping

import attrs

from pulumi_truing.automation._events import Steps
from pulumi_truing.automation._plan import Entry
from truing.kinds.risk import Risk
from truing_provider.lifecycle.reporting.findings import Finding, Impact, Operation

Claims = Mapping[str, Finding]  # by place

_ADOPTED = "It exists already, and is taken over."
_REPLACED = "It is deleted and created anew."
_SUCCEEDED = "The resource is replaced."


def claims_in(findings: Iterable[Finding]) -> Claims:
    return {place: finding for finding in findings for place in finding.claims}


def entries(resource: Steps, findings: Iterable[Finding], claims: Claims) -> Iterator[Entry]:
    """One for each thing that changes. A state-only update has no finding with an operation, and so no entry."""
    things: dict[str, list[Finding]] = {}
    for finding in findings:
        # Under an alias, state knows the resource by another name than the engine now does.
        things.setdefault(resource.key if finding.thing == finding.resource else finding.thing, []).append(finding)
    for thing, found in things.items():
        if entry := _entry(resource, thing, found, claims):
            yield entry


def _entry(resource: Steps, thing: str, found: list[Finding], claims: Claims) -> Entry | None:
    edit = _first(found, Operation.REPLACE, Operation.UPDATE)
    arrival = _first(found, Operation.ADOPT, Operation.CREATE)
    deletion = _first(found, Operation.DELETE, Operation.FORGET)
    refusals = [text for each in found if each is not deletion for text in each.refusals]
    if deletion:
        # When the engine alone asks for a replace, the create takes the very object that the delete then looks for.
        keeps_own = resource.creates_first and not (edit and edit.operation is Operation.REPLACE)
        heirs = [claims[place] for place in deletion.vacates if place in claims]
        if heir := next((each for each in heirs if keeps_own or each.thing != thing), None):
            reason = "The new resource" if heir.thing == thing else "Another resource of this stack"
            deletion = Finding(operation=Operation.FORGET, reason=f"{reason} takes it over, so nothing is deleted.")
        refusals += deletion.refusals
    if deletion and (edit or arrival):
        main = _replacement(edit, arrival, deletion)
    elif not (main := edit or arrival or deletion or Finding()).operation and not refusals:
        return None
    operation = main.operation or (Operation.UPDATE if resource.steps[0].old else Operation.CREATE)
    reason = main.reason or (_ADOPTED if operation is Operation.ADOPT else "")
    if refusals:
        reason = " ".join(f"{text.rstrip('.')}." for text in dict.fromkeys(refusals))
    return Entry(
        urn=resource.urn,
        kind=found[0].kind or resource.own_kind or "",
        name=found[0].address or resource.name,
        operation=operation,
        risk=Risk.REFUSED if refusals else main.risk,
        reason=reason,
        changes=main.changes,
        impact=main.impact,
        warnings=tuple(dict.fromkeys(text for each in found for text in each.warnings)),
    )


def _replacement(edit: Finding | None, arrival: Finding | None, deletion: Finding) -> Finding:
    changes = {change.path: change for change in edit.changes} if edit else {}
    destroys = deletion.risk is Risk.DATA_LOSS
    if not destroys and edit and edit.operation is Operation.REPLACE:  # they touch only the new one
        changes = {path: attrs.evolve(each, risk=min(each.risk, Risk.CAUTION)) for path, each in changes.items()}
    adoption = arrival if arrival and arrival.operation is Operation.ADOPT else None
    changes |= {change.path: change for change in adoption.changes} if adoption else {}
    holds_messages = deletion.impact is not None and not deletion.impact.mirrored
    impact: Impact | None = deletion.impact if holds_messages else None
    return Finding(
        operation=Operation.REPLACE,
        risk=max(Risk.CAUTION, deletion.risk, *(change.risk for change in changes.values())),
        reason=_REPLACED if destroys else f"{_SUCCEEDED} {deletion.reason}",
        changes=tuple(changes.values()),
        impact=impact or (adoption.impact if adoption else None) or (edit.impact if edit else None),
    )


def _first(found: list[Finding], *operations: Operation) -> Finding | None:
    return next((each for operation in operations for each in found if each.operation is operation), None)
