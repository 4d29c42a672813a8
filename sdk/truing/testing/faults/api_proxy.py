"""An HTTPS server on loopback that stands before a Kubernetes API server.

It injects only answers that a real server could give to that request.
"""

import asyncio
import functools
import json
import re
import secrets
from collections.abc import AsyncIterable, AsyncIterator

from aiohttp import ClientError, web

from truing.kube import Connection, KubeError
from truing.testing.certificates import CertificateAuthority
from truing.testing.credentials import kubeconfig_text
from truing.testing.faults.injector import Fault, Injector
from truing.testing.faults.upstream import Upstream, end_to_end

_MAX_BODY_BYTES = 16 << 20
_NAMESPACE = re.compile(r"/namespaces/[^/]+(?=/)")
# These come on a timer or change nothing, so counting them would make "each write" endless or uneven.
_INCIDENTAL = re.compile(r"(/v1|/namespaces/\*)/(events|leases|\w+reviews)(/|$)")
_NAMES_A_VERSION = re.compile(rb'"resourceVersion"\s*:\s*"\w')
_ANY_REQUEST = (Fault.LOST_REQUEST, Fault.THROTTLED, Fault.SERVER_ERROR)
_ANY_EVENT = (Fault.DELAY, Fault.CUT_WATCH, Fault.STALLED_WATCH)
_REFUSALS = {
    Fault.CONFLICT: (409, "Conflict", "the object has been modified"),
    Fault.GONE: (410, "Expired", "too old resource version"),
    Fault.THROTTLED: (429, "TooManyRequests", "too many requests"),
    Fault.SERVER_ERROR: (500, "InternalError", "internal error"),
}


class ApiProxy:
    """Clients show it a token of its own. Upstream, it uses the connection's credentials, so RBAC still applies."""

    def __init__(self, injector: Injector, connection: Connection) -> None:
        self._injector, self._connection = injector, connection
        self._upstream = Upstream(connection)
        self._token = secrets.token_hex(16)

    async def start(self) -> str:
        """The kubeconfig that leads here."""
        authority = CertificateAuthority("Truing fault proxy")
        tls = authority.server_tls().context()
        self._server = web.Server(self._answer, handler_cancellation=True, access_log=None)
        self._listener = await asyncio.get_running_loop().create_server(self._server, "127.0.0.1", 0, ssl=tls)
        server, proof = f"https://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}", {"token": self._token}
        return kubeconfig_text("faults", server, authority.pem, "faults", proof, self._connection.namespace)

    def sever(self) -> None:
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()

    async def close(self) -> None:
        self._listener.close()
        self.sever()
        await self._upstream.close()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(shown, f"Bearer {self._token}".encode()):
            return _refusal(401, "Unauthorized", "use the kubeconfig that Faults.api_server returned")
        if "Upgrade" in request.headers:
            return _refusal(400, "BadRequest", "exec, attach and port-forward do not pass the fault proxy")
        try:
            return await self._pass_on(request, await request.clone(client_max_size=_MAX_BODY_BYTES).read())
        except (OSError, ClientError, KubeError):  # the server is away, and the client should find just that
            return _hang_up(request)

    async def _pass_on(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        watch = request.method == "GET" and request.query.get("watch", "").lower() in ("true", "1")
        # Without the namespace, whose name is usually new in each run.
        path = _NAMESPACE.sub("/namespaces/*", request.path, count=1)
        dry_run = "dryRun" in request.query
        described = f"{'WATCH' if watch else request.method} {path}{' (dry run)' if dry_run else ''}"
        fault, degree = self._injector.draw(described, _possible(request, body, watch=watch))
        if fault is Fault.LOST_REQUEST:
            return _hang_up(request)
        fails_late = fault is Fault.SERVER_ERROR and request.method != "GET" and degree < 0.5
        if fault in _REFUSALS and not fails_late:
            return _refusal(*_REFUSALS[fault])

        writes = request.method not in ("GET", "HEAD") and not dry_run and not _INCIDENTAL.search(path)
        send = functools.partial(self._upstream.send, request.method, request.raw_path, request.headers.items(), body)
        async with await self._injector.carry(described, send, writes=writes) as answer:
            headers = end_to_end(answer.headers.items())
            if watch and answer.status == 200:
                response = web.StreamResponse(headers=headers)
                return await self._stream(request, response, answer.content.iter_any(), f"EVENT {path}")
            content = await answer.read()
        if fails_late:
            return _refusal(*_REFUSALS[Fault.SERVER_ERROR])
        if fault is Fault.LOST_REPLY:
            return _hang_up(request)
        if fault is Fault.DELAY:
            await asyncio.sleep(degree * self._injector.delay)
        return web.Response(status=answer.status, headers=headers, body=content)

    async def _stream(
        self, request: web.BaseRequest, response: web.StreamResponse, chunks: AsyncIterable[bytes], described: str
    ) -> web.StreamResponse:
        await response.prepare(request)
        is_json = "json" in response.content_type
        async for event in _lines(chunks) if is_json else chunks:
            possible = () if event.startswith(b'{"type":"BOOKMARK"') else _ANY_EVENT + (Fault.GONE,) * is_json
            fault, degree = self._injector.draw(described, possible)
            if fault is Fault.DELAY:
                await asyncio.sleep(degree * self._injector.delay)
            await self._injector.unless_dead()
            if fault is Fault.GONE:
                await response.write(b'{"type":"ERROR","object":%s}\n' % _status(*_REFUSALS[fault]))
                break
            if fault is Fault.STALLED_WATCH:
                await asyncio.sleep(self._injector.stall)
                return _hang_up(request)
            if fault is Fault.CUT_WATCH:
                await response.write(event[: int(degree * len(event))])
                return _hang_up(request)
            await response.write(event)
        return response


def _possible(request: web.BaseRequest, body: bytes, *, watch: bool) -> list[Fault]:
    possible = [*_ANY_REQUEST] if watch else [*_ANY_REQUEST, Fault.LOST_REPLY, Fault.DELAY]
    if request.query.get("continue") or (watch and request.query.get("resourceVersion", "") not in ("", "0")):
        possible.append(Fault.GONE)
    # To any other write, 409 would say something that is not so: that the name is taken, or the UID another.
    if request.method == "PUT" or (request.method in ("PATCH", "DELETE") and _NAMES_A_VERSION.search(body)):
        possible.append(Fault.CONFLICT)
    return possible


async def _lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    rest = b""
    async for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        for line in whole:
            yield line + b"\n"


def _hang_up(request: web.BaseRequest) -> web.Response:
    if request.transport:
        request.transport.abort()
    return web.Response()


def _refusal(code: int, reason: str, message: str) -> web.Response:
    headers = {"Retry-After": "0"} if code == 429 else {}
    return web.Response(
        status=code, headers=headers, body=_status(code, reason, message), content_type="application/json"
    )


def _status(code: int, reason: str, message: str) -> bytes:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "code": code}
    return json.dumps(status | {"reason": reason, "message": f"{message} (from the fault proxy)"}).encode()
