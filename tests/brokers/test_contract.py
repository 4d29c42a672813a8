"""What the client promises, and the quirks behind it. Each test runs on the stand-in and on the real broker."""

import asyncio
import socket

import pytest

from tests.brokers.driving import ask, converge, exchange, plan_for
from truing.brokers import Auth, AuthenticationFailed, BrokerError, BrokerRefused, BrokerUnreachable, ProtocolError, Tls
from truing.brokers.access import Address
from truing.brokers.planning import rejected, wanted_topic
from truing.brokers.rivven import CAPABILITIES, codec
from truing.brokers.rivven import messages as wire
from truing.testing.broker import StandInBroker
from truing.testing.certificates import CertificateAuthority


async def test_a_topic_is_created_grown_configured_and_deleted_on_every_broker(start, client_of):
    brokers = [start(), start()]
    client = client_of(*brokers)
    assert await client.describe("orders") is None

    await converge(client, "orders", 2, retentionMs=5000, custom={"segment.ms": "+07"})
    await converge(client, "orders", 5, cleanupPolicy="delete,compact")

    state = await client.describe("orders")
    assert [(copy.broker, copy.partitions) for copy in state.copies] == [(broker.address, 5) for broker in brokers]
    for copy in state.copies:
        assert copy.overridden == {"cleanup.policy"}
        assert (copy.config["cleanup.policy"], copy.config["segment.ms"]) == ("compact,delete", "604800000")
    assert not (await plan_for(client, "orders", 5, cleanupPolicy="delete,compact")).steps
    assert await client.list_topics() == ["orders"]
    assert await client.cluster_id() is None

    await client.delete("orders")
    await client.delete("orders")
    assert await client.describe("orders") is None


async def test_a_topic_can_start_with_more_than_1000_partitions(start, client_of):
    client = client_of(start())
    await converge(client, "wide", 1001)
    await client.publish("wide", b"last", partition=1000)
    assert (await client.describe("wide")).partitions == 1001
    assert await client.count_messages("wide") == 1


async def test_messages_and_groups_are_counted_on_all_partitions_of_all_brokers(start, client_of):
    first, second = start(), start()
    client = client_of(first, second)
    assert await client.count_messages("orders") == 0
    await converge(client, "orders")
    await converge(client, "other")
    for value in (b"a", b"b", b"c"):
        await client.publish("orders", value, key=b"k", partition=2)
    ask(first, wire.DeleteRecords("orders", [(2, 1)]), wire.CommitOffset("unrelated", "other", 0, 0))
    ask(second, wire.Publish("orders", 1, None, b"d"), wire.CommitOffset("billing", "orders", 1, 1))

    assert await client.count_messages("orders") == 3
    assert [message.value for message in await client.consume("orders")] == [b"b", b"c", b"d"]
    assert [message.value for message in await client.consume("orders", partition=2, offset=2, limit=1)] == [b"c"]
    assert await client.consumer_groups("orders") == ["billing"]


async def test_a_recreated_topic_has_fresh_config_but_its_old_records(start, client_of):
    client = client_of(start())
    await converge(client, "orders", cleanupPolicy="compact", custom={"segment.ms": "5"})
    await client.publish("orders", b"old")
    await client.delete("orders")
    await converge(client, "orders")
    assert (await client.describe("orders")).copies[0].overridden == set()
    assert await client.count_messages("orders") == 1


async def test_a_restart_forgets_config_only_and_the_next_plan_restores_it(start, client_of):
    broker = start()
    client = client_of(broker)
    await converge(client, "orders", 4, retentionMs=5000)
    await client.publish("orders", b"kept")
    await client.close()  # The real broker would wait 10 s for it.
    broker.restart()

    client = client_of(broker)
    plan = await plan_for(client, "orders", 4, retentionMs=5000)
    assert [step.changes for step in plan.steps] == [{"retention.ms": "5000"}]
    assert [message.value for message in await client.consume("orders")] == [b"kept"]


