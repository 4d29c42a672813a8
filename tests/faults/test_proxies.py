"""What each fault does, as a client of the real API server or of a broker sees it."""

import asyncio
import contextlib
import json

import attrs
import pytest

from truing.brokers import BrokerAccess, BrokerUnreachable, connect
from truing.brokers.planning import plan_topic, wanted_topic
from truing.brokers.rivven import codec, messages
from truing.kube import (
    CONFIG_MAPS,
    ApiError,
    Client,
    Conflict,
    Connection,
    Forbidden,
    Gone,
    TimedOut,
    Unauthorized,
    Unreachable,
)
from truing.kube.user import User
from truing.testing import SandboxError
from truing.testing.broker import StandInBroker
from truing.testing.faults import Fault, Faults


@pytest.fixture
def behind(sandbox):
    @contextlib.asynccontextmanager
    async def proxied(*kinds, seed=1, rate=1, **options):
        with Faults(seed, rate=rate, kinds=kinds, **options) as faults:
            async with Client(Connection.load(faults.api_server(sandbox.kubeconfig))) as client:
                yield faults, client

    return proxied


@pytest.fixture
def named(namespace):
    return lambda name, **metadata: {"metadata": {"name": name, "namespace": namespace, **metadata}}


async def names(kube, namespace):
    return [each["metadata"]["name"] for each in (await kube.list(CONFIG_MAPS, namespace=namespace)).items]


@contextlib.asynccontextmanager
async def broker_client(addresses):
    client = connect(BrokerAccess(addresses), timeout=60)
    try:
        yield client
    finally:
        await client.close()


async def create_topic(client, name):
    await client.apply(plan_topic(wanted_topic(name, {"partitions": 1}), None, client.capabilities))


def test_without_faults_kubectl_works_through_it_and_only_real_writes_are_listed(sandbox, namespace):
    with Faults(rate=0) as faults:
        options = f"--kubeconfig={faults.api_server(sandbox.kubeconfig)}", f"--namespace={namespace}"
        manifest = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"k": "é"}})
        sandbox.kubectl(*options, "create", "configmap", "a")
        sandbox.kubectl(*options, "create", "configmap", "rehearsed", "--dry-run=server")
        sandbox.kubectl(*options, "apply", "--server-side", "--filename=-", input=manifest)
        assert sandbox.kubectl(*options, "get", "configmaps", "-o=jsonpath={..name} {..k}") == "a b é"
    assert faults.writes == ["POST /api/v1/namespaces/*/configmaps", "PATCH /api/v1/namespaces/*/configmaps/b"]


async def test_it_acts_with_the_users_own_rights_and_only_for_who_has_its_token(sandbox, namespace):
    with Faults(rate=0) as faults:
        connection = Connection.load(faults.api_server(sandbox.kubeconfig_for("nobody", namespace=namespace)))
        assert connection.namespace == namespace
        async with Client(connection) as client:
            with pytest.raises(Forbidden, match="nobody"):
                await client.list(CONFIG_MAPS)
        async with Client(attrs.evolve(connection, user=User(token="another"), files=())) as client:
            with pytest.raises(Unauthorized):
                await client.list(CONFIG_MAPS)


@pytest.mark.parametrize(("fault", "stored"), [(Fault.LOST_REPLY, ["a"]), (Fault.LOST_REQUEST, [])])
async def test_a_reply_is_lost_after_the_write_and_a_request_before_it(behind, kube, namespace, named, fault, stored):
    async with behind(fault) as (_, client):
        with pytest.raises(Unreachable):
            await client.create(CONFIG_MAPS, named("a"))
    assert await names(kube, namespace) == stored


async def test_a_500_comes_before_some_writes_and_after_others(behind, kube, namespace, named):
    async with behind(Fault.SERVER_ERROR) as (_, client):
        for number in range(10):
            with pytest.raises(ApiError) as raised:
                await client.create(CONFIG_MAPS, named(f"m{number}"))
            assert raised.value.status == 500
    assert 0 < len(await names(kube, namespace)) < 10


async def test_a_429_stores_nothing(behind, kube, namespace, named):
    async with behind(Fault.THROTTLED) as (_, client):
        with pytest.raises(ApiError) as raised:
            await client.create(CONFIG_MAPS, named("a"))
    assert (raised.value.status, await names(kube, namespace)) == (429, [])


async def test_a_409_meets_only_writes_that_name_a_version(behind, named):
    async with behind(Fault.CONFLICT) as (_, client):
        stored = await client.create(CONFIG_MAPS, named("a"))
        with pytest.raises(Conflict):
            await client.replace(CONFIG_MAPS, stored)
        await client.delete(CONFIG_MAPS, "a", namespace=stored["metadata"]["namespace"], uid=stored["metadata"]["uid"])


async def test_a_410_comes_as_a_status_to_a_resumed_watch_and_as_an_event_to_an_open_one(behind, namespace, named):
    async with behind(Fault.GONE) as (_, client):
        version = (await client.create(CONFIG_MAPS, named("a")))["metadata"]["resourceVersion"]
        with pytest.raises(Gone):
            await anext(client.watch(CONFIG_MAPS.path(namespace), resourceVersion=version))
        [event] = [each async for each in client.watch(CONFIG_MAPS.path(namespace))]
        assert (event.type, event.object["code"]) == ("ERROR", 410)


