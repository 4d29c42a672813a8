"""A pack's rules, asked as the engine asks them."""

import pytest
from pulumi.runtime.proto import analyzer_pb2 as pb

from pulumi_truing import policy
from pulumi_truing.policy._pack import Pack
from pulumi_truing.policy._serving import Analyzer
from pulumi_truing.policy._standard import STANDARD
from tests.docs_code import blocks, example_code
from truing.errors import TruingError
from truing.kinds.unknown import UNKNOWN
from truing_provider.native.wire import encode

KAFKA, DAY = {"brokers": ["kafka://127.0.0.1:1"]}, 86_400_000
BOUNDS = [policy.Partitions(max=100), policy.Replicas(min=3), policy.Retention(max=30 * DAY)]


def found(rules, type_, inputs, *, secrets=(), stack="prod", front="truing:{}:{}"):
    module, _, name = type_.rpartition(":")
    urn = f"urn:pulumi:{stack}::billing::{front.format(module or 'index', name)}::thing"
    request = pb.AnalyzeRequest(urn=urn, properties=encode(inputs, secrets))
    told = Analyzer("test", Pack(rules, STANDARD)).Analyze(request, None).diagnostics
    return [f"{'?' * (each.enforcementLevel == pb.ADVISORY)}{each.policyName}: {each.message}" for each in told]


def names(*arguments, **options):
    return [each.partition(":")[0] for each in found(*arguments, **options)]


@pytest.mark.parametrize(
    ("type_", "inputs"),
    [
        ("BrokerTopic", KAFKA | {"replicationFactor": 1, "config": {"retentionMs": -1}}),
        ("BrokerTopic", KAFKA | {"replicationFactor": 1, "config": {"retention.ms": str(2**63 - 1)}}),
        ("BrokerTopic", {"brokers": ["127.0.0.1:1"], "config": {"retentionMs": -1}}),
        ("Topic", {"clusterRef": {"name": "main"}, "config": {"retentionMs": 31 * DAY}}),
        ("strimzi:KafkaTopic", {"replicas": 1, "config": {"retention.ms": "-1"}}),
    ],
)
def test_every_type_of_topic_meets_the_same_rules(type_, inputs):
    rules = [policy.TopicNames(pattern="[a-z.]+"), *BOUNDS]
    told = found(rules, type_, inputs | {"name": "TEST_tmp", "partitions": 5000})
    assert told[:3] == [
        "topic-names: the name TEST_tmp does not match [a-z.]+",
        "partitions: partitions is 5,000, and must be at most 100",
        "replicas: replicas is 1, and must be at least 3",
    ]
    assert told[3].startswith("retention: retention_ms is ") and len(told) == 4


def test_only_truings_resources_are_judged_on_either_front():
    inputs = {"allowDataLoss": True}
    assert names([], "GitTarget", inputs, front="a:b:C$pulumi-python:dynamic/truing:{1}") == ["no-standing-data-loss"]
    assert names([], "acme:Widget", inputs, front="pulumi-python:dynamic/truing/{}:{}") == ["no-standing-data-loss"]
    assert names([], "BrokerTopic", inputs, front="other:{}:{}") == []


def test_each_topic_of_a_set_is_judged_with_the_sets_defaults():
    defaults = {"partitions": 6, "replicationFactor": 3, "config": {"retentionMs": DAY}}
    topics = {"a": {}, "b": {"replicationFactor": 2}, "c": {"allowDataLoss": True, "config": {"segmentBytes": 9999}}}
    told = found(BOUNDS, "TopicSet", KAFKA | {"defaults": defaults, "topics": topics})
    assert [each[:36] for each in told] == [
        "replicas: topic 'b': replicas is 2, ",
        "no-standing-data-loss: topic 'c': al",
    ]


