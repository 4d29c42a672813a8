import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truing.brokers import TopicState, capabilities_of
from truing.brokers.planning import observed_spec, plan_topic, rejected, unenforced, wanted_topic
from truing.brokers.state import Acl, TopicCopy
from truing.brokers.steps import Create, SetAcls, SetConfig, SetPartitions, SetReplication
from truing.kinds import BrokerTopicSpec
from truing.kinds.changes import changes
from truing.kinds.defaults import effective
from truing.kinds.unknown import UNKNOWN
from truing.testing.broker.config import DEFAULTS

RIVVEN = capabilities_of()


def copy(broker, partitions=3, config=None):
    config = DEFAULTS | (config or {})
    overridden = frozenset(key for key in config if config[key] != DEFAULTS[key])
    return TopicCopy(broker=broker, partitions=partitions, config=config, overridden=overridden)


def state(*copies, **others):
    return TopicState(name="t", capabilities=RIVVEN, copies=copies, **others)


def spec(**given):
    return effective(BrokerTopicSpec, given)


def plan(given, live, capabilities=RIVVEN):
    return plan_topic(wanted_topic("t", given), live, capabilities)


def test_the_models_defaults_are_the_brokers():
    assert plan(spec(), state(copy("a"))).steps == ()
    assert observed_spec(state(copy("a")), spec()) == spec()


def test_each_broker_gets_only_the_steps_that_it_needs():
    live = state(copy("a", 6), copy("b", 3, {"retention.ms": "1", "segment.ms": "1"}), missing_on=("c",))
    create, grow, configure = plan(spec(partitions=6.0), live).steps
    assert (type(create), create.broker, create.partitions) == (Create, "c", 6)
    assert grow == SetPartitions(broker="b", current=3, wanted=6)
    assert configure == SetConfig(broker="b", changes={"retention.ms": "604800000", "segment.ms": None})


def test_a_refused_plan_cannot_pass_for_converged():
    refused = plan(spec(), state(copy("a"), copy("b", 4)))
    assert refused.steps
    assert "4 partitions on b, and cannot shrink to 3" in refused.refusal


@pytest.mark.parametrize(
    ("custom", "words"),
    [
        ({"segment.sm": "1"}, "did you mean segment.ms?"),
        ({"delete.retention.ms": "1"}, "Rivven has no such setting; remove it"),
        ({"message.format.version": "3.0"}, "Rivven has no such setting; remove it"),
        ({"delete.retension.ms": "1"}, "it has cleanup.policy, "),
        ({"retention.hours": "1"}, "it has cleanup.policy, "),
        ({"zzz": "1"}, "it has cleanup.policy, "),
        ({"segment.ms": "soon"}, "whole number from -1"),
        ({"retention.ms": "1"}, "set config.retentionMs instead"),
    ],
)
def test_a_bad_custom_key_is_found_before_any_write(custom, words):
    given = spec(config={"custom": custom})
    (problem,) = rejected(wanted_topic("t", given), RIVVEN)
    assert problem.path == ("config", "custom", *custom)
    assert words in problem.message
    assert words in plan(given, None).refusal


def test_a_custom_key_wins_over_a_typed_field_and_says_so():
    given = {"config": {"compressionType": "lz4", "custom": {"compression.type": "ZSTD"}}}
    live = state(copy("a", config={"compression.type": "zstd"}))
    assert plan(spec(**given), live).steps == ()
    assert observed_spec(live, spec(**given)) == spec(**given)
    assert unenforced(given, RIVVEN)[0].reason == "the custom key compression.type overrides it"


def test_one_stray_broker_shows_in_the_observed_spec():
    stray = copy("b", 2, {"retention.ms": "7", "segment.ms": "8", "cleanup.policy": "compact,delete"})
    assert observed_spec(state(copy("a"), stray), spec(deleteOnRemove=False)) == spec(
        partitions=2,
        deleteOnRemove=False,
        config={"retentionMs": 7, "cleanupPolicy": "delete,compact", "custom": {"segment.ms": "8"}},
    )
    assert observed_spec(state(copy("a", 2), copy("b", 9)), spec())["partitions"] == 9


configs = st.fixed_dictionaries(
    {},
    optional={
        "retention.ms": st.just("5"),
        "segment.ms": st.just("5"),
        "cleanup.policy": st.just("compact,delete"),
    },
)


@given(
    st.lists(st.builds(copy, st.just("a"), st.integers(2, 3), configs), min_size=1, max_size=2),
    st.fixed_dictionaries(
        {},
        optional={
            "retentionMs": st.sampled_from([5, 5.0]),
            "cleanupPolicy": st.sampled_from(["compact,delete", "delete,compact"]),
            "custom": st.just({"segment.ms": "05"}),
        },
    ),
)
def test_refresh_shows_a_change_exactly_when_there_are_steps(copies, config):
    given, live = spec(config=config), state(*copies)
    assert bool(changes(BrokerTopicSpec, observed_spec(live, given), given)) == bool(plan(given, live).steps)


def test_only_given_settings_without_effect_are_reported():
    config = {"retentionMs": 5, "retentionBytes": -1, "cleanupPolicy": "compact", "flushIntervalMs": 5}
    acls = [{"principal": "*", "operations": ["Read"]}]
    found = unenforced({"replicationFactor": 3, "acls": acls, "config": config}, RIVVEN)
    assert [item.path[-1] for item in found] == ["acls", "replicationFactor", "retentionMs", "flushIntervalMs"]
    assert unenforced({"partitions": 3, "replicationFactor": 1, "acls": []}, RIVVEN) == []


@pytest.mark.parametrize(
    "given",
    [
        {"partitions": UNKNOWN, "config": UNKNOWN, "acls": UNKNOWN, "replicationFactor": UNKNOWN},
        {"partitions": 9, "config": {"custom": UNKNOWN, "retentionMs": UNKNOWN}},
        {"partitions": 9, "config": {"custom": {"segment.ms": UNKNOWN}}, "acls": [UNKNOWN]},
    ],
)
def test_an_unknown_value_is_neither_planned_nor_refused(given):
    result = plan(given, state(copy("a", 9, {"segment.ms": "5"})))
    assert (result.steps, result.refusal) == ((), None)
    assert all("UNKNOWN" not in item.reason.upper() for item in unenforced(given, RIVVEN))


def test_replication_acls_and_other_keys_are_planned_only_for_a_broker_that_has_them():
    able = attrs.evolve(RIVVEN, replication=True, acls=True, other_config_keys=True)
    given = spec(replicationFactor=3, acls=[{"principal": "ada", "operations": ["Read"]}])
    live = state(copy(None), replication_factor=1, acls=frozenset({Acl("bob", "All")}))
    assert plan(given, state(copy("a"))).steps == ()
    assert plan(given, live, able).steps == (
        SetReplication(current=1, wanted=3),
        SetAcls(add={Acl("ada", "Read")}, remove={Acl("bob", "All")}),
    )
    seen = observed_spec(live, given)
    assert (seen["replicationFactor"], seen["acls"][0]["principal"]) == (1, "bob")
    assert plan(spec(config={"custom": {"flush.ms": "1"}}), None, able).refusal is None
