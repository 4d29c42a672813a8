"""The `ClusterClient` contract: what holds on the stand-in, on real Rivven and on real Kafka alike."""

import asyncio

import pytest

from tests.brokers.driving import converge, plan_for
from tests.kafka.shared import ON_ONE_WORKER, shared_kafka, unique
from truing.brokers import BrokerAccess, BrokerRefused, BrokerUnreachable, ClusterClients
from truing.testing.broker import StandInBroker
from truing.testing.ports import reserve_port
from truing.testing.rivvend import HOW_TO_INSTALL, RealBroker, find_rivvend


@pytest.fixture(scope="module", params=["stand-in", "rivvend", pytest.param("kafka", marks=ON_ONE_WORKER)])
def addresses(request, tmp_path_factory):
    if request.param == "kafka":
        yield shared_kafka(request.config).brokers
    elif request.param == "rivvend" and find_rivvend() is None:
        pytest.skip(f"there is no rivvend; install it with: {HOW_TO_INSTALL}")
    else:
        with RealBroker(tmp_path_factory.mktemp("data")) if request.param == "rivvend" else StandInBroker() as broker:
            yield [broker.address]


@pytest.fixture
async def client(addresses):
    async with ClusterClients(timeout=60) as clients:
        yield clients.get(BrokerAccess(addresses))


@pytest.fixture
def name():
    return unique()


async def test_each_change_shows_as_soon_as_its_call_returns(client, name):
    assert await client.describe(name) is None
    await converge(client, name, 2, retentionMs=5000, custom={"segment.ms": "+0700000"})
    assert name in await client.list_topics()
    assert (await client.describe(name)).copies[0].config["segment.ms"] == "700000"

    await converge(client, name, 2, cleanupPolicy="delete,compact")
    (copy,) = (await client.describe(name)).copies
    assert (copy.overridden, copy.config["cleanup.policy"]) == ({"cleanup.policy"}, "compact,delete")
    assert not (await plan_for(client, name, 2, cleanupPolicy="delete,compact")).steps

    await client.delete(name)
    await client.delete(name)
    assert await client.describe(name) is None


async def test_a_topic_grows_in_place_and_never_shrinks(client, name):
    await converge(client, name, 2)
    await client.publish(name, b"kept")
    await converge(client, name, 5)
    with pytest.raises(BrokerRefused, match=r"5 partitions .* cannot shrink to 3"):
        await converge(client, name, 3, retentionMs=5000)
    state = await client.describe(name)
    assert (state.partitions, state.copies[0].overridden) == (5, set())
    assert [message.value for message in await client.consume(name)] == [b"kept"]


async def test_messages_are_counted_and_read_on_all_partitions(client, name):
    assert await client.count_messages(name) == 0
    await converge(client, name, 3)
    written = [await client.publish(name, b"%d" % n, key=b"k", partition=n % 2 * 2) for n in range(3)]
    assert [(message.partition, message.offset) for message in written] == [(0, 0), (2, 0), (0, 1)]
    assert await client.count_messages(name) == 3
    assert [(each.key, each.value) for each in await client.consume(name)] == [(b"k", n) for n in (b"0", b"2", b"1")]
    assert [each.value for each in await client.consume(name, partition=0, offset=1, limit=1)] == [b"2"]
    assert await client.consumer_groups(name) == []


async def test_a_stale_plan_takes_over_no_topic(client, name):
    stale = await plan_for(client, name, 2, retentionMs=1)
    await converge(client, name, 1)
    with pytest.raises(BrokerRefused, match="already exists"):
        await client.apply(stale)
    assert (await client.describe(name)).copies[0].overridden == set()


async def test_nothing_but_a_plan_creates_a_topic(client, name):
    for operation in (client.publish(name, b"x"), client.consume(name)):
        with pytest.raises(BrokerRefused, match=name):
            await operation
    await asyncio.gather(client.describe(name), client.count_messages(name), client.consumer_groups(name))
    await client.delete(name)
    await converge(client, marker := unique())  # Anything created by the way would have come before this.
    assert {name, marker} & set(await client.list_topics()) == {marker}


async def test_concurrent_callers_each_get_their_own_answer(client, name):
    counts = {f"{name}-{n}": n % 3 + 1 for n in range(12)}
    await asyncio.gather(*(converge(client, each, count) for each, count in counts.items()))
    absent, *states = await asyncio.gather(*map(client.describe, [name, *counts]))
    assert (absent, {state.name: state.partitions for state in states}) == (None, counts)
    await asyncio.gather(*map(client.delete, counts))
    assert counts.keys().isdisjoint(await client.list_topics())


async def test_a_cluster_that_is_down_is_never_taken_for_an_empty_one(addresses, name):
    with reserve_port() as closed:
        address = f"{addresses[0].rpartition(':')[0]}:{closed.getsockname()[1]}"
        async with ClusterClients(timeout=60) as clients:
            client = clients.get(BrokerAccess([address]))
            calls = client.describe(name), client.delete(name), client.count_messages(name), client.list_topics()
            for outcome in await asyncio.gather(*calls, client.cluster_id(), return_exceptions=True):
                assert isinstance(outcome, BrokerUnreachable)
                assert outcome.brokers == (address,)
                assert "refused" in str(outcome)
