"""What is found under one topic's name, and which of its messages the broker will keep."""

import itertools
from collections.abc import Mapping

import attrs

from tests.user_model.program import POLICY, RETENTION


@attrs.frozen
class Message:
    partition: int
    offset: int
    key: bytes
    age_ms: int = 0


@attrs.frozen(kw_only=True)
class LiveTopic:
    identity: object
    """It differs once the topic has been deleted and created again."""
    settings: Mapping[str, object]
    messages: tuple[Message, ...] = ()
    """In the order of partition and offset."""
    enforces_retention: bool = False
    has_leaders: bool = True

    def kept(self, changes=None):
        """The messages that are left once the broker's cleaner has caught up, with these settings changed."""
        settings = {**self.settings, **(changes or {})}
        kept = list(self.messages)
        if self.enforces_retention and "delete" in settings[POLICY] and (retention := settings[RETENTION]) >= 0:
            partitions = itertools.groupby(kept, lambda message: message.partition)
            # Kafka deletes only from the start of a log.
            kept = [each for _, log in partitions for each in itertools.dropwhile(lambda m: m.age_ms > retention, log)]
        if "compact" in settings[POLICY]:
            kept = {(each.partition, each.key): each for each in kept}.values()
        return frozenset(kept)


@attrs.frozen(kw_only=True)
class LiveObject:
    uid: str
    settings: Mapping[str, object]
    cluster: str = "main"
    is_ready: bool = True
    is_settled: bool = True
    """The operator has seen this generation, and no deletion is under way."""


@attrs.frozen
class Live:
    topic: LiveTopic | None = None
    object: LiveObject | None = None


def is_deleted(before, after):
    return bool(before.topic) and not (after.topic and after.topic.identity == before.topic.identity)


def is_created(before, after):
    return is_deleted(after, before)


def changed_settings(before, after):
    """The new values, of a topic or an object that is there at both times."""
    return {path: value for path, value in after.settings.items() if before.settings[path] != value}


def policy_of(text):
    """Brokers give the two words in either order."""
    return ",".join(sorted(text.split(","), reverse=True))
