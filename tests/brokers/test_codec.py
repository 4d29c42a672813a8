import contextlib
import json
import tracemalloc

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.upstream_data import upstream
from truing.brokers import AuthenticationFailed, ProtocolError
from truing.brokers.rivven import codec
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.postcard import MAX_ITEMS, write_varint
from truing.brokers.rivven.scram import ScramLogin

# For each call of the official client: the request that its arguments mean, and the result that a reply means.
CALLS = {
    "connect": (lambda: wire.Handshake(2, "rivven-client"), lambda reply: "connected"),
    "ping": (wire.Ping, lambda reply: []),
    "create_topic": (wire.CreateTopic, lambda reply: reply.partitions),
    "list_topics": (wire.ListTopics, lambda reply: reply.topics),
    "get_metadata": (wire.GetMetadata, lambda reply: [reply.topic, reply.partitions]),
    "create_partitions": (wire.CreatePartitions, lambda reply: reply.partitions),
    "describe_topic_configs": (
        lambda topic: wire.DescribeTopicConfigs([topic]),
        lambda reply: {key: entry.value for key, entry in reply.topics[0][1].items()},
    ),
    "alter_topic_config": (wire.AlterTopicConfig, lambda reply: reply.changed),
    "publish": (lambda topic, value, key=None: wire.Publish(topic, None, key, value), lambda reply: reply.offset),
    "consume": (
        wire.Consume,
        lambda reply: [
            {
                "topic": "orders",
                "partition": record.partition,
                "offset": record.offset,
                "key": record.key,
                "value": record.value,
                "timestamp": record.timestamp_ms,
            }
            for record in reply.records
        ],
    ),
    "consumer.get_offset_bounds": (wire.GetOffsetBounds, lambda reply: [reply.earliest, reply.latest]),
    "commit_offset": (wire.CommitOffset, lambda reply: []),
    "get_offset": (wire.GetOffset, lambda reply: reply.offset),
    "get_offset_for_timestamp": (wire.GetOffsetForTimestamp, lambda reply: reply.offset),
    "list_groups": (wire.ListGroups, lambda reply: reply.groups),
    "describe_group": (wire.DescribeGroup, lambda reply: json.loads(json.dumps(reply.offsets))),
    "delete_group": (wire.DeleteGroup, lambda reply: []),
    "delete_records": (lambda topic, *target: wire.DeleteRecords(topic, [target]), lambda reply: reply.results[0][1]),
    "delete_records_batch": (wire.DeleteRecords, lambda reply: [list(result) for result in reply.results]),
    "delete_topic": (wire.DeleteTopic, lambda reply: []),
}
DAMAGE = {
    "truncated": "ends too early",
    "unknown tag": "tag 99 is unknown",
    "bad UTF-8": "not UTF-8",
    "u32 overflow": "does not fit in 32 bits",
    "bad option byte": "neither 0 nor 1",
}


@pytest.fixture(scope="module")
def lines():
    def with_bytes(value):
        return bytes.fromhex(value["hex"]) if value.keys() == {"hex"} else value

    text = upstream("rivven/frames.jsonl").read_text()
    return [json.loads(line, object_hook=with_bytes) for line in text.splitlines()]


def read(decode, text):
    (frame,) = codec.Frames(codec.MAX_REPLY_BYTES).feed(bytes.fromhex(text))
    return decode(frame)


def test_every_request_is_the_official_clients_byte_for_byte(lines):
    for line in lines:
        number, request = read(codec.decode_request, line["request_hex"])
        assert codec.encode(request, number).hex() == line["request_hex"]
        if line["call"] != "authenticate_scram":
            assert codec.encode(CALLS[line["call"]][0](*line["args"]), number).hex() == line["request_hex"]


def test_every_reply_means_what_it_meant_to_the_official_client(lines):
    for line in (line for line in lines if "response_hex" in line):
        number, reply = read(codec.decode_reply, line["response_hex"])
        assert codec.encode(reply, number).hex() == line["response_hex"]
        decoded = line.get("decoded")
        match reply:
            case wire.Error(message) if line["call"] == "connect":
                assert message.startswith("AUTHENTICATION_REQUIRED")
            case wire.Error(message) if number == 0:
                assert message.startswith("INVALID_REQUEST") and decoded["message"].endswith("got 0")
            case wire.Error(message):
                assert decoded["message"] == f"ServerError: {message}"
            case wire.Throttled():
                assert reply == wire.Throttled(250, "request_rate", "default:<default>")
            case wire.HandshakeResult(version, False):
                assert decoded["message"].endswith(f"got {version}")
            case wire.ScramServerFirst():
                assert line["step"] == 1
            case wire.ScramServerFinal(_, session, seconds):
                assert decoded == [session, seconds] if session else "raises" in decoded
            case _:
                assert CALLS[line["call"]][1](reply) == decoded


