"""Finds the object, if there is one, that has a better right to a topic."""

import functools
import re
from collections.abc import Iterable

from truing.brokers import InvalidAccess
from truing.brokers.locating import endpoints
from truing.kube import Json
from truing.reconcile import Context, Index, Key, WatchFailed
from truing_controllers.topics.claims import FINALIZER, TOPICS, claim_of, cluster_of, is_deleting, outranks
from truing_controllers.topics.clusters import read_cluster
from truing_controllers.topics.spec import problems_of

_BY_NAME: Index[Json] = Index(TOPICS, lambda topic: (topic["metadata"]["name"],))
_SERVICE_SUFFIX = re.compile(r"\.svc(\.cluster\.local)?$")


async def find_winner(ctx: Context, topic: Json, brokers: Iterable[str], *, confirm: bool = False) -> Key | None:
    """The object that outranks `topic` on its cluster or on any of these brokers.

    With `confirm`, each candidate is read from the API server, since the cache may lack its newest claim.
    """
    metadata = topic["metadata"]
    namesakes = await ctx.lookup(_BY_NAME, metadata["name"], when=functools.partial(_rival_changed, metadata["uid"]))
    namesakes.sort(key=lambda each: each["metadata"]["creationTimestamp"])
    for cached in namesakes:
        if cached["metadata"]["uid"] == metadata["uid"] or not await _shares_brokers(ctx, cached, topic, brokers):
            continue
        key = Key.of(cached)
        other = await ctx.get(TOPICS, key.name, namespace=key.namespace, watch="none") if confirm else cached
        if other and _competes(other) and outranks(other, topic):
            return key
    return None


def _rival_changed(own_uid: str, old: Json, new: Json) -> bool:
    def standing(topic: Json) -> object:
        return topic["metadata"]["generation"], topic["metadata"].get("finalizers"), claim_of(topic)

    return new["metadata"]["uid"] != own_uid and standing(old) != standing(new)


def _competes(topic: Json) -> bool:
    """An owner does until its cleanup is done. Any other does while it could become the owner."""
    if is_deleting(topic):
        return claim_of(topic) is not None and FINALIZER in topic["metadata"].get("finalizers", ())
    return claim_of(topic) is not None or not problems_of(topic)


async def _shares_brokers(ctx: Context, other: Json, topic: Json, brokers: Iterable[str]) -> bool:
    if (key := cluster_of(other)) == cluster_of(topic):
        return True
    claim = claim_of(other)
    if claim is None and problems_of(other):  # Its clusterRef may not even be a name.
        return False
    theirs = list(claim.brokers if claim else ())
    try:
        if cluster := await read_cluster(ctx, key):
            theirs += endpoints(cluster)
    except InvalidAccess:
        pass  # It lists no address that anyone could use.
    except WatchFailed:
        if claim and not claim.brokers:  # It owns a topic somewhere, and we cannot tell where.
            raise
    return not set(map(_one_spelling, brokers)).isdisjoint(map(_one_spelling, theirs))


def _one_spelling(address: str) -> str:
    host, _, port = address.rpartition(":")
    host = _SERVICE_SUFFIX.sub("", host.removesuffix("."))
    return f"{'127.0.0.1' if host == 'localhost' else host}:{port}"
