import json

import pytest

from tests.provider.engine import declare
from tests.provider.objects import fill, topic_status
from truing.brokers.planning import plan_topic, wanted_topic
from truing.errors import TruingError
from truing.kube import Unreachable
from truing_provider.lifecycle.driver import Refused


async def test_more_partitions_and_replicas_change_in_place(stack, topic, objects):
    await stack.up(topic())
    uid = stack.state["orders"]["uid"]
    assert await stack.up(topic(partitions=6, replicationFactor=3)) == {"orders": "update"}
    assert (await objects.get())["metadata"]["uid"] == uid
    assert any("caution: partitions would go from 3 to 6" in each for each in stack.warnings)


async def test_fewer_partitions_are_refused_before_any_write(stack, topic, objects):
    await stack.up(topic(partitions=12))
    before = await objects.get()
    for command in (stack.preview, stack.up):
        with pytest.raises(Refused, match=r"Topic 'orders': partitions would go from 12 to 6.*allow_data_loss=True"):
            await command(topic(partitions=6))
    with pytest.raises(Refused, match="from 12 to 3"):
        await stack.preview(topic())
    assert await objects.get() == before


@pytest.mark.parametrize("grown_in", ["spec", "status"])
async def test_a_shrink_is_judged_against_what_is_live(stack, topic, objects, grown_in):
    await stack.up(topic())
    if grown_in == "spec":
        await objects.edit({"spec": {"partitions": 12}})
    else:
        await objects.report(topic_status(1, partitions=12))
    with pytest.raises(Refused, match="from 12 to 6"):
        await stack.preview(topic(partitions=6))


async def test_allow_data_loss_in_the_same_edit_recreates_the_topic(stack, topic, objects):
    await stack.up(topic(partitions=12))
    uid = stack.state["orders"]["uid"]
    assert await stack.up(topic(partitions=6, allowDataLoss=True)) == {"orders": "replace"}
    live = await objects.get()
    assert (live["spec"]["partitions"], live["metadata"]["uid"] != uid) == (6, True)


async def test_a_topic_that_outlives_its_resource_cannot_be_shrunk_by_replacing(stack, topic):
    await stack.up(topic(partitions=12, deleteOnRemove=False))
    with pytest.raises(Refused, match="set to outlive its resource"):
        await stack.preview(topic(partitions=6, deleteOnRemove=False, allowDataLoss=True))


@pytest.mark.parametrize("edit", [{"name": "other"}, {"clusterRef": {"name": "other"}}, {"namespace": "default"}])
async def test_a_replace_that_destroys_data_is_refused(stack, topic, edit):
    await stack.up(topic())
    with pytest.raises(Refused, match=r"replaces the topic and deletes its messages.*allow_data_loss=True"):
        await stack.preview(topic(**edit))


async def test_a_replace_that_keeps_the_data_needs_no_permission(stack, topic, objects, sandbox_brokers, namespace):
    await stack.up(topic(deleteOnRemove=False))
    await fill(sandbox_brokers, namespace)
    assert await stack.up(topic(deleteOnRemove=False, name="other")) == {"orders": "replace"}
    assert await objects.get() is None


async def test_spelling_out_the_clusters_namespace_is_no_replace(stack, topic, namespace):
    await stack.up(topic(clusterRef={"name": "main"}))
    assert await stack.up(topic(clusterRef={"name": "main", "namespace": namespace})) == {"orders": "update"}


@pytest.mark.parametrize("way_out", ["argument", "name", "star", "keep"])
async def test_a_topic_with_messages_is_deleted_only_when_allowed(
    stack, topic, objects, sandbox_brokers, namespace, monkeypatch, way_out
):
    await stack.up(topic())
    await fill(sandbox_brokers, namespace)
    monkeypatch.setenv("TRUING_ALLOW_DATA_LOSS", "another,orders")
    with pytest.raises(Refused, match=f"holds 2 messages.*TRUING_ALLOW_DATA_LOSS={namespace}"):
        await stack.destroy()
    assert "orders" in stack.state
    assert "deletionTimestamp" not in (await objects.get())["metadata"]

    if way_out in ("name", "star"):
        monkeypatch.setenv("TRUING_ALLOW_DATA_LOSS", "*" if way_out == "star" else f"another, {namespace}")
    else:
        await stack.up(topic(allowDataLoss=True) if way_out == "argument" else topic(deleteOnRemove=False))
    await stack.destroy()
    assert await objects.get() is None


async def test_delete_on_remove_counts_as_it_is_live(stack, topic, objects, sandbox_brokers, namespace):
    await stack.up(topic(deleteOnRemove=False))
    await fill(sandbox_brokers, namespace)
    await objects.edit({"spec": {"deleteOnRemove": True}})
    with pytest.raises(Refused, match="holds 2 messages"):
        await stack.destroy()


async def test_a_count_that_cannot_be_read_blocks_the_delete(stack, topic, objects):
    await stack.up(topic(clusterRef={"name": "vanished"}))
    await objects.report(topic_status(1))
    with pytest.raises(Refused, match=r"could not be counted \(the RivvenCluster .*/vanished does not exist"):
        await stack.destroy()


async def test_a_topic_that_never_had_a_cluster_is_deleted(stack, topic, objects):
    await stack.up(topic(clusterRef={"name": "misspelt"}))
    await stack.destroy()
    assert await objects.get() is None