async def test_the_same_client_reads_each_message_once_after_a_crash(start, client_of):
    broker = start()
    client = client_of(broker)
    await converge(client, "orders", 1)
    for value in (b"a", b"b", b"c"):
        await client.publish("orders", value)
    assert len(await client.consume("orders")) == 3
    broker.kill()
    broker.start()
    await client.publish("orders", b"d")
    assert [message.value for message in await client.consume("orders")] == [b"a", b"b", b"c", b"d"]
    assert await client.count_messages("orders") == 4


async def test_a_broker_that_lacks_the_topic_is_named_and_repaired(start, client_of):
    first, second = start(), start()
    await converge(client_of(first), "orders")
    client = client_of(first, second)
    assert (await client.describe("orders")).missing_on == (second.address,)
    await converge(client, "orders")
    assert (await client.describe("orders")).missing_on == ()


async def test_a_shrink_on_one_broker_refuses_the_whole_plan(start, client_of):
    first, second = start(), start()
    ask(second, wire.CreateTopic("orders", 9))
    client = client_of(first, second)
    with pytest.raises(BrokerRefused, match=f"9 partitions on {second.address}, and cannot shrink to 6"):
        await converge(client, "orders", 6)
    assert (await client.describe("orders")).missing_on == (first.address,)


async def test_a_stale_plan_neither_takes_over_a_topic_nor_hides_a_shrink(start, client_of):
    broker = start()
    client = client_of(broker)
    create = await plan_for(client, "orders", retentionMs=1)
    ask(broker, wire.Publish("orders", None, None, b"creates the topic"))
    with pytest.raises(BrokerRefused, match="already exists"):
        await client.apply(create)
    assert (await client.describe("orders")).copies[0].overridden == set()

    grow = await plan_for(client, "orders", 5)
    ask(broker, wire.CreatePartitions("orders", 8))
    with pytest.raises(BrokerRefused, match="current count 8"):
        await client.apply(grow)


async def test_with_a_broker_down_nothing_is_written_or_answered_in_part(start, client_of):
    down, up = start(), start()
    client = client_of(down, up)
    await converge(client, "orders")
    grow = await plan_for(client, "orders", 6)
    down.kill()

    for operation in (
        client.describe("orders"),
        client.describe("absent"),
        client.count_messages("orders"),
        client.consumer_groups("orders"),
        client.list_topics(),
        client.apply(grow),
        client.delete("orders"),
    ):
        with pytest.raises(BrokerUnreachable, match=down.address) as caught:
            await operation
        assert caught.value.brokers == (down.address,)
    assert ask(up, wire.GetMetadata("orders")) == [wire.Metadata("orders", 3)]

    assert await client.cluster_id() is None
    assert await client.list_topics(partial=True) == ["orders"]
    assert (await client.publish("orders", b"x")).broker == up.address
    assert len(await client.consume("orders", partial=True)) == 1
    up.kill()
    with pytest.raises(BrokerUnreachable, match=f"{down.address}.*{up.address}"):
        await client.list_topics(partial=True)


async def test_publishing_never_creates_a_topic(start, client_of):
    client = client_of(start())
    with pytest.raises(BrokerRefused, match="has no topic 'typo'"):
        await client.publish("typo", b"x")
    with pytest.raises(BrokerRefused, match="typo"):
        await client.consume("typo")
    assert await client.list_topics() == []


async def test_an_error_with_id_0_fails_its_own_request_only(start, client_of):
    client = client_of(start())
    await client.list_topics()
    before, unreadable, after = await asyncio.gather(
        client.describe("a"), client.describe("x" * 257), client.describe("b"), return_exceptions=True
    )
    assert (before, after) == (None, None)
    assert isinstance(unreadable, BrokerRefused)
    assert "257 > 256" in str(unreadable)


