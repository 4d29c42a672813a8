"""Strimzi's KafkaTopic, on the real API server and real Kafka."""

import time

import pytest

from pulumi_truing.testing import Mocks
from tests.docs_code import blocks
from tests.kafka.shared import HOUR, ON_ONE_WORKER
from tests.kafka.topic_operator import TOPICS, topic_operator
from tests.provider.engine import Stack, declare
from tests.provider.objects import Objects
from tests.provider.pulumi_project import Project
from tests.sdk.mocked import run_under
from tests.upstream_data import upstream
from truing.errors import TruingError
from truing.kube.manifests import read_file
from truing.testing.waiting import async_eventually, eventually
from truing_provider.digests import digest
from truing_provider.drivers.objects import waiting
from truing_provider.drivers.strimzi.status import readiness
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.journal import Journal

pytestmark = ON_ONE_WORKER
LABELS = {"strimzi.io/cluster": "main"}
BRIEFLY = {"timeouts": {"create": "300ms", "update": "300ms", "delete": "300ms"}}


@pytest.fixture(scope="module")
def _crd(sandbox):
    sandbox.install_crds([read_file(upstream("crds/strimzi/kafkatopics.yaml"))[0].value])


@pytest.fixture
def stack(sandbox, _crd, monkeypatch):
    monkeypatch.setattr(waiting, "STALL_SECONDS", 0.2)
    return Stack("dev", sandbox.kubeconfig)


@pytest.fixture
def operating(sandbox, kube, namespace, kafka, client, _crd):
    return lambda: topic_operator(sandbox, kube, namespace, kafka, client)


@pytest.fixture
def topic(kafka, namespace, name):
    def declared(pulumi_name="clicks", *, seeing=True, **inputs):
        inputs.setdefault("options", {"timeouts": dict.fromkeys(("create", "update", "delete"), "60s")})
        usual = {"name": name, "namespace": namespace, "labels": LABELS, "partitions": 2, "replicas": 1}
        return declare(
            "strimzi:KafkaTopic", pulumi_name, **usual | ({"brokers": kafka.brokers} if seeing else {}) | inputs
        )

    return declared


def hours_ago(hours):
    return int(time.time() * 1000) - hours * HOUR


async def refused(stack, words, *program):
    with pytest.raises(TruingError, match=words):
        await stack.up(*program)


async def test_edits_are_judged_on_the_messages_that_are_there(stack, topic, operating, kafka, client, name):
    day = {"retention.ms": 24 * HOUR}
    async with operating():
        await stack.up(topic(config=day))  # less than the cluster's default, but nothing is there yet
        assert kafka.overrides(name) == {"retention.ms": str(24 * HOUR)}
        assert await stack.up(topic(config={"retention.ms": str(24 * HOUR)})) == {"clicks": "same"}
        kafka.produce(name, [hours_ago(2)] * 3)
        shorter = {"retention.ms": HOUR}
        await refused(
            stack, r'3 messages would be deleted now.*config\["retention.ms"\]=3600000', topic(config=shorter)
        )
        await refused(stack, "could not be counted", topic(config={"retention.ms": 3 * HOUR}, seeing=False))
        await refused(stack, "It holds 3 messages", topic(config=day | {"cleanup.policy": ["compact"]}))
        await refused(stack, "cannot lose partitions", topic(config=day, partitions=1))
        await refused(stack, "replaces the topic and deletes its messages", topic(config=day, topicName="other"))
        await refused(stack, "replaces the topic", topic(config=day, labels={"strimzi.io/cluster": "other"}))
        await refused(stack, "applies no further edit", topic(config=day, labels={}))
        await refused(stack, r"holds 3 messages.*delete_on_remove=False")
        await refused(stack, r"\(NotSupported\): Replication factor change", topic(config=day, replicas=2))
        await stack.up(topic(topicName=name, partitions=3))  # the cluster's default keeps them longer
        assert (kafka.overrides(name), await client.count_messages(name)) == ({}, 3)
        await stack.up(topic(partitions=3, config=shorter, acceptLoss=['config["retention.ms"]=3600000']))
        assert kafka.overrides(name) == {"retention.ms": str(HOUR)}


async def test_a_topic_outlives_its_object_and_is_taken_over_only_as_it_is(stack, topic, operating, kafka, kube, name):
    forever = {"config": {"retention.ms": -1}}
    async with operating():
        await stack.up(topic(**forever, deleteOnRemove=False))
        kafka.produce(name, [hours_ago(1000)])
        await refused(stack, "declare the same object", topic(**forever), topic("b", name="b", topicName=name))
        assert await stack.up(topic(**forever, deleteOnRemove=False, name="moved", topicName=name, adopt=True)) == {
            "clicks": "replace"
        }
        await stack.destroy()
        assert (await kube.list(TOPICS, namespace=topic().inputs["namespace"])).items == []
        assert kafka.overrides(name) == {"retention.ms": "-1"}
        await refused(stack, "on its brokers already exists", topic(**forever))
        await refused(stack, "1 message would be deleted now", topic(adopt=True))
        await stack.up(topic(**forever, adopt=True, allowDataLoss=True))
        await stack.destroy()
    eventually(lambda: name not in kafka.admin.list_topics().topics)


