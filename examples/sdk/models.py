"""A kind with bounds, a rule and a column, and a spec that says what its edits risk."""

from typing import Literal

from truing.kinds import Column, Cost, ObjectMeta, ObservedStatus, Risk, Rule, field, kind, lowered, model


@model()
class Stream:
    name: str = field(pattern="^[a-z]+$", expects="lower-case letters")
    partitions: int = field(default=1, minimum=1)


NEEDS_CONTACT = Rule(
    "a gold tenant needs a contact",
    check=lambda spec: spec["plan"] != "gold" or "contact" in spec,
    cel="self.plan != 'gold' || has(self.contact)",
)


@model(rules=[NEEDS_CONTACT])
class TenantSpec:
    region: str = field(immutable=True, doc="Where its data is kept.")
    plan: Literal["free", "gold"] = "free"
    contact: str | None = None
    streams: tuple[Stream, ...] = field(default=(), keyed_by=("name",))


@model()
class TenantStatus(ObservedStatus):
    ready_streams: int = 0


@kind("example.com", "v1", "tenants", columns=[Column("Streams", ".status.readyStreams", "integer")])
class Tenant:
    metadata: ObjectMeta
    spec: TenantSpec
    status: TenantStatus = field(factory=TenantStatus)


@model()
class BackupSpec:
    keep_days: int = field(default=30, cost=Cost(Risk.DATA_LOSS, "Older backups are deleted.", lowered))
    tier: str = field(
        default="hot",
        cost=(
            Cost(Risk.REFUSED, "An archive cannot be thawed.", lambda edit: edit.old == "archive"),
            Cost(Risk.CAUTION, "The backups are moved."),
        ),
    )