async def test_the_client_reconnects_after_the_silent_idle_close(start, client_of):
    broker = start(idle_timeout=1)
    client = client_of(broker)
    await converge(client, "orders")
    with socket.create_connection(Address.parse(broker.address)[1:], timeout=60) as younger:
        assert younger.recv(1) == b""  # The loop is held, so the client has not seen its own connection close.
    await converge(client, "orders", 4)
    assert (await client.describe("orders")).partitions == 4


async def test_a_low_rate_limit_slows_the_client_and_fails_nothing(start, client_of):
    client = client_of(start(rate_limit=300))
    assert await asyncio.gather(*(client.describe(f"t{n}") for n in range(450))) == [None] * 450


async def test_tls_verifies_the_broker(start, client_of, authority):
    broker = start(tls=authority.server_tls())
    assert await client_of(broker, tls=Tls(authority.pem)).list_topics() == []
    with pytest.raises(AuthenticationFailed, match="certificate is not trusted"):
        await client_of(broker, tls=Tls(CertificateAuthority("other").pem)).list_topics()
    with pytest.raises(BrokerError, match="TLS"):
        await client_of(broker).list_topics()
    misnamed = start(tls=authority.server_tls(hosts=["elsewhere.invalid"]))
    with pytest.raises(AuthenticationFailed, match="mismatch"):
        await client_of(misnamed, tls=Tls(authority.pem)).list_topics()


async def test_mutual_tls_needs_a_certificate_from_the_brokers_authority(start, client_of, authority):
    broker = start(tls=authority.server_tls(mutual=True))
    ours, stranger = authority.issue("us"), CertificateAuthority("other").issue("stranger")
    assert await client_of(broker, tls=Tls(authority.pem, ours.cert, ours.key)).list_topics() == []
    for tls in (Tls(authority.pem), Tls(authority.pem, stranger.cert, stranger.key)):
        with pytest.raises(BrokerError, match="client certificate"):
            await client_of(broker, tls=tls).list_topics()


async def test_tls_to_a_plain_broker_says_so(start, client_of, authority):
    with pytest.raises((ProtocolError, BrokerUnreachable), match="is TLS on at the broker"):
        await client_of(start(), tls=Tls(authority.pem)).list_topics()


async def test_a_missing_wrong_or_needless_login_is_explained(start, client_of):
    guarded, auth = start(require_auth=True), Auth("scram-sha-256", "nobody", "hunter2")
    with pytest.raises(AuthenticationFailed, match="requires a login"):
        await client_of(guarded).list_topics()
    with pytest.raises(AuthenticationFailed, match="refused the username or password"):
        await client_of(guarded, auth=auth).list_topics()
    with pytest.raises(AuthenticationFailed, match="authentication off"):
        await client_of(start(), auth=auth).list_topics()


VALUES = ["", "0", "1", "-1", "-2", "+5", "007", " 1", "1.0", "1_0", "٣", "1023", "1024", str(2**31), str(2**63 - 1)]
VALUES += [str(2**63), str(-(2**63) - 1), "LZ4", "none", "Delete,Compact", "compact", "compact, delete"]
NAMES = ["a", "A.b_c-9", "", "_a", "a..b", "a/b", "a\n", "ü", "x" * 255, "x" * 256]


def test_what_is_rejected_without_writing_is_what_the_broker_refuses(start):
    broker = start()
    cases = [(key, value) for key in CAPABILITIES.config_keys for value in VALUES]
    ask(broker, wire.CreateTopic("t", 1))
    pairs = [(wire.AlterTopicConfig("t", [case]), wire.DescribeTopicConfigs(["t"])) for case in cases]
    replies = ask(broker, *(request for pair in pairs for request in pair))
    for (key, value), altered, described in zip(cases, replies[::2], replies[1::2], strict=True):
        field = CAPABILITIES.config_keys[key].field
        wanted = wanted_topic("t", {"partitions": 1, "config": {field: value} if field else {"custom": {key: value}}})
        assert bool(rejected(wanted, CAPABILITIES)) == isinstance(altered, wire.Error), (key, value)
        if not isinstance(altered, wire.Error):
            assert wanted.config(CAPABILITIES)[key] == described.topics[0][1][key].value
    for name, reply in zip(NAMES, ask(broker, *(wire.CreateTopic(name, 1) for name in NAMES)), strict=True):
        assert bool(rejected(wanted_topic(name, {"partitions": 1}), CAPABILITIES)) == isinstance(reply, wire.Error)


