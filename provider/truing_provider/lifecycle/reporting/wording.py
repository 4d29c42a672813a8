"""Turns changes and errors into findings, leaving every secret out."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from truing.kinds.changes import Change, Risk
from truing.kinds.paths import Path, Verbatim
from truing.kinds.shape import MapOf, Record, Shape, holds_secret, shape_of
from truing.kinds.unknown import holds_unknown
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.reporting.findings import FieldChange, Finding, Impact, Operation, digest

# The settings that say what a thing is. The others only say how it is managed.
_DESCRIBING = ("name", "namespace", "brokers", "labels", "annotations")
_NOT_KNOWN = "The new value is not known yet; `up` judges it once it is."


def of_changes(operation: Operation, changes: Iterable[Change], declared: Declaration) -> Finding:
    fields, hidden = [], []
    for change in changes:
        unknown = holds_unknown(change.new)
        values = [change.old, None if unknown else change.new]
        if secret := change.secret or declared.is_secret(change.path):
            hidden.append(values)
        shown = [None, None] if secret else declared.scrub(values)
        if not secret and shown != values:
            hidden.append(values)
        # A refusal is a finding of its own. A change that could have been refused and was not is a replace.
        risk, reason = min(change.risk, Risk.DATA_LOSS), change.reason
        if unknown and risk is not Risk.SAFE:
            risk, reason = Risk.CAUTION, _NOT_KNOWN
        path = declared.scrub(declared.field(change.path))
        field = FieldChange(
            path=path, old=shown[0], new=shown[1], risk=risk, reason=reason, secret=secret, unknown=unknown
        )
        if not secret or field not in fields:
            fields.append(field)
    worst = max(fields, key=lambda field: field.risk, default=None)
    return Finding(
        operation=operation,
        changes=tuple(fields),
        risk=worst.risk if worst else Risk.SAFE,
        reason=worst.reason if worst else "",
        secrets=digest(hidden) if hidden else "",
    )


def with_impact(finding: Finding, impact: Impact | None) -> Finding:
    """A rule that newly selects Secrets deserves a look, though it only widens."""
    risk = Risk.CAUTION if impact and impact.exposes_secrets else Risk.SAFE
    return attrs.evolve(finding, impact=impact, risk=max(finding.risk, risk))


def given(declared: Declaration) -> list[Change]:
    """What a new thing is declared with, as changes from nothing."""
    settings = {key: value for key, value in declared.settings.items() if key in _DESCRIBING}
    return [
        *_leaves(shape_of(declared.type.settings), settings, (), secret=False),
        *_leaves(shape_of(declared.type.spec), declared.spec, (), secret=False),
    ]


def of_refusal(declared: Declaration, messages: Iterable[str]) -> tuple[str, ...]:
    return tuple(declared.scrub(each).removeprefix(f"{declared}: ") for each in messages)


def _leaves(shape: Shape | None, value: Any, path: Path, *, secret: bool) -> Iterator[Change]:
    if not isinstance(value, dict) or (path and not value):
        yield Change(path, None, value, Risk.SAFE, "", secret=secret or (shape is not None and holds_secret(shape)))
        return
    for key, inner in sorted(value.items()):
        if isinstance(shape, Record) and (field := shape.by_json_name.get(key)):
            yield from _leaves(field.shape, inner, (*path, key), secret=secret or field.secret)
        else:
            inner_shape = shape.value if isinstance(shape, MapOf) else None
            yield from _leaves(inner_shape, inner, (*path, Verbatim(key)), secret=secret)
