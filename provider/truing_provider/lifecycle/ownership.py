"""Whether a resource may take, keep or delete what it finds."""

import json
import secrets
from collections.abc import Mapping
from typing import Any, Self

import attrs

from truing.kinds.paths import Path
from truing.kube import Json
from truing.kube.managers import OWNER
from truing_provider.lifecycle.declaration import Declaration, Owner, Recorded

TOKEN = "truing.dev/token"
RELEASABLE = "truing.dev/releasable"


@attrs.frozen
class Mark:
    """Says who owns a thing, where its place can hold that. Its entries are a stored format."""

    owner: Owner
    token: str
    releasable: bool = False

    @classmethod
    def of(cls, declared: Declaration, token: str = "") -> Self:
        return cls(declared.owner, token, declared.options.retain_on_delete)

    @classmethod
    def read(cls, entries: Mapping[str, str]) -> Self | None:
        """One that cannot be read counts as none, which still needs `adopt`."""
        try:
            owner = Owner.from_json(json.loads(entries[OWNER]))
        except (KeyError, TypeError, ValueError, RecursionError):
            return None
        return cls(owner, entries.get(TOKEN, ""), entries.get(RELEASABLE) == "true")

    def entries(self) -> dict[str, str]:
        written = {OWNER: json.dumps(self.owner.to_json(), separators=(",", ":")), TOKEN: self.token}
        return {**written, RELEASABLE: "true"} if self.releasable else written


@attrs.frozen(kw_only=True)
class Observed:
    """A thing as it is live."""

    title: str
    inputs: Json = attrs.field(repr=False)  # those that would declare it as it is
    live: Any = attrs.field(default=None, repr=False)  # for its driver
    inherited: Json = attrs.field(factory=dict)
    unsaid: Json = attrs.field(factory=dict)  # the inputs that an import spells out, though they may be omitted
    defaulted: tuple[tuple[Path, str], ...] = ()  # what its place adds to a write, with a digest of each value
    secrets: tuple[Path, ...] = ()  # the inputs that it says itself are secret
    uid: str | None = None
    mark: Mark | None = None
    markable: bool = False
    adopted: bool = False  # it says itself that it was there before its resource
    unowned: bool = False  # it has found data that is not its own, and waits to be told to take it
    assumed: bool = False  # its place could not be asked, and it may be there
    going: bool = False
    status: Json | None = None
    trouble: str | None = None  # why it does not work
    repairable: bool = False  # applying it again ends that, where otherwise only waiting can

    def is_marked_by(self, declared: Declaration) -> bool:
        return self.mark is not None and self.mark.owner.stack_name == declared.owner.stack_name


def new_token() -> str:
    return secrets.token_hex(8)


def is_recorded(recorded: Recorded, seen: Observed) -> bool:
    """After a create whose answer never came, state has no UID, and the token tells.

    With neither a UID nor a failure in state, the place gave its things none at the time, and may have begun to since.
    """
    if recorded.uid is None and seen.mark:
        return seen.mark.token == recorded.token
    return seen.uid == recorded.uid or (recorded.uid is None and not recorded.failure and not seen.markable)


def holds(recorded: Recorded, seen: Observed) -> bool:
    """Whether it is the very thing that state recorded, and nothing has taken it since."""
    token = seen.mark.token if seen.mark else None
    return is_recorded(recorded, seen) and (token == recorded.token or not seen.markable)


def lost_to(declared: Declaration, recorded: Recorded, seen: Observed) -> str | None:
    """The other stack that has taken the thing, if one has."""
    if seen.mark is None or holds(recorded, seen) or seen.is_marked_by(declared):
        return None
    return seen.mark.owner.stack_name


def adoption(declared: Declaration, recorded: Recorded | None) -> Any:
    """`adopt`, where it counts: at create, and in the edit that sets it. A standing one would take whatever came."""
    is_settled = recorded is not None and not (recorded.uid is None and recorded.failure)
    return False if is_settled and recorded and recorded.declared.adopts == declared.adopts else declared.adopts


def taken_from(declared: Declaration, recorded: Recorded | None, seen: Observed) -> str | None:
    """The other stack that has not released the thing, and loses it by force."""
    if not seen.mark or seen.mark.releasable or seen.is_marked_by(declared) or (recorded and holds(recorded, seen)):
        return None
    return seen.mark.owner.stack_name if adoption(declared, recorded) == "force" else None


def stranger(seen: Observed) -> str:
    return (
        f"{seen.title} is not the one that this stack created or adopted (it has another id): it was deleted and "
        "created anew, or an `up` was interrupted while creating it"
    )


def refusal(declared: Declaration, recorded: Recorded | None, seen: Observed) -> str | None:
    """Why the resource may not write to what it has found."""
    adopt, mark = adoption(declared, recorded), seen.mark
    if adopt == "force":
        return None
    if recorded and (stack := lost_to(declared, recorded, seen)):
        return (
            f"{seen.title} now belongs to the stack {stack}, so this stack leaves it alone. Remove the resource "
            'from this program, which deletes nothing; adding it again with adopt="force" takes it back'
        )
    if seen.unowned and not declared.adopts:
        return f"the data of {seen.title} was there before it. Pass adopt=True to take it over, or remove the resource"
    # A mark of this stack is from an interrupted create or a resource that is no longer declared:
    # two that are both declared have been refused already, as a conflict.
    if (recorded and is_recorded(recorded, seen)) or seen.is_marked_by(declared):
        return None
    if mark and not mark.releasable:
        return (
            f"{seen.title} already exists and belongs to {mark.owner.name!r} in the stack {mark.owner.stack_name}. To "
            "hand it over, apply it there with retain_on_delete=True, remove it there, and pass adopt=True here; or "
            'pass adopt="force"'
        )
    if adopt:
        return None
    if recorded:
        again = ", and add it again in a later `up`" if declared.adopts else ", or pass adopt=True"
        return f"{stranger(seen)}. Remove the resource, which leaves it alone{again} to take it over"
    whose = f", released by the stack {mark.owner.stack_name}" if mark else ""
    if not seen.markable:
        whose = (
            ". It may be another tool's, or this stack's own from an interrupted `up` or from a resource that was "
            "renamed without `aliases`. Whatever else manages it can still change or delete it, so release it there "
            "first"
        )
    return f"{seen.title} already exists{whose}. Pass adopt=True to take it over, or choose another name"
