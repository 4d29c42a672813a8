"""What a RivvenTopic object means for the partitions and messages on its brokers."""

from truing.brokers import ClusterClient, ClusterClients
from truing.brokers.locating import access_for
from truing.errors import TruingError
from truing.kinds import RivvenCluster, resource_of
from truing.kube import Json
from truing.kube.builtin import SECRETS
from truing_provider.lifecycle.kubernetes.cluster import Cluster


def partitions_to_keep(live: Json, *, last_run_failed: bool) -> int:
    """The count below which a new spec asks for a shrink."""
    reported: int = (live.get("status") or {}).get("currentPartitions") or 0
    # After a failed wait the spec's count may never have reached the brokers, so it can be taken back.
    return reported if last_run_failed else max(reported, live["spec"].get("partitions", 0))


def shortfall(live: Json) -> str | None:
    """Upstream's operator calls a topic Ready without growing it."""
    reported, wanted = (live.get("status") or {}).get("currentPartitions"), live["spec"].get("partitions")
    if reported and wanted and reported != wanted:
        return "its operator calls it Ready, but reports another partition count than the declared one"
    return None


async def count_messages(kubernetes: Cluster, brokers: ClusterClients, live: Json) -> int:
    """How many messages go if the object is deleted. Raises if that cannot be read."""
    found = await brokers_of(kubernetes, brokers, live)
    return await found.count_messages(live["metadata"]["name"]) if found else 0


async def brokers_of(kubernetes: Cluster, brokers: ClusterClients, live: Json) -> ClusterClient | None:
    reference = live["spec"]["clusterRef"]
    namespace = reference.get("namespace") or live["metadata"]["namespace"]
    cluster = await kubernetes.recent(resource_of(RivvenCluster), namespace, reference["name"])
    if cluster is None:
        if not (live.get("status") or {}).get("topicExists"):
            return None  # it has no brokers, and never had a topic on any
        raise TruingError(f"the RivvenCluster {namespace}/{reference['name']} does not exist")

    async def read_secret(namespace: str, name: str) -> Json | None:
        return await kubernetes.recent(SECRETS, namespace, name)

    return brokers.get(await access_for(cluster, read_secret))
