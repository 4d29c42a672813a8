"""Finds the object, if there is one, that has a better right to a topic."""

import functools
from collections.abc import Iterable

from truing.brokers import InvalidAccess
from truing.brokers.locating import endpoints
from truing.brokers.ownership import TOPICS, claim_of, cluster_of, competes, is_protected, one_spelling, outranks
from truing.brokers.topic_spec import problems_of
from truing.kube import Json
from truing.reconcile import Context, Index, Key, WatchFailed
from truing_controllers.topics.clusters import read_cluster

_BY_NAME: Index[Json] = Index(TOPICS, lambda topic: (topic["metadata"]["name"],))


async def find_winner(ctx: Context, topic: Json, brokers: Iterable[str], *, confirm: bool = False) -> Json | None:
    """The object that outranks `topic` on its cluster or on any of these brokers.

    With `confirm`, each candidate is read from the API server, since the cache may lack its newest claim.
    """
    metadata = topic["metadata"]
    namesakes = await ctx.lookup(_BY_NAME, metadata["name"], when=functools.partial(_standing_changed, metadata["uid"]))
    namesakes.sort(key=lambda each: (not is_protected(each), each["metadata"]["creationTimestamp"]))
    for cached in namesakes:
        if cached["metadata"]["uid"] == metadata["uid"] or not await _shares_brokers(ctx, cached, topic, brokers):
            continue
        key = Key.of(cached)
        other = await ctx.get(TOPICS, key.name, namespace=key.namespace, watch="none") if confirm else cached
        if other and competes(other) and outranks(other, topic):
            return other
    return None


def _standing_changed(own_uid: str, old: Json, new: Json) -> bool:
    def standing(topic: Json) -> object:
        metadata = topic["metadata"]
        return metadata["generation"], metadata.get("finalizers"), claim_of(topic), is_protected(topic)

    return new["metadata"]["uid"] != own_uid and standing(old) != standing(new)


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
    return not set(map(one_spelling, brokers)).isdisjoint(map(one_spelling, theirs))
