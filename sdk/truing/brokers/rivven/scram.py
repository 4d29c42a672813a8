"""SCRAM-SHA-256 (RFC 7677) without channel binding. Like Rivven, it takes passwords as they are, without SASLprep."""

import asyncio
import base64
import functools
import hashlib
import hmac
import re
import secrets
from typing import NamedTuple

from truing.brokers.errors import AuthenticationFailed

# Fewer would make a captured proof cheap to crack; more would let a peer tie up a core.
MIN_ITERATIONS = 4096
MAX_ITERATIONS = 2_000_000

_CHALLENGE = re.compile(rb"r=([!-+\--~]+),s=([A-Za-z0-9+/=]+),i=([0-9]{1,12})(?:,.*)?")


class Keys(NamedTuple):
    client: bytes
    server: bytes

    def proof(self, transcript: bytes) -> bytes:
        signature = hmac.digest(hashlib.sha256(self.client).digest(), transcript, "sha256")
        return base64.b64encode(bytes(a ^ b for a, b in zip(self.client, signature, strict=True)))

    def verifier(self, transcript: bytes) -> bytes:
        return b"v=" + base64.b64encode(hmac.digest(self.server, transcript, "sha256"))


@functools.lru_cache(maxsize=256)
def derive_keys(password: str, salt: bytes, iterations: int) -> Keys:
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, iterations)
    return Keys(hmac.digest(salted, b"Client Key", "sha256"), hmac.digest(salted, b"Server Key", "sha256"))


class ScramLogin:
    """The client's side of one exchange: send `first`, `answer` the challenge, then `verify` the outcome."""

    def __init__(self, username: str, password: str, *, nonce: bytes | None = None) -> None:
        self._password = password
        self._nonce = nonce or base64.b64encode(secrets.token_bytes(24))
        self._bare = b"n=%s,r=%s" % (username.replace("=", "=3D").replace(",", "=2C").encode(), self._nonce)
        self._verifier: bytes | None = None
        self.first = b"n,," + self._bare

    async def answer(self, challenge: bytes) -> bytes:
        match = _CHALLENGE.fullmatch(challenge)
        if match is None:
            raise AuthenticationFailed("its SCRAM challenge is malformed")
        nonce, iterations = match[1], int(match[3])
        if nonce == self._nonce or not nonce.startswith(self._nonce):
            raise AuthenticationFailed("its SCRAM challenge does not extend our nonce")
        if not MIN_ITERATIONS <= iterations <= MAX_ITERATIONS:
            raise AuthenticationFailed(
                f"it asks for {iterations} SCRAM iterations, outside {MIN_ITERATIONS} to {MAX_ITERATIONS}"
            )
        try:
            salt = base64.b64decode(match[2], validate=True)
        except ValueError:
            raise AuthenticationFailed("its SCRAM salt is malformed") from None
        keys = await asyncio.to_thread(derive_keys, self._password, salt, iterations)
        unproven = b"c=biws,r=" + nonce
        transcript = b",".join((self._bare, challenge, unproven))
        self._verifier = keys.verifier(transcript)
        return unproven + b",p=" + keys.proof(transcript)

    def verify(self, outcome: bytes) -> None:
        if outcome.startswith(b"e="):
            raise AuthenticationFailed("it refused the username or password")
        if self._verifier is None or not hmac.compare_digest(outcome.partition(b",")[0], self._verifier):
            raise AuthenticationFailed("its SCRAM signature is wrong, so it does not know the password")
