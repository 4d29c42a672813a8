"""What a change to each of Kafka's topic settings risks, as the costs of the keys of `config.custom`.

The bounds and effects are those of `LogConfig` in Kafka 4.1.1. Rivven's keys are among these.
"""

import math
from collections.abc import Callable, Iterator

import attrs

from truing.kinds.risk import Cost, Edit, Risk

Harm = tuple[Risk, str]

_LONGEST = 2**63 - 1
_ASSUMED = "One of the values is the cluster's or cannot be read, so the worst is assumed."


@attrs.frozen
class _Scale:
    """Orders a setting's values. `unset` is the value of a key that no broker setting stands behind."""

    read: Callable[[str], float]
    least: float = 0
    most: float = math.inf
    unset: float | None = None

    def place(self, value: object) -> float | None:
        try:
            return self.unset if value is None else self.read(str(value).strip().lower())
        except ValueError:
            return None

    def span(self, value: object) -> tuple[float, float]:
        """The least and the most that the value may be."""
        return (self.least, self.most) if (place := self.place(value)) is None else (place, place)

    def may_fall(self, edit: Edit) -> bool:
        return self.span(edit.new)[0] < self.span(edit.old)[1]

    def may_rise(self, edit: Edit) -> bool:
        return self.span(edit.new)[1] > self.span(edit.old)[0]

    def reads(self, edit: Edit) -> bool:
        return None not in (self.place(edit.old), self.place(edit.new))


def _limit(text: str) -> float:
    return number if 0 <= (number := int(text)) < _LONGEST else math.inf


def _ratio(text: str) -> float:
    if not 0 <= (number := float(text)) <= 1:
        raise ValueError(text)
    return number


_LIMIT = _Scale(_limit)
_FROM_ONE = _Scale(_limit, least=1)
_AMOUNT = _Scale(int, most=_LONGEST)
_SWITCH = _Scale(("false", "true").index, most=1)
_OFF_UNLESS_SET = attrs.evolve(_SWITCH, unset=0)


def _ordered(key: str, scale: _Scale, *, lower: Harm | None = None, higher: Harm | None = None) -> Iterator[Cost]:
    def costs(harm: Harm, moves: Callable[[Edit], bool]) -> Iterator[Cost]:
        risk, reason = harm
        yield Cost(risk, reason, lambda edit: moves(edit) and scale.reads(edit), key=key)
        yield Cost(risk, f"{reason} {_ASSUMED}", moves, key=key)

    directions = [(harm, moves) for harm, moves in ((lower, scale.may_fall), (higher, scale.may_rise)) if harm]
    for harm, moves in sorted(directions, key=lambda direction: direction[0][0], reverse=True):
        yield from costs(harm, moves)


def _each(risk: Risk, reason: str, *keys: str) -> Iterator[Cost]:
    return (Cost(risk, reason, key=key) for key in keys)


def discards_more(edit: Edit) -> bool:
    """For a cleanup policy. One that is not known may be any."""
    old, new = ({word.strip() for word in str(side).split(",")} for side in (edit.old, edit.new))
    return not (new if edit.new is not None else {"compact", "delete"}) <= old


# These settings also have a typed field, which gives the same reasons.
EXPIRES: Harm = Risk.DATA_LOSS, "Messages older than the shorter retention can be deleted."
OVERFLOWS: Harm = Risk.DATA_LOSS, "The oldest messages beyond the smaller size can be deleted."
DISCARDS: Harm = Risk.DATA_LOSS, "The new policy discards messages that the old one kept."
ROLLS: Harm = Risk.DATA_LOSS, "Log files close sooner, so retention and compaction discard their messages sooner."
PRODUCERS_CLOCK: Harm = Risk.DATA_LOSS, "Retention follows the producer's clock, so a new message may expire at once."
BROKERS_CLOCK: Harm = Risk.CAUTION, "New messages get the broker's time in place of the producer's."
BLOCKS: Harm = Risk.CAUTION, "Writes fail while fewer replicas than the higher minimum are in sync."
FEWER_COPIES: Harm = Risk.CAUTION, "A write is acknowledged with fewer copies."
TOO_LARGE: Harm = Risk.CAUTION, "Messages above the lower limit are rejected."
UNFLUSHED: Harm = Risk.CAUTION, "Messages wait longer to be forced to disk."

