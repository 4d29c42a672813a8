"""The stand-in's side of logging in."""

import base64
import hmac
import re
import secrets
from collections.abc import Mapping
from typing import Any

from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.scram import MIN_ITERATIONS, derive_keys

_SESSION_SECONDS = 3600
_FAILED = wire.Error("AUTHENTICATION_FAILED: Authentication failed")
_CLIENT_FIRST = re.compile(rb"n,,(n=([^,]*),r=([^,]+))")


class Login:
    """One connection's standing. With `users` None, authentication is off."""

    def __init__(self, users: Mapping[str, str] | None, salt: bytes, *, encrypted: bool) -> None:
        self._users = users
        self._salt = salt
        self._encrypted = encrypted
        self._exchange: tuple[str, bytes, bytes] | None = None
        self._logged_in = False
        self.expired = False

    def intercept(self, request: wire.Request[Any]) -> wire.Reply | None:
        """The reply to a step of logging in or to a request that needs a login; None lets the request through."""
        logs_in = isinstance(
            request, wire.Authenticate | wire.SaslAuthenticate | wire.ScramClientFirst | wire.ScramClientFinal
        )
        if self._users is None:
            return wire.Error("UNSUPPORTED: Use authenticated endpoint for authentication") if logs_in else None
        match request:
            case wire.Ping():
                return None
            case wire.Authenticate(require_tls=True) if not self._encrypted:
                return wire.Error("PLAINTEXT_AUTH_REQUIRES_TLS: The client requires a TLS connection")
            case wire.Authenticate(username, password):
                return self._plain(self._users.get(username) == password)
            case wire.SaslAuthenticate() if not self._encrypted:
                return wire.Error("SASL/PLAIN requires a TLS connection")
            case wire.SaslAuthenticate(mechanism, credentials):
                username, _, password = credentials.decode(errors="replace").partition("\0")[2].partition("\0")
                return self._plain(mechanism == b"PLAIN" and self._users.get(username) == password)
            case wire.ScramClientFirst(message):
                return self._challenge(message)
            case wire.ScramClientFinal(message):
                return self._outcome(message, self._users)
        if not self._logged_in:
            return wire.Error("AUTHENTICATION_REQUIRED: Please authenticate first")
        if self.expired:
            self._logged_in = False
            return wire.Error("SESSION_EXPIRED: Please re-authenticate")
        return None

    def _admit(self) -> str:
        self._logged_in, self.expired = True, False
        return secrets.token_hex(32)

    def _plain(self, right: bool) -> wire.Reply:
        return wire.Authenticated(self._admit(), _SESSION_SECONDS) if right else _FAILED

    def _challenge(self, message: bytes) -> wire.Reply:
        if (match := _CLIENT_FIRST.fullmatch(message)) is None:
            return _FAILED
        username = match[2].decode(errors="replace").replace("=2C", ",").replace("=3D", "=")
        nonce = match[3] + base64.b64encode(secrets.token_bytes(24))
        # The real broker asks for 600,000 iterations, which would only slow tests down.
        challenge = b"r=%s,s=%s,i=%d" % (nonce, base64.b64encode(self._salt), MIN_ITERATIONS)
        unproven = b"c=biws,r=" + nonce
        self._exchange = (username, unproven, b",".join((match[1], challenge, unproven)))
        return wire.ScramServerFirst(challenge)

    def _outcome(self, message: bytes, users: Mapping[str, str]) -> wire.Reply:
        exchange, self._exchange = self._exchange, None
        if exchange and exchange[0] in users:
            username, unproven, transcript = exchange
            keys = derive_keys(users[username], self._salt, MIN_ITERATIONS)
            if hmac.compare_digest(message, unproven + b",p=" + keys.proof(transcript)):
                return wire.ScramServerFinal(keys.verifier(transcript), self._admit(), _SESSION_SECONDS)
        return wire.ScramServerFinal(b"e=Authentication failed", None, None)
