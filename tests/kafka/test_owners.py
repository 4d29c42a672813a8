"""Two stacks on one real Kafka cluster, called by a stand-in for Pulumi's engine."""

import json

import pytest

from tests.kafka.shared import HOUR, ON_ONE_WORKER
from tests.provider.engine import Stack, declare
from truing.errors import TruingError
from truing_provider.drivers.on_brokers import OnBrokers
from truing_provider.drivers.owner_marks import OwnerMarks

pytestmark = ON_ONE_WORKER

RETAINED = {"retain_on_delete": True}
HOURLY = {"config": {"retentionMs": 500 * HOUR}}


@pytest.fixture
def other():
    return Stack("other", None)


@pytest.fixture(params=["alone", "in a set"])
def either(request, topic, kafka, name):
    def in_a_set(options=None, **entry):
        return declare("TopicSet", "orders", options=options, brokers=kafka.brokers, topics={name: entry})

    return topic if request.param == "alone" else in_a_set


@pytest.fixture
def user(closed, name):
    return lambda **inputs: declare("KafkaUser", "svc", name=name, brokers=closed.brokers, **inputs)


@pytest.fixture
def as_before_marks(monkeypatch):
    """Runs `up` as a release that knew no marks."""

    async def up(stack, *program):
        with monkeypatch.context() as patch:
            patch.setattr(OnBrokers, "_marks", lambda self, declared, **_: OwnerMarks(None, declared, None))
            patch.setattr("truing_provider.drivers.broker_topic.BrokerTopics.keeps_marks_apart", lambda *_: False)
            await stack.up(*program)

    return up


async def test_another_stacks_topic_needs_force_and_is_then_safe_from_the_first(kafka, stack, other, either, name):
    await stack.up(either(allowDataLoss=True))
    for adopt in (False, True):
        with pytest.raises(TruingError, match="belongs to 'orders' in the stack acme/platform/dev"):
            await other.up(either(adopt=adopt, **HOURLY))
    assert kafka.overrides(name) == {}

    await other.up(either(adopt="force", **HOURLY))
    assert "takes it from the stack acme/platform/dev" in other.warnings[0]
    await stack.up(either(allowDataLoss=True))
    with pytest.raises(TruingError, match="now belongs to the stack acme/platform/other"):
        await stack.up(either(allowDataLoss=True, partitions=9))
    await stack.destroy()
    assert "only dropped from this stack" in stack.warnings[0]
    assert kafka.overrides(name) == {"retention.ms": str(500 * HOUR)}
    await other.up(either(adopt="force", allowDataLoss=True, **HOURLY))
    await other.destroy()
    assert kafka.overrides(name) is None


async def test_the_edit_that_sets_force_takes_a_topic_back_and_a_standing_one_does_not(stack, other, topic):
    await stack.up(topic())
    await other.up(topic(adopt="force"))
    await stack.up(topic(adopt="force"))
    await other.up(topic(adopt="force"))
    await other.refresh()
    assert "now belongs to the stack acme/platform/dev" in other.warnings[0]


@pytest.mark.parametrize("keeping", [{"options": RETAINED}, {"deleteOnRemove": False}])
async def test_a_released_topic_is_adopted_without_force(stack, other, either, keeping):
    await stack.up(either())
    await stack.up(either(**keeping))
    await stack.destroy()
    with pytest.raises(TruingError, match="released by the stack acme/platform/dev"):
        await other.up(either())
    await other.up(either(adopt=True))
    with pytest.raises(TruingError, match="was adopted"):
        await other.destroy()


async def test_a_kept_topic_is_released_only_when_it_leaves_its_set(kafka, stack, other, topic, name):
    def with_topics(*names):
        return declare("TopicSet", "all", brokers=kafka.brokers, topics={it: {"deleteOnRemove": False} for it in names})

    await stack.up(with_topics(name, f"{name}-stays"))
    with pytest.raises(TruingError, match="belongs to 'all'"):
        await other.up(topic(adopt=True))
    await stack.up(with_topics(f"{name}-stays"))
    await other.up(topic(adopt=True))
    with pytest.raises(TruingError, match="belongs to 'all'"):
        await other.preview(topic(adopt=True), topic("second", name=f"{name}-stays", adopt=True))


async def test_a_mark_goes_with_its_topic(kafka, stack, other, topic, name):
    await stack.up(topic())
    kafka.delete(name)
    kafka.create(name)
    await other.up(topic(adopt=True))
    await stack.destroy()
    assert kafka.overrides(name) == {}


