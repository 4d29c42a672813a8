"""The terse forms of state: a set's wide maps as text, and the owner as a list. Format 1 had neither."""

import json

import attrs
import pytest
from pulumi.runtime.proto import provider_pb2 as pb

from truing_provider.lifecycle import state
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.declaration import Declaration, Options, Owner, Recorded
from truing_provider.lifecycle.wide_maps import WIDE
from truing_provider.native import wire
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.provider import Provider
from truing_provider.registry import RESOURCE_TYPES

URN = "urn:pulumi:dev::shop::truing:index:TopicSet::all"
OWNER = Owner("organization", "shop", "dev", "all")
NAMES = [f"t{n}" for n in range(WIDE + 1)]
INPUTS = {"name": "all", "brokers": ["kafka://127.0.0.1:1"], "topics": {name: {"partitions": 1} for name in NAMES}}
STATUS = {"topicCount": len(NAMES), "partitions": {name: [{"partition": 0, "leader": 1}] for name in NAMES}}
MEMBERS = {"uids": {name: f"id-{name}" for name in NAMES}}


def recorded(*secrets, inputs=INPUTS, owner=OWNER):
    declared = Declaration(
        type=RESOURCE_TYPES["TopicSet"], owner=owner, inputs=inputs, options=Options(secrets=secrets)
    )
    return Recorded(declared=declared, token="abc", status=STATUS, members=MEMBERS)


def reopened(stored):
    return state.recorded_from(wire.decode(wire.encode(stored))[0], {})


async def diff(stored, notes):
    provider = Provider(Lifecycle(print), EngineLog(""))
    news = wire.encode(INPUTS | {state.NOTES: notes})
    return (await provider.Diff(pb.DiffRequest(urn=URN, olds=wire.encode(stored), news=news))).changes


@pytest.mark.parametrize("owner", [OWNER, Owner("acme", "shop", "dev", "all", ("acme:index:Shop",))])
def test_what_is_packed_opens_whole(owner):
    exact = INPUTS | {"topics": INPUTS["topics"] | {"t0": {"config": {"retentionMs": 2**63 - 1}}}}
    stored = state.to_state(record := recorded(inputs=exact, owner=owner))
    assert stored[state.NOTES]["packed"] == [["__members", "uids"], ["status", "partitions"], ["topics"]]
    assert reopened(stored) == record


def test_the_text_does_not_depend_on_the_order_of_the_topics():
    backwards = INPUTS | {"topics": dict(reversed(INPUTS["topics"].items()))}
    assert state.to_state(recorded(inputs=backwards)) == state.to_state(recorded())


async def test_format_1_opens_whole_and_with_no_diff():
    owner = {"organization": "organization", "project": "shop", "stack": "dev", "name": "all"}
    notes = json.dumps({"format": 1, "type": "TopicSet", "owner": owner, "token": "abc"})
    stored = INPUTS | {"status": STATUS, "__members": MEMBERS, "__truing": notes}
    assert reopened(stored) == recorded()
    assert await diff(stored, {state.UNPACKS: True}) == pb.DiffResponse.DIFF_NONE


@pytest.mark.parametrize("secret", [("topics",), ("topics", "t3", "partitions")])
def test_a_map_with_a_secret_is_not_packed(secret):
    stored = state.to_state(record := recorded(secret))
    assert stored["topics"] == INPUTS["topics"]
    assert secret in wire.decode(wire.encode(stored, state.secrets_in_state(record)))[1]
    assert attrs.evolve(reopened(stored), status=STATUS) == record


async def test_another_language_gets_the_maps_that_the_schema_promises():
    plain = state.to_state(recorded(), unpacks=False)
    assert (plain["topics"], plain["status"]) == (INPUTS["topics"], STATUS)
    assert await diff(plain, {}) == pb.DiffResponse.DIFF_NONE
    assert await diff(state.to_state(recorded()), {}) == pb.DiffResponse.DIFF_SOME  # which rewrites only the state
