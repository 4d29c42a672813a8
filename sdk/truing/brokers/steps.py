"""What a plan is made of. A step whose `broker` is None is for the whole cluster."""

from collections.abc import Mapping

import attrs

from truing.brokers.state import Acl


@attrs.frozen(kw_only=True)
class Create:
    """Afterwards the topic has exactly this config: keys that are left out have their default, as has a count of 0."""

    broker: str | None
    partitions: int
    config: Mapping[str, str]
    replication_factor: int = 1


@attrs.frozen(kw_only=True)
class SetPartitions:
    broker: str | None
    current: int
    wanted: int


@attrs.frozen(kw_only=True)
class SetConfig:
    broker: str | None
    changes: Mapping[str, str | None]
    """None puts a key back to its default."""


@attrs.frozen(kw_only=True)
class SetReplication:
    current: int
    wanted: int


@attrs.frozen(kw_only=True)
class SetAcls:
    add: frozenset[Acl]
    remove: frozenset[Acl] | None
    """None for all others. A topic that does not exist yet may have ACLs under its name."""


Step = Create | SetPartitions | SetConfig | SetReplication | SetAcls


@attrs.frozen(kw_only=True)
class TopicPlan:
    """The difference between a topic and what is wanted; without steps there is none.

    A refused plan keeps its steps, so that it cannot pass for converged, but no client applies any of them.
    """

    name: str
    steps: tuple[Step, ...] = ()
    refusal: str | None = None