def test_every_malformed_reply_fails_for_its_own_reason(lines):
    malformed = {line["note"].split(": ")[1]: line["malformed_hex"] for line in lines if "malformed_hex" in line}
    assert read(codec.decode_reply, malformed.pop("trailing byte"))[1] == wire.Metadata("orders", 6)
    assert malformed.keys() == DAMAGE.keys()
    for damage, text in malformed.items():
        with pytest.raises(ProtocolError, match=DAMAGE[damage]):
            read(codec.decode_reply, text)


async def test_scram_says_what_the_official_client_says(lines):
    steps = [line for line in lines if line["call"] == "authenticate_scram"]
    assert len(steps) == 6
    for pair in zip(steps[::2], steps[1::2], strict=True):
        first, final = (read(codec.decode_request, line["request_hex"])[1].message for line in pair)
        challenge, outcome = (read(codec.decode_reply, line["response_hex"])[1].message for line in pair)
        login = ScramLogin(*pair[0]["args"], nonce=first.rpartition(b",r=")[2])
        assert (login.first, await login.answer(challenge)) == (first, final)
        with pytest.raises(AuthenticationFailed) if outcome.startswith(b"e=") else contextlib.nullcontext():
            login.verify(outcome)


@pytest.mark.parametrize(
    ("challenge", "words"),
    [
        (b"r=oursX,s=c2FsdA==,i=4095", "iterations"),
        (b"r=oursX,s=c2FsdA==,i=4000000000", "iterations"),
        (b"r=other,s=c2FsdA==,i=4096", "nonce"),
        (b"r=ours,s=c2FsdA==,i=4096", "nonce"),
        (b"r=oursX,s=c,i=4096", "salt"),
        (b"m=x,r=oursX,s=c2FsdA==,i=4096", "malformed"),
    ],
)
async def test_scram_refuses_a_bad_challenge(challenge, words):
    with pytest.raises(AuthenticationFailed, match=words):
        await ScramLogin("ada", "password", nonce=b"ours").answer(challenge)


def values(annotation):
    origin, arguments = getattr(annotation, "__origin__", None), getattr(annotation, "__args__", ())
    if origin is int:
        (name,) = annotation.__metadata__
        return st.integers(-(2**63), 2**63 - 1) if name == "i64" else st.integers(0, 2 ** int(name[1:]) - 1)
    if origin is list:
        return st.lists(values(arguments[0]), max_size=3)
    if origin is dict:
        return st.dictionaries(*map(values, arguments), max_size=3)
    if origin is tuple:
        return st.tuples(*map(values, arguments))
    if arguments:
        return st.none() | values(arguments[0])
    if attrs.has(annotation):
        return st.builds(annotation, *(values(field.type) for field in attrs.fields(annotation)))
    return {str: st.text("aü🚀\0"), bytes: st.binary(), bool: st.booleans()}[annotation]


messages = st.one_of(*map(values, [*wire.REQUESTS.values(), *wire.REPLIES.values()]))


def decoder(message):
    return codec.decode_reply if isinstance(message, wire.Reply) else codec.decode_request


@settings(max_examples=200)
@given(messages, st.integers(0, 2**32 - 1), st.integers(1, 9))
def test_a_message_survives_any_split_and_no_truncation(message, number, size):
    data, frames = codec.encode(message, number) * 2, codec.Frames(codec.MAX_REPLY_BYTES)
    found = [frame for start in range(0, len(data), size) for frame in frames.feed(data[start : start + size])]
    assert [decoder(message)(frame) for frame in found] == [(number, message)] * 2
    for length in range(len(found[0])):
        with pytest.raises(ProtocolError, match="ends too early"):
            decoder(message)(found[0][:length])


@contextlib.contextmanager
def at_most(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


@settings(max_examples=300)
@given(messages, st.integers(0, 60), st.integers(0, 3), st.binary(min_size=1) | st.just(b"\xff\xff\xff\xff\x0f"))
def test_a_damaged_frame_is_a_message_or_a_clean_error_in_little_memory(message, position, dropped, junk):
    data = bytearray(codec.encode(message, 1))
    position %= len(data)
    data[position : position + dropped] = junk
    with at_most(1_000_000), contextlib.suppress(ProtocolError):
        for frame in codec.Frames(codec.MAX_REPLY_BYTES).feed(bytes(data)):
            assert attrs.has(type(decoder(message)(frame)[1]))


@given(st.integers(codec.MAX_REPLY_BYTES + 1, 2**32 - 1))
def test_an_oversized_frame_fails_on_its_length_alone(length):
    with pytest.raises(ProtocolError, match=f"{length} bytes is over the limit"):
        list(codec.Frames(codec.MAX_REPLY_BYTES).feed(length.to_bytes(4)))


def test_a_frame_of_countless_empty_items_is_refused_before_they_are_built():
    body = bytearray(b"\0\0\0\0\1\6")
    write_varint(body, MAX_ITEMS + 1)
    frame = bytes(body) + bytes(MAX_ITEMS + 1)
    with at_most(1_000_000), pytest.raises(ProtocolError, match="more than"):
        codec.decode_reply(frame)
