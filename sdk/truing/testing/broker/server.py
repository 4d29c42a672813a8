"""The stand-in's sockets, limits and faults."""

import contextlib
import secrets
import selectors
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from truing.brokers.rivven import codec
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.postcard import Malformed, Truncated
from truing.testing.broker.login import Login
from truing.testing.broker.store import Refused, Store
from truing.testing.ports import HOST

if TYPE_CHECKING:
    from truing.testing.certificates import ServerTls

_MAX_CONNECTIONS = 100
_MAX_LOGGED = 500_000
_RATE_LIMITED = wire.Error("RATE_LIMIT_EXCEEDED: Too many requests")


class StandInBroker:
    """Listens on a free loopback port, on threads of its own. `users` (name to password) turns authentication on."""

    def __init__(
        self,
        *,
        tls: "ServerTls | None" = None,
        users: Mapping[str, str] | None = None,
        idle_timeout: float = 120.0,
        rate_limit: int = 10_000,
    ) -> None:
        self.requests: list[wire.Request[Any]] = []
        """What was received, oldest first. Past half a million, the older half is dropped."""
        self.connections = 0
        """How many were accepted, in all."""
        self._context = tls.context() if tls else None
        if self._context:
            self._context.minimum_version = ssl.TLSVersion.TLSv1_3
        self._users = users
        self._idle_timeout = idle_timeout
        self._rate_limit = rate_limit
        self._tokens, self._refilled = float(rate_limit), time.monotonic()
        self._salt = secrets.token_bytes(32)
        self._store = Store()
        self._lock = threading.Lock()
        self._port = 0
        self._release_port: Callable[[], object] = lambda: None
        self._accepting: tuple[threading.Thread, socket.socket] | None = None
        self._open: dict[socket.socket, tuple[threading.Thread, Login]] = {}
        self._faults: list[tuple[type[wire.Request[Any]], wire.Reply | None]] = []
        self._responsive = threading.Event()
        self._responsive.set()

    @property
    def address(self) -> str:
        if not self._port:
            raise RuntimeError("the broker has no address until it is started")
        return f"{HOST}:{self._port}"

    @property
    def writes(self) -> list[wire.Request[Any]]:
        """Those of `requests` that change something."""
        return [request for request in self.requests if request.writes]

    @property
    def topics(self) -> dict[str, int]:
        """Each topic's partition count."""
        with self._lock:
            return dict(self._store.topics)

    def start(self) -> None:
        """After a stop, it comes back on the same port, with its topics and records but without their config."""
        if self._accepting:
            return
        self._release_port()
        listener = socket.create_server((HOST, self._port), backlog=256)
        self._port = listener.getsockname()[1]
        stopper, stopped = socket.socketpair()
        thread = threading.Thread(target=self._accept, args=(listener, stopped), name="stand-in broker", daemon=True)
        self._accepting = (thread, stopper)
        thread.start()

    def stop(self) -> None:
        if self._accepting is None:
            return
        (thread, stopper), self._accepting = self._accepting, None
        with stopper:
            stopper.send(b"\0")
            thread.join()
        with self._lock:
            threads = [thread for thread, _ in self._open.values()]
            for peer in self._open:
                with contextlib.suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
        self._responsive.set()
        for thread in threads:
            thread.join()
        self._store.configs.clear()
        # Bound but not listening: connections are refused, and no other server is given the port meanwhile.
        reservation = socket.socket()
        self._release_port = weakref.finalize(self, reservation.close)
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with contextlib.suppress(OSError):
            reservation.bind((HOST, self._port))

    def kill(self) -> None:
        """The same as `stop`, so that either kind of broker can be ended at once."""
        self.stop()

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def lose_next_reply(self, to: type[wire.Request[Any]]) -> None:
        """Carries out the next request of this type, then closes the connection without answering."""
        self._faults.append((to, None))

    def answer_next(self, to: type[wire.Request[Any]], reply: wire.Reply) -> None:
        """Gives this reply to the next request of this type, and does not carry it out."""
        self._faults.append((to, reply))

    def expire_sessions(self) -> None:
        with self._lock:
            for _, login in self._open.values():
                login.expired = True

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Inside, it takes connections and answers nothing, as a hung broker does."""
        self._responsive.clear()
        try:
            yield
        finally:
            self._responsive.set()

    def _accept(self, listener: socket.socket, stopped: socket.socket) -> None:
        listener.setblocking(False)
        with listener, stopped, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                with contextlib.suppress(OSError):
                    self._admit(listener.accept()[0])

    def _admit(self, peer: socket.socket) -> None:
        login = Login(self._users, self._salt, encrypted=self._context is not None)
        thread = threading.Thread(target=self._serve, args=(peer, login), name="stand-in connection", daemon=True)
        with self._lock:
            if len(self._open) >= _MAX_CONNECTIONS:
                peer.close()
                return
            self.connections += 1
            self._open[peer] = (thread, login)
        thread.start()

    def _serve(self, peer: socket.socket, login: Login) -> None:
        try:
            # TLS takes over the socket that it wraps, and `stop` needs one to shut down.
            with contextlib.suppress(OSError), peer.dup() as stream:
                stream.settimeout(self._idle_timeout)
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self._context.wrap_socket(stream, server_side=True) if self._context else stream as channel:
                    self._converse(channel, login)
        finally:
            with self._lock:
                del self._open[peer]
                peer.close()

    def _converse(self, channel: socket.socket, login: Login) -> None:
        frames = codec.Frames(codec.MAX_REQUEST_BYTES)
        while data := channel.recv(1 << 16):
            self._responsive.wait()
            replies = bytearray()
            try:
                for frame in frames.feed(data):
                    correlation_id, reply = self._reply_to(frame, login)
                    if reply is None:
                        return
                    replies += codec.encode(reply, correlation_id)
                    if reply == _RATE_LIMITED:
                        channel.sendall(replies)
                        replies.clear()
                        _linger(channel)
                        return
            except codec.Oversized as error:
                replies += codec.encode(wire.Error(f"MESSAGE_TOO_LARGE: {error.length} bytes exceeds limit"), 0)
                return
            finally:
                if replies:
                    channel.sendall(replies)

    def _reply_to(self, frame: bytes, login: Login) -> tuple[int, wire.Reply | None]:
        try:
            correlation_id, request = codec.decode_request(frame)
        except Malformed as error:
            return 0, wire.Error(f"INVALID_REQUEST: Serialization error: {_parse_failure(error, frame)}")
        if (length := len(getattr(request, "topic", "").encode())) > 256:
            return 0, wire.Error(f"INVALID_REQUEST: Invalid message format: topic exceeds max length ({length} > 256)")
        with self._lock:
            if len(self.requests) >= _MAX_LOGGED:
                del self.requests[: _MAX_LOGGED // 2]
            self.requests.append(request)
            if not self._take_token():
                return correlation_id, _RATE_LIMITED
            for fault in self._faults:
                if isinstance(request, fault[0]):
                    self._faults.remove(fault)
                    if fault[1] is None:
                        self._answer(request, login)
                    return correlation_id, fault[1]
            return correlation_id, self._answer(request, login)

    def _take_token(self) -> bool:
        now = time.monotonic()
        self._tokens = min(self._tokens + (now - self._refilled) * self._rate_limit, self._rate_limit)
        self._refilled = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True

    def _answer(self, request: wire.Request[Any], login: Login) -> wire.Reply:
        if reply := login.intercept(request):
            return reply
        match request:
            case wire.Ping():
                return wire.Pong()
            case wire.Handshake(version):
                fits = version == wire.PROTOCOL_VERSION
                mismatch = f"Version mismatch: client={version}, server={wire.PROTOCOL_VERSION}"
                return wire.HandshakeResult(wire.PROTOCOL_VERSION, fits, "OK" if fits else mismatch)
            case wire.GetClusterMetadata():
                return wire.ClusterMetadata("stand-in", [wire.BrokerInfo("stand-in", HOST, self._port, None)], [])
        try:
            return self._store.answer(request)
        except Refused as refusal:
            return wire.Error(str(refusal))


def _linger(channel: socket.socket) -> None:
    """Ignores what else comes, as the real broker does for a second: closing at once could lose the last reply."""
    deadline = time.monotonic() + 1
    channel.settimeout(1)
    while time.monotonic() < deadline and channel.recv(1 << 16):
        pass


def _parse_failure(error: Malformed, frame: bytes) -> str:
    if isinstance(error, codec.UnknownFormat):
        return f"Unknown wire format: {frame[0]:#04x}"
    if isinstance(error, Truncated):
        return "Hit the end of buffer, expected more data"
    return "Serde Deserialization Error"
