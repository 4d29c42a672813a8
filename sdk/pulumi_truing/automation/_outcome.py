"""What became of a plan when it was applied."""

import enum

import attrs

from truing_provider.seam import Operation


class Status(enum.StrEnum):
    """Of one stack."""

    APPLIED = "applied"  # all of its entries, which may be none
    FAILED = "failed"  # Pulumi began to write, and failed
    REFUSED = "refused"  # nothing was written: a change is refused, or is not the approved one
    INCOMPLETE = "incomplete"  # nothing was written: its preview failed
    SKIPPED = "skipped"  # nothing was written, because of another stack


class Progress(enum.StrEnum):
    """Of one entry. What has `failed` may be written in part."""

    APPLIED = "applied"
    FAILED = "failed"
    NOT_APPLIED = "not-applied"


class Cause(enum.StrEnum):
    """Why something failed. What is NOT_READY is in the stack but not known to work, and the next `up` tries again."""

    REFUSED = "refused"  # by one of Truing's guards
    NOT_READY = "not-ready"
    NOT_APPROVED = "not-approved"
    ERROR = "error"  # of a server, a provider, the program or Pulumi


@attrs.frozen(kw_only=True)
class Failure:
    """`kind` and `name` are as in an entry. They and `urn` are empty where no one resource is at fault."""

    cause: Cause
    message: str
    urn: str = ""
    kind: str = ""
    name: str = ""
    operation: Operation | None = None

    @property
    def resource(self) -> str:
        """The Pulumi name."""
        return self.urn.split("::", 3)[-1]


@attrs.frozen(kw_only=True)
class Outcome:
    """`progress` has an item for each of the plan's entries, in their order. `reason` says why the stack stopped.

    `earlier` counts the approved entries that an earlier run has applied, and that the plan therefore lacks.
    """

    status: Status
    reason: str = ""
    progress: tuple[Progress, ...] = ()
    failures: tuple[Failure, ...] = ()
    earlier: int = 0
