"""The client under faults that only the stand-in, or a made-up peer, can produce."""

import asyncio
import contextlib
import types

import pytest

from tests.brokers.driving import ask, converge
from truing.brokers import (
    Auth,
    AuthenticationFailed,
    BrokerAccess,
    BrokerError,
    BrokerRefused,
    BrokerUnreachable,
    ClusterClients,
    ProtocolError,
    Tls,
)
from truing.brokers.rivven import codec, pacing
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.scram import derive_keys
from truing.testing.waiting import async_eventually

USERS = {"jü,r=gen": "hunter2"}
SCRAM = Auth("SCRAM-SHA-256", "jü,r=gen", "hunter2")


def sent(broker, kind):
    return sum(isinstance(request, kind) for request in broker.requests)


async def test_a_thousand_topics_share_one_connection_to_each_broker(stand_in):
    brokers = [stand_in(), stand_in()]
    async with ClusterClients(timeout=60) as clients:
        addresses = [broker.address for broker in brokers]
        await asyncio.gather(*(converge(clients.get(BrokerAccess(addresses)), f"t{n}") for n in range(1000)))
    assert [(broker.connections, len(broker.topics)) for broker in brokers] == [(1, 1000)] * 2


async def test_requests_are_pipelined(client_of):
    async def answer_only_in_threes(reader, writer):
        frames, waiting = codec.Frames(1000), []
        while data := await reader.read(1000):
            for number, request in map(codec.decode_request, frames.feed(data)):
                if isinstance(request, wire.Handshake):
                    writer.write(codec.encode(wire.HandshakeResult(2, True, "OK"), number))
                else:
                    waiting.append(number)
            if len(waiting) == 3:
                writer.writelines(codec.encode(wire.Topics([str(n)]), number) for n, number in enumerate(waiting))

    async with peer(answer_only_in_threes) as broker:
        client = client_of(broker)
        assert sorted(await asyncio.gather(*(client.list_topics() for _ in range(3)))) == [["0"], ["1"], ["2"]]
        await client.close()


async def test_the_client_paces_itself_under_the_rate_limit(stand_in, client_of, monkeypatch):
    monkeypatch.setattr(pacing, "FULL_RATE", pacing.FULL_RATE / 10)
    broker = stand_in(rate_limit=200)
    client = client_of(broker)
    await asyncio.gather(*(client.describe("t") for _ in range(260)))
    assert broker.connections == 1


@pytest.mark.parametrize("lost", [wire.CreateTopic, wire.AlterTopicConfig, wire.CreatePartitions, wire.DeleteTopic])
async def test_a_write_whose_reply_is_lost_is_repeated_safely(stand_in, client_of, lost):
    broker = stand_in()
    client = client_of(broker)
    broker.lose_next_reply(lost)
    await converge(client, "orders", 1200, retentionMs=5)
    (copy,) = (await client.describe("orders")).copies
    await client.delete("orders")
    assert (copy.partitions, copy.overridden, broker.topics, sent(broker, lost)) == (1200, {"retention.ms"}, {}, 2)


async def test_a_repeated_create_does_not_take_over_a_topic_that_cannot_be_ours(stand_in, client_of):
    broker = stand_in()
    ask(broker, wire.CreateTopic("orders", 7))
    broker.answer_next(wire.GetMetadata, wire.Error("Topic not found: orders"))
    broker.lose_next_reply(wire.CreateTopic)
    with pytest.raises(BrokerRefused, match="already exists"):
        await converge(client_of(broker), "orders", 3)


async def test_a_publish_whose_reply_is_lost_is_not_repeated_anywhere(stand_in, client_of):
    first, second = stand_in(), stand_in()
    client = client_of(first, second)
    await converge(client, "orders")
    first.lose_next_reply(wire.Publish)
    with pytest.raises(BrokerError, match="may or may not be stored"):
        await client.publish("orders", b"once")
    assert await client.count_messages("orders") == 1


async def test_a_broker_that_always_hangs_up_is_given_up_on(stand_in, client_of):
    broker = stand_in()
    for _ in range(5):
        broker.lose_next_reply(wire.ListTopics)
    with pytest.raises(BrokerUnreachable, match="closed the connection during ListTopics"):
        await client_of(broker).list_topics()
    assert sent(broker, wire.ListTopics) == 3


async def test_a_throttled_request_is_sent_again_unless_the_wait_is_too_long(stand_in, client_of):
    broker = stand_in()
    client = client_of(broker)
    broker.answer_next(wire.CreateTopic, wire.Throttled(20, "request_rate", "default"))
    await converge(client, "orders")
    assert broker.topics == {"orders": 3}
    broker.answer_next(wire.ListTopics, wire.Throttled(3_600_000, "request_rate", "default"))
    with pytest.raises(BrokerRefused, match="throttles us for 3600 s"):
        await client.list_topics()


@pytest.mark.parametrize("connected", [False, True])
async def test_a_hung_broker_costs_one_timeout_and_is_used_again_when_it_wakes(stand_in, client_of, connected):
    broker = stand_in()
    client = client_of(broker, timeout=0.5)

    async def answers():
        with contextlib.suppress(BrokerUnreachable):
            return await client.list_topics() == []

    if connected:
        await async_eventually(answers)
    before = broker.connections
    with broker.frozen():
        outcomes = await asyncio.gather(*(client.describe("t") for _ in range(1000)), return_exceptions=True)
        assert all(isinstance(outcome, BrokerUnreachable) for outcome in outcomes)
        for _ in range(200):
            with pytest.raises(BrokerUnreachable, match=r"within 0\.5 s"):
                await client.describe("t")
        assert broker.connections - before < 40  # Each connection stands for one timeout.
    await async_eventually(answers)