async def test_with_the_operator_away_no_topic_is_given_up(stack, topic, operating, kafka, kube, namespace, name):
    async with operating():
        await stack.up(topic(deleteOnRemove=False), topic("empty", name=f"{name}-empty"))
    kept, empty = topic(deleteOnRemove=False, options=BRIEFLY), topic("empty", name=f"{name}-empty", options=BRIEFLY)
    await stack.up(kept, empty)
    await refused(stack, "Strimzi has not let go of its topic", empty)
    async with operating():
        await stack.up(topic(deleteOnRemove=False), empty)
        assert any("removes its annotation" in each for each in stack.warnings)
        assert (
            "strimzi.io/managed" not in (await kube.get(TOPICS, name, namespace=namespace))["metadata"]["annotations"]
        )
    await refused(stack, "the finalizer strimzi.io/topic-operator holds it", topic(deleteOnRemove=False))

    async def is_gone():
        return await kube.find(TOPICS, f"{name}-empty", namespace=namespace) is None

    async with operating():
        await async_eventually(is_gone)
        await stack.destroy()
    assert kafka.overrides(name) == kafka.overrides(f"{name}-empty") == {}


async def test_the_brokers_of_another_cluster_permit_no_deletion(stack, topic, kube, namespace, name):
    await stack.up(topic(wait=False))
    ready = {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
    await Objects(kube, namespace).report(ready | {"topicName": name, "topicId": "elsewhere"}, name, TOPICS)
    await refused(stack, "with the id elsewhere, but `brokers` show no such topic", topic())
    await refused(stack, "may hold messages")


async def test_without_brokers_a_deletion_needs_consent_and_a_second_object_is_refused(stack, topic, sandbox, name):
    await stack.up(topic(seeing=False, wait=False))
    assert "cannot tell whether the topic of a new KafkaTopic exists" in stack.warnings[0]
    await refused(stack, r"could not be counted \(the resource has no `brokers`\)")
    rival = topic(seeing=False, name="second", topicName=name)
    await refused(Stack("prod", sandbox.kubeconfig), f"the KafkaTopic {name} manages this topic", rival)
    await refused(stack, "delete_on_remove", topic(annotations={"strimzi.io/managed": "false"}))


def test_the_report_of_the_real_cli_has_the_impact(sandbox, namespace, tmp_path, kafka, name, _crd):
    kafka.create(name, config={"retention.ms": "-1"})
    kafka.produce(name, [hours_ago(48)] * 2)
    program = f"KafkaTopic({name!r}, namespace=NS, labels={LABELS}, brokers={kafka.brokers}, adopt=True, wait=False, "
    project = Project(sandbox, tmp_path, namespace, front="pulumi_truing.strimzi.native")
    (entry,) = project.write(program + "config={'retention.ms': 86_400_000})").truing("preview").entries
    assert (entry.kind, entry.operation, entry.risk, entry.impact.expiring) == ("KafkaTopic", "adopt", "data-loss", 2)


@pytest.mark.parametrize(
    ("more", "state"),
    [
        ({"replicasChange": {"state": "ongoing", "targetReplicas": 3}}, "progressing"),
        ({"replicasChange": {"state": "pending", "targetReplicas": 9, "message": "Too few brokers"}}, "stalled"),
        ({"conditions": [{"type": "Ready", "status": "False", "reason": "KafkaError"}]}, "stalled"),
        ({"observedGeneration": 1}, "progressing"),
        ({}, "ready"),
    ],
)
def test_its_status_is_read(more, state):
    status = {"observedGeneration": 2, "conditions": [{"type": "Ready", "status": "True"}]} | more
    assert readiness({"metadata": {"generation": 2}, "status": status}, str).state == state
    paused = {"generation": 2, "annotations": {"strimzi.io/pause-reconciliation": "true"}}
    assert readiness({"metadata": paused, "status": status}, str).state == "stalled"


def test_the_page_declares_a_topic():
    mocks = Mocks()
    run_under(mocks, lambda: exec(blocks("docs/tasks/custom-resources.md", "python")[1], {}))
    assert mocks.warnings == []


async def test_moving_the_object_lets_no_lossy_edit_through(stack, topic, name):
    usual = {"seeing": False, "wait": False, "deleteOnRemove": False, "topicName": name}
    await stack.up(topic(config={"retention.ms": -1}, **usual))
    await refused(stack, "make this edit in a later `up`", topic(name="moved", **usual))
    await refused(stack, "which spells it retention.ms", topic(config={"retention_ms": -1}, **usual))
    assert await stack.up(topic(name="moved", config={"retention.ms": -1}, **usual)) == {"clicks": "replace"}


async def test_drift_counts_its_topic_as_declared(stack, topic, client, name):
    await stack.up(topic(wait=False))
    found = []
    core = Lifecycle(lambda *_: None, Journal(found.append))
    await core.read(stack._recorded("clicks"))
    await core.close()
    assert digest((await client.cluster_id(), name)) in [each for finding in found for each in finding.holds]
