"""What the campaign found, each without a seed."""

import asyncio

import pytest

from tests.provider.engine import Stack, declare
from tests.provider.objects import Objects
from truing.brokers import BrokerAccess, ClusterClients
from truing.brokers.planning import plan_topic, wanted_topic
from truing.errors import TruingError
from truing.kube import Client, Unreachable
from truing.testing.waiting import async_eventually


@pytest.fixture
def stack(sandbox):
    return Stack("dev", sandbox.kubeconfig)


@pytest.fixture
def objects(kube, namespace):
    return Objects(kube, namespace)


@pytest.fixture(params=["Topic", "TopicSet"])
def topic(request, namespace):
    def declared(**spec):
        where = {"namespace": namespace, "clusterRef": {"name": "main", "namespace": "default"}, "wait": False}
        what = {"name": namespace, **spec} if request.param == "Topic" else {"topics": {namespace: spec}}
        return declare(request.param, "orders", **where, **what)

    return declared


@pytest.fixture
def fail_an_up(stack, monkeypatch):
    """Runs an `up` whose applies get no answer, whether or not they land."""
    apply = Client.apply

    async def run(*program, lands):
        async def unanswered(client, *arguments, dry_run=False, **options):
            if dry_run or lands:
                answer = await apply(client, *arguments, dry_run=dry_run, **options)
            if dry_run:
                return answer
            raise Unreachable("the connection broke")

        with monkeypatch.context() as patched, pytest.raises(TruingError, match="it is not known whether"):
            patched.setattr(Client, "apply", unanswered)
            await stack.up(*program)

    return run


@pytest.mark.parametrize("refresh", [False, True])
async def test_an_object_whose_create_landed_unanswered_goes_with_its_resource(
    stack, objects, topic, fail_an_up, refresh
):
    await fail_an_up(topic(), lands=True)
    assert await objects.get()
    if refresh:
        await stack.refresh()
    await stack.destroy()
    assert await objects.get() is None


async def test_so_does_one_that_an_unanswered_update_created_anew(stack, objects, topic, fail_an_up):
    await stack.up(topic())
    await objects.delete()
    await fail_an_up(topic(partitions=9), lands=True)
    await stack.destroy()
    assert await objects.get() is None


@pytest.mark.parametrize("lands", [False, True])
async def test_the_next_up_finishes_an_unanswered_create(stack, objects, topic, fail_an_up, lands):
    await fail_an_up(topic(), lands=lands)
    await stack.up(topic())
    assert (await objects.get())["metadata"]["uid"] in str(stack.state)
    assert await stack.preview(topic()) == {"orders": "same"}


async def test_an_unanswered_create_gives_no_right_to_someone_elses_object(stack, objects, topic, fail_an_up):
    await fail_an_up(topic(), lands=False)
    theirs = await objects.create({"clusterRef": {"name": "main", "namespace": "default"}})
    with pytest.raises(TruingError, match="is not the one that this stack created"):
        await stack.up(topic())
    await stack.destroy()
    assert await objects.get() == theirs


@pytest.mark.parametrize("goes", ["after the refresh", "during the up"])
async def test_an_up_is_not_green_over_an_object_that_is_being_deleted(stack, objects, topic, goes):
    await stack.up(topic())
    going = await objects.edit({"metadata": {"finalizers": ["test.dev/hold"]}})
    await objects.delete()
    if goes == "after the refresh":
        await stack.refresh()
        await objects.edit({"metadata": {"finalizers": None}})
    else:
        assert await stack.preview(topic()) == {"orders": "update"}
    up = asyncio.create_task(stack.up(topic()))
    if goes == "during the up":
        with pytest.raises(AssertionError):
            await async_eventually(up.done, timeout=0.5)
        await objects.edit({"metadata": {"finalizers": None}})
    await up
    assert (await objects.get())["metadata"]["uid"] != going["metadata"]["uid"]


@pytest.mark.parametrize("in_set", [False, True])
@pytest.mark.parametrize("edit", [{"partitions": 2}, {"config": {"retentionMs": 7_200_000}}])
async def test_an_update_that_reached_one_broker_is_finished_after_a_refresh(sandbox, stack, namespace, edit, in_set):
    def topic(spec):
        what = {"topics": {namespace: spec}} if in_set else {"name": namespace, **spec}
        return declare("TopicSet" if in_set else "BrokerTopic", "orders", brokers=sandbox.broker_addresses, **what)

    before = {"partitions": 1, "config": {"retentionMs": 3_600_000}}
    wanted = wanted_topic(namespace, before | edit)
    await stack.up(topic(before))
    async with ClusterClients() as clients:
        one, every = (clients.get(BrokerAccess(sandbox.broker_addresses[:count])) for count in (1, None))
        await one.apply(plan_topic(wanted, await one.describe(namespace), one.capabilities))
        await stack.refresh()
        await stack.up(topic(before | edit))
        assert not plan_topic(wanted, await every.describe(namespace), every.capabilities).steps
    assert await stack.preview(topic(before | edit)) == {"orders": "same"}
