"""Unit tests of a Pulumi program. Run `pytest` in this folder."""

import asyncio
import logging

import pulumi
import pytest
from shop import Shop

from pulumi_truing import Topic, native
from pulumi_truing.testing import Mocks

logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # or each output of a refused resource repeats the error


@pytest.fixture(autouse=True)
def mocks():
    with asyncio.Runner() as runner:
        runner.get_loop()  # Pulumi needs a current event loop
        pulumi.runtime.settings.set_root_resource(None)  # or the last test's stack and its transformations stay
        pulumi.runtime.set_mocks(mocks := Mocks(namespace="shop"))
        yield mocks


@pulumi.runtime.test
def test_what_is_omitted_is_filled_in():
    orders = Shop("north", partitions=6).orders

    def check(values):
        assert values == ["north-orders", "shop", "delete", 6]

    outputs = orders.name, orders.namespace, orders.config.cleanup_policy, orders.status.current_partitions
    return pulumi.Output.all(*outputs).apply(check)


def test_a_shop_needs_a_partition():
    with pytest.raises(pulumi.RunError, match="Topic 'north-orders': partitions"):
        pulumi.runtime.test(lambda: Shop("north", partitions=0))()


def test_no_other_resource_may_declare_its_topic():
    def program():
        Shop("north", partitions=6)
        Topic("legacy", name="north-orders", cluster_ref="main")

    with pytest.raises(pulumi.RunError, match="declare the same object"):
        pulumi.runtime.test(program)()


def test_the_partitions_of_a_live_topic_can_be_looked_up(mocks):
    mocks.existing(Topic, "north-orders", cluster_ref="main", partitions=12)
    assert native.get_topic("north-orders").partitions == 12

    with pytest.raises(pulumi.RunError, match="Pass adopt=True"):
        pulumi.runtime.test(lambda: Shop("north", partitions=12))()


class Cloud(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return f"{args.name}-id", args.inputs | {"endpoint": "kafka://kafka.example.com:9092"}

    def call(self, args):
        return {}


def test_a_topic_on_a_cluster_of_another_provider():
    pulumi.runtime.set_mocks(Mocks(Cloud()))

    def program():
        cluster = pulumi.CustomResource("cloud:kafka:Cluster", "main", {"endpoint": None})
        native.BrokerTopic("audit", brokers=[cluster.endpoint], partitions=3)

    pulumi.runtime.test(program)()
    assert native.list_topics(brokers=["kafka://kafka.example.com:9092"]).names == ["audit"]
