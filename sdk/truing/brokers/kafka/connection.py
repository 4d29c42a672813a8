"""One connection to one broker: it opens on first use, logs in, and says why if it cannot."""

import asyncio
import math
import os
import ssl
import struct
import time
from typing import Any

from kafka.protocol.metadata import ApiVersionsRequest
from kafka.protocol.sasl import SaslAuthenticateRequest, SaslHandshakeRequest

from truing.brokers.access import Address, BrokerAccess
from truing.brokers.errors import AuthenticationFailed, BrokerError, BrokerUnreachable, ProtocolError, printable
from truing.brokers.kafka.errors import Code, LoginRefused, Unsupported
from truing.brokers.kafka.login import Login
from truing.brokers.recognising import is_rivven, kafka_sign
from truing.brokers.tls import client_context

MAX_REPLY_BYTES = 256 << 20

_TLS_ALERT = b"\x15\x03"
_ATTEMPTS = 3
# The versions of each request that the code is written for. Later ones name topics by id, or fail when throttled.
_VERSIONS = {
    "ApiVersions": (0, 0),
    "CreateAcls": (1, 3),
    "CreatePartitions": (0, 2),
    "CreateTopics": (2, 5),
    "DeleteAcls": (1, 3),
    "DeleteTopics": (1, 4),
    "DescribeAcls": (1, 3),
    "DescribeConfigs": (1, 4),
    "DescribeGroups": (0, 5),
    "EndTxn": (0, 3),
    "Fetch": (4, 11),
    "ListOffsets": (1, 7),
    "Metadata": (4, 12),
    "OffsetFetch": (2, 8),
    "Produce": (3, 8),
    "SaslHandshake": (1, 1),
}


class NotSent(BrokerUnreachable):
    """No connection could be opened, so the request has certainly had no effect."""


class _Closed(Exception):
    """The other side has closed the connection."""


