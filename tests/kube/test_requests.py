"""Retries, limits and answers that only a stand-in server can give on demand."""

import asyncio
import json
import socket
import subprocess
import sys
from email.utils import formatdate

import pytest
from aiohttp import web
from multidict import CIMultiDict

from tests.kube.conftest import event_line, kubeconfig, status, streams
from truing.kube import (
    CONFIG_MAPS,
    LEASES,
    ApiError,
    Client,
    Connection,
    Gone,
    KubeError,
    NotFound,
    Request,
    Response,
    TimedOut,
    Unreachable,
    session,
)
from truing.kube.curl_transport import CurlTransport
from truing.testing.waiting import async_eventually

THING = {"metadata": {"name": "thing"}}
NOW = {"Retry-After": "0"}


class Scripted:
    """A transport that gives these answers, the last one for ever, and notes when it was asked."""

    def __init__(self, *answers):
        self.answers, self.times = list(answers), []

    async def send(self, request):
        self.times.append(asyncio.get_running_loop().time())
        return self.answers.pop(0) if self.answers[1:] else self.answers[0]

    def client(self, **options):
        return Client(Connection.load(kubeconfig()), transport=self, **options)


def page(*names, token=None, version="7"):
    items = [{"metadata": {"name": name}} for name in names]
    return web.json_response({"items": items, "metadata": {"resourceVersion": version, "continue": token}})


def test_importing_the_package_loads_no_http_library():
    code = "import sys, truing.kube; print(sorted({'aiohttp', 'kubernetes', 'pycurl', 'yaml'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.looptime
async def test_retry_after_is_honoured():
    transport = Scripted(
        Response(429, {"Retry-After": "3"}), Response(500, {"retry-after": "5"}), Response(200, {}, "{}")
    )
    assert await transport.client().get(CONFIG_MAPS, "thing") == {}
    assert [time - transport.times[0] for time in transport.times] == [0, 3, 8]


@pytest.mark.looptime
@pytest.mark.parametrize(
    ("answer", "attempts"),
    [
        (Response(429, NOW), 11),
        (Response(503, {"Retry-After": formatdate(0, usegmt=True)}), 11),
        (Response(429, {"Retry-After": "12"}), 3),
        (Response(429, {"Retry-After": "3600"}), 1),
        (Response(500, {"Retry-After": "soon"}), 1),
        (Response(503), 1),
        (Response(403, NOW), 1),
    ],
)
async def test_retries_are_bounded_in_number_and_time(answer, attempts):
    transport = Scripted(answer)
    with pytest.raises(ApiError) as raised:
        await transport.client().get(CONFIG_MAPS, "thing")
    assert (raised.value.status, len(transport.times)) == (answer.status, attempts)


@pytest.mark.looptime
async def test_a_create_is_repeated_only_when_it_was_turned_away():
    transport = Scripted(Response(429), Response(503, NOW), Response(504, NOW), Response(200, {}, "{}"))
    with pytest.raises(ApiError, match="504"):
        await transport.client().create(CONFIG_MAPS, THING)
    assert len(transport.times) == 3


@pytest.mark.looptime
async def test_a_rate_limit_allows_a_burst_and_then_a_steady_pace():
    transport = Scripted(Response(200, {}, "{}"))
    client = transport.client(qps=2, burst=3)
    for _ in range(2):
        transport.times.clear()
        await asyncio.gather(*(client.get(CONFIG_MAPS, "thing") for _ in range(6)))
        assert [time - transport.times[0] for time in transport.times] == pytest.approx([0, 0, 0, 0.5, 1, 1.5])
        await asyncio.sleep(100)


