"""What a report says of an entry, apart from how a terminal or Markdown shows it."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from pulumi_truing.automation import Entry, FieldChange, Impact, Mirrored, Operation, Plan, Risk
from pulumi_truing.report import _access
from pulumi_truing.report._lines import Line, joined, literal, sentence, some
from pulumi_truing.report._quantities import counted, duration, rough_size, size
from truing.kinds.changes import differing_entries
from truing.kinds.spelling import to_snake

RISKS = sorted(Risk, reverse=True)
UNDECLARED = "What no resource of this stack declares"
IDLE = "Topics that nobody writes or reads"
REPAIR = "To repair"
RISK_NAMES = {Risk.REFUSED: "Refused", Risk.DATA_LOSS: "Data loss", Risk.CAUTION: "Caution", Risk.SAFE: "Safe"}
_MOST_FIELDS, _MOST_NAMES, _MOST_TOPICS = 20, 10, 50
_MILLISECONDS = re.compile(r'(_ms|[a-z]Ms|\.ms"\])$')
_BYTES = re.compile(r'(_bytes|[a-z]Bytes|\.bytes"\])$')
_BEFORE_VIOLATION = re.compile(r"(?<=\.) (?=Policy \S+: )")
_NEEDS_APPROVAL = "refuses this unless the report is approved"
_WITHHELD = {
    "no-encryption": "The Secrets that it selects stay out of Git, because its GitTarget has no encryption.",
    "not-granted": "The Secrets that it selects stay out of Git, because its KubeProvider does not grant them.",
    "not-known": "⚠ It selects Secrets. They reach Git if its GitTarget encrypts and its KubeProvider grants them, "
    "which could not be checked.",
}


def subject(entry: Entry) -> Line:
    kind = entry.kind if entry.kind.isalnum() else literal(entry.kind)
    if entry.resource in (entry.name, entry.name.rpartition("/")[2]):
        return kind, " ", literal(entry.name)
    return kind, " ", literal(entry.name), " (resource ", literal(entry.resource), ")"


def details(entry: Entry, *, applied: bool = False) -> Iterator[Line]:
    """Once it is `applied`, what was read before no longer holds, and is told as past or left out."""
    is_new = entry.operation is Operation.CREATE
    shown = [each for each in entry.changes if not is_new or not _is_in_title(entry, each)]
    shown.sort(key=lambda change: RISKS.index(change.risk))
    listed = shown[:_MOST_FIELDS]
    explained = entry.risk is not Risk.REFUSED
    if entry.reason and (not explained or all(change.reason != entry.reason for change in entry.changes)):
        yield from ((sentence(each),) for each in _BEFORE_VIOLATION.split(entry.reason))
    if is_new and listed:
        if brief := [each for each in listed if not _is_long_list(each)]:
            yield joined((literal(each.path), " = ", _new(each)) for each in brief)
        for change in filter(_is_long_list, listed):
            yield from _by_entry(change.path, [], list(change.new), ())
    for change in listed if not is_new else ():
        why = (". ", sentence(change.reason)) if explained and change.risk is not Risk.SAFE and change.reason else ()
        if change.secret:
            yield literal(change.path), ": a secret value changes", *why
        elif not change.unknown and any(entries := differing_entries(change.old, change.new)):
            yield from _by_entry(change.path, *entries, why)
        else:
            yield literal(change.path), ": ", _value(change.path, change.old), " → ", _new(change), *why
    if len(shown) > _MOST_FIELDS:
        yield (f"And {counted(len(shown) - _MOST_FIELDS, 'more field')}.",)
    if entry.impact:
        yield from _past(entry.impact) if applied else _impact(entry.impact)
        yield from _access.lines(entry, applied=applied)
    for warning in entry.warnings[:_MOST_NAMES]:
        if not (applied and _NEEDS_APPROVAL in warning):
            yield "Warning: ", sentence(warning)


def _by_entry(path: str, gone: list[Any], new: list[Any], why: Line) -> Iterator[Line]:
    """Names share a line, and each record has its own."""
    lines: list[Line] = []
    for verb, entries in (("added", new), ("removed", gone)):  # The reason is mostly about what goes.
        if path == "acls" and all(isinstance(each, dict) for each in entries):  # as the program spells them
            entries = [{to_snake(key): value for key, value in each.items()} for each in entries]
        shown = [(_value("", each),) for each in entries]
        if entries and not isinstance(entries[0], dict | list):
            lines.append((f": {verb} ", *some(shown, _MOST_FIELDS)))
        else:
            lines += [(f": {verb} ", *each) for each in shown[:_MOST_NAMES]]
            lines += [(f": {verb} {len(shown) - _MOST_NAMES:,} more",)] * (len(shown) > _MOST_NAMES)
    for index, line in enumerate(lines):
        yield literal(path), *line, *(why if index == len(lines) - 1 else ())


def _is_long_list(change: FieldChange) -> bool:
    return isinstance(change.new, list | tuple) and not change.unknown and _new(change).endswith("…")


def _is_in_title(entry: Entry, change: FieldChange) -> bool:
    return change.path in ("name", "namespace") and change.new in entry.name.split("/")


def _new(change: FieldChange) -> str:
    return "(secret)" if change.secret else "(not known yet)" if change.unknown else _value(change.path, change.new)


def _value(path: str, value: Any) -> str:
    if value is None:
        return "(not set)"
    if isinstance(value, int) and not isinstance(value, bool):
        unit = duration if _MILLISECONDS.search(path) else size if _BYTES.search(path) else None
        if unit and value >= -1:
            return "unlimited" if value == -1 else unit(value)
        return f"{value:,}" if abs(value) > 99_999 else str(value)
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./,:-]*", value)
    return literal(value if is_word and value not in ("true", "false") else json.dumps(value, ensure_ascii=False))


def _impact(impact: Impact) -> Iterator[Line]:
    if impact.messages is not None:
        holds = f"It holds {counted(impact.messages, 'message')} now" if impact.messages else "It is empty now"
        if groups := impact.consumer_groups:
            more = f" and {len(groups) - _MOST_NAMES:,} more" if len(groups) > _MOST_NAMES else ""
            names = joined((literal(group),) for group in groups[:_MOST_NAMES])
            yield f"{holds}, read by the consumer group{'s' * (len(groups) > 1)} ", *names, f"{more}."
        else:
            yield (f"{holds}, and has no consumer group." if groups == () and impact.messages else f"{holds}.",)
    yield from _enforced(impact)
    if impact.keys_moving is not None:
        yield (f"About {impact.keys_moving:.0%} of keys move to another partition.",)
    certain = [each for each in impact.mirrored if not (impact.secrets_withheld and each.are_secrets and each.widens)]
    for side in ("stops", "starts"):
        kinds = [each for each in certain if getattr(each, side) != 0]
        if listed := [_objects(each, getattr(each, side)) for each in kinds[:_MOST_NAMES]]:
            more = f" and {counted(len(kinds) - _MOST_NAMES, 'more kind')}" if len(kinds) > _MOST_NAMES else ""
            yield f"It {side} mirroring ", *joined(listed), f"{more}."
    if empty := [each for each in certain if each.starts == each.stops == 0][:_MOST_NAMES]:
        yield "No present object is affected among ", *joined((literal(each.kind),) for each in empty), "."
    yield from _secrets(impact)
    for text in impact.unchecked[:_MOST_NAMES]:
        yield "Not checked: ", sentence(text)


def _past(impact: Impact) -> Iterator[Line]:
    if impact.messages is not None:
        yield (f"It held {counted(impact.messages, 'message')} before." if impact.messages else "It was empty.",)
    yield from _secrets(impact)


def _secrets(impact: Impact) -> Iterator[Line]:
    if impact.secrets_withheld:
        yield (_WITHHELD[impact.secrets_withheld],)
    elif impact.exposes_secrets:
        yield ("⚠ This rule writes Secrets to Git, where whoever has a key of its GitTarget can decrypt them.",)


def _enforced(impact: Impact) -> Iterator[Line]:
    if impact.expiring:
        verb = "is" if impact.expiring == 1 else "are"
        yield (f"{counted(impact.expiring, 'message')} {verb} past the new retention, and can be deleted at once.",)
        if not impact.unread:
            yield ("No consumer group has any left to read.",)
    elif impact.expiring == 0:
        yield ("No message is past the new retention yet.",)
    if impact.unread:
        unread = [(literal(each.group), f" has yet to read {each.messages:,}") for each in impact.unread]
        yield "Of those, ", *some(unread), "."
    if groups := impact.active_groups:
        yield "⚠ Consuming from it now: ", *some([(literal(group),) for group in groups]), "."
    elif groups == () and impact.consumer_groups:
        yield ("No consumer group is active on it now.",)
    if impact.last_write:
        yield (f"Its last message is dated {_access.moment(impact.last_write)}.",)
    if impact.moving_replicas:
        copied = f"about {rough_size(impact.moving_bytes or 0)}"
        yield (f"The brokers copy {counted(impact.moving_replicas, 'new replica')}, {copied} in all.",)
    elif impact.moving_replicas == 0:
        yield ("Nothing is copied.",)


def undeclared(plan: Plan) -> Iterator[Line]:
    for each in plan.undeclared:
        for noun, names in (("topic", each.topics), ("user", each.users), ("ACL", each.acls)):
            if names:
                listed = some([(literal(name),) for name in names], _MOST_FIELDS if noun == "ACL" else _MOST_TOPICS)
                yield f"{counted(len(names), noun)} in the cluster ", literal(each.cluster), ": ", *listed, "."


def idle(plan: Plan) -> Iterator[Line]:
    for each in plan.idle or ():
        written = f"its last message is dated {_access.moment(each.last_write)}" if each.last_write else "it is empty"
        yield literal(each.topic), f": {written}, and it has no consumer group."


def repairs(plan: Plan) -> Iterator[Line]:
    if plan.command != "drift":
        return
    if any(each.operation is not Operation.DELETE for each in plan.entries):
        yield (
            "To put back what was declared, read ",
            literal("truing preview"),
            " and run ",
            literal("truing up"),
            ". To keep what is live, write those values into the program first.",
        )
    if any(each.operation is Operation.DELETE for each in plan.entries):
        yield (
            literal("truing up"),
            " creates again what was deleted, but brings back no lost data. Or remove it from the program.",
        )
    for prefixes in dict.fromkeys(each.prefixes or () for each in plan.undeclared):
        options = "".join(f" --prefix {shlex.quote(each)}" for each in prefixes)
        command = literal(f"truing import --live --only brokers{options}")
        yield "To declare what is undeclared, copy it from what ", command, " prints."


def _objects(mirrored: Mirrored, count: int | None) -> Line:
    if count is None:
        return literal(mirrored.kind), " objects (not counted)"
    return f"{count:,} ", literal(mirrored.kind), " object" + "s" * (count != 1)