class Connection:
    """A broker answers the requests of a connection one at a time, so they are sent so.

    A failure to open it is given to later callers too, for as long as it took to find.
    """

    def __init__(self, address: str, access: BrokerAccess, login: Login, timeout: float) -> None:
        self.address, self.local_host = address, "*"
        self._access, self._login, self._timeout = access, login, timeout
        self._stream: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._offered: dict[int, tuple[int, int]] = {}
        self._turn = asyncio.Lock()
        self._correlation = 0
        self._expiry, self._muted_until = math.inf, 0.0
        self._failure: tuple[BrokerError, float] | None = None

    async def open(self) -> None:
        async with self._turn:
            await self._ensure_open()

    def version_of(self, kind: Any) -> int:
        """The version in which a request of this class is sent, or -1. It is known once the connection has opened."""
        least, most = _VERSIONS.get(kind.name.removesuffix("Request"), (0, kind.max_version))
        their_least, their_most = self._offered.get(kind.API_KEY, (0, -1))
        return version if (version := min(most, their_most)) >= max(least, their_least) else -1

    async def ask(self, request: Any, seconds: float, *, repeatable: bool, least: int = 0) -> Any:
        """A `repeatable` one is sent again if the connection is lost. `least` is the oldest version that will do."""
        async with self._turn:
            for _ in range(_ATTEMPTS if repeatable else 1):
                await self._ensure_open()
                if (version := self.version_of(request)) < least:
                    name = request.name.removesuffix("Request")
                    raise Unsupported(
                        f"the brokers do not take the request {name}{f' in version {least}' * bool(least)}"
                    )
                try:
                    return await self._exchange(request, version, seconds)
                except _Closed:
                    continue
                except TimeoutError:
                    raise self._unreachable(f"no answer within {seconds:g} s", BrokerUnreachable) from None
            if not self._access.auth and await kafka_sign(self.address, self._access.tls) == "login":
                raise self._not_let_in("it requires a login: set TRUING_KAFKA_PROPERTIES, or give auth")
            raise self._unreachable("it closed the connection", BrokerUnreachable)

    def close(self) -> None:
        if stream := self._stream:
            self._stream = None
            stream[1].transport.abort()

    async def _ensure_open(self) -> None:
        is_usable = self._stream and not self._stream[0].at_eof() and not self._stream[1].is_closing()
        if is_usable and time.monotonic() < self._expiry:
            return
        if self._failure and time.monotonic() < self._failure[1]:
            raise self._failure[0].with_traceback(None)
        started = time.monotonic()
        try:
            await self._open()
        except BaseException as error:
            self.close()
            if isinstance(error, BrokerError):
                self._failure = error, 2 * time.monotonic() - started
            raise

    async def _open(self) -> None:
        tls = self._access.tls
        for _ in range(_ATTEMPTS):
            await self._dial()
            try:
                offer = await self._exchange(ApiVersionsRequest(), 0, self._timeout)
            except (_Closed, TimeoutError, ProtocolError) as error:
                if await is_rivven(self.address, tls):
                    bare = self.address.removeprefix("kafka://")
                    raise ProtocolError(
                        f"{self.address} is a Rivven broker, not Kafka: write it as {bare}", self.address
                    ) from None
                if isinstance(error, TimeoutError):
                    raise self._unreachable(f"no answer within {self._timeout:g} s") from None
                if isinstance(error, ProtocolError):
                    raise
                continue
            self._offered = {each.api_key: (each.min_version, each.max_version) for each in offer.api_keys}
            try:
                return await self._log_in()
            except TimeoutError:
                raise self._unreachable(f"no answer to the login within {self._timeout:g} s") from None
            except _Closed:
                continue
        # Under TLS 1.3 a broker judges our certificate after the handshake, and its alert may be lost in the reset.
        if tls:
            raise self._needs_certificate()
        raise self._unreachable("it closed the connection")

    async def _dial(self) -> None:
        self.close()
        _, host, port = Address.parse(self.address)
        context = await asyncio.to_thread(client_context, self._access.tls) if self._access.tls else None
        try:
            async with asyncio.timeout(self._timeout):
                self._stream = await asyncio.open_connection(host, port, ssl=context, limit=1 << 20)
        except ssl.SSLCertVerificationError as error:
            why = f"its certificate is not trusted, or is for another name ({error.verify_message}): check tls.ca"
            raise self._not_let_in(why) from None
        except (ssl.SSLError, ConnectionResetError) as error:
            if _is_about_our_certificate(error):
                raise self._needs_certificate() from None
            why = "failed the TLS handshake; is TLS on at the broker?"
            raise ProtocolError(f"Kafka at {self.address} {why}", self.address) from None
        except TimeoutError:
            raise self._unreachable(f"no connection within {self._timeout:g} s") from None
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
            raise self._unreachable(printable(why)) from None
        self.local_host, self._expiry = self._stream[1].get_extra_info("sockname")[0], math.inf

    async def _log_in(self) -> None:
        if not (auth := self._access.auth):
            return
        exchange = await self._login.exchange(Address.parse(self.address).host)
        shake = await self._exchange(SaslHandshakeRequest(mechanism=auth.mechanism), 1, self._timeout)
        if shake.error_code == Code.UNSUPPORTED_SASL_MECHANISM:
            why = f"it does not offer the mechanism {auth.mechanism}, but {printable(', '.join(shake.mechanisms))}"
            raise self._not_let_in(why)
        if shake.error_code:
            why = "this listener has authentication off: remove auth, or use its SASL listener"
            raise self._not_let_in(why)

        async def send(message: bytes) -> bytes:
            request, started = SaslAuthenticateRequest(auth_bytes=message), time.monotonic()
            reply = await self._exchange(request, max(self.version_of(request), 0), self._timeout)
            if reply.error_code:
                said = f"the token: {printable(reply.error_message or 'it gives no reason')}"
                raise self._not_let_in(
                    f"it refused {'the username or password' if auth.password else said}", LoginRefused
                )
            if reply.session_lifetime_ms:  # after which the broker closes the connection
                self._expiry = started + 0.8 * reply.session_lifetime_ms / 1000
            return bytes(reply.auth_bytes)

        await exchange(send)

    async def _exchange(self, request: Any, version: int, seconds: float) -> Any:
        if self._stream is None:
            raise _Closed
        reader, writer = self._stream
        self._correlation += 1
        request.API_VERSION = version
        request.with_header(correlation_id=self._correlation, client_id="truing")
        try:
            writer.write(request.encode(header=True, framed=True))
            async with asyncio.timeout(seconds + max(self._muted_until - time.monotonic(), 0)):
                if (size := await reader.readexactly(4)).startswith(_TLS_ALERT):
                    raise ProtocolError(
                        f"{self.address} speaks TLS: set tls, or write SSL:// or SASL_SSL://", self.address
                    )
                if (length := int.from_bytes(size)) > MAX_REPLY_BYTES:
                    raise self._not_kafka()
                reply = self._decoded(request, await reader.readexactly(length))
        except BaseException as error:
            self.close()
            if _is_about_our_certificate(error):
                raise self._needs_certificate() from None
            if isinstance(error, OSError | EOFError) and not isinstance(error, TimeoutError):
                raise _Closed from None
            raise
        self._muted_until = time.monotonic() + getattr(reply, "throttle_time_ms", 0) / 1000
        return reply

    def _decoded(self, request: Any, content: bytes) -> Any:
        if int.from_bytes(content[:4]) != self._correlation:
            raise self._not_kafka()
        try:
            return request.header.get_response_class().decode(content, header=True)
        except (ValueError, IndexError, struct.error):
            raise self._not_kafka() from None

    def _not_kafka(self) -> ProtocolError:
        return ProtocolError(f"{self.address} answers, but not as a Kafka broker does", self.address)

    def _unreachable(self, why: str, kind: type[BrokerUnreachable] = NotSent) -> BrokerUnreachable:
        return kind(f"Kafka at {self.address} is unreachable: {why}", self.address)

    def _not_let_in(self, why: str, kind: type[AuthenticationFailed] = AuthenticationFailed) -> AuthenticationFailed:
        return kind(f"cannot log in to Kafka at {self.address}: {why}", self.address)

    def _needs_certificate(self) -> AuthenticationFailed:
        return self._not_let_in("it needs a client certificate that it trusts: check tls.cert and tls.key")


async def offered_mechanisms(listener: BrokerAccess, timeout: float) -> list[str]:
    """The SASL mechanisms at its first address; none if it has no login, or is out of reach. It sends no login."""
    connection = Connection(listener.brokers[0], listener, Login(listener, timeout), timeout)
    try:
        reply = await connection.ask(SaslHandshakeRequest(mechanism="SCRAM-SHA-512"), timeout, repeatable=True)
    except BrokerError:
        return []
    finally:
        connection.close()
    return [] if reply.error_code == Code.ILLEGAL_SASL_STATE else list(reply.mechanisms)


def _is_about_our_certificate(error: BaseException) -> bool:
    return isinstance(error, ssl.SSLError) and any(word in str(error.reason) for word in ("CERTIFICATE", "UNKNOWN_CA"))
