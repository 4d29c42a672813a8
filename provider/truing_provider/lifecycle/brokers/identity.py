"""Which cluster and which topic a resource is about, on brokers that give them ids. Others go by their addresses."""

from collections.abc import Hashable

from truing.brokers import ClusterClient, TopicState
from truing.errors import TruingError
from truing.kube import Json
from truing_provider.lifecycle.brokers import access
from truing_provider.lifecycle.declaration import Declaration, Recorded

NOT_OURS = (
    "the topic of this name is not the one that this stack created or adopted (it has another topic id): it was "
    "deleted and created anew, or an `up` was interrupted while creating it"
)

_KEY = "brokerClusterId"


async def identity_of(client: ClusterClient) -> Json | None:
    """What state records of the cluster."""
    return {_KEY: await client.cluster_id()} if client.capabilities.identified else None


def cluster_id(identity: Json | None) -> str | None:
    return (identity or {}).get(_KEY)


async def confirm(client: ClusterClient, recorded: Recorded) -> Json | None:
    """The cluster's identity. Raises if it is not the recorded one."""
    identity = await identity_of(client)
    if (before := cluster_id(recorded.cluster)) and before != cluster_id(identity):
        raise access.OtherCluster(
            f"it lives in the cluster with the id {before}, but the brokers now reached are of the cluster "
            f"{cluster_id(identity)}. Point brokers at the first again, or declare the topic there as a new resource"
        )
    return identity


def is_ours(recorded: Recorded, state: TopicState) -> bool:
    return state.topic_id == recorded.uid


def refuse_stranger(declared: Declaration, recorded: Recorded, state: TopicState) -> None:
    if not is_ours(recorded, state) and not declared.inputs.get("adopt"):
        raise TruingError(f"{NOT_OURS}. Pass adopt=True to take it over, or remove the resource to leave it alone")


def place_in(identity: Json | None, declared: Declaration) -> list[Hashable]:
    """Where the topic is, whichever of its cluster's addresses lead there."""
    return [(cluster_id(identity), declared.name)] if cluster_id(identity) else []


def places_of(recorded: Recorded) -> list[Hashable]:
    return [*access.places(recorded.declared), *place_in(recorded.cluster, recorded.declared)]
