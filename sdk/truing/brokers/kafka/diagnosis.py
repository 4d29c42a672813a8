"""Finds why no broker can be reached. The library only times out, and says nothing of some causes."""

import asyncio
import re

from confluent_kafka import KafkaError

from truing.brokers.access import BrokerAccess
from truing.brokers.errors import AuthenticationFailed, BrokerError, BrokerUnreachable, ProtocolError, printable
from truing.brokers.recognising import is_rivven, kafka_sign

_MOST_PROBED = 3
_NOISE = re.compile(r"^\S+: | \(after \d+ms in state.*")

# Words in the library's reports, and what they mean to a user.
_LOGIN_FAULTS = {
    "not valid in current SASL state": "this listener has authentication off: remove auth, or use its SASL listener",
    "Unsupported SASL mechanism": "it does not offer this auth.mechanism",
    "SASL authentication error": "it refused the username or password",
    "certificate verify failed": "its certificate is not trusted, or is for another name: check tls.ca",
    "alert bad certificate": "it needs a client certificate that it trusts: check tls.cert and tls.key",
    "alert certificate": "it needs a client certificate that it trusts: check tls.cert and tls.key",
    "alert unknown ca": "it needs a client certificate that it trusts: check tls.cert and tls.key",
}


async def diagnose(access: BrokerAccess, reports: list[KafkaError], waited: float | None) -> BrokerError | None:
    """None while there is still hope, which ends when `waited` says for how long there was no answer."""
    brokers = access.brokers
    where = f"Kafka at {', '.join(brokers)}"
    all_down = any(report.code() == KafkaError._ALL_BROKERS_DOWN for report in reports)
    told = [report.str() for report in reports if report.code() != KafkaError._ALL_BROKERS_DOWN]
    if all_down or waited:
        for words, meaning in _LOGIN_FAULTS.items():
            if any(words in text for text in told):
                return AuthenticationFailed(f"cannot log in to {where}: {meaning}", *brokers)
        if any("SSL handshake failed" in text for text in told):
            return ProtocolError(f"{where} failed the TLS handshake; is TLS on at the broker?", *brokers)
    causes = await asyncio.gather(*(_probe(address, access) for address in brokers[:_MOST_PROBED]))
    found = [cause for cause in causes if isinstance(cause, BrokerError)]
    if found and (waited or len(found) == len(causes)):
        return found[0]
    if not waited and (not all_down or any(causes)):
        return None
    details = "; ".join(dict.fromkeys(_NOISE.sub("", text) for text in told))
    if access.auth:
        details = details.replace(access.auth.password, "[secret]")
    why = printable(details) or (f"no answer within {waited:g} s" if waited else "it closed the connection")
    if any(causes):
        why += ". It does answer there, so check the addresses that it advertises (advertised.listeners)"
    return BrokerUnreachable(f"{where} is unreachable: {why}", *brokers)


async def _probe(address: str, access: BrokerAccess) -> BrokerError | bool:
    """What is wrong at one address, or else whether Kafka answers there."""
    sign = await kafka_sign(address, access.tls)
    if sign == "tls":
        return ProtocolError(f"{address} speaks TLS: set tls", address)
    if sign == "login" and access.auth is None:
        return AuthenticationFailed(f"cannot log in to Kafka at {address}: it requires a login: set auth", address)
    if sign is None and await is_rivven(address, access.tls):
        bare = address.removeprefix("kafka://")
        return ProtocolError(f"{address} is a Rivven broker, not Kafka: write it as {bare}", address)
    return sign is not None
