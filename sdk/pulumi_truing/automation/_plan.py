"""What a preview or a drift check found. Its JSON form is the versioned report."""

import enum
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import attrs
from pulumi.automation import OutputValue

from pulumi_truing.automation import _json_form
from pulumi_truing.automation._outcome import Cause, Failure, Outcome, Progress
from truing.kinds.risk import Risk
from truing_provider.seam import FieldChange, Idle, Impact, Operation, Undeclared


class Verdict(enum.StrEnum):
    """The worst risk of a complete plan."""

    NO_CHANGES = "no-changes"
    SAFE = "safe"
    CAUTION = "caution"
    DATA_LOSS = "data-loss"
    REFUSED = "refused"
    INCOMPLETE = "incomplete"


@attrs.frozen(kw_only=True)
class Entry:
    """A change to one thing. A resource that holds many topics has an entry, under its one URN, for each that changes.

    `name` is `namespace/name`, or a broker topic's name; for another provider's resource it is the Pulumi name.
    `basis` stands for the resource's record in state, by which an approval tells what has been applied since.
    """

    urn: str
    kind: str
    name: str
    operation: Operation
    risk: Risk
    reason: str = ""
    changes: tuple[FieldChange, ...] = ()
    impact: Impact | None = None
    warnings: tuple[str, ...] = ()
    basis: str | None = attrs.field(default=None, eq=False)

    @property
    def resource(self) -> str:
        """The Pulumi name."""
        return self.urn.split("::", 3)[-1]

    @property
    def writes(self) -> bool:
        """False if the thing is only taken over as it is, or let go. A mark of ownership does not count."""
        is_bookkeeping = self.operation in (Operation.ADOPT, Operation.FORGET) and self.risk is not Risk.REFUSED
        return not is_bookkeeping or bool(self.changes)

    def failure(self, cause: Cause, message: str) -> Failure:
        return Failure(
            cause=cause, message=message, urn=self.urn, kind=self.kind, name=self.name, operation=self.operation
        )


@attrs.frozen(kw_only=True)
class Plan:
    """What `up` or `destroy` would do or, for `drift`, what was done outside Pulumi.

    The riskiest entries come first. With any `errors` it is incomplete. `unchanged` counts resources. `seal` binds it
    to the secret values, and only the stack's secrets provider opens it. `undeclared` is for drift and adoptions,
    and `idle` for drift; neither is a change. It has an `outcome` once there has been an attempt to apply it.
    """

    MAX_BYTES: ClassVar[int] = _json_form.MAX_BYTES

    version: Literal[1] = 1
    verdict: Verdict = attrs.field(default=Verdict.NO_CHANGES, init=False)
    command: Literal["preview", "drift", "destroy"] = "preview"
    project: str
    stack: str
    entries: tuple[Entry, ...] = ()
    unchanged: int = 0
    undeclared: tuple[Undeclared, ...] = ()
    idle: tuple[Idle, ...] | None = None
    errors: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    seal: str | None = attrs.field(default=None, eq=False)
    outcome: Outcome | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "entries", tuple(sorted(self.entries, key=_order)))
        verdict = Verdict(self.risk) if self.entries else Verdict.NO_CHANGES
        object.__setattr__(self, "verdict", verdict if self.complete else Verdict.INCOMPLETE)

    @property
    def complete(self) -> bool:
        """Whether the engine finished and all of its events arrived."""
        return not self.errors

    @property
    def risk(self) -> Risk:
        """The worst among the entries. It says nothing of what an incomplete plan lacks."""
        return self.entries[0].risk if self.entries else Risk.SAFE

    @property
    def applied(self) -> tuple[Entry, ...]:
        """The entries that its `outcome` tells are applied."""
        progress = self.outcome.progress if self.outcome else ()
        return tuple(entry for entry, each in zip(self.entries, progress, strict=False) if each is Progress.APPLIED)

    def to_json(self) -> str:
        return _json_form.write(self)

    @classmethod
    def from_json(cls, report: str | bytes) -> Self:
        """Bytes may be UTF-8, or have any byte-order mark, as a shell's redirection leaves them."""
        return _json_form.read(report, {_json_form.ONE_STACK: cls})

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        return _json_form.schema(Plan, "Truing report")


@attrs.frozen(kw_only=True, eq=False)
class Result(Plan):
    """A plan that was applied, with the stack's `outputs`, which no report holds. It equals that plan."""

    outcome: Outcome
    outputs: Mapping[str, OutputValue] = attrs.field(factory=dict)

    def __eq__(self, other: object) -> bool:
        compared = [field.name for field in attrs.fields(Plan) if field.eq]
        return isinstance(other, Plan) and all(getattr(self, name) == getattr(other, name) for name in compared)

    __hash__ = Plan.__hash__

    @classmethod
    def of(cls, plan: Plan, outcome: Outcome, outputs: Mapping[str, OutputValue] | None = None) -> Self:
        fields: dict[str, Any] = {field.name: getattr(plan, field.name) for field in attrs.fields(Plan) if field.init}
        del fields["outcome"]
        return cls(**fields, outcome=outcome, outputs=outputs or {})


_RISKS = sorted(Risk, reverse=True)
_FIRST = (Operation.DELETE, Operation.REPLACE, Operation.UPDATE, Operation.ADOPT, Operation.FORGET, Operation.CREATE)


def _order(entry: Entry) -> tuple[int, int, str, str, str]:
    return _RISKS.index(entry.risk), _FIRST.index(entry.operation), entry.kind, entry.name, entry.urn