def test_the_brokers_quirks(start):
    *_, partly, _, deleted, _, created, nodes = ask(
        start(),
        wire.CreateTopic("t", 1),
        wire.AlterTopicConfig("t", [("segment.ms", "5"), ("nonsense", "1"), ("retention.ms", "5")]),
        wire.DeleteTopic("t"),
        wire.DescribeTopicConfigs(["t", "never"]),
        wire.Publish("auto", None, None, b""),
        wire.GetMetadata("auto"),
        wire.GetClusterMetadata([]),
    )
    assert partly == wire.Error("INVALID_CONFIG: Unknown configuration key: nonsense")
    changed = {name: [key for key, entry in config.items() if not entry.is_default] for name, config in deleted.topics}
    assert changed == {"t": ["segment.ms"], "never": []}
    assert created == wire.Metadata("auto", 3)
    assert (len(nodes.brokers), nodes.topics) == (1, [])


SCRIPT = [
    wire.Ping(),
    wire.Handshake(2, "test"),
    wire.Handshake(3, "test"),
    wire.Authenticate("u", "p", False),
    wire.ScramClientFirst(b"n,,n=u,r=abc"),
    *(wire.CreateTopic(name, 1) for name in [*NAMES, "a", "x" * 257]),
    *(wire.CreateTopic("t", count) for count in (0, 1001, None)),
    *(wire.CreatePartitions(name, count) for name in ("t", "no") for count in (3, 7)),
    *(wire.AlterTopicConfig("t", [(key, value)]) for key in CAPABILITIES.config_keys for value in VALUES),
    wire.AlterTopicConfig("no", []),
    wire.DescribeTopicConfigs([]),
    *(wire.Publish("t", None, b"key-of-any-length"[:length], b"v") for length in range(1, 17)),
    *(wire.Publish("t", partition, None, b"v") for partition in (0, 7)),
    *(wire.Consume(name, 7, 0, 1) for name in ("t", "no", "_")),
    *(wire.GetOffsetBounds(name, partition) for name in ("t", "no", "_") for partition in (0, 7)),
    *(wire.GetOffsetForTimestamp("t", 0, since) for since in (0, 2**62)),
    *(wire.CommitOffset("g", *place) for place in [("t", 0, 1), ("t", 0, 99), ("t", 7, 0), ("no", 0, 0)]),
    wire.CommitOffset("_", "t", 0, 0),
    *(wire.GetOffset("g", "t", partition) for partition in (0, 1)),
    wire.ListGroups(),
    *(kind(group) for kind in (wire.DescribeGroup, wire.DeleteGroup) for group in ("g", "no", "_")),
    *(wire.DeleteRecords(name, [(0, 1), (0, 99), (7, 0)]) for name in ("t", "no")),
    *(kind(name) for kind in (wire.DeleteTopic, wire.GetMetadata) for name in ("t", "no", "_")),
]
UNREADABLE = ["00000006 00 00000001 63", "00000008 00 00000001 0b0561", "00000006 07 00000001 0d", "00a00001"]


@pytest.mark.parametrize("start", ["rivvend"], indirect=True)
@pytest.mark.server
def test_the_stand_in_answers_word_for_word_as_the_real_broker(start):
    data = b"".join(codec.encode(request, n) for n, request in enumerate(SCRIPT, 1))
    data += bytes.fromhex("".join(UNREADABLE))
    sent = [*SCRIPT, *UNREADABLE]
    with StandInBroker() as stand_in:
        replies = zip(sent, exchange(stand_in, data, len(sent)), exchange(start(), data, len(sent)), strict=True)
        assert [(request, ours, real) for request, ours, real in replies if ours != real] == []
