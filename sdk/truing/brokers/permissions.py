"""Effective access, by the rules of Kafka's authorizer: a denial wins, and some operations bring another with them.

It is pure. Super users, and rights that a vendor's roles give, are beyond what ACLs tell.
"""

import datetime
from collections.abc import Callable, Collection, Iterable, Iterator

import attrs

from truing.brokers.acls import EVERYONE, OPERATIONS, AclIndex, Binding, Resource

IMPLIED_BY = {"Describe": {"Read", "Write", "Delete", "Alter"}, "DescribeConfigs": {"AlterConfigs"}}


@attrs.frozen(kw_only=True)
class GainedAccess:
    """`User:*` and the host `*` stand for those that no ACL names. A `resource` that ends in `*` is a prefix."""

    principal: str
    host: str
    operations: tuple[str, ...]
    resource_type: str | None = None
    resource: str | None = None


@attrs.frozen(kw_only=True)
class LostAccess(GainedAccess):
    """With `only_if_open`, no ACL applied before, so there was access only on a cluster that then allows everyone.

    Kafka does not say who reads or writes. `reading_groups` are those that read there now and that the principal may
    join. `last_write` is anyone's, and `writing` says that it is recent. Each is null where it does not bear on it.
    For a password that goes, there is no resource, and the `operations` are its mechanisms.
    """

    only_if_open: bool = False
    reading_groups: tuple[str, ...] | None = None
    last_write: datetime.datetime | None = None
    writing: bool | None = None


def allowed_by(bindings: Iterable[Binding], resource_type: str, host: str = "*") -> set[str]:
    """What the ACLs that apply to one principal on one resource let it do."""
    allowed: set[str] = set()
    denied: set[str] = set()
    for each in bindings:
        if each.host in (host, "*"):
            (allowed if each.allows else denied).add(each.operation)
    return {
        each
        for each in OPERATIONS.get(resource_type, ())
        if allowed & {each, "All", *IMPLIED_BY.get(each, ())} and not denied & {each, "All"}
    }


def effective_access(index: AclIndex, principal: str, resource: Resource, host: str = "*") -> set[str]:
    """The operations that it may do there, on a cluster that denies by default."""
    return allowed_by(index.applying(resource, principal), resource.type, host)


def possible_denials(grant: Binding) -> list[Binding]:
    """Those on the grant's own resource that would overrule it wholly."""
    principals, operations = (grant.principal, EVERYONE), (grant.operation, "All")
    return [Binding(who, grant.resource, what, "Deny") for who in principals for what in operations]


def denial_of(index: AclIndex, binding: Binding) -> Binding | None:
    """The ACL that overrules this grant wholly, if one does."""
    applying = index.applying(binding.resource, binding.principal)
    denials = (each for each in applying if not each.allows and each.host in ("*", binding.host))
    return min((each for each in denials if each.operation in ("All", binding.operation)), default=None)


class AclEdit:
    """What adding and removing some ACLs does to everyone's access. Its cost follows the edit, and not the `index`.

    `is_open` says whether the cluster allows everyone on a resource that has no ACL; None if that is not known.
    That counts only where something `exists`. `is_gone` picks ACLs that something else will have removed by then.
    """

    def __init__(
        self,
        index: AclIndex,
        add: Collection[Binding],
        remove: Collection[Binding],
        *,
        is_open: bool | None = False,
        is_gone: Callable[[Binding], bool] = lambda _: False,
        exists: Callable[[Resource], bool] = lambda _: True,
    ) -> None:
        self._index, self._is_open, self._is_gone, self._exists = index, is_open, is_gone, exists
        self._added, self._removed = AclIndex(add), frozenset(remove)
        self._edited = AclIndex([*add, *remove])

    def lost_on(self, principal: str, resource: Resource, host: str = "*") -> set[str]:
        by_host = {where: lost for where, _, lost in self._differences(resource, principal, *self._bareness(resource))}
        return by_host.get(host, by_host["*"])

    def changes(self) -> tuple[list[GainedAccess], list[LostAccess]]:
        """The gains and the losses, sorted by principal."""
        gains, losses = [], []
        for resource in self.resources():
            was_bare, is_bare = self._bareness(resource)
            common: dict[str, set[str]] = {}
            for who in self._principals(resource, reopens=was_bare != is_bare):
                for host, gained, lost in self._differences(resource, who, was_bare, is_bare):
                    fields = {"principal": who, "host": host, "resource_type": resource.type, "resource": resource.text}
                    if gained and gained != common.get(host):  # which everyone's line has said
                        gains.append(GainedAccess(operations=_in_order(gained, resource), **fields))
                    if lost:
                        doubt = was_bare and self._is_open is None
                        operations = _in_order(lost, resource)
                        losses.append(LostAccess(operations=operations, only_if_open=doubt, **fields))  # type: ignore[arg-type]
                    if who == EVERYONE:
                        common[host] = gained
        return sorted(gains, key=lambda each: each.principal), sorted(losses, key=lambda each: each.principal)

    def resources(self) -> list[Resource]:
        """Where access may change. A denial also bears on the narrower patterns that are allowed below it."""
        found = set(self._edited.by_resource)
        for denial in (each for each in self._edited if not each.allows and not each.resource.is_single):
            named = self._index.by_principal if denial.principal == EVERYONE else (denial.principal, EVERYONE)
            below = (each.resource for who in named for each in self._index.by_principal.get(who, ()))
            found.update(filter(denial.resource.covers, below))
        return sorted(found)

    def _bareness(self, resource: Resource) -> tuple[bool, bool]:
        """Whether it is left to the cluster's default, before and after."""
        counts = self._is_open is not False and self._exists(resource)
        return counts and not any(self._before(resource)), counts and not any(self._after(resource))

    def _principals(self, resource: Resource, *, reopens: bool) -> list[str]:
        named = {each.principal for each in self._edited.applying(resource)}
        if EVERYONE not in named and not reopens:
            return sorted(named)
        return [EVERYONE, *sorted({*named, *(each.principal for each in self._index.applying(resource))} - {EVERYONE})]

    def _differences(
        self, resource: Resource, who: str, was_bare: bool, is_bare: bool
    ) -> Iterator[tuple[str, set[str], set[str]]]:
        """For any host, and then for each host that is treated otherwise."""
        before, after = list(self._before(resource, who)), list(self._after(resource, who))
        everything, anywhere = set(OPERATIONS.get(resource.type, ())), None
        for host in ["*", *sorted({each.host for each in (*before, *after)} - {"*"})]:
            had, has = (allowed_by(side, resource.type, host) for side in (before, after))
            had, has = (
                everything if bare and self._is_open else side for bare, side in ((was_bare, had), (is_bare, has))
            )
            may_have_had = everything if was_bare and not is_bare and self._is_open is None else had
            if (difference := (has - had, may_have_had - has)) != anywhere:
                yield host, *difference
            anywhere = anywhere or difference

    def _before(self, resource: Resource, principal: str | None = None) -> Iterator[Binding]:
        return (each for each in self._index.applying(resource, principal) if not self._is_gone(each))

    def _after(self, resource: Resource, principal: str | None = None) -> Iterator[Binding]:
        yield from self._added.applying(resource, principal)
        yield from (each for each in self._before(resource, principal) if each not in self._removed)


def _in_order(operations: set[str], resource: Resource) -> tuple[str, ...]:
    return tuple(each for each in OPERATIONS[resource.type] if each in operations)
