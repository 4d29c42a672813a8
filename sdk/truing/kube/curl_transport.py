"""The default transport: libcurl, driven by the event loop.

Requests share one HTTP/2 connection, which costs the least CPU. A connection can die silently, so no request is put on
one where another was given up. Each watch, and each request for a Lease, has an HTTP/1.1 connection to itself: one
that is slow or stuck then holds up no other.
"""

import asyncio
import errno
import functools
import os
import re
import ssl
from typing import Any, Self
from urllib.parse import quote, urlsplit

import pycurl
from multidict import CIMultiDict

from truing.kube.connection import Connection
from truing.kube.errors import KubeconfigError, Unreachable
from truing.kube.transport import (
    CONNECT_SECONDS,
    LEASE_GROUP,
    REDIRECTS,
    ClientCertificate,
    NotSent,
    Request,
    Response,
    redirected,
)

_READ_AHEAD = 1 << 18
_KEPT_CONNECTIONS = 100_000  # libcurl would close idle ones as soon as few requests are under way
_NOT_IN_A_URL = re.compile(r"[^!-~]+")
_HEADER = re.compile(r"\n([^:\r\n]+):[ \t]*([^\r\n]*)")
_DAMAGED_KEY = (pycurl.E_SSL_CERTPROBLEM, pycurl.E_BAD_FUNCTION_ARGUMENT)