_COMPACTS: Harm = Risk.DATA_LOSS, "Compaction discards a key's earlier messages sooner."
_TOMBSTONES: Harm = Risk.DATA_LOSS, "Tombstones are discarded sooner, so a slow consumer may miss a deletion."
_UNCLEAN: Harm = Risk.DATA_LOSS, "A replica that lacks acknowledged messages may become the leader, which loses them."
_UNTIERED: Harm = Risk.DATA_LOSS, "Turning tiered storage off deletes the messages that are in it."
_TIERED: Harm = Risk.CAUTION, "Messages move to tiered storage, and turning it off again deletes them."
_ARMED: Harm = Risk.CAUTION, "Tiered storage can now be turned off, which deletes the messages that are in it."
_NOT_COPIED: Harm = Risk.CAUTION, "New messages stay on the brokers' disks for the whole retention."
_COPIED: Harm = Risk.CAUTION, "Messages move to tiered storage again, and the local retention applies."
_REMOTE: Harm = Risk.CAUTION, "More messages are held only in tiered storage."
_MISTIMED: Harm = Risk.CAUTION, "Messages whose timestamp is beyond the lower limit are rejected."
_INDEXED: Harm = Risk.CAUTION, "A log file's index fills faster."
_OLD_CONSUMERS: Harm = Risk.CAUTION, "Older consumers may be unable to read the topic."

SETTING_COSTS: tuple[Cost, ...] = (
    Cost(*DISCARDS, discards_more, key="cleanup.policy"),
    *_ordered("retention.ms", _LIMIT, lower=EXPIRES),
    *_ordered("retention.bytes", _LIMIT, lower=OVERFLOWS),
    *_ordered("min.compaction.lag.ms", _AMOUNT, lower=_COMPACTS),
    *_ordered("max.compaction.lag.ms", _FROM_ONE, lower=_COMPACTS),
    *_ordered("min.cleanable.dirty.ratio", _Scale(_ratio, most=1), lower=_COMPACTS),
    *_ordered("delete.retention.ms", _AMOUNT, lower=_TOMBSTONES),
    *_ordered("segment.bytes", _LIMIT, lower=ROLLS),
    *_ordered("internal.segment.bytes", _LIMIT, lower=ROLLS),
    *_ordered("segment.index.bytes", _LIMIT, lower=ROLLS),
    *_ordered("segment.ms", _FROM_ONE, lower=ROLLS),
    *_ordered("segment.jitter.ms", _AMOUNT, higher=ROLLS),
    *_ordered("unclean.leader.election.enable", _SWITCH, higher=_UNCLEAN),
    *_ordered("remote.storage.enable", _OFF_UNLESS_SET, lower=_UNTIERED, higher=_TIERED),
    *_ordered(
        "message.timestamp.type",
        _Scale(("createtime", "logappendtime").index, most=1),
        lower=PRODUCERS_CLOCK,
        higher=BROKERS_CLOCK,
    ),
    *_ordered("remote.log.delete.on.disable", _OFF_UNLESS_SET, higher=_ARMED),
    *_ordered("remote.log.copy.disable", _OFF_UNLESS_SET, lower=_COPIED, higher=_NOT_COPIED),
    *_ordered("local.retention.ms", _LIMIT, lower=_REMOTE),
    *_ordered("local.retention.bytes", _LIMIT, lower=_REMOTE),
    *_ordered("min.insync.replicas", _FROM_ONE, lower=FEWER_COPIES, higher=BLOCKS),
    *_ordered("max.message.bytes", _LIMIT, lower=TOO_LARGE),
    *_ordered("message.timestamp.before.max.ms", _LIMIT, lower=_MISTIMED),
    *_ordered("message.timestamp.after.max.ms", _LIMIT, lower=_MISTIMED),
    *_ordered("flush.messages", _FROM_ONE, higher=UNFLUSHED),
    *_ordered("flush.ms", _LIMIT, higher=UNFLUSHED),
    *_ordered("index.interval.bytes", _AMOUNT, lower=_INDEXED),
    *_each(
        Risk.CAUTION,
        "It changes how fast replicas catch up.",
        "leader.replication.throttled.replicas",
        "follower.replication.throttled.replicas",
    ),
    *_each(
        Risk.SAFE,
        "It changes how messages are stored, and not which are kept.",
        "compression.type",
        "compression.gzip.level",
        "compression.lz4.level",
        "compression.zstd.level",
        "file.delete.delay.ms",
        "preallocate",
    ),
    # Only earlier releases of Kafka have these.
    *_ordered("message.timestamp.difference.max.ms", _LIMIT, lower=_MISTIMED),
    *_ordered("message.downconversion.enable", _SWITCH, lower=_OLD_CONSUMERS),
    *_each(*_OLD_CONSUMERS, "message.format.version"),
)

KAFKA_SETTINGS = frozenset(cost.key for cost in SETTING_COSTS if cost.key)
DISCARDING_SETTINGS = frozenset(cost.key for cost in SETTING_COSTS if cost.key and cost.risk is Risk.DATA_LOSS)
