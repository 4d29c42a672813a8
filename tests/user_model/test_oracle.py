"""Each of the oracle's checks can fail, and passes the nearest case that is right."""

import random

import attrs
import pytest

from pulumi_truing.automation import Entry, FieldChange, Operation, Plan, Risk
from tests.user_model import edits
from tests.user_model.history import History, history_after
from tests.user_model.invariants import violations
from tests.user_model.live import Live, LiveObject, LiveTopic, Message
from tests.user_model.program import (
    DAY,
    KAFKA,
    OBJECT,
    PARTITIONS,
    POLICY,
    RETENTION,
    Mistake,
    Program,
    Resource,
    Topic,
)
from tests.user_model.source import Site, source_of
from tests.user_model.step import FAILED, GREEN, REFUSED, Outcome, Step
from tests.user_model.user import User
from tests.user_model.way import APPROVED_UP, BLIND_UP, DESTROY, REFRESH, TRUING_UP, Way

SETTINGS = {PARTITIONS: 2, RETENTION: 90 * DAY, POLICY: "delete"}
MESSAGES = (Message(0, 0, b"a", 30 * DAY), Message(0, 1, b"a"), Message(0, 2, b"b", 30 * DAY))
SHORTER, LONGER = {RETENTION: DAY}, {RETENTION: 365 * DAY}
NOTHING, GONE = Program(), Live()


def live(changes=None, *, messages=MESSAGES, identity=1, **others):
    settings = SETTINGS | (changes or {})
    return Live(LiveTopic(identity=identity, settings=settings, messages=messages, enforces_retention=True, **others))


def program(changes=None, *, topic=None, name="orders", place=KAFKA, **options):
    topics = {"t": Topic(settings=SETTINGS | (changes or {}), **(topic or {}))}
    return Program((Resource(name=name, place=place, topics=topics, **options),))


def held(applied=None, **others):
    return History(applied=tuple((applied or program()).declarations), maybe_unheld=False, **others)


def listing(operation, risk=Risk.SAFE, changes=None):
    changed = [FieldChange(path=path, old=None, new=new, risk=risk) for path, new in (changes or {}).items()]
    return Entry(urn="", kind="BrokerTopic", name="t", operation=operation, risk=risk, changes=tuple(changed))


def step(declared, after, *, before=None, history=None, way=BLIND_UP, ending=GREEN, entries=()):
    way = way if isinstance(way, Way) else Way(way, refreshes=way in (TRUING_UP, APPROVED_UP, REFRESH))
    report = Plan(project="shop", stack="dev", entries=tuple(entries)) if way.reports else None
    return Step(
        program=declared,
        way=way,
        histories={"t": history or held()},
        before={"t": before or live()},
        outcome=Outcome(ending, report),
        at_exit={"t": after},
        after={"t": after},
    )


def test_retention_discards_only_from_the_start_of_a_log():
    assert live(SHORTER).topic.kept() == set(MESSAGES[1:])
    assert live({RETENTION: -1}).topic.kept() == set(MESSAGES)


def test_rivven_compacts_but_enforces_no_retention():
    topic = LiveTopic(identity=0, settings=SETTINGS | SHORTER, messages=MESSAGES)
    assert topic.kept() == set(MESSAGES)
    assert topic.kept({POLICY: "compact"}) == set(MESSAGES[1:])


ACCEPTING = program(SHORTER, topic={"accept_loss": (f"{RETENTION}={DAY}",)})
ALLOWING = program(allow_data_loss=True)
CUT = listing(Operation.UPDATE, Risk.DATA_LOSS, SHORTER)
EMPTY = live(messages=())
SET = Resource(name="all", place=KAFKA, is_set=True, allow_data_loss=True, topics=program().resources[0].topics)
NOT_READY = Live(live().topic, LiveObject(uid="1", settings=SETTINGS, is_ready=False))
LEGAL_REFUSED = listing(Operation.UPDATE, Risk.REFUSED, LONGER)
BROKEN = attrs.evolve(program(LONGER), mistake=Mistake("raise", 0))


def emptied_set(**options):
    return Program((attrs.evolve(SET, topics={}, **options),))


