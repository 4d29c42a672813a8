"""Where the brokers are, and how to get in."""

import functools
import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

import attrs

from truing.brokers.errors import InvalidAccess

DEFAULT_SCHEME = "rivven"
MAX_BROKERS = 1000
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_ADDRESS = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+]*)://)?"
    r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?))"
    r":(?P<port>[0-9]{1,5})"
)


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        _refuse_credentials(text)
        match = _ADDRESS.fullmatch(text.strip().lower()) if len(text) <= 300 else None
        if match is None or not 0 < int(match["port"]) < 65536:
            raise InvalidAccess(f"{text[:300]!r} is not a broker address: write host:port, with a port from 1 to 65535")
        try:
            host = match["name"] or str(ipaddress.IPv6Address(match["ipv6"]))
        except ValueError:
            raise InvalidAccess(f"{text!r} is not a broker address: the brackets hold no IPv6 address") from None
        return cls(match["scheme"] or DEFAULT_SCHEME, host, int(match["port"]))

    def __str__(self) -> str:
        scheme = "" if self.scheme == DEFAULT_SCHEME else f"{self.scheme}://"
        return f"{scheme}[{self.host}]:{self.port}" if ":" in self.host else f"{scheme}{self.host}:{self.port}"


def _refuse_credentials(text: str) -> None:
    if "@" in text:  # Not quoted, as it may hold a password.
        raise InvalidAccess("a broker address must not hold credentials: give them as auth")


def normalised(addresses: Iterable[str]) -> tuple[str, ...]:
    """The addresses in one spelling, in order and without repeats. Any of them may be a comma-separated list."""
    return _normalised((addresses,) if isinstance(addresses, str) else tuple(addresses))


@functools.lru_cache(maxsize=64)  # Each topic of a set asks several times.
def _normalised(given: tuple[str, ...]) -> tuple[str, ...]:
    _refuse_credentials("".join(given))  # Before any is quoted: a comma in a password splits it.
    parsed = dict.fromkeys(Address.parse(part) for text in given for part in text.split(",") if part.strip())
    if not 0 < len(parsed) <= MAX_BROKERS:
        raise InvalidAccess(f"give from 1 to {MAX_BROKERS} broker addresses, not {len(parsed)}")
    if len(schemes := sorted({address.scheme for address in parsed})) > 1:
        raise InvalidAccess(f"the addresses name different kinds of broker: {', '.join(schemes)}")
    return tuple(map(str, parsed))


@attrs.frozen
class Tls:
    """PEM text, not paths. Without `ca`, the system's authorities are trusted. `cert` and `key` are for mutual TLS."""

    ca: str | None = attrs.field(default=None, repr=False)
    cert: str | None = attrs.field(default=None, repr=False)
    key: str | None = attrs.field(default=None, repr=False)

    def __attrs_post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise InvalidAccess("tls.cert and tls.key go together: give both or neither")
        for name, text in attrs.asdict(self).items():
            if text is not None and "-----BEGIN " not in text:
                raise InvalidAccess(f"tls.{name} is not PEM text: give the file's contents, not its path")


def _mechanism(name: str) -> str:
    if name.upper() not in MECHANISMS:
        raise InvalidAccess("auth.mechanism must be PLAIN or SCRAM-SHA-256, or on Kafka SCRAM-SHA-512")
    return name.upper()


@attrs.frozen
class Auth:
    """A login. PLAIN needs TLS."""

    mechanism: str = attrs.field(converter=_mechanism)
    username: str
    password: str = attrs.field(repr=False)

    def __attrs_post_init__(self) -> None:
        for name, text in (("username", self.username), ("password", self.password)):
            if not text or "\0" in text:
                raise InvalidAccess(f"auth.{name} must not be empty or hold a NUL character")


@attrs.frozen
class BrokerAccess:
    """All that is needed to reach one cluster."""

    brokers: tuple[str, ...] = attrs.field(converter=normalised)
    tls: Tls | None = None
    auth: Auth | None = None

    def __attrs_post_init__(self) -> None:
        if self.auth and self.auth.mechanism == "PLAIN" and self.tls is None:
            raise InvalidAccess("PLAIN without TLS would send the password in the clear: add tls, or use SCRAM-SHA-256")
        if self.auth and self.auth.mechanism == "SCRAM-SHA-512" and "://" not in self.brokers[0]:
            raise InvalidAccess("Rivven has no SCRAM-SHA-512: use SCRAM-SHA-256, or write kafka:// if this is Kafka")
