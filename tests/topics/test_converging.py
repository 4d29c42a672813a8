import asyncio
import base64

import yaml

from tests.docs_code import blocks
from tests.topics.world import condition, on_our_crds
from tests.upstream_data import upstream
from truing.brokers.ownership import FINALIZER, TOPICS
from truing.brokers.rivven import messages as wire
from truing.kube import SECRETS
from truing.reconcile import Key
from truing.testing.broker import StandInBroker
from truing.testing.certificates import CertificateAuthority


async def test_a_topic_is_created_grown_configured_and_deleted_on_every_broker(world):
    async with world.operator():
        key = await world.declare(partitions=2, config={"cleanupPolicy": "compact", "custom": {"segment.ms": "5000"}})
        topic = await world.reaches(key, "Ready")
        assert topic["metadata"]["finalizers"] == ["rivven.hupe1980.github.io/topic-finalizer"]
        assert await world.on_brokers() == [2] * 3
        assert await world.on_brokers("cleanup.policy") == ["compact"] * 3
        assert await world.on_brokers("segment.ms") == ["5000"] * 3
        await world.direct.publish("orders", b"kept")

        await world.edit(key, partitions=5, config=None)
        assert (await world.reaches(key, "Ready"))["status"]["currentPartitions"] == 5
        assert await world.on_brokers() == [5] * 3
        assert await world.on_brokers("cleanup.policy") == ["delete"] * 3
        assert await world.on_brokers("segment.ms") == ["604800000"] * 3
        assert (await world.messages(), world.deletions) == ([b"kept"], [])

        await world.remove(key)
        assert await world.on_brokers() == []


@on_our_crds
async def test_a_resync_repairs_a_deleted_topic_altered_config_and_a_restarted_broker(world):
    async with world.operator(resync=0.1, retry=0.1):
        key = await world.declare(config={"cleanupPolicy": "compact"})
        await world.reaches(key, "Ready")
        await world.write_status(key, lastSyncTime="2020-01-01T00:00:00Z")

        await world.client_of(world.brokers[1]).delete("orders")
        assert f"re-created it on {world.brokers[1].address}" in await world.event("Repaired")
        assert await world.on_brokers() == [3] * 3

        await world.make_by_hand(config={"retentionMs": 1})
        await world.brokers_come_to(["604800000"] * 3, "retention.ms")

        world.brokers[2].kill()
        await asyncio.to_thread(world.brokers[2].start)
        await world.brokers_come_to(["compact"] * 3, "cleanup.policy")
        assert (await world.reaches(key, "Ready"))["status"]["lastSyncTime"] > "2020-01-01T00:00:00Z"


async def test_a_cluster_that_appears_gets_ready_or_gains_a_broker_wakes_its_topics_in_other_namespaces(world):
    async with world.operator():
        key = await world.declare(namespace=world.there, cluster="late")
        assert "topicExists" not in (await world.reaches(key, "Pending", "ClusterNotFound"))["status"]
        await world.cluster("late", [])
        await world.reaches(key, "Pending", "NoReadyBrokers")
        await world.cluster("late", world.brokers[:2])
        await world.reaches(key, "Ready")
        assert await world.on_brokers() == [3] * 2
        await world.cluster("late", world.brokers)
        await world.brokers_come_to([3] * 3)


async def test_a_cluster_in_an_unwatched_namespace_needs_only_the_right_to_read_it(world):
    elsewhere = world.sandbox.new_namespace()
    await world.cluster(namespace=elsewhere)
    async with world.operator(retry=0.1):
        key = await world.declare(clusterRef={"name": "main", "namespace": elsewhere})
        assert "forbidden" in (await world.reaches(key, "Error"))["status"]["message"]
        await world.grant(elsewhere)
        await world.reaches(key, "Ready")


@on_our_crds
async def test_tls_and_a_login_come_from_the_clusters_secret_on_a_stand_in(world, caplog):
    authority = CertificateAuthority()

    async def store_secret(password):
        data = {"username": "ada", "password": password, "ca.crt": authority.pem}
        encoded = {name: base64.b64encode(value.encode()).decode() for name, value in data.items()}
        await world.kube.apply(SECRETS, {"metadata": {"name": "login", "namespace": world.here}, "data": encoded})

    with StandInBroker(tls=authority.server_tls(), users={"ada": "hunter2"}) as broker:
        await world.cluster("secure", [broker], annotations={"truing.dev/client-secret": "login"})
        async with world.operator(retry=0.1):
            key = await world.declare(namespace=world.there, cluster="secure")
            assert "Secret login" in (await world.reaches(key, "Error", "InvalidAccess"))["status"]["message"]
            await store_secret("hunter3")
            unmarked = await world.reaches(key, "Error", "SecretNotMarked")
            assert broker.connections == 0
            world.follow_advice(unmarked)
            refused = await world.reaches(key, "Error", "AuthenticationFailed")
            await store_secret("hunter2")
            await world.reaches(key, "Ready")
        assert broker.topics == {"orders": 3}
    assert "hunter" not in str(refused) + caplog.text


@on_our_crds
async def test_a_hung_cluster_does_not_hold_up_anothers_topics(world):
    with StandInBroker() as hung, hung.frozen():
        await world.cluster("hung", [hung])
        stuck = await asyncio.gather(*(world.declare(f"t{n}", cluster="hung") for n in range(70)))
        async with world.operator(broker_timeout=600):
            await world.reaches(await world.declare("t0", namespace=world.there), "Ready")
            assert hung.connections == 1
            assert "status" not in await world.read(stuck[0])


@on_our_crds
async def test_a_stand_in_that_acknowledges_a_change_and_drops_it_is_not_called_ready(world):
    with StandInBroker() as liar:
        liar.answer_next(wire.CreateTopic, wire.TopicCreated("orders", 3))
        liar.answer_next(wire.AlterTopicConfig, wire.AlterTopicConfig.reply("orders", 8))
        await world.cluster("liar", [liar])
        async with world.operator():
            topic = await world.reaches(await world.declare(cluster="liar"), "Error", "NotConverged")
        assert topic["status"]["topicExists"] is False


async def test_an_object_of_upstreams_operator_is_taken_over_and_loses_its_invented_facts(world):
    await world.make_by_hand()
    await world.direct.publish("orders", b"kept")
    key = await world.declare(partitions=6, replicationFactor=3, finalizers=[FINALIZER])
    invented = [{"partition": 0, "leader": 0, "replicas": [0, 1, 2], "isr": [0, 1, 2]}]
    facts = {"topicExists": True, "currentPartitions": 3, "currentReplicationFactor": 3, "partitionInfo": invented}
    await world.write_status(key, phase="Error", observedGeneration=1, **facts)
    async with world.operator():
        topic = await world.reaches(key, "Ready")
    assert topic["metadata"]["finalizers"] == [FINALIZER]
    assert not topic["status"].keys() & {"currentReplicationFactor", "partitionInfo"}
    assert (await world.on_brokers(), await world.messages(), world.deletions) == ([6] * 3, [b"kept"], [])


async def test_upstreams_example_and_the_manuals_become_ready(world):
    examples = [yaml.safe_load(blocks("docs/design/topic-controller.md", "yaml")[0])]
    examples += [next(yaml.safe_load_all(upstream("rivven/examples/topic-basic.yaml").read_text()))]
    async with world.operator():
        for example in examples:
            example["metadata"]["namespace"] = world.here
            await world.cluster(example["spec"]["clusterRef"]["name"])
            topic = await world.reaches(Key.of(await world.kube.create(TOPICS, example)), "Ready")
            assert condition(topic, "ConfigApplied") == ("True", "ConfigApplied")