@pytest.mark.looptime
async def test_a_lease_does_not_wait_for_the_rate_limit():
    transport = Scripted(Response(200, {}, "{}"))
    client = transport.client(qps=1, burst=1)
    await asyncio.gather(*(client.get(kind, "thing") for kind in (CONFIG_MAPS, CONFIG_MAPS, LEASES)))
    assert [time - transport.times[0] for time in transport.times] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize(
    ("call", "repeated"),
    [
        (lambda client: client.get(CONFIG_MAPS, "thing"), True),
        (lambda client: client.apply(CONFIG_MAPS, THING), True),
        (lambda client: client.create(CONFIG_MAPS, THING, dry_run=True), True),
        (lambda client: client.create(CONFIG_MAPS, THING), False),
        (lambda client: client.patch(CONFIG_MAPS, "thing", [{"op": "add", "path": "/a/-", "value": 1}]), False),
    ],
)
async def test_a_broken_connection_is_retried_only_where_repeating_is_safe(server, call, repeated):
    async def break_the_first(request):
        if server.requests[1:]:
            return web.json_response(THING)
        response = await streams(b'{"meta')(request)
        request.transport.close()
        return response

    server.answer = break_the_first
    async with server.client() as client:
        (outcome,) = await asyncio.gather(call(client), return_exceptions=True)
    assert outcome == THING if repeated else isinstance(outcome, Unreachable)
    assert len(server.requests) == 1 + repeated


async def test_a_create_is_not_sent_again_when_a_kept_connection_closes_without_an_answer(server):
    def answer(request):
        if request.method == "POST":
            request.transport.abort()
        return web.json_response(THING)

    server.answer = answer
    async with server.client() as client:
        await client.get(CONFIG_MAPS, "thing")
        with pytest.raises(Unreachable, match="broke"):
            await client.create(CONFIG_MAPS, THING)
        assert await client.get(CONFIG_MAPS, "thing") == THING
    assert [request.method for request in server.requests] == ["GET", "POST", "GET"]


@pytest.mark.parametrize("compressed", [False, True])
async def test_a_large_request_and_its_answer_arrive_whole_at_any_path(server, compressed):
    async def echo(request):
        response = web.json_response({"path": request.path, "got": [json.loads(await request.content.read())] * 3})
        if compressed:
            response.enable_compression(web.ContentCoding.gzip)
        return response

    server.answer, body = echo, {"text": "".join(map(str, range(250_000)))}
    async with server.client() as client:
        answer = await client.request("PUT", "/a b/é", body=body)
    assert answer == {"path": "/a b/é", "got": [body] * 3}


