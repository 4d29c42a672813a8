"""Deletes an object only while it is the recorded one, and only past the guard on its messages."""

from truing.brokers import ClusterClients
from truing.errors import TruingError
from truing.kube import Conflict, Json, NotFound
from truing_provider.lifecycle import data_guard
from truing_provider.lifecycle.declaration import Recorded
from truing_provider.lifecycle.kubernetes import ownership, topic_data
from truing_provider.lifecycle.kubernetes.cluster import Cluster
from truing_provider.lifecycle.kubernetes.readiness import is_going
from truing_provider.lifecycle.kubernetes.writing import ATTEMPTS
from truing_provider.lifecycle.owner import Mark
from truing_provider.lifecycle.run import Run


async def begin(run: Run, cluster: Cluster, brokers: ClusterClients, recorded: Recorded) -> Json | None:
    """The object, if it has yet to go."""
    declared, guarded = recorded.declared, None
    # The delete names the version that was judged, so a glance will do, but not to forget the object by.
    glanced = await cluster.glance(declared)
    for attempt in range(ATTEMPTS):
        is_good = attempt == 0 and glanced is not None and ownership.holds(recorded, glanced)
        if (live := glanced if is_good else await cluster.find(declared)) is None:
            return None
        if not ownership.holds(recorded, live):
            if (mark := Mark.of(live)) is None or ownership.lost_to(declared, recorded, live):
                holder = f"belongs to the stack {mark.owner.stack_name}" if mark else "no longer has this stack's mark"
                run.warn(declared, f"its object {holder}, so it is only dropped from this stack")
            return None
        if is_going(live):
            return live
        metadata = live["metadata"]
        if guarded != metadata["generation"]:
            await _guard_data(run, cluster, brokers, recorded, live)
            guarded = metadata["generation"]
        try:
            async with cluster.turn:
                run.refuse_if_cancelled()
                answer = await cluster.client.delete(
                    declared.type.resource,
                    declared.name,
                    namespace=declared.namespace,
                    uid=metadata["uid"],
                    resource_version=metadata["resourceVersion"],
                )
        except (Conflict, NotFound):
            continue
        return answer if answer.get("metadata", {}).get("finalizers") else None
    raise TruingError(f"its object changed under each of {ATTEMPTS} attempts to delete it; run again")


async def _guard_data(run: Run, cluster: Cluster, brokers: ClusterClients, recorded: Recorded, live: Json) -> None:
    if data_guard.holds_data(declared := recorded.declared) and live["spec"].get("deleteOnRemove") is not False:
        await data_guard.refuse_deletion(run, declared, lambda: topic_data.count_messages(cluster, brokers, live))