def test_a_bound_is_not_escaped_by_omission_or_by_a_custom_key():
    assert found([policy.Replicas(min=3)], "BrokerTopic", KAFKA) == [
        "replicas: it leaves replicas to the cluster; declare it, as at least 3"
    ]
    assert names([policy.Replicas(min=3, cluster_default=3)], "BrokerTopic", KAFKA) == []
    assert names([policy.Replicas(min=3, cluster_default=1)], "BrokerTopic", KAFKA) == ["replicas"]
    config = {"minInsyncReplicas": 2, "custom": {"min.insync.replicas": "1"}}
    assert names([policy.InSyncReplicas(min=2)], "BrokerTopic", KAFKA | {"config": config}) == ["in-sync-replicas"]


@pytest.mark.parametrize(("cleanup", "broken"), [("compact", []), ("compact,delete", ["retention"])])
def test_retention_does_not_bear_on_a_topic_that_is_only_compacted(cleanup, broken):
    config = {"retentionMs": -1, "cleanupPolicy": cleanup}
    assert names([policy.Retention(max=DAY)], "BrokerTopic", KAFKA | {"config": config}) == broken


def test_what_is_not_known_is_left_to_up_and_the_rest_is_judged_now():
    inputs = KAFKA | {"partitions": UNKNOWN, "replicationFactor": 1, "config": {"retentionMs": UNKNOWN}}
    assert names(BOUNDS, "BrokerTopic", inputs) == ["replicas", "?partitions"]
    assert "checks partitions, retention once" in found(BOUNDS, "BrokerTopic", inputs)[1]
    assert names([], "KafkaUser", {"produces": [UNKNOWN], "password": UNKNOWN}) == ["?no-wildcard-grants"]
    assert names(BOUNDS, "TopicSet", KAFKA | {"topics": UNKNOWN}) == ["?partitions"]


@pytest.mark.parametrize(
    ("type_", "inputs", "is_broken"),
    [
        ("KafkaUser", {"consumes": ["*"]}, True),
        ("KafkaUser", {"principal": "User:*", "groups": ["g"]}, True),
        ("KafkaUser", {"acls": [{"resourceType": "Group", "name": "*", "operations": ["Describe"]}]}, True),
        ("BrokerTopic", {"acls": [{"principal": "User:*", "operations": ["Read"]}]}, True),
        ("BrokerTopic", {"acls": [{"principal": "User:*", "operations": ["Read"], "permissionType": "Deny"}]}, False),
        ("KafkaUser", {"consumes": ["billing.*"]}, False),
    ],
)
def test_wildcard_grants(type_, inputs, is_broken):
    assert names([], type_, KAFKA | inputs) == ["no-wildcard-grants"] * is_broken


@pytest.mark.parametrize(
    ("type_", "inputs", "is_broken"),
    [
        ("BrokerTopic", {"name": "billing.invoices"}, False),
        ("BrokerTopic", {"name": "shop.orders"}, True),
        ("strimzi:KafkaTopic", {"name": "billing.a", "topicName": "shop.orders"}, True),
        ("KafkaUser", {"name": "billing", "password": "x", "consumes": ["shop.orders"], "groups": ["billing"]}, False),
        ("KafkaUser", {"name": "billing", "produces": ["shop.orders"]}, True),
        ("KafkaUser", {"name": "billing", "produces": ["billing*"]}, True),
        ("KafkaUser", {"name": "billing", "groups": ["shop.checkout"]}, True),
        ("KafkaUser", {"name": "billing", "acls": [{"resourceType": "Cluster", "operations": ["Alter"]}]}, True),
        ("KafkaUser", {"name": "shop", "produces": ["billing.requests"]}, False),
        ("KafkaUser", {"name": "shop", "password": "x"}, True),
        ("KafkaUser", {"name": "billing", "principal": "User:shop", "quota": {"producerByteRate": 1}}, True),
    ],
)
def test_a_stack_owns_only_what_is_under_its_prefixes(type_, inputs, is_broken):
    rules = [policy.Prefixes(owners={"billing/*": ["billing."], "shop/*": ["shop."]})]
    assert names(rules, type_, KAFKA | inputs) == ["prefixes"] * is_broken


