"""From a seed to a series of program edits, outside edits, publishes and kills. It touches nothing."""

import itertools
import random

import attrs

from tests.faults.campaign.program import SET, Topic

HOUR = 3_600_000
_EDITS = ("add", "add", "grow", "retain", "rename", "move", "move", "remove", "remove", "shrink")
_ON_TOPICS = ("publish", "publish", "publish", "change_on_brokers", "delete_on_a_broker")
_ON_OBJECTS = ("edit_object", "delete_object", "rival_object")
_ON_GIT = ("write_config_map", "write_config_map", "delete_config_map", "edit_in_git", "lock_git")


@attrs.frozen
class Up:
    topics: tuple[Topic, ...]
    refresh: bool = False
    impatient: bool = False
    """Its waits time out at once."""
    killed_after: int | None = None


@attrs.frozen
class Outside:
    """`act` is a method of Outsider."""

    act: str
    name: str


@attrs.frozen
class KillOperator:
    after: int


@attrs.frozen
class Schedule:
    seed: int
    front: str
    kafka: bool
    """Whether the direct topics are on Kafka. Those of objects are always on Rivven."""
    mirror: bool
    wait: bool
    rate: float
    steps: tuple[Up | Outside | KillOperator, ...]
    final: tuple[Topic, ...]

    @property
    def has_rivals(self):
        return any(getattr(step, "act", None) == "rival_object" for step in self.steps)

    @property
    def has_sets(self):
        return any(topic.holder == SET for step in self.steps for topic in getattr(step, "topics", ()))


def schedule(seed):
    return _Author(seed).write()


class _Author:
    """Plays a user who never allows the loss of data, takes back what is refused, and adopts when told to."""

    def __init__(self, seed):
        self._seed, self._dice, self._numbers = seed, random.Random(seed), itertools.count(1)
        self._topics, self._published, self._steps = {}, set(), []

    def write(self):
        dice = self._dice
        front, rate = dice.choice(("dynamic", "native")), dice.choice((0.02, 0.04, 0.08, 0.16))
        kafka, mirror, wait = dice.random() < 0.2, dice.random() < 0.25, dice.random() < 0.85
        for direct in (False, True, dice.random() < 0.5):
            self._add(direct)
        for number in range(dice.randint(3, 4)):
            if dice.random() < 0.4:
                self._steps.append(KillOperator(dice.randint(1, 8)))
            self._up(edits=dice.randint(1, 3) if number else 0)
            for _ in range(dice.randint(1, 4)):
                self._meddle(mirror)
        return Schedule(self._seed, front, kafka, mirror, wait, rate, (*self._steps,), (*self._topics.values(),))

    def _add(self, direct):
        name = f"s{self._seed}-t{next(self._numbers)}"
        holder = SET if self._dice.random() < 0.45 else self._new_holder()
        self._topics[name] = Topic(name, direct, holder, self._dice.randint(1, 2), self._retention())

    def _up(self, edits):
        dice, for_once = self._dice, {}
        for edit in dice.choices(_EDITS, k=edits):
            if edit == "add" or len(self._topics) < 2:
                self._add(dice.random() < 0.5)
            elif (topic := dice.choice(list(self._topics.values()))).name in for_once:
                continue
            elif edit == "shrink":
                for_once[topic.name] = attrs.evolve(topic, partitions=max(topic.partitions - 1, 1))
            elif edit == "remove" and (topic.name in self._published or dice.random() < 0.2):
                for_once[topic.name] = None
            elif edit == "remove":
                del self._topics[topic.name]
            else:
                self._topics[topic.name] = self._edited(topic, edit)
        topics = tuple(filter(None, (self._topics | for_once).values()))
        killed_after = dice.randint(1, 5) if dice.random() < 0.25 else None
        self._steps.append(Up(topics, dice.random() < 0.25, dice.random() < 0.15, killed_after))
        if killed_after:
            self._topics = {name: attrs.evolve(each, adopt=each.direct) for name, each in self._topics.items()}

    def _edited(self, topic, edit):
        if edit == "grow":
            return attrs.evolve(topic, partitions=topic.partitions + 1)
        if edit == "retain":
            return attrs.evolve(topic, retention=self._retention())
        holder = SET if edit == "move" and topic.holder != SET else self._new_holder()
        return attrs.evolve(topic, holder=holder, adopt=topic.direct)

    def _meddle(self, mirror):
        topic = self._dice.choice(list(self._topics.values()))
        act = self._dice.choice(_ON_TOPICS + _ON_OBJECTS * (not topic.direct) + _ON_GIT * mirror)
        if act == "rival_object":  # only beside a topic with messages, which no schedule deletes
            self._steps.append(Outside("publish", topic.name))
        if act in ("publish", "rival_object"):
            self._published.add(topic.name)
        self._steps.append(Outside(act, self._dice.choice(("red", "blue")) if act in _ON_GIT else topic.name))

    def _new_holder(self):
        return f"r{next(self._numbers)}"

    def _retention(self):
        return self._dice.randint(2, 99) * HOUR