async def test_a_renamed_stack_keeps_its_topic_and_its_user(closed, stack, other, topic, user, name):
    await stack.up(*(program := [topic(brokers=closed.brokers), user(groups=["g"])]))
    stack.name = "renamed"
    await stack.up(*program)
    for each in (topic(brokers=closed.brokers, adopt=True), user(groups=["g"], adopt=True)):
        with pytest.raises(TruingError, match="stack acme/platform/renamed"):
            await other.up(each)
    await stack.destroy()
    assert (closed.overrides(name), closed.grants_of(f"User:{name}")) == (None, set())


async def test_what_has_no_mark_gains_one_with_no_diff(kafka, stack, other, either, name, as_before_marks):
    third = Stack("third", None)
    await as_before_marks(stack, either())
    await as_before_marks(third, either(adopt=True, allowDataLoss=True))
    assert await stack.preview(either()) == await stack.up(either()) == {"orders": "same"}
    with pytest.raises(TruingError, match="in the stack acme/platform/dev"):
        await other.up(either(adopt=True))
    await third.up(either(adopt=True, allowDataLoss=True))
    await third.destroy()
    await stack.refresh()
    assert (stack.warnings, kafka.overrides(name)) == ([], {})
    await stack.destroy()
    assert kafka.overrides(name) is None


async def test_a_users_parts_are_its_stacks_and_others_may_add_their_own(
    closed, stack, other, user, name, as_before_marks
):
    mine = {"groups": ["g"], "consumes": ["a"], "quota": {"producerByteRate": 1000}}
    await as_before_marks(stack, user(**mine))
    assert await stack.up(user(**mine)) == {"svc": "same"}
    for theirs in ({"groups": ["g"]}, {"quota": {"producerByteRate": 5}}):
        with pytest.raises(TruingError, match="belongs to 'svc' in the stack acme/platform/dev"):
            await other.up(user(adopt=True, **theirs))
    with pytest.raises(TruingError, match="already exists and belongs to 'svc' in the stack acme/platform/dev"):
        await other.up(user(quota={"producerByteRate": 5}))
    await other.up(user(produces=["b"]))
    await other.up(user(produces=["b"], groups=["g"], quota={"producerByteRate": 5}, adopt="force"))
    assert any("takes it from the stack acme/platform/dev" in each for each in other.warnings)
    with pytest.raises(TruingError, match="belongs to 'svc' in the stack acme/platform/other"):
        await stack.up(user(**mine | {"quota": {"producerByteRate": 2000}}))
    await stack.destroy()
    assert closed.grants_of(f"User:{name}") == {"WRITE TOPIC b", "READ GROUP g"}

    await other.up(user(produces=["b"], groups=["g"], adopt="force", options=RETAINED))
    await other.destroy()
    await stack.up(user(produces=["b"], groups=["g"], adopt=True))
    await stack.destroy()
    assert closed.grants_of(f"User:{name}") == set()


async def test_a_login_that_may_not_read_the_marks_works_and_the_report_says_so(
    closed, stack, topic, name, monkeypatch, tmp_path
):
    closed.grant(name, "User:bob", "ALL")
    login = {
        "brokers": closed.cluster.addresses("SASL_PLAINTEXT"),
        "auth": {"username": "bob", "password": "bob-secret"},
    }
    words = "ownership was not checked or recorded, for it and others like it: the topic _truing_owners cannot be read"
    await stack.up(topic(**login))
    assert any(words in each for each in stack.warnings)
    (findings := tmp_path / "findings").touch()
    monkeypatch.setenv("TRUING_FINDINGS", str(findings))
    await stack.preview(topic(**login, partitions=2))
    assert any(words in str(json.loads(line)["unchecked"]) for line in findings.read_text().splitlines())


async def test_the_marks_of_a_set_take_a_constant_number_of_requests(kafka, stack, name, requests):
    topics = {f"{name}-{number}": {"partitions": 1, "replicationFactor": 1} for number in range(40)}
    await stack.up(program := declare("TopicSet", "all", brokers=kafka.brokers, topics=topics))
    assert len(requests["Produce"]) <= 5
    requests.clear()
    await stack.up(program)
    assert {name: len(each) for name, each in requests.items() if name != "ApiVersions"} == {"Metadata": 2, "Fetch": 1}
    await stack.destroy()