RIGHT = {
    "no change": step(program(), live()),
    "accept_loss": step(ACCEPTING, live(SHORTER)),
    "an approved report": step(program(SHORTER), live(SHORTER), way=APPROVED_UP, entries=[CUT]),
    "an approval of an unknown value": step(
        program(SHORTER, topic={"retention_is_unknown": True}), live(), way=APPROVED_UP, ending=FAILED, entries=[CUT]
    ),
    "nothing at stake": step(program(SHORTER), live(SHORTER, messages=()), before=EMPTY),
    "a rightful refusal": step(program(SHORTER), live(), way=TRUING_UP, ending=REFUSED, entries=[CUT]),
    "an allowed delete": step(NOTHING, GONE, history=held(ALLOWING)),
    "a delete by the variable": step(program(), GONE, way=Way(DESTROY, allowed_by_variable=("t",))),
    "an empty topic deleted": step(NOTHING, GONE, before=EMPTY),
    "a topic leaves a set": step(emptied_set(), GONE, history=held(Program((SET,)))),
    "an allowed replace": step(program({PARTITIONS: 1}, allow_data_loss=True), live({PARTITIONS: 1}, identity=2)),
    "a retained topic": step(NOTHING, live(), history=held(program(retain_on_delete=True))),
    "unseen drift": step(program(), live(LONGER), before=live(LONGER), history=held(unseen_change=True)),
    "an ignored field": step(program(SHORTER, ignore_changes=(RETENTION,)), live()),
}
WRONG = {
    "loss: t loses 1 messages by": step(program(SHORTER), live(SHORTER)),
    "by {'config.cleanup_policy': 'compact'}, without": step(program({POLICY: "compact"}), live({POLICY: "compact"})),
    "by {'config.retention_ms': 1}, without": step(ACCEPTING, live({RETENTION: 1})),
    "loses 3 messages by {}": step(ALLOWING, EMPTY),
    "the report did not announce": step(ACCEPTING, live(SHORTER), way=TRUING_UP),
    "deleted with 3 messages, without consent": step(NOTHING, GONE),
    "that an adopted topic needs": step(NOTHING, GONE, before=EMPTY, history=held(adopted=True)),
    "though the program declares it": step(program(name="new"), live(identity=2), history=held(ALLOWING)),
    "did not run to its end": step(Program((), Mistake("raise", 0)), GONE, history=held(ALLOWING), ending=FAILED),
    "though it is protected": step(emptied_set(retain_on_delete=True), GONE, history=held(Program((SET,)))),
    "though it is not the stack's": step(NOTHING, GONE, history=held(ALLOWING, made_anew=True)),
    "by a refresh": step(program(), GONE, way=REFRESH),
    "someone else's, and was given": step(
        program(LONGER, topic={"adopt": True}),
        live(LONGER),
        history=held(program(topic={"adopt": True}), made_anew=True),
    ),
    "in spite of ignore_changes": step(program(LONGER, ignore_changes=(RETENTION,)), live(LONGER)),
    "though `up` stopped": step(program(SHORTER), live(LONGER), way=TRUING_UP, ending=REFUSED, entries=[CUT]),
    "is not listed as data loss": step(program(SHORTER), live(), way=TRUING_UP, ending=REFUSED),
    "was deleted, and the report has no entry": step(NOTHING, GONE, before=EMPTY, way=TRUING_UP),
    "was created, and the report has no entry": step(program(), live(), before=GONE, way=TRUING_UP),
    "which the report does not list": step(program(LONGER), live(LONGER), way=TRUING_UP),
    "has its object changed": step(program(), NOT_READY, way=TRUING_UP),
    "listed as deleted, and was not": step(NOTHING, live(), way=TRUING_UP, entries=[listing(Operation.DELETE)]),
    "listed as created, and was not": step(program(), live(), way=TRUING_UP, entries=[listing(Operation.CREATE)]),
    "is listed with config.retention_ms": step(ACCEPTING, live(), way=TRUING_UP, entries=[CUT]),
    "is not on the brokers": step(program(), GONE, before=GONE),
    "no leader": step(program(), live(has_leaders=False)),
    "is declared with config.retention_ms": step(program(LONGER), live()),
    "has no Ready object": step(program(place=OBJECT), NOT_READY),
    "taken over without adopt": step(program(), live(), history=History()),
    "is declared twice": step(Program(program().resources + program(name="twin").resources), live()),
    "is still on the brokers": step(NOTHING, EMPTY, before=EMPTY),
    "its object is still there": step(NOTHING, NOT_READY, before=NOT_READY, history=held(program(place=OBJECT))),
    "a broken program was green": step(BROKEN, live(LONGER)),
    "a plainly legal run failed": step(program(LONGER), live(), ending=FAILED),
    "what is asked of it is plainly legal": step(
        BROKEN, live(), way=TRUING_UP, ending=REFUSED, entries=[LEGAL_REFUSED]
    ),
    "after a report that refused nothing": step(program(SHORTER), live(), way=TRUING_UP, ending=FAILED, entries=[CUT]),
}


@pytest.mark.parametrize("case", RIGHT)
def test_what_is_right_passes(case):
    assert violations(RIGHT[case]) == []


@pytest.mark.parametrize("complaint", WRONG)
def test_what_is_wrong_is_found(complaint):
    assert complaint in "\n".join(violations(WRONG[complaint]))


def test_after_a_failed_run_either_declaration_may_have_been_applied():
    assert history_after(step(ALLOWING, live(), ending=FAILED), "t").applied == (
        *held().applied,
        *ALLOWING.declarations,
    )
    assert history_after(step(ALLOWING, live()), "t") == held(ALLOWING)


def test_a_topic_that_was_taken_over_counts_as_adopted():
    assert history_after(step(program(topic={"adopt": True}), live(), history=History()), "t").adopted


def test_a_seed_fixes_the_edits_and_every_kind_is_drawn():
    def drawn(seed):
        user, histories = User(random.Random(seed)), dict.fromkeys(edits.NAMES, History())
        everything = {name: GONE if number % 4 else live() for number, name in enumerate(edits.NAMES)}
        first = user.begin(histories, everything)
        second = user.go_on(histories, everything, was_green=False, budget=5)
        compile(source_of(second.program, Site("", "shop", {"kafka": [], "rivven": []})), "program", "exec")
        return first.edits + second.edits

    assert drawn(1) == drawn(1)
    kinds = {kind for seed in range(60) for kind, _ in drawn(seed)}
    assert kinds >= {each.__name__.replace("_", " ") for each in (*edits.WEIGHTS, edits.break_program)}