class CurlTransport:
    """For one event loop that has `add_reader`, which Windows' default loop has not."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._origin, self._options, self._headers = _route(connection)
        self._shared, self._apart = _Pool(multiplexes=True), _Pool(multiplexes=False)
        self._retired: list[_Pool] = []
        self._certificate: ClientCertificate | None = None

    async def send(self, request: Request) -> Response:
        target = request.url.removeprefix(self._connection.server)
        pool = self._apart if request.watch or target.startswith(LEASE_GROUP) else self._shared
        curl = self._handle(pool, request.client_certificate)
        setopt = curl.setopt
        setopt(pycurl.URL, _NOT_IN_A_URL.sub(_quoted, self._origin + target))
        setopt(
            pycurl.HTTPHEADER,
            [*[f"{name}: {value}".encode() for name, value in request.headers.items()], *self._headers],
        )
        if request.method == "GET" and request.body is None:
            setopt(pycurl.HTTPGET, True)
        else:
            setopt(pycurl.POSTFIELDS, request.body or b"")
        setopt(pycurl.CUSTOMREQUEST, request.method)
        transfer = _Transfer(pool.multi, curl, streams=request.watch)
        try:
            await transfer.news()
            status = transfer.status()
            if status in REDIRECTS:
                raise redirected(self._connection.server, status)
        except BaseException as error:
            failure = self._translated(error, curl) if isinstance(error, pycurl.error) else error
            await self._end(transfer, pool)
            raise failure from None
        if (body := transfer.whole_body()) is None:
            return Response(status, transfer.headers(), transfer, functools.partial(self._end, transfer, pool))
        if request.client_certificate == self._certificate:
            setopt(pycurl.POSTFIELDS, b"")  # or the idle handle would keep the body, which may be a Secret
            pool.idle.append(curl)
        if self._retired:
            await self._close_drained()
        return Response(status, transfer.headers(), body)

    async def close(self) -> None:
        """Whoever still reads an answer gets an error."""
        pools, self._retired = [self._shared, self._apart, *self._retired], []
        self._shared, self._apart = _Pool(multiplexes=True), _Pool(multiplexes=False)
        for pool in pools:
            await pool.close()

    async def _end(self, transfer: "_Transfer", pool: "_Pool") -> None:
        if transfer.abort() and pool is self._shared:
            self._retired.append(pool)
            self._shared = _Pool(multiplexes=True)
        await self._close_drained()

    async def _close_drained(self) -> None:
        for pool in [each for each in self._retired if not each.multi.futures()]:
            self._retired.remove(pool)
            await pool.close()

    def _handle(self, pool: "_Pool", certificate: ClientCertificate | None) -> pycurl.Curl:
        """libcurl reuses a connection only for the certificate that it was made with."""
        if certificate != self._certificate:
            self._certificate, self._shared.idle, self._apart.idle = certificate, [], []
        if pool.idle:
            return pool.idle.pop()
        curl, multiplexes = pycurl.Curl(), pool.multiplexes and self._origin.startswith("https:")
        for option, value in self._options.items():
            curl.setopt(option, value)
        curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS if multiplexes else pycurl.CURL_HTTP_VERSION_1_1)
        curl.setopt(pycurl.PIPEWAIT, multiplexes)
        if certificate:
            curl.setopt(pycurl.SSLCERT_BLOB, certificate.certificate)
            curl.setopt(pycurl.SSLKEY_BLOB, certificate.key)
            curl.setopt(pycurl.KEYPASSWD, "")  # without one, OpenSSL asks at the terminal
        return curl

    def _translated(self, error: pycurl.error, curl: pycurl.Curl) -> Exception:
        (code, text), connection = error.args, self._connection
        prefix, number = f"cannot reach the API server at {connection.server}", curl.getinfo(pycurl.OS_ERRNO)
        if (refusal := curl.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
            return Unreachable(f"{prefix}: the proxy answered {refusal}")
        match code:
            case pycurl.E_PEER_FAILED_VERIFICATION:
                return Unreachable(f"{prefix}: its certificate is not trusted ({text.rpartition(': ')[2]})")
            case pycurl.E_SSL_CACERT_BADFILE:
                return KubeconfigError(f"the certificate authority for {connection.server} is damaged")
            case _ if code in _DAMAGED_KEY:
                return KubeconfigError("the client certificate and key are not a matching, unencrypted PEM pair")
            case pycurl.E_SSL_CONNECT_ERROR if number or "eof" in text.lower() or "SYSCALL" in text:
                return NotSent(f"{prefix}: it closed the connection")
            case pycurl.E_SSL_CONNECT_ERROR:
                return Unreachable(f"{prefix}: TLS failed ({text})")
            case pycurl.E_COULDNT_RESOLVE_PROXY | pycurl.E_COULDNT_CONNECT if connection.proxy:
                return NotSent(f"{prefix}: no connection to the proxy {_without_login(connection.proxy)}")
            case pycurl.E_COULDNT_RESOLVE_HOST:
                return NotSent(f"{prefix}: its name is not known")
            case pycurl.E_COULDNT_CONNECT:
                return NotSent(f"{prefix}: {os.strerror(number or errno.ECONNREFUSED).lower()}")
            case pycurl.E_OPERATION_TIMEDOUT:
                return Unreachable(f"{prefix}: no connection within {CONNECT_SECONDS} s")
            case pycurl.E_URL_MALFORMAT:
                return KubeconfigError(f"{prefix}: its URL, or the proxy's, is not valid")
            case pycurl.E_UNSUPPORTED_PROTOCOL | pycurl.E_FTP_WEIRD_SERVER_REPLY:  # the name that it had at first
                return ConnectionError("the answer is not HTTP")
            case pycurl.E_PARTIAL_FILE:
                return ConnectionError("the answer was cut short")
            case pycurl.E_GOT_NOTHING | pycurl.E_ABORTED_BY_CALLBACK:
                return ConnectionError("closed by the server")
        return ConnectionError(text)


class _Pool:
    """Connections, and the handles that are free for another request on them."""

    def __init__(self, *, multiplexes: bool) -> None:
        self.multiplexes = multiplexes
        self.idle: list[pycurl.Curl] = []
        self.multi = pycurl.AsyncCurlMulti()
        self.multi.setopt(pycurl.M_MAXCONNECTS, _KEPT_CONNECTIONS)

    async def close(self) -> None:
        self.idle = []
        await self.multi.aclose()


class _Transfer:
    """One request under way. As an iterator it gives the body, of which it reads only so far ahead."""

    def __init__(self, pool: pycurl.AsyncCurlMulti, curl: pycurl.Curl, *, streams: bool) -> None:
        self._pool, self._curl = pool, curl
        self._head: list[bytes] = []
        self._chunks: list[bytes] = []
        self._size = 0
        self._is_sent = self._is_paused = self._is_streaming = False
        self._waiter: asyncio.Future[None] | None = None
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header_of_stream if streams else self._head.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_chunk)
        self._done = pool.add_handle(curl)
        self._done.add_done_callback(self._on_done)

    def news(self) -> asyncio.Future[None]:
        """At first, that is all of a short answer or the start of a long one."""
        self._waiter = self._done.get_loop().create_future()
        return self._waiter

    def status(self) -> int:
        """Raises what libcurl did."""
        if not self._is_streaming:
            if self._done.cancelled():
                raise ConnectionError("the client was closed")
            self._done.result()
        return int(self._curl.getinfo(pycurl.RESPONSE_CODE))

    def headers(self) -> CIMultiDict[str]:
        return CIMultiDict(_HEADER.findall(b"".join(self._head).decode(errors="replace")))

    def whole_body(self) -> bytes | None:
        return None if self._is_streaming else self._take()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        while not self._chunks:
            if self._done.done():
                if self._done.cancelled() or self._done.exception():
                    raise ConnectionError("the answer was cut short")
                raise StopAsyncIteration
            if self._is_paused:
                self._is_paused = False
                try:
                    self._curl.pause(pycurl.PAUSE_CONT)
                except pycurl.error:
                    raise ConnectionError("the answer was cut short") from None
            else:
                await self.news()
        return self._take()

    def abort(self) -> bool:
        """Returns whether it was still under way."""
        if is_under_way := not (self._pool.closed or self._done.done()):
            self._pool.remove_handle(self._curl)
        self._curl.close()
        return is_under_way

    def _take(self) -> bytes:
        chunks, self._chunks, self._size = self._chunks, [], 0
        return b"".join(chunks)

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _on_connected(self, *_: object) -> int:
        """libcurl would send again if a kept connection closes without an answer. Only the client knows if it may."""
        if self._is_sent:
            return int(pycurl.PREREQFUNC_ABORT)
        self._is_sent = True
        self._head.clear()  # a proxy's answer to CONNECT
        return int(pycurl.PREREQFUNC_OK)

    def _on_header_of_stream(self, line: bytes) -> None:
        self._head.append(line)
        if self._is_sent and line.isspace() and self._head[0].partition(b" ")[2].startswith(b"1"):
            self._head.clear()  # an interim answer
        elif self._is_sent and line.isspace():
            self._is_streaming = True
            self._wake()

    def _on_chunk(self, chunk: bytes) -> int | None:
        if self._size >= _READ_AHEAD:
            self._is_paused = True
            return int(pycurl.WRITEFUNC_PAUSE)
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._is_streaming or self._size >= _READ_AHEAD:
            self._is_streaming = True
            self._wake()
        return None

    def _on_done(self, done: "asyncio.Future[Any]") -> None:
        if not done.cancelled():
            done.exception()  # or asyncio would log one that nobody waits for any more
        self._wake()


def _route(connection: Connection) -> tuple[str, dict[int, object], list[bytes]]:
    """The start of each URL, and the options and the further headers of each request."""
    server, system = urlsplit(connection.server), ssl.get_default_verify_paths()
    options: dict[int, object] = {
        pycurl.ACCEPT_ENCODING: "gzip",
        pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
        pycurl.NOSIGNAL: True,
        pycurl.BUFFERSIZE: _READ_AHEAD,
        pycurl.UPLOAD_BUFFERSIZE: 1 << 14,
        pycurl.SSL_SESSIONID_CACHE: False,  # a resumed session would keep the identity of an earlier certificate
        pycurl.SSL_VERIFYPEER: not connection.insecure,
        pycurl.SSL_VERIFYHOST: 0 if connection.insecure else 2,
        pycurl.CAINFO: None if connection.ca else system.cafile,
        pycurl.CAPATH: None if connection.ca else system.capath,
        pycurl.PROXY: connection.proxy,  # also when empty: the environment has had its say
        pycurl.NOPROXY: "",
        pycurl.PROXY_CAINFO: system.cafile,
        pycurl.PROXY_CAPATH: system.capath,
    }
    if connection.ca:
        options[pycurl.CAINFO_BLOB] = connection.ca.encode()
    if not (connection.tls_server_name and server.scheme == "https"):
        return connection.server, options, [b"Expect:"]
    # libcurl checks the certificate against the URL's host, so that is the name, and the connection goes elsewhere.
    port = server.port or 443
    options[pycurl.CONNECT_TO] = [f"::{_bracketed(server.hostname or '')}:{port}"]
    origin = server._replace(netloc=f"{_bracketed(connection.tls_server_name)}:{port}").geturl()
    return origin, options, [b"Expect:", f"Host: {server.netloc}".encode()]


def _quoted(found: re.Match[str]) -> str:
    return quote(found[0])


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _without_login(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]
