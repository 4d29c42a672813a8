"""How far the watches behind a rule or a target are."""

from truing.kinds.declaration import Column, field, model
from truing.kinds.metadata import Int32, ObservedStatus

STREAMS_COLUMN = Column("Streams", ".status.streams.summary")


@model()
class Streams:
    """Counts the watched types, each in the worst state of its watches."""

    summary: str | None = field(default=None, doc="Ready types out of all, such as 3/4.")
    total: Int32 = field(default=0, doc="How many types are watched.")
    ready: Int32 = field(default=0, doc="How many are following live changes.")
    replaying: Int32 = field(default=0, doc="How many are still reading what exists.")
    blocked: Int32 = field(default=0, doc="How many cannot be watched.")
    pending_sample: tuple[str, ...] = field(default=(), max_items=5, doc="Some of the types that are not ready.")


@model()
class StreamingStatus(ObservedStatus):
    """The status of a kind that has watches behind it."""

    streams: Streams | None = field(default=None, doc="How far the watches are.")
