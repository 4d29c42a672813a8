"""Entries for resources of which only the engine's events tell."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
from pulumi.automation import OpType, StepEventMetadata

from pulumi_truing.automation import _values
from pulumi_truing.automation._events import Steps
from pulumi_truing.automation._plan import Entry
from truing.kinds.paths import Path, dotted
from truing.kinds.risk import Risk
from truing_provider.seam import FieldChange, Operation

_OUTCOMES = {
    OpType.REPLACE: (Operation.REPLACE, Risk.DATA_LOSS, "It is deleted, with whatever it holds, and created anew."),
    OpType.IMPORT_REPLACEMENT: (Operation.REPLACE, Risk.DATA_LOSS, "It is deleted, and another is imported."),
    OpType.CREATE: (Operation.CREATE, Risk.SAFE, ""),
    OpType.IMPORT: (Operation.ADOPT, Risk.SAFE, ""),
    OpType.UPDATE: (Operation.UPDATE, Risk.CAUTION, "Truing cannot judge what this does."),
    OpType.CREATE_REPLACEMENT: (Operation.CREATE, Risk.SAFE, ""),
}
_DELETED = (Operation.DELETE, Risk.DATA_LOSS, "It is deleted, with whatever it holds.")
_GONE = (Operation.DELETE, Risk.DATA_LOSS, "It was deleted outside Pulumi.")
_RETAINED = (Operation.FORGET, Risk.SAFE, "retain_on_delete leaves it as it is.")
_SUCCEEDED = (Operation.REPLACE, Risk.CAUTION, "A new one is created; retain_on_delete leaves the old one as it is.")


def entries(resource: Steps, *, drift: bool = False) -> Iterator[Entry]:
    operation = None
    if step := resource.find(*_OUTCOMES):
        operation, risk, reason = _OUTCOMES[step.op]
        if operation is Operation.REPLACE and step.old and step.old.retain_on_delete:
            operation, risk, reason = _SUCCEEDED
        if not (resource.type == "pulumi:providers:truing" and operation is Operation.UPDATE):  # only new credentials
            yield _entry(resource, operation, risk, reason, tuple(_changes(resource, step, risk, drift=drift)))
    for step in resource.deletions if operation is not Operation.REPLACE else ():
        yield _entry(resource, *(_GONE if drift else _RETAINED if step.old and step.old.retain_on_delete else _DELETED))


def _entry(
    resource: Steps, operation: Operation, risk: Risk, reason: str, changes: tuple[FieldChange, ...] = ()
) -> Entry:
    if resource.is_provider:
        risk, reason = Risk.SAFE, "It holds only settings; what they do to resources is listed with those."
        # Credentials are often given to a provider without being marked as secret.
        changes = tuple(attrs.evolve(each, old=None, new=None, secret=True, risk=risk) for each in changes)
    kind = resource.own_kind or resource.type
    return Entry(
        urn=resource.urn, kind=kind, name=resource.name, operation=operation, risk=risk, reason=reason, changes=changes
    )


def _changes(resource: Steps, step: StepEventMetadata, risk: Risk, *, drift: bool) -> Iterator[FieldChange]:
    old_inputs, old_outputs = (step.old.inputs or {}, step.old.outputs or {}) if step.old else ({}, {})
    new_inputs, new_outputs = (step.new.inputs or {}, step.new.outputs or {}) if step.new else ({}, {})
    named = {re.split(r"[.\[]", path)[0] for path in (*(step.diffs or ()), *(step.detailed_diff or ()))}
    # A provider gives a new resource's name a random ending, and another on each run.
    generated = re.compile(rf"{re.escape(resource.name)}-?[0-9a-f]{{7,8}}(\.\w+)?", re.IGNORECASE)
    for key in sorted({*old_inputs, *new_inputs, *named} - {""}):
        if key.startswith("__") or (named and key not in named):
            continue
        old, new = old_inputs.get(key), new_inputs.get(key)
        if old == new and key in named:  # so it is the live value that differs
            old, new = old_outputs.get(key, old), (new_outputs.get(key, new) if drift else new)
        hidden = any(_values.is_secret(outputs.get(key)) for outputs in (old_outputs, new_outputs))
        for path, before, after in _leaves((key,), old, new):
            secret = hidden or _values.holds_secret([before, after])
            if before == after and not (secret and _may_differ(dotted(path), step.detailed_diff)):
                continue
            is_generated = step.op is not OpType.UPDATE and isinstance(after, str) and generated.fullmatch(after)
            unknown = bool(is_generated) or _values.holds_unknown(after)
            before, after = (None, None) if secret else (before, None if unknown else after)
            yield FieldChange(path=dotted(path), old=before, new=after, risk=risk, secret=secret, unknown=unknown)


def _leaves(path: Path, old: Any, new: Any) -> Iterator[tuple[Path, Any, Any]]:
    if (old or new) and all(side is None or _values.is_map(side) for side in (old, new)):
        old, new = old or {}, new or {}
        for key in sorted({*old, *new}):
            yield from _leaves((*path, key), old.get(key), new.get(key))
    else:
        yield path, old, new


def _may_differ(path: str, detailed: Mapping[str, object] | None) -> bool:
    """Events show every secret alike, so only the provider's own list of paths can clear one."""

    def bare(text: str) -> str:
        return re.sub(r'[.\[\]"]+', ".", text).strip(".") + "."

    return not detailed or any(
        bare(each).startswith(bare(path)) or bare(path).startswith(bare(each)) for each in detailed
    )
