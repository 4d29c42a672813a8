"""What the core asks of a resource type, and the values that pass between the two."""

import abc
import enum
import importlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol, TypeVar

import attrs

from truing.errors import TruingError
from truing.kinds.changes import Change, Risk, changes
from truing.kinds.paths import Path
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.findings import Finding, Impact, Operation
from truing_provider.lifecycle.claims import Claim, Claims, Shares
from truing_provider.lifecycle.console import Console
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.ownership import Mark, Observed
from truing_provider.lifecycle.property_paths import taking_all


class Refused(TruingError):
    """A change that is not made, with the way out."""


class WrongPlace(TruingError):
    """The connection leads to another cluster than the one in state."""


class Stale(TruingError):
    """The thing is no longer as it was observed, so nothing was written. The core decides again."""


class InDoubt(TruingError):
    """A write that may have landed. State is to keep the thing, with this UID, and with `inputs` over its own."""

    def __init__(self, message: str, uid: str | None, inputs: Json | None = None) -> None:
        super().__init__(message)
        self.uid, self.inputs = uid, inputs or {}


@attrs.frozen
class Outage:
    """An error that says nothing of the thing: its place did not answer, or did not let us in."""

    summary: str  # the same for every resource there
    advice: str = ""  # for credentials that come from state
    may_be_gone: bool = False


@attrs.frozen
class Remark:
    """With REFUSED it stops the change, and with any other risk it is a warning. `unchecked` is said once for all."""

    text: str
    risk: Risk = Risk.SAFE
    unchecked: bool = False


@attrs.frozen
class Loss:
    """How much data would go now; None if that cannot be counted. `text` says so, as in "holds 3 messages"."""

    count: int | None
    text: str


@attrs.frozen(kw_only=True)
class Stake:
    """`losses` is by the path of the change that causes each, and under `()` for a deletion that takes data along.

    A data-loss change that it leaves out cannot be counted. Any other change that it names loses data after all.
    """

    losses: Mapping[Path, Loss] = attrs.field(factory=dict)
    impact: Impact | None = None
    risk: Risk = Risk.SAFE  # beyond that of the changes
    reason: str = ""


class Disposal(enum.Enum):
    """What a deletion may do with the thing's data."""

    KEEP = enum.auto()
    DELETE_IF_EMPTY = enum.auto()
    DELETE = enum.auto()


@attrs.define(kw_only=True)
class Decision:
    """What is to happen to one thing. With no `operation`, nothing is written, though state may be."""

    declared: Declaration  # what to write, given `ignore_changes`; for a deletion, what state has
    recorded: Recorded | None
    operation: Operation | None = None
    changes: list[Change] = attrs.field(factory=list)  # from what is live, where that was observed
    protections: list[Change] = attrs.field(factory=list)  # those that are switched off
    state_only: bool = False
    reason: str = ""
    stake: Stake = Stake()
    remarks: list[Remark] = attrs.field(factory=list)
    losing: list[Change] = attrs.field(factory=list)  # those that risk the data which is there now
    puts_back: bool = False  # one of those undoes what was changed outside
    unreachable: str = ""  # why a deletion could not be judged on what is live
    claims: list[Claim] = attrs.field(factory=list)  # what it declares, or what a deletion takes along
    unconsented: list[str] = attrs.field(factory=list)  # refusals that an approved report would lift
    place: Json | None = None
    seen: Observed | None = None
    going: Observed | None = None  # what has its address now, and will be gone first
    takes_over: bool = False  # it may have the data that it finds
    adopted: bool = False
    delete_first: bool = False
    disposal: Disposal = Disposal.KEEP
    successor: Claim | None = None  # on the data that a deletion leaves to another resource

    @property
    def live(self) -> Any:
        return self.seen.live if self.seen else None

    @property
    def differs(self) -> bool:
        return self.operation is not None or self.state_only

    @property
    def replacing(self) -> list[str]:
        """The top-level inputs to blame for a replace."""
        forcing = [change for change in self.changes if change.replaces] or self.changes
        return sorted({str(change.path[0]) for change in forcing}) if self.operation is Operation.REPLACE else []

    @property
    def refusals(self) -> list[str]:
        return [each.text for each in self.remarks if each.risk is Risk.REFUSED]

    def refuse(self, text: str | None) -> None:
        if text:
            self.remarks.append(Remark(text, Risk.REFUSED))