async def test_a_cut_watch_breaks_and_a_stalled_one_stays_open_and_silent(behind, kube, namespace, named):
    await kube.create(CONFIG_MAPS, named("a"))
    async with behind(Fault.CUT_WATCH) as (_, client):
        with pytest.raises(Unreachable, match="broke"):
            await anext(client.watch(CONFIG_MAPS.path(namespace)))
    async with behind(Fault.STALLED_WATCH, stall=3600) as (_, client):
        with pytest.raises(TimedOut, match="silent"):
            await anext(client.watch(CONFIG_MAPS.path(namespace), idle_timeout=0.3))


async def test_delayed_events_come_late_and_in_order(behind, kube, namespace, named):
    version = (await kube.list(CONFIG_MAPS, namespace=namespace)).resource_version
    for name in "abcdef":
        await kube.create(CONFIG_MAPS, named(name))
    async with behind(Fault.DELAY, delay=0.2) as (_, client):
        began = asyncio.get_running_loop().time()
        async with contextlib.aclosing(client.watch(CONFIG_MAPS.path(namespace), resourceVersion=version)) as events:
            assert [(await anext(events)).object["metadata"]["name"] for _ in range(6)] == list("abcdef")
        assert asyncio.get_running_loop().time() - began > 0.3


async def test_a_seed_gives_a_request_the_same_faults_in_any_order_and_any_namespace(behind, sandbox):
    async def met(seed, order):
        namespace = sandbox.new_namespace()
        async with behind(Fault.SERVER_ERROR, seed=seed, rate=0.5) as (_, client):
            failed = {name: [] for name in order}
            for name in order:
                with pytest.raises(ApiError) as raised:
                    await client.get(CONFIG_MAPS, name, namespace=namespace)
                failed[name].append(raised.value.status)
            return failed

    first = await met(7, "ab" * 8)
    assert set(first["a"]) == {404, 500}
    assert await met(7, "b" * 8 + "a" * 8) == first != await met(8, "ab" * 8)


async def test_a_failure_names_its_seed_and_faults_and_that_seed_is_replayed(behind, named, monkeypatch):
    monkeypatch.delenv("TRUING_FAULT_SEED", raising=False)
    with pytest.raises(ApiError) as raised:
        async with behind(Fault.SERVER_ERROR, seed=None) as (faults, client):
            await client.create(CONFIG_MAPS, named("a"))
    [note] = raised.value.__notes__
    assert f"TRUING_FAULT_SEED={faults.seed}" in note
    assert "500: POST /api/v1/namespaces/*/configmaps" in note
    monkeypatch.setenv("TRUING_FAULT_SEED", str(faults.seed))
    assert (Faults().seed, Faults(3).seed) == (faults.seed, 3)


async def test_a_kill_lets_exactly_that_many_of_concurrent_writes_through(behind, kube, namespace, named):
    async with behind(rate=0) as (faults, client):
        death = faults.kill_after(3)
        writes = [asyncio.create_task(client.create(CONFIG_MAPS, named(f"m{number}"))) for number in range(8)]
        assert await asyncio.wrap_future(death) == "POST /api/v1/namespaces/*/configmaps"
        for each in writes:
            each.cancel()
        await asyncio.wait(writes)
        faults.revive()
        assert len(await names(client, namespace)) == 3


@pytest.mark.parametrize(("fault", "topics"), [(Fault.LOST_REPLY, {}), (Fault.LOST_REQUEST, {"a": 1})])
async def test_a_brokers_reply_is_lost_after_the_write_and_a_request_before_it(fault, topics):
    with StandInBroker() as broker, Faults(1, rate=0, kinds=[fault]) as faults:
        async with broker_client(faults.brokers([broker.address])) as client:
            await create_topic(client, "a")
            assert faults.writes == ["broker 0: CreateTopic a", "broker 0: AlterTopicConfig a"]
        # A client would open with a ping, which the fault would meet first.
        faults.rate = 1
        reader, writer = await asyncio.open_connection(*faults.brokers([broker.address])[0].split(":"))
        with contextlib.closing(writer):
            writer.write(codec.encode(messages.DeleteTopic("a"), 1))
            assert await reader.read() == b""
        assert broker.topics == topics


async def test_a_broker_that_is_down_is_unreachable_through_it_too():
    with StandInBroker() as broker, Faults(rate=0) as faults:
        async with broker_client(faults.brokers([broker.address])) as client:
            broker.stop()
            with pytest.raises(BrokerUnreachable):
                await client.describe("a")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda _: Faults(rate=10), "from 0 to 1"),
        (lambda _: Faults(kinds=["500"]), "members of Fault"),
        (lambda _: Faults(stall=-1), "0 seconds or more"),
        (lambda _: Faults().revive(), "`with` statement"),
        (lambda faults: faults.kill_after(0), "1 write or more"),
        (lambda faults: faults.brokers("127.0.0.1:1"), "a list of addresses"),
        (lambda faults: faults.brokers(["kafka://[::1]:1"]), "must advertise 127.0.0.1"),
    ],
)
def test_a_misuse_is_named(misuse, message):
    with Faults() as faults, pytest.raises(SandboxError, match=message):
        misuse(faults)
