import asyncio
import itertools

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kube.conftest import event_line, kubeconfig, status, streams
from truing.kube import ApiError, Client, Connection, Gone, KubeError, Response, TimedOut, Unreachable, watch, watching
from truing.testing.waiting import async_eventually

TYPES = ["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
CONNECTION = Connection.load(kubeconfig(user={"token": "t"}))


class Canned:
    def __init__(self, body):
        self.body, self.closed = body, 0

    async def send(self, request):
        self.request = request
        return Response(200, body=self.body, close=self.close)

    async def close(self):
        self.closed += 1


async def chunked(chunks, pause=0):
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(pause)


async def collect(events):
    return [event async for event in events]


async def test_all_five_types_arrive_and_any_query_is_sent(server):
    server.answer = streams(*(event_line(kind, n=1) for kind in TYPES))
    async with server.client() as client:
        query = {"labelSelector": "a in (b,c)&d=+%", "allow_watch_bookmarks": True, "limit": 5, "continue": None}
        events = await collect(client.watch("/things?pretty=0&watch=false", **query))
    assert [(event.type, event.object) for event in events] == [(kind, {"n": 1}) for kind in TYPES]
    assert sorted(server.requests[0].query.items()) == [
        ("allowWatchBookmarks", "true"),
        ("labelSelector", "a in (b,c)&d=+%"),
        ("limit", "5"),
        ("pretty", "0"),
        ("watch", "true"),
    ]


@settings(max_examples=50)
@given(st.lists(st.text(), max_size=5), st.lists(st.integers(0, 300)), st.booleans())
def test_events_survive_any_chunking(texts, cuts, final_newline):
    body = b"\r\n".join(event_line(text=text) for text in texts)
    body = body if final_newline else body.removesuffix(b"\n")
    chunks = [body[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), None])]
    events = asyncio.run(collect(watch("/things", connection=CONNECTION, transport=Canned(chunked(chunks)))))
    assert [event.object["text"] for event in events] == texts


async def test_a_transport_that_cannot_stream_gets_the_credentials_and_gives_its_events():
    transport = Canned((event_line("ADDED") + b"\n" + event_line("DELETED")).decode())
    events = await collect(watch("/things", connection=CONNECTION, transport=transport))
    assert [event.type for event in events] == ["ADDED", "DELETED"]
    assert transport.request.url == "https://127.0.0.1:1/things?watch=true"
    assert (transport.request.headers["Authorization"], transport.closed) == ("Bearer t", 1)


async def test_a_line_of_six_megabytes_arrives_and_one_past_the_limit_is_refused(server, monkeypatch):
    async with server.client() as client:
        server.answer = streams(event_line(text="x" * 6_000_000))
        assert [len(event.object["text"]) for event in await collect(client.watch("/things"))] == [6_000_000]
        monkeypatch.setattr(watching, "MAX_EVENT_BYTES", 1 << 20)
        server.answer = streams(b"x" * (2 << 20), then_hang=True)
        with pytest.raises(KubeError, match="larger than 1 MiB"):
            await collect(client.watch("/things"))


async def test_an_answer_other_than_200_is_a_typed_error_with_body_and_headers(server):
    server.script(
        status(410, "Expired", {"X-Why": "old"}), web.Response(status=502, text="down"), web.Response(status=204)
    )
    async with server.client() as client:
        with pytest.raises(Gone) as gone:
            await collect(client.watch("/things"))
        with pytest.raises(ApiError) as other:
            await collect(client.watch("/things"))
        with pytest.raises(ApiError, match="204"):
            await collect(client.watch("/things"))
    assert (gone.value.reason, gone.value.headers["x-why"]) == ("Expired", "old")
    assert (other.value.status, other.value.body) == (502, "down")


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        (b"<html>\n", KubeError),
        (event_line("RENAMED"), KubeError),
        (b'{"type":"ADDED","object":{"a":' + b"[" * 100_000 + b"\n", KubeError),
        (event_line()[:-5], Unreachable),
    ],
    ids=["html", "unknown type", "deep", "cut short"],
)
async def test_a_damaged_stream_gives_the_events_before_it_and_then_an_error(damage, error):
    transport = Canned(event_line() + damage)
    events = watch("/things", connection=CONNECTION, transport=transport)
    assert (await anext(events)).type == "ADDED"
    with pytest.raises(KubeError) as raised:
        await anext(events)
    assert (type(raised.value), transport.closed) == (error, 1)