async def test_a_watch_that_is_not_read_holds_the_server_up_and_then_loses_nothing(server):
    async def flood(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for n in range(400):
            sent.append(n)
            await response.write(event_line(n=n, text="x" * 100_000))
        return response

    server.answer, sent = flood, []
    async with server.client() as client:
        first = await anext(events := client.watch("/things"))
        for _ in range(2000):
            await asyncio.sleep(0)
        assert len(sent) < 300
        assert [first.object["n"], *[event.object["n"] async for event in events]] == list(range(400))


async def test_a_refused_connection_is_unreachable_and_never_not_found():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        async with Client(Connection.load(kubeconfig(url))) as client:
            with pytest.raises(Unreachable, match=f"{url}: connection refused"):
                await client.find(CONFIG_MAPS, "thing")


async def test_a_silent_server_times_out(server):
    server.answer = streams(b"{", then_hang=True)
    async with server.client(timeout=0.1) as client:
        with pytest.raises(TimedOut, match=r"within 0\.1 s"):
            await client.get(CONFIG_MAPS, "thing")


@pytest.mark.parametrize(
    "answer",
    [
        lambda: web.Response(status=404, text="<html>Not Found</html>", content_type="text/html"),
        lambda: web.Response(status=404, text="404 page not found\n"),
        lambda: web.json_response({"message": "no route"}, status=404),
        lambda: web.Response(text="<html>Sign in</html>", content_type="text/html"),
        lambda: web.Response(status=302, headers={"Location": "/login"}),
    ],
)
async def test_a_proxys_page_is_never_not_found(server, answer):
    server.answer = lambda request: answer()
    async with server.client() as client:
        with pytest.raises(KubeError, match="check") as raised:
            await client.find(CONFIG_MAPS, "thing")
    assert not isinstance(raised.value, NotFound)
    assert len(server.requests) == 1


async def test_requests_share_few_connections_and_watches_take_none_of_them(server):
    def answer(request):
        if "watch" in request.query:
            return streams(event_line(), then_hang=True)(request)
        return web.json_response({"port": request.transport.get_extra_info("peername")[1]})

    server.answer = answer
    async with server.client(max_connections=3) as client:
        watches = [client.watch("/things", request_timeout=None) for _ in range(110)]
        await asyncio.gather(*map(anext, watches))
        answers = await asyncio.gather(*(client.get(CONFIG_MAPS, "thing") for _ in range(50)))
        assert len({answer["port"] for answer in answers}) <= 3
        await asyncio.gather(*(events.aclose() for events in watches))
        await async_eventually(lambda: server.open == 0)


async def test_a_list_whose_token_expires_starts_again_and_is_never_partial(server):
    async with server.client() as client:
        server.script(page("stale", token="next"), status(410, "Expired"), page("a", "b", version="9"))
        listing = await client.list(CONFIG_MAPS)
        assert ([item["metadata"]["name"] for item in listing.items], listing.resource_version) == (["a", "b"], "9")
        assert not server.requests[-1].query

        server.script(page("a", token="next"), status(410, "Expired"))
        with pytest.raises(Gone):
            [listing async for listing in client.pages(CONFIG_MAPS)]

        for failure in (status(500), web.json_response({"message": "hello"})):
            server.script(page("a", token="next"), failure)
            with pytest.raises(KubeError):
                await client.list(CONFIG_MAPS)


async def test_an_oversized_answer_is_refused(server, monkeypatch):
    monkeypatch.setattr(session, "MAX_ANSWER_BYTES", 1 << 20)
    server.answer = streams(b" " * (2 << 20), then_hang=True)
    async with server.client() as client:
        with pytest.raises(KubeError, match="larger than 1 MiB"):
            await client.get(CONFIG_MAPS, "thing")


async def test_discovery_without_aggregation_names_the_groups_that_fail(server):
    def group(name, *versions):
        return {"name": name, "versions": [{"version": v} for v in versions], "preferredVersion": {"version": "v2"}}

    things = {
        "resources": [{"name": name, "kind": "Thing", "namespaced": True} for name in ("things", "things/status")]
    }
    documents = {
        "/api": {"kind": "APIVersions", "versions": []},
        "/apis": {"kind": "APIGroupList", "groups": [group("up", "v1", "v2"), group("down", "v2")]},
        "/apis/up/v1": things,
        "/apis/up/v2": things,
    }
    server.answer = lambda r: web.json_response(documents[r.path]) if r.path in documents else status(503)
    async with server.client() as client:
        catalog = await client.discover()
    assert catalog.preferred_versions["up"] == "v2"
    assert [(served.resource.api_version, served.subresources) for served in catalog.preferred()] == [
        ("up/v2", {"status"})
    ]
    assert (list(catalog.failed), catalog.failed_groups) == (["down/v2"], {"down"})


async def test_a_stale_group_in_aggregated_discovery_has_failed(server):
    items = [{"metadata": {"name": "down"}, "versions": [{"version": "v1", "freshness": "Stale"}]}]
    server.answer = lambda request: web.json_response({"kind": "APIGroupDiscoveryList", "items": items})
    async with server.client() as client:
        assert (await client.discover()).failed_groups == {"down"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client: client.apply(CONFIG_MAPS, {}), "no metadata.name"),
        (lambda client: client.create(CONFIG_MAPS, {"a": object()}), "cannot be sent as JSON"),
        (lambda client: client.patch(CONFIG_MAPS, "thing", {"a": [float("nan")]}), "NaN"),
        (lambda client: client.request("GET", "https://127.0.0.1/api"), "not an API path"),
        (lambda client: client.request("FETCH", "/api"), "method must be"),
    ],
)
async def test_a_bad_call_is_refused_before_anything_is_sent(call, cause):
    transport = Scripted(Response(200, {}, "{}"))
    with pytest.raises(KubeError, match=cause):
        await call(transport.client())
    assert not transport.times


async def test_a_closed_client_opens_nothing(server):
    client = server.client()
    await client.close()
    with pytest.raises(KubeError, match="closed"):
        await client.get(CONFIG_MAPS, "thing")


async def test_an_idle_handle_does_not_keep_the_body_that_it_sent(serve):
    server, body = await serve(), json.dumps({"data": "a secret"}).encode()
    transport = CurlTransport(Connection.load(kubeconfig(server.url)))
    references = sys.getrefcount(body)
    await transport.send(Request("POST", f"{server.url}/api", CIMultiDict(), body))
    assert sys.getrefcount(body) == references
    await transport.close()
