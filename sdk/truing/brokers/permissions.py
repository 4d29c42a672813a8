"""What ACLs allow, by Kafka's rules: a denial wins, and some operations bring another with them."""

import itertools
from collections.abc import Iterable

import attrs

from truing.brokers.state import Acl
from truing.kube.resource import Json

EVERYONE = "User:*"

_MOST_IN_AN_ENTRY = 7
_OPERATIONS = ("Read", "Write", "Create", "Delete", "Alter", "Describe", "DescribeConfigs", "AlterConfigs")
_IMPLIED_BY = {"Describe": {"Read", "Write", "Delete", "Alter"}, "DescribeConfigs": {"AlterConfigs"}}


@attrs.frozen(kw_only=True)
class LostAccess:
    """`User:*` and the host `*` stand for those that no ACL names."""

    principal: str
    host: str
    operations: tuple[str, ...]
    only_if_open: bool = False
    """No ACL applied before, so there was access only on a cluster that then allows everyone."""


def acls_of(entries: Iterable[Json]) -> frozenset[Acl]:
    """From a spec's `acls`."""
    return frozenset(
        Acl(entry["principal"], operation, entry.get("permissionType", "Allow"), entry.get("host", "*"))
        for entry in entries
        for operation in entry["operations"]
    )


def acl_entries(acls: Iterable[Acl]) -> list[Json]:
    """As a spec's `acls`, with one entry for each principal, permission and host."""
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for acl in sorted(acls):
        grouped.setdefault((acl.principal, acl.permission_type, acl.host), []).append(acl.operation)
    return [
        {"principal": principal, "operations": some, "permissionType": permission, "host": host}
        for (principal, permission, host), operations in sorted(grouped.items())
        for some in (operations[:_MOST_IN_AN_ENTRY], operations[_MOST_IN_AN_ENTRY:])
        if some
    ]


def lost_access(before: frozenset[Acl], after: frozenset[Acl]) -> list[LostAccess]:
    """Both are all the ACLs that apply to a topic. With none left, the worse case is assumed: nobody has access."""
    if before == after:
        return []
    named = before | after
    losses = []
    for principal in sorted({acl.principal for acl in named} | {EVERYONE}):
        theirs = [[acl for acl in side if acl.principal in (principal, EVERYONE)] for side in (before, after)]
        anywhere: tuple[str, ...] = ()
        for host in ["*", *sorted({acl.host for acl in itertools.chain(*theirs)} - {"*"})]:
            had, has = (_allowed(side, host) for side in theirs)
            lost = tuple(each for each in _OPERATIONS if (each in had or not before) and each not in has)
            if host == "*":
                anywhere = lost
            if lost and (host == "*" or lost != anywhere):
                losses.append(LostAccess(principal=principal, host=host, operations=lost, only_if_open=not before))
    return losses


def _allowed(acls: list[Acl], host: str) -> set[str]:
    allowed, denied = (
        {acl.operation for acl in acls if acl.permission_type == permission and acl.host in (host, "*")}
        for permission in ("Allow", "Deny")
    )
    return {
        each
        for each in _OPERATIONS
        if allowed & {each, "All", *_IMPLIED_BY.get(each, ())} and not denied & {each, "All"}
    }