async def test_a_cancelled_caller_disturbs_no_other(stand_in, client_of):
    broker = stand_in()
    client = client_of(broker)
    for _ in ("while connecting", "while connected"):
        with broker.frozen():
            leaving, staying = asyncio.create_task(client.describe("t")), asyncio.create_task(client.list_topics())
            await asyncio.wait([leaving], timeout=0.05)
            leaving.cancel()
        assert await staying == []
    assert broker.connections == 1


async def test_closing_fails_what_waits_and_leaves_no_task(stand_in, client_of):
    broker = stand_in()
    client = client_of(broker)
    with broker.frozen():
        waiting = asyncio.create_task(client.list_topics())
        await async_eventually(lambda: broker.connections)
        await client.close()
        with pytest.raises(BrokerError, match="closed"):
            await waiting
    assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize(
    ("kind", "reply", "error"),
    [
        (wire.GetOffsetBounds, wire.Error("I/O error: \x1b[31mdisk"), r"I/O error: \?\[31mdisk"),
        (wire.GetOffsetBounds, wire.OffsetBounds(5, 1), "ends before it starts"),
        (wire.GetMetadata, wire.Error("Partition not found: 0"), "Partition not found"),
        (wire.GetMetadata, wire.Pong(), "Pong where Metadata was due"),
    ],
)
async def test_a_count_that_cannot_be_read_is_an_error(stand_in, client_of, kind, reply, error):
    broker = stand_in()
    client = client_of(broker)
    await converge(client, "orders")
    broker.answer_next(kind, reply)
    with pytest.raises(BrokerError, match=error):
        await client.count_messages("orders")
    assert await client.count_messages("orders") == 0


async def test_large_messages_are_read_in_replies_that_fit_and_oversized_ones_are_not_sent(stand_in, client_of):
    broker = stand_in()
    client = client_of(broker)
    await converge(client, "orders", 1)
    for _ in range(3):
        await client.publish("orders", bytes(6_000_000))
    with pytest.raises(BrokerRefused, match="over Rivven's limit"):
        await client.publish("orders", bytes(codec.MAX_REQUEST_BYTES))
    with pytest.raises(BrokerRefused, match="-1 is not an unsigned"):
        await client.publish("orders", b"", partition=-1)
    assert (len(await client.consume("orders")), broker.connections) == (3, 1)


async def test_an_expired_session_is_renewed_without_deriving_keys_again(stand_in, client_of):
    broker = stand_in(users=USERS)
    client = client_of(broker, auth=SCRAM)
    await converge(client, "orders")
    derived = derive_keys.cache_info().misses
    broker.expire_sessions()
    await asyncio.gather(*(client.publish("orders", b"x") for _ in range(20)))
    assert (await client.count_messages("orders"), sent(broker, wire.ScramClientFinal)) == (20, 2)
    assert derive_keys.cache_info().misses == derived


async def test_plain_login_works_over_tls(stand_in, client_of, authority):
    broker = stand_in(users={"ada": "hunter2"}, tls=authority.server_tls())
    assert await client_of(broker, tls=Tls(authority.pem), auth=Auth("plain", "ada", "hunter2")).list_topics() == []
    broker.answer_next(wire.SaslAuthenticate, wire.Error("no user has the password hunter3"))
    for _ in ("echoed", "as Rivven words it"):
        with pytest.raises(AuthenticationFailed, match="refused the username or password") as caught:
            await client_of(broker, tls=Tls(authority.pem), auth=Auth("plain", "ada", "hunter3")).list_topics()
        assert "hunter" not in str(caught.value) + repr(broker.requests)


async def test_a_wrong_password_is_tried_once_for_many_callers(stand_in, client_of):
    broker = stand_in(users=USERS)
    client = client_of(broker, auth=Auth("SCRAM-SHA-256", "jü,r=gen", "wrong"))
    outcomes = await asyncio.gather(*(client.describe("t") for _ in range(300)), return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {AuthenticationFailed}
    assert sent(broker, wire.ScramClientFinal) == 1


@pytest.mark.parametrize("outcome", [b"v=AAAA", b""])
async def test_a_broker_that_cannot_prove_it_knows_the_password_is_refused(stand_in, client_of, outcome):
    broker = stand_in(users=USERS)
    broker.answer_next(wire.ScramClientFinal, wire.ScramServerFinal(outcome, "session", 3600))
    with pytest.raises(AuthenticationFailed, match="signature is wrong"):
        await client_of(broker, auth=SCRAM).list_topics()


@contextlib.asynccontextmanager
async def peer(handle):
    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            await handle(reader, writer)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield types.SimpleNamespace(address=f"127.0.0.1:{server.sockets[0].getsockname()[1]}")


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", ProtocolError, "speaks HTTP"),
        (b"\x15\x03\x03\x00\x02\x02\x32", ProtocolError, "speaks TLS"),
        (b"SSH-2.0-OpenSSH\r\n", ProtocolError, "does not answer as a Rivven broker"),
        (codec.encode(wire.HandshakeResult(3, False, ""), 1), ProtocolError, "protocol version 3"),
        (codec.encode(wire.HandshakeResult(2, True, ""), 9), ProtocolError, "request 9 where 1 was due"),
        (b"", BrokerUnreachable, "not be Rivven"),
    ],
)
async def test_a_peer_that_is_not_rivven_is_named_as_such(client_of, answer, kind, words):
    async def handle(reader, writer):
        await reader.read(1000)
        writer.write(answer)

    async with peer(handle) as broker:
        with pytest.raises(kind, match=words) as caught:
            await client_of(broker).describe("orders")
    assert broker.address in str(caught.value)