def test_a_stack_that_is_not_listed_owns_nothing_and_rules_have_a_scope():
    assert "has no prefixes" in found([policy.Prefixes(owners={"shop/*": ["a"]})], "BrokerTopic", KAFKA)[0]
    rules = [policy.Replicas(min=3, stacks=["*/prod"], exempt=["tmp.*"])]
    assert (
        names(rules, "BrokerTopic", KAFKA, stack="dev") == names(rules, "BrokerTopic", KAFKA | {"name": "tmp.a"}) == []
    )


def test_no_secret_reaches_a_message():
    @policy.rule()
    def tell_all(thing: policy.Topic | policy.User) -> str:
        return repr(thing)

    inputs = KAFKA | {"name": "hidden-name", "password": "hunter2-hunter2"}
    told = found([tell_all], "KafkaUser", inputs, secrets=[("name",)])
    told += found([tell_all], "TopicSet", KAFKA | {"topics": {"hidden-name": {}}}, secrets=[("topics",)])
    assert len(told) == 2 and "hidden-name" not in str(told) and "hunter2" not in str(told)


def test_a_rule_that_fails_or_returns_a_bool_does_not_pass():
    @policy.rule()
    def careless(topic: policy.Topic):
        return topic.partitions < 10

    assert "the rule itself failed: TypeError" in found([careless], "BrokerTopic", KAFKA)[0]
    assert "returns or yields text" in found([careless], "BrokerTopic", KAFKA | {"partitions": 50})[0]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Pack([], STANDARD).configure({"partition": {"max": 1}}), "has no policy partition;"),
        (lambda: Pack([], STANDARD).configure({"partitions": {"maximum": 1}}), "unknown field `maximum`"),
        (lambda: Pack([policy.Replicas(min="3")], STANDARD), "Expected `int | null`, got `str`"),
        (lambda: Pack([policy.Prefixes(owners={"a/*": "a."})], STANDARD), "Expected `array`"),
        (lambda: Pack([policy.Replicas(), policy.Replicas()], STANDARD), "twice"),
        (lambda: Pack([policy.Replicas(stacks=["prod"])], STANDARD), "such as */prod"),
        (lambda: Pack([policy.Prefixes(owners={"org/a/prod": ["a"]})], STANDARD), "matches no stack"),
        (lambda: policy.Partitions(exempt="a*").problems(policy.Topic(name="b")), "Expected `array`"),
        (lambda: Pack([policy.NoWildcardGrants], STANDARD), "is not a rule"),
        (lambda: policy.rule()(lambda topic: None), "annotated as policy.Topic"),
    ],
)
def test_a_mistake_in_a_pack_is_named(mistake, words):
    with pytest.raises(TruingError) as raised:
        mistake()
    assert words in str(raised.value)


@pytest.mark.parametrize(
    "pack",
    [*blocks("docs/tasks/policies.md", "python"), example_code("policy-pack/__main__.py")],
    ids=["manual", "example"],
)
def test_a_shown_pack_has_a_rule_that_can_be_tested_by_itself(monkeypatch, pack):
    monkeypatch.setattr(policy, "serve", lambda name, rules: Pack(rules, STANDARD))
    exec(pack, names := {"__name__": "pack"})
    assert names["compacted_state"].problems(policy.Topic(name="cart.state"))
    assert not names["compacted_state"].problems(policy.Topic(name="cart.state", cleanup_policy="compact"))


def test_a_rule_of_the_packs_file_must_be_listed(monkeypatch):
    monkeypatch.setattr("pulumi_truing.policy._pack.OF_THE_PACKS_FILE", [])
    exec("@policy.rule()\ndef short_names(topic: policy.Topic): ...", {"__name__": "__main__", "policy": policy})
    with pytest.raises(TruingError, match="short-names would never run"):
        Pack([], STANDARD)
