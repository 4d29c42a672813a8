"""Finds the brokers of a RivvenCluster, and the credentials for them."""

import base64
from collections.abc import Awaitable, Callable, Sequence

from truing.brokers.access import DEFAULT_SCHEME, MAX_BROKERS, Address, Auth, BrokerAccess, Tls, normalised
from truing.brokers.errors import BrokerUnreachable, InvalidAccess
from truing.kinds.patterns import DNS_SUBDOMAIN, fits
from truing.kube.marked_secrets import require_mark
from truing.kube.proxies import is_loopback
from truing.kube.resource import Json

__all__ = ["CLIENT_SECRET", "access_for", "endpoints", "foreign_kind", "replica_addresses"]

CLIENT_SECRET = "truing.dev/client-secret"

_SECRET_KEYS = ("username", "password", "mechanism", "ca.crt", "tls.crt", "tls.key")
_DEFAULT_REPLICAS = 3
_DEFAULT_PORT = 9092


def endpoints(cluster: Json) -> list[str]:
    """One address for each broker; none while the cluster says that no replica is ready.

    A request touches only the broker that receives it, so neither a Service in front of several replicas nor a list
    of the ready ones will do: a topic would be made, counted or deleted on some brokers only.

    They come from `status.brokerEndpoints`, or else `status.endpoints.client`, or else the names of the Pods behind the
    cluster's headless Service.
    """
    status = cluster.get("status") or {}
    replicas = replica_addresses(cluster)
    if listed := status.get("brokerEndpoints"):
        found = list(normalised(listed))
        return replicas if set(found) < set(replicas) else found
    if client := (status.get("endpoints") or {}).get("client", "").strip():
        found = list(normalised(client))
        is_service = len(found) == 1 and len(replicas) > 1 and not is_loopback(Address.parse(found[0]).host)
        return replicas if is_service or set(found) < set(replicas) else found
    return [] if status.get("readyReplicas") == 0 else replicas


def foreign_kind(brokers: Sequence[str]) -> str | None:
    """Why a RivvenTopic cannot be on these brokers. Its defaults are Rivven's, and would be enforced elsewhere."""
    if (scheme := Address.parse(brokers[0]).scheme) == DEFAULT_SCHEME:
        return None
    return f"it lists {scheme}:// addresses, and a RivvenTopic is for Rivven only. Declare a BrokerTopic instead"


def replica_addresses(cluster: Json) -> list[str]:
    spec = cluster.get("spec") or {}
    name, namespace = f"rivven-{cluster['metadata']['name']}", _namespace(cluster)
    port = (spec.get("broker") or {}).get("clientPort", _DEFAULT_PORT)
    count = min(spec.get("replicas", _DEFAULT_REPLICAS), MAX_BROKERS + 1)
    return [f"{name}-{index}.{name}-headless.{namespace}.svc.cluster.local:{port}" for index in range(count)]


def _namespace(cluster: Json) -> str:
    return str(cluster["metadata"].get("namespace", "default"))


async def access_for(cluster: Json, read_secret: Callable[[str, str], Awaitable[Json | None]]) -> BrokerAccess:
    """The cluster's brokers, with TLS and a login from the Secret that its annotation names, which must be marked."""
    namespace = _namespace(cluster)
    title = f"RivvenCluster {namespace}/{cluster['metadata']['name']}"
    try:
        if not (brokers := endpoints(cluster)):
            raise BrokerUnreachable(f"{title} has no ready broker")
        if refusal := foreign_kind(brokers):
            raise InvalidAccess(refusal)
        data: dict[str, str] = {}
        if (name := (cluster["metadata"].get("annotations") or {}).get(CLIENT_SECRET)) is not None:
            if not fits(DNS_SUBDOMAIN, name):
                raise InvalidAccess(f"{CLIENT_SECRET} must be the bare name of a Secret in namespace {namespace}")
            title += f", Secret {name}"
            data = _decoded(await read_secret(namespace, name))
        tls = Tls(data.get("ca.crt"), data.get("tls.crt"), data.get("tls.key"))
        wants_tls = tls != Tls() or ((cluster.get("spec") or {}).get("tls") or {}).get("enabled")
        auth = None
        if data.keys() & {"username", "password", "mechanism"}:
            mechanism = data.get("mechanism", "SCRAM-SHA-256").strip()
            auth = Auth(mechanism, data.get("username", ""), data.get("password", ""))
        return BrokerAccess(brokers, tls if wants_tls else None, auth)
    except InvalidAccess as error:
        raise InvalidAccess(f"{title}: {error}") from None


def _decoded(secret: Json | None) -> dict[str, str]:
    if secret is None:
        raise InvalidAccess("the Secret does not exist")
    require_mark(secret)
    stored = secret.get("data") or {}
    data = {}
    for key in filter(stored.get, _SECRET_KEYS):
        try:
            data[key] = base64.b64decode(stored[key], validate=True).decode()
        except ValueError:
            raise InvalidAccess(f"its {key} is not UTF-8 text") from None
    if not data:
        raise InvalidAccess(f"it has none of the keys {', '.join(_SECRET_KEYS)}")
    return data
