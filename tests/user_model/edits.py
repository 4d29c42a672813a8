"""The edits that users make. Each takes a `Draft`, and gives the new program and what was done, or else None.

An edit does not ask whether it will be refused.
"""

import itertools
import random
import statistics
from collections.abc import Iterator, Mapping

import attrs

from tests.user_model.live import Live
from tests.user_model.objections import FEWER_PARTITIONS, LOSSY_SETTING, NOT_ADOPTED, NOT_OURS
from tests.user_model.program import (
    DAY,
    DYNAMIC,
    FIELDS,
    HOUR,
    KAFKA,
    NATIVE,
    OBJECT,
    PARTITIONS,
    POLICY,
    RETENTION,
    RIVVEN,
    Declaration,
    Mistake,
    Program,
    Resource,
    Topic,
)
from tests.user_model.source import MISTAKES

KAFKA_NAMES = tuple(f"k{number}" for number in range(10))
RIVVEN_NAMES = tuple(f"r{number}" for number in range(14))
NAMES = KAFKA_NAMES + RIVVEN_NAMES
RETENTIONS = (HOUR, DAY, 14 * DAY, 90 * DAY, 365 * DAY, 365 * DAY)
POLICIES = ("delete", "compact", "delete,compact")
_ANY_FRONT = 0.03  # a program with both fronts starts two providers in every run


@attrs.frozen
class Draft:
    program: Program
    live: Mapping[str, Live]
    dice: random.Random
    front: str
    """For a resource that has none to follow."""
    numbers: Iterator[int] = attrs.field(factory=itertools.count)

    def pick(self, options):
        return self.dice.choice(options) if options else None

    def declaration(self, suits=lambda _: True):
        return self.pick([each for each in self.program.declarations if suits(each)])

    def undeclared_name(self, *, exists, among=NAMES):
        free = [name for name in among if not self.program.declaring(name)]
        return self.pick([name for name in free if bool(self.live[name].topic) == exists])


def settings_for(name, dice):
    retentions = (*RETENTIONS, None, *([-1, -1] if name in KAFKA_NAMES else []))
    settings = {RETENTION: dice.choice(retentions), POLICY: dice.choice((*POLICIES, *[None] * 7))}
    return {PARTITIONS: dice.randint(1, 3)} | {path: value for path, value in settings.items() if value}


def add(draft):
    if name := draft.undeclared_name(exists=False):
        return _placed(draft, draft.program, name, Topic(settings=settings_for(name, draft.dice)), f"add {name}")
    return None


def adopt(draft):
    """Most often with the live settings. Some leave one out, or forget `adopt`."""
    if not (name := draft.undeclared_name(exists=True)):
        return None
    live = draft.live[name].topic.settings
    settings = {path: value for path, value in live.items() if path == PARTITIONS or draft.dice.random() < 0.75}
    topic = Topic(settings=settings, adopt=draft.dice.random() < 0.85)
    return _placed(draft, draft.program, name, topic, f"declare the existing {name}")


def follow_advice(draft, objection):
    """What the error would tell the user to write, where that is an edit of the topic's declaration."""
    if not (declared := draft.program.declaring(objection.topic)):
        return None
    old = declared[0]
    if objection.reason == NOT_OURS:
        new = attrs.evolve(old.topic, adopt=True)
        return _placed(draft, draft.program.without(old), old.name, new, f"move {old.name}", leaving=old.resource)
    if objection.reason == FEWER_PARTITIONS:
        return _set(draft, old, PARTITIONS, draft.live[old.name].topic.settings[PARTITIONS])
    if option := {NOT_ADOPTED: "adopt", LOSSY_SETTING: "allow_data_loss"}.get(objection.reason):
        return draft.program.changing_topic(old, **{option: True}), f"give {old.name} {option}=True"
    return None


def remove(draft):
    if old := draft.declaration():
        return draft.program.without(old), f"remove {old.name} from {old.resource.name}"
    return None


def remove_set(draft):
    if old := draft.pick([each for each in draft.program.resources if each.is_set]):
        return draft.program.changing(old, None), f"remove {old.name} with {', '.join(old.topics)}"
    return None


def remove_and_protect(draft):
    """Both in one edit, as when the user has just thought of the data."""
    if not (old := draft.declaration(lambda each: len(each.resource.topics) > 1)):
        return None
    option, value = draft.pick([("protect", True), ("retain_on_delete", True), ("delete_on_remove", False)])
    protected = attrs.evolve(old.resource, **{option: value})
    program = draft.program.changing(old.resource, protected).without(Declaration(old.name, protected))
    return program, f"remove {old.name} from {protected.name}, which gets {option}={value}"


