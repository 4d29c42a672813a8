"""Who gains and who loses access by an entry: one line for each principal, the losers first."""

import datetime
from collections.abc import Iterator, Sequence

from pulumi_truing.automation import Entry, GainedAccess, LostAccess, Operation
from pulumi_truing.report._lines import Line, joined, literal, some
from truing.brokers.acls import EVERYONE, noun_of
from truing.brokers.permissions import IMPLIED_BY

_MOST_PRINCIPALS = 100


def lines(entry: Entry, *, applied: bool) -> Iterator[Line]:
    gains, losses = (entry.impact.gaining_access, entry.impact.losing_access) if entry.impact else (None, None)
    own_topic = entry.name if entry.kind == "BrokerTopic" else None
    by_principal: dict[str, tuple[list[LostAccess], list[GainedAccess]]] = {}
    for loss in losses or ():
        by_principal.setdefault(loss.principal, ([], []))[0].append(loss)
    for gain in gains or ():
        by_principal.setdefault(gain.principal, ([], []))[1].append(gain)
    for principal, (lost, gained) in list(by_principal.items())[:_MOST_PRINCIPALS]:
        verbs = ("lost ", "gained ") if applied else ("loses ", "gains ")
        sides: tuple[Sequence[GainedAccess], ...] = lost, gained
        told = [(verb, *_rights(side, own_topic)) for verb, side in zip(verbs, sides, strict=True) if side]
        who = literal(principal) if principal != EVERYONE else "Everyone" if gained else "Everyone whom no ACL names"
        yield who, " ", *joined(told, ". It "), ".", *(() if applied else _use(lost))
    if len(by_principal) > _MOST_PRINCIPALS:
        yield (f"And {len(by_principal) - _MOST_PRINCIPALS:,} more principals, which the format json lists.",)
    if losses == () and not applied and entry.operation is not Operation.CREATE:
        yield ("Nobody loses access.",)


def moment(time: datetime.datetime) -> str:
    return time.astimezone(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def _rights(changes: Sequence[GainedAccess], own_topic: str | None) -> Line:
    """Resources on which the same changes share a phrase."""
    alike: dict[tuple[tuple[str, ...], str | None, str, bool], list[str]] = {}
    for each in changes:
        key = each.operations, each.resource_type, each.host, isinstance(each, LostAccess) and each.only_if_open
        alike.setdefault(key, []).append(each.resource or "")
    phrases = []
    for (operations, type_, host, only_if_open), names in alike.items():
        shown = ", ".join(each for each in operations if IMPLIED_BY.get(each, set()).isdisjoint(operations))
        if operations[0].startswith("SCRAM"):
            phrase: Line = (f"its password for {shown}",)
        elif type_ is None or (type_, names) == ("Topic", [own_topic]):
            phrase = (shown,)
        elif type_ == "Cluster":
            phrase = (f"{shown} on the cluster",)
        else:
            phrase = (
                f"{shown} on the {noun_of(type_)}{'s' * (len(names) > 1 or names[0].endswith('*'))} ",
                *some([(literal(name),) for name in names], 20),
            )
        phrase += () if host == "*" else (" from ", literal(host))
        phrases.append((*phrase, ", if the cluster leaves what has no ACL open" * only_if_open))
    return joined(phrases, "; ")


def _use(losses: Sequence[LostAccess]) -> Iterator[str]:
    if groups := sorted({group for each in losses for group in each.reading_groups or ()}):
        yield from (
            f" ⚠ It may be reading now, in the group{'s' * (len(groups) > 1)} ",
            *some([(literal(each),) for each in groups]),
            ".",
        )
    elif any(each.reading_groups is not None for each in losses):
        yield " No group of its is reading there now."
    if last := max((each.last_write for each in losses if each.last_write), default=None):
        warning = " ⚠ It may be writing now: the" if any(each.writing for each in losses) else " The"
        yield f"{warning} last message there is dated {moment(last)}."
    elif any(each.writing is not None for each in losses):
        yield " No message is there."
