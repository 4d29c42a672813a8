"""Which of a user's parts are another stack's. A user is additive, so each ACL, quota and password has its own owner.

That is a stack and not a resource, since the resources of one stack may share a part.
"""

from collections.abc import Callable, Iterable

import attrs

from truing.brokers.sharing import Part, acl_part, binding_in, parts_of_user, password_part, quota_part
from truing.brokers.users import UserState, WantedUser
from truing_provider.drivers.owner_marks import OwnerMarks, Record, part_key
from truing_provider.lifecycle import ownership
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.ownership import Mark


def owned_parts(user: WantedUser) -> list[Part]:
    return [part for part in parts_of_user(user) if part[0] != "group"]


def live_parts(user: WantedUser, state: UserState) -> list[Part]:
    """A password is one part, whichever mechanisms it has."""
    mechanisms = user.mechanisms if state.credentials else frozenset()
    return owned_parts(attrs.evolve(user.among(state), mechanisms=mechanisms))


@attrs.frozen
class Owners:
    """`foreign` has the parts that are live and another stack's, without those that this run may take."""

    records: dict[Part, Record] = attrs.field(factory=dict)
    foreign: dict[Part, Record] = attrs.field(factory=dict)
    taken: frozenset[Part] = frozenset()

    @classmethod
    async def read(
        cls,
        marks: OwnerMarks,
        declared: Declaration,
        recorded: Recorded | None,
        *,
        wanted: WantedUser,
        earlier: WantedUser,
        live: Iterable[Part] | None = None,
    ) -> "Owners":
        """Without `live`, any part may be."""
        new, old = set(owned_parts(wanted)), set(owned_parts(earlier))
        keys = {part_key(part): part for part in new | old}
        records = {keys[key]: record for key, record in (await marks.read(keys)).items()}
        own = {declared.owner.stack_name, (recorded.declared if recorded else declared).owner.stack_name}
        is_forced = ownership.adoption(declared, recorded) == "force"
        others = {
            part for part in records.keys() & (records if live is None else live) if records[part].stack not in own
        }
        # The stack that has released a part does not get it back by still declaring it.
        released = {part for part in others - old if records[part].mark.releasable and declared.adopts}
        taken = frozenset(others & new if is_forced else released)
        return cls(records, {part: records[part] for part in others - taken}, taken)

    @property
    def overruled(self) -> Mark | None:
        """That of a stack which loses a part by force."""
        marks = (self.records[part].mark for part in sorted(self.taken))
        return next((each for each in marks if not each.releasable), None)

    @property
    def first_foreign(self) -> Mark | None:
        return self.foreign[min(self.foreign)].mark if self.foreign else None

    def without_foreign(self, user: WantedUser) -> WantedUser:
        who = user.principal
        return attrs.evolve(
            user,
            bindings=frozenset(each for each in user.bindings if acl_part(each) not in self.foreign),
            mechanisms=frozenset() if password_part(who) in self.foreign else user.mechanisms,
            quotas={key: limit for key, limit in user.quotas.items() if quota_part(who, key) not in self.foreign},
        )

    def refusal(self, parts: Iterable[Part]) -> str | None:
        """For parts that the resource would begin to declare, or would write."""
        if not (theirs := sorted(self.foreign.keys() & parts)):
            return None
        record = self.foreign[theirs[0]]
        if record.mark.releasable:
            return f"{_named(theirs)} was released by the stack {record.stack}. Pass adopt=True to take it over"
        return (
            f"{_named(theirs)} belongs to {record.mark.owner.name!r} in the stack {record.stack}. Leave it out; or "
            "apply it there with retain_on_delete=True, remove it there, and pass adopt=True here; "
            'or pass adopt="force"'
        )

    def loss(self, parts: Iterable[Part]) -> str | None:
        if not (theirs := sorted(self.foreign.keys() & parts)):
            return None
        return (
            f"{_named(theirs)} now belongs to the stack {self.foreign[theirs[0]].stack}, so this stack leaves it alone"
        )

    def renewals(self, declared: Declaration, wanted: WantedUser) -> dict[str, Record | None]:
        own = Record(Mark.of(declared))

        def is_due(record: Record | None) -> bool:
            # Another resource of the stack may share the part, and the two must not take turns.
            return record != own and (not record or record.stack != own.stack or record.mark.owner == declared.owner)

        parts = (part for part in owned_parts(wanted) if part not in self.foreign)
        return {part_key(part): own for part in parts if is_due(self.records.get(part))}

    def removals(self, user: WantedUser, is_kept: Callable[[Part], bool]) -> dict[str, Record | None]:
        parts = (part for part in owned_parts(user) if part in self.records and part not in self.foreign)
        return {part_key(part): None for part in parts if not is_kept(part)}


def _named(parts: list[Part]) -> str:
    first = parts[0]
    named = f"the ACL '{binding}'" if (binding := binding_in(first)) else f"the {first[0]} of {first[1]}"
    return named + (f", with {len(parts) - 1:,} more of what it declares," if len(parts) > 1 else "")