def rename_topic(draft):
    if not (old := draft.declaration()):
        return None
    if not (
        name := draft.undeclared_name(exists=False, among=KAFKA_NAMES if old.name in KAFKA_NAMES else RIVVEN_NAMES)
    ):
        return None
    topics = {name if each == old.name else each: topic for each, topic in old.resource.topics.items()}
    program = draft.program.changing(old.resource, attrs.evolve(old.resource, topics=topics))
    return program, f"rename the topic {old.name} to {name}, in {old.resource.name}"


def rename_resource(draft):
    if not (old := draft.pick(draft.program.resources)):
        return None
    new = attrs.evolve(old, name=_fresh_name(draft, old.is_set), topics=_adopting(draft, old))
    return draft.program.changing(old, new), f"rename {old.name} to {_described(new)}"


def move(draft):
    """To another set or a resource of its own, and on Rivven also between an object and the brokers."""
    if not (old := draft.declaration()):
        return None
    topic = attrs.evolve(old.topic, adopt=draft.dice.random() < 0.8)
    return _placed(draft, draft.program.without(old), old.name, topic, f"move {old.name}", leaving=old.resource)


def declare_twice(draft):
    if not (old := draft.declaration()):
        return None
    topic = attrs.evolve(old.topic, adopt=True)
    return _placed(draft, draft.program, old.name, topic, f"also declare {old.name}", leaving=old.resource)


def switch_front(draft):
    """Of one resource, or as by changing the program's import."""
    if not (first := draft.pick(draft.program.resources)):
        return None
    front, program = NATIVE if first.front == DYNAMIC else DYNAMIC, draft.program
    moved = [first] if draft.dice.random() < 0.3 else [each for each in program.resources if each.front != front]
    for old in moved:
        topics = old.topics if front == NATIVE else _adopting(draft, old)
        program = program.changing(old, attrs.evolve(old, front=front, topics=topics))
    return program, f"switch {', '.join(each.name for each in moved)} to the {front} front"


def respell_address(draft):
    if not (old := draft.pick([each for each in draft.program.resources if each.place != OBJECT])):
        return None
    new = attrs.evolve(old, host="localhost" if old.host == "127.0.0.1" else "127.0.0.1")
    if draft.dice.random() < 0.5:
        new = attrs.evolve(new, name=_fresh_name(draft, old.is_set), topics=_adopting(draft, old))
    return draft.program.changing(old, new), f"respell {old.name} as {_described(new)}"


def change_retention(draft):
    on_kafka = draft.dice.random() < 0.7
    if old := draft.declaration(lambda each: (each.resource.place == KAFKA) == on_kafka):
        return _set(draft, old, RETENTION, draft.pick((HOUR, DAY, None, *RETENTIONS)))
    return None


def change_policy(draft):
    return (old := draft.declaration()) and _set(draft, old, POLICY, draft.pick((*POLICIES, None)))


def give_up_messages(draft):
    """A setting under which the broker would discard some now. Left to chance, few changes would."""
    cuts = [(RETENTION, HOUR), (RETENTION, DAY), (RETENTION, 14 * DAY), (POLICY, "compact"), (POLICY, "delete")]
    lossy = [
        (each, path, value)
        for each in draft.program.declarations
        if (topic := draft.live[each.name].topic)
        for path, value in cuts
        if topic.kept() - topic.kept({path: value})
    ]
    return _set(draft, *draft.pick(lossy)) if lossy else None


def grow(draft):
    return (old := draft.declaration()) and _set(draft, old, PARTITIONS, old.settings[PARTITIONS] + 1)


def shrink(draft):
    old = draft.declaration(lambda each: each.settings[PARTITIONS] > 1)
    return old and _set(draft, old, PARTITIONS, old.settings[PARTITIONS] - 1)


def switch_protection(draft):
    if not (old := draft.pick(draft.program.resources)):
        return None
    option = draft.pick(("protect", "retain_on_delete", "delete_on_remove", "allow_data_loss", "allow_data_loss"))
    new = attrs.evolve(old, **{option: not getattr(old, option)})
    return draft.program.changing(old, new), f"give {old.name} {option}={getattr(new, option)}"


def switch_topic_option(draft):
    if not (old := draft.declaration()):
        return None
    option = draft.pick(("delete_on_remove", "allow_data_loss", "adopt"))
    value = not getattr(old.topic, option)
    return draft.program.changing_topic(old, **{option: value}), f"give {old.name} {option}={value}"