@pytest.mark.looptime
@pytest.mark.parametrize(
    ("options", "seconds", "cause"),
    [
        ({}, 30, "request timeout of 30 s"),
        ({"request_timeout": 10}, 10, "request timeout of 10 s"),
        ({"timeoutSeconds": 20}, 50, "request timeout of 50 s"),
        ({"request_timeout": None, "idle_timeout": 9}, 7 * 100 + 9, "silent for 9 s"),
    ],
)
async def test_time_limits_hold_on_any_transport(options, seconds, cause):
    async def falls_silent():
        async for line in chunked([event_line()] * 101, pause=0):
            yield line
            await asyncio.sleep(7 if len(seen) <= 100 else 10_000)

    seen, loop, transport = [], asyncio.get_running_loop(), Canned(falls_silent())
    start = loop.time()
    with pytest.raises(TimedOut, match=cause):
        async for event in Client(CONNECTION, transport=transport).watch("/things", **options):
            seen.append(event)
    assert (loop.time() - start, transport.closed) == (pytest.approx(seconds), 1)


@pytest.mark.looptime
async def test_a_slow_consumer_is_neither_silence_nor_interrupted():
    transport = Canned(chunked([event_line()] * 3, pause=1))
    seen = 0
    async for _ in Client(CONNECTION, transport=transport).watch("/things", request_timeout=None, idle_timeout=5):
        await asyncio.sleep(60)
        seen += 1
    assert seen == 3


@pytest.mark.looptime
async def test_a_timeout_leaves_the_consumers_own_cancellation_intact():
    def silent(limit):
        transport = Canned(chunked([b""], pause=1000))
        return collect(Client(CONNECTION, transport=transport).watch("/things", request_timeout=limit))

    with pytest.raises(TimedOut):
        await silent(5)
    assert asyncio.current_task().cancelling() == 0
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(2):
            await silent(5)


@pytest.mark.parametrize("own_client", [True, False])
@pytest.mark.parametrize("leaving", ["break", "raise", "aclose", "cancel while waiting", "cancel while working"])
async def test_the_connection_closes_when_the_consumer_leaves(server, leaving, own_client):
    server.answer = streams(event_line(), then_hang=True)
    seen = asyncio.Event()

    def start():
        if own_client:
            return watch("/things", connection=client.connection, request_timeout=None)
        return client.watch("/things", request_timeout=None)

    async def consume():
        async for _ in start():
            seen.set()
            assert server.open == 1
            if leaving == "break":
                break
            if leaving == "raise":
                raise LookupError
            if leaving == "cancel while working":
                await asyncio.Event().wait()

    async with server.client() as client:
        if leaving == "aclose":
            await anext(events := start())
            await events.aclose()
        else:
            task = asyncio.create_task(consume())
            await seen.wait()
            task.cancel()
            (outcome,) = await asyncio.gather(task, return_exceptions=True)
            assert isinstance(outcome, LookupError | asyncio.CancelledError | None)
        await async_eventually(lambda: server.open == 0)


async def test_closing_the_client_ends_its_watches_with_an_error(server):
    server.answer = streams(event_line(), then_hang=True)
    async with server.client() as client:
        await anext(events := client.watch("/things", request_timeout=20))
        waiting = asyncio.ensure_future(anext(events))
        await asyncio.sleep(0)
    with pytest.raises(Unreachable, match="broke"):
        await waiting