class Connections(Protocol):
    async def close(self) -> None: ...


C = TypeVar("C", bound=Connections)


class Drivers:
    """The drivers of one Pulumi command, and the connections that they share."""

    def __init__(self, console: Console, claims: Claims | None = None) -> None:
        self.console, self.claims = console, claims or Claims()
        self._drivers: dict[str, Driver] = {}
        self._connections: dict[object, Any] = {}

    def of(self, declared: Declaration) -> "Driver":
        if (path := declared.type.driver) not in self._drivers:
            self._drivers[path] = load(path)(self)
        return self._drivers[path]

    def shared(self, kind: Callable[[], C]) -> C:
        if kind not in self._connections:
            self._connections[kind] = kind()
        found: C = self._connections[kind]
        return found

    async def close(self) -> None:
        for each in self._connections.values():
            await each.close()


def load(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(f"truing_provider.drivers.{module}"), name)


class Driver(abc.ABC):
    """Knows a type's place, and decides nothing. Only `apply`, `delete`, `hand_over` and the two on marks write."""

    noun: ClassVar[str]
    id_form: ClassVar[str]
    # Whether its place holds a mark of ownership. Then it is observed on every run, and written only if still as seen.
    marks: ClassVar[bool] = False
    data: ClassVar[str | None] = None  # what a deletion destroys, in the plural
    keeping: ClassVar[str] = "retain_on_delete=True"  # how a program has that data outlive the resource
    local: ClassVar[tuple[Path, ...]] = ()  # the fields that only state holds

    def __init__(self, drivers: Drivers) -> None:
        self.console = drivers.console

    def complete(self, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
        """Fills in the inputs that say where the thing is. They have not been validated yet."""
        return declared, []

    def review(self, declared: Declaration) -> list[Problem | Remark]:
        """What is known of valid inputs, on every run and without asking anyone."""
        return []

    @abc.abstractmethod
    def addressed(self, place: str) -> Json:
        """The inputs that an import's ID gives by what stands before its last slash."""

    @abc.abstractmethod
    def can_reach(self, declared: Declaration) -> bool:
        """False while the way to the thing is unknown."""

    @abc.abstractmethod
    def outage(self, declared: Declaration, error: TruingError) -> Outage | None: ...

    @abc.abstractmethod
    async def locate(self, declared: Declaration, recorded: Recorded | None) -> Json | None:
        """The identity of its place. Raises `WrongPlace` if that is not the recorded one."""

    @abc.abstractmethod
    async def claims(self, declared: Declaration, place: Json | None) -> list[Claim]:
        """On the thing, and then on the data behind it if that is something else. It survives an outage."""

    def shares(self, declared: Declaration, place: Json | None) -> Shares | None:
        """What it declares that other resources may declare as well."""
        return None

    def rivalry(self, declared: Declaration, place: Json | None) -> str | None:
        """Why it cannot stand beside what the rest of the run shares."""
        return None

    def deletes_first(self, old: Declaration, declared: Declaration) -> bool:
        """In a replace. The newer of two loses to the older whatever both claim, so only other data can overlap."""
        return not self.data or declared.name == old.name

    async def is_apart(self, declared: Declaration, seen: Observed, other: Claim) -> bool:
        """Whether a claim that may be on the same data is, on evidence, on other data."""
        return False

    @abc.abstractmethod
    async def observe(self, declared: Declaration, recorded: Recorded | None, *, fresh: bool) -> Observed | None:
        """None only if it is definitely gone. Unless `fresh`, it may be a moment old where it is as state expects."""

    async def discover(self, declared: Declaration) -> Observed | None:
        """For an import, where `declared` says only where the thing is."""
        return await self.observe(declared, None, fresh=True)

    async def remains(self, declared: Declaration, recorded: Recorded | None) -> Observed | None:
        """The data that the thing would find, and take over, if it were created now."""
        return None

    async def examine(self, declared: Declaration, seen: Observed) -> Observed:
        """For drift: also the trouble that the thing does not tell of by itself."""
        return seen

    def keeps_data(self, declared: Declaration, seen: Observed | None = None) -> bool:
        """Whether it is set to leave its data when it is deleted."""
        return False

    def changes(self, present: Json, declared: Declaration) -> list[Change]:
        """What applying `declared` changes in a thing that has the `present` inputs."""
        if present == declared.inputs:
            return []
        old = declared.with_inputs(present)
        found = [] if old.spec == declared.spec else self.spec_changes(old, declared)
        risk = Risk.DATA_LOSS if self.data else Risk.CAUTION
        for key in declared.type.address:
            if (before := present.get(key)) != (after := declared.inputs.get(key)):
                found.append(Change((key,), before, after, risk, f"Another {key} means another {self.noun}.", True))
        # What is unknown may yet turn out unchanged, so it is judged at `up`, when it is known.
        return [attrs.evolve(change, replaces=False) if holds_unknown(change.new) else change for change in found]

    def spec_changes(self, old: Declaration, declared: Declaration) -> list[Change]:
        return changes(declared.type.spec, old.spec, declared.spec)

    def compare(self, decision: Decision, seen: Observed) -> list[Change]:
        """The changes from what is live."""
        return self.changes(seen.inputs, decision.declared)

    def as_seen(self, declared: Declaration, seen: Observed) -> Declaration:
        """`declared`, written as it was, but with the live value wherever the two mean different things."""
        declared = attrs.evolve(declared, inherited=seen.inherited) if seen.inherited else declared
        paths = [change.path for change in self.changes(seen.inputs, declared)]
        return declared.with_inputs(taking_all(declared.inputs, seen.inputs, paths)) if paths else declared

    async def objections(self, decision: Decision) -> list[Remark]:
        """What whoever acts on the thing is bound to say."""
        return []

    async def dry_run(self, decision: Decision, mark: Mark) -> list[Remark]:
        return []

    async def stake(self, decision: Decision, *, impact: bool) -> Stake:
        """For a create, an update or a deletion. `impact`: a report also wants to know who uses the thing."""
        return Stake()

    async def surroundings(self, recorded: Recorded, *, listing: bool = True) -> Finding | None:
        """For a report: what it holds in its place, and with `listing`, what else there is."""
        return None

    @abc.abstractmethod
    async def apply(self, decision: Decision, mark: Mark) -> Observed:
        """Writes, waits and gives the result. Any error but `InDoubt` means that nothing was written."""

    @abc.abstractmethod
    async def delete(self, declared: Declaration, seen: Observed | None, disposal: Disposal) -> None:
        """Returns once it is gone. With None it is already, and only what it left behind is to go."""

    async def hand_over(self, declared: Declaration, seen: Observed, successor: Claim) -> None:
        """After a deletion that has left the data to another resource."""
        return

    def keeps_marks_apart(self, declared: Declaration) -> bool:
        """Whether its place holds the mark beside the thing. Then a thing with no mark is not `markable`."""
        return False

    async def renew_mark(self, declared: Declaration, recorded: Recorded) -> None:
        """For a mark that is kept apart, in an `up` that has nothing else to write. It raises nothing."""
        return

    async def release_mark(self, recorded: Recorded) -> None:
        """For a mark that is kept apart, when the thing leaves the stack and stays. It raises nothing."""
        return

    async def until_gone(self, declared: Declaration, going: Observed) -> None:
        """Waits for a deletion that someone else began."""
        return