async def test_settings_that_the_broker_ignores_are_warned_of(stack, topic):
    acls = [{"principal": "user:shop", "operations": ["Read"]}]
    await stack.preview(topic(acls=acls, replicationFactor=3, config={"cleanupPolicy": "compact"}))
    [warning] = stack.warnings
    assert warning.startswith("Topic 'orders': not enforced: acls: ")
    assert "replication_factor=3" in warning
    assert "cleanup" not in warning
    await stack.preview(topic())
    assert stack.warnings == []


async def test_a_secret_stays_out_of_refusals(stack, topic):
    options = {"secrets": (("partitions",), ("clusterRef", "name"))}
    await stack.up(topic(partitions=977, clusterRef={"name": "hush-one"}, options=options))
    for edit in ({"partitions": 911}, {"clusterRef": {"name": "hush-two"}}, {"clusterRef": {"name": "HUSH"}}):
        with pytest.raises(TruingError) as refusal:
            await stack.up(topic(**{"partitions": 977, "clusterRef": {"name": "hush-one"}, "options": options} | edit))
        assert not any(secret in str(refusal.value).lower() for secret in ("977", "911", "hush"))


async def test_a_secret_that_is_removed_stays_out_of_warnings(stack, topic):
    options = {"secrets": (("config", "custom", "segment.ms"),)}
    await stack.up(topic(config={"custom": {"segment.ms": "987654"}}, options=options))
    await stack.up(topic())
    assert any("segment.ms" in each and "[secret]" in each for each in stack.warnings)
    assert not any("987654" in each for each in stack.warnings)


async def test_a_secret_that_is_replaced_stays_out_of_the_status_that_repeats_it(stack, topic, objects):
    options = {"secrets": (("config", "custom", "segment.ms"),)}
    await stack.up(topic(config={"custom": {"segment.ms": "987654"}}, options=options))
    await objects.report(topic_status(1, "Error", message="987654 is out of range"))
    await stack.up(topic(config={"custom": {"segment.ms": "123456"}}, options=options))
    assert stack.state["orders"]["status"]["message"] == "[secret] is out of range"


async def test_a_new_secret_stays_out_of_the_failure_of_an_update_that_may_have_landed(stack, topic, monkeypatch):
    async def failing(*_, **__):
        raise Unreachable("a webhook broke on hush-hush")

    await stack.up(topic())
    monkeypatch.setattr("truing_provider.drivers.objects.applying.apply", failing)
    with pytest.raises(TruingError, match=r"not known whether the update was stored: a webhook broke on \[secret\]"):
        await stack.up(topic(labels={"team": "hush-hush"}, options={"secrets": (("labels", "team"),)}))


async def test_the_keys_of_a_secret_map_stay_out_of_warnings_status_and_errors(stack, topic, brokers):
    def audit(**custom):
        options = {"secrets": (("config",),)}
        return declare("BrokerTopic", "audit", brokers=[brokers[0].address], config={"custom": custom}, options=options)

    await stack.up(audit(**{"segment.ms": "987654"}))
    told = [*stack.warnings, json.dumps(stack.state["audit"]["status"])]
    await stack.up(audit())
    told += stack.warnings
    assert all("config.custom" in each for each in told)
    assert not any("config.custom[" in each or "segment.ms" in each for each in told)
    mistakes = {
        r'config.custom\["\[secret\]"\] is not a setting': audit(hush="1"),
        r'labels\["\[secret\]"\] is not a label': topic(labels={"hush hush": "a"}, options={"secrets": (("labels",),)}),
        r'topics\["\[secret\]"\].partitons is not': declare(
            "TopicSet", "all", brokers=["a:1"], topics={"hush": {"partitons": 1}}, options={"secrets": (("topics",),)}
        ),
    }
    for message, resource in mistakes.items():
        with pytest.raises(TruingError, match=message):
            await stack.preview(resource)


@pytest.mark.parametrize("kind", ["Topic", "BrokerTopic"])
async def test_a_replace_that_counted_on_retain_on_delete_keeps_the_topic_if_the_engine_deletes_after_all(
    stack, topic, objects, sandbox, sandbox_brokers, namespace, kind
):
    def retained(name):
        given = {"name": name, "options": {"retain_on_delete": True}}
        if kind == "Topic":
            return topic(**given)
        return declare(kind, "orders", brokers=list(sandbox.broker_addresses), **given)

    await stack.up(retained(namespace))
    await fill(sandbox_brokers, namespace)
    stack.retains = False
    await stack.up(retained(f"{namespace}-new"))
    assert await sandbox_brokers.count_messages(namespace) == 2
    assert (await objects.get() is None) == (kind == "BrokerTopic")


async def test_an_object_that_goes_leaves_the_config_of_the_resource_that_took_its_topic(
    stack, topic, sandbox, sandbox_brokers, namespace
):
    await stack.up(topic())
    await fill(sandbox_brokers, namespace, messages=0)
    direct = {"brokers": list(sandbox.broker_addresses), "adopt": True, "config": {"retentionMs": -1}}
    successor = declare("BrokerTopic", "direct", name=namespace, **direct)
    with pytest.raises(TruingError, match="partitions"):
        await stack.up(successor, topic("broken", name="broken", partitions=0))
    # As the object's operator would.
    state = await sandbox_brokers.describe(namespace)
    await sandbox_brokers.apply(plan_topic(wanted_topic(namespace, {}), state, sandbox_brokers.capabilities))

    await stack.up(successor)
    assert {copy.config["retention.ms"] for copy in (await sandbox_brokers.describe(namespace)).copies} == {"-1"}