def switch_ignore_changes(draft):
    if not (old := draft.pick(draft.program.resources)):
        return None
    ignored = () if old.ignore_changes else (draft.pick((*FIELDS, RETENTION)),)
    program = draft.program.changing(old, attrs.evolve(old, ignore_changes=ignored))
    return program, f"give {old.name} ignore_changes={list(ignored)}"


def break_program(draft):
    if draft.program.mistake:
        return None
    mistake = Mistake(draft.pick(MISTAKES), draft.dice.randint(0, len(draft.program.resources)))
    return attrs.evolve(draft.program, mistake=mistake), f"break the program at line {mistake.before}: {mistake.how}"


WEIGHTS = {
    add: 2,
    adopt: 3,
    remove: 5,
    remove_set: 1,
    remove_and_protect: 1.5,
    rename_topic: 1,
    rename_resource: 2,
    move: 6,
    declare_twice: 1.5,
    switch_front: 0.7,
    respell_address: 1,
    change_retention: 3,
    change_policy: 2,
    give_up_messages: 4,
    grow: 1,
    shrink: 2,
    switch_protection: 3,
    switch_topic_option: 2,
    switch_ignore_changes: 1.5,
}


def _set(draft, old, path, value):
    settings = {each: was for each, was in old.topic.settings.items() if each != path} | (
        {path: value} if value else {}
    )
    if settings == old.topic.settings:
        return None
    changes = {"settings": settings}
    consent = draft.pick(("accept_loss", "accept_loss", "accept_loss for another value", "allow_data_loss", *[""] * 4))
    if consent == "allow_data_loss" or (path == PARTITIONS and consent and value < old.settings[path]):
        changes["allow_data_loss"] = True
    elif consent and value and path != PARTITIONS:
        other = 30 * DAY if path == RETENTION else "delete"
        changes["accept_loss"] = (f"{path}={value if consent == 'accept_loss' else other}",)
    if path == RETENTION and value and draft.dice.random() < 0.15:
        changes["retention_is_unknown"] = True
    extras = "".join(f", {key}={each}" for key, each in changes.items() if key != "settings")
    return draft.program.changing_topic(old, **changes), f"give {old.name} {path}={value}{extras}"


def _placed(draft, program, name, topic, text, leaving=None):
    dice = draft.dice
    place = KAFKA if name in KAFKA_NAMES else dice.choice((OBJECT, RIVVEN))
    sets = [each for each in program.resources if each.is_set and each.place == place]
    sets = [each for each in sets if not (leaving and each.name == leaving.name)]
    if sets and dice.random() < 0.45:
        old = dice.choice(sets)
        new = attrs.evolve(old, topics={**old.topics, name: topic})
        return program.changing(old, new), f"{text} in {new.name}: {_given(topic)}"
    is_set = dice.random() < (0.15 if sets else 0.6)
    front = statistics.mode([each.front for each in program.resources] or [draft.front])
    new = Resource(
        name=_fresh_name(draft, is_set),
        place=place,
        is_set=is_set,
        front=dice.choice((DYNAMIC, NATIVE)) if dice.random() < _ANY_FRONT else front,
        topics={name: topic},
        allow_data_loss=dice.random() < 0.35,
        options_from=dice.choice(("opts", "opts", "transformation", "parent")),
    )
    is_free = leaving and all(each.name != leaving.name for each in program.resources)
    if is_free and leaving.kind != new.kind and dice.random() < 0.5:  # only the class is changed
        new = attrs.evolve(new, name=leaving.name, options_from=leaving.options_from)
    resources = list(program.resources)
    resources.insert(dice.randint(0, len(resources)), new)
    return attrs.evolve(program, resources=tuple(resources)), f"{text} in the new {_described(new)}: {_given(topic)}"


def _adopting(draft, resource):
    """A topic on the brokers has no mark, so its new resource must adopt it. Not every user knows that."""
    if resource.place == OBJECT or draft.dice.random() < 0.15:
        return resource.topics
    return {name: attrs.evolve(topic, adopt=True) for name, topic in resource.topics.items()}


def _fresh_name(draft, is_set):
    return f"{'set' if is_set else 'one'}{next(draft.numbers)}"


def _described(resource):
    notes = [resource.front, resource.kind, resource.place]
    notes += [resource.host] * (resource.host != "127.0.0.1") + ["allow_data_loss"] * resource.allow_data_loss
    notes += [f"options by {resource.options_from}"] * (resource.options_from != "opts")
    notes += ["adopt"] * all(each.adopt for each in resource.topics.values())
    return f"{resource.name} ({', '.join(notes)})"


def _given(topic):
    return ", ".join([*(f"{path}={value}" for path, value in topic.settings.items()), *["adopt"] * topic.adopt])
