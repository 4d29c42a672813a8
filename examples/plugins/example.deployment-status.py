"""Reports the status of an owner's Deployments, from their Pods and those Pods' Events."""

import datetime

from truing.kinds import field, model
from truing.kube import Json, Resource, Selector
from truing.plugins import Condition, ObjectStatus, ObjectWatcher, OwnerWatcher, Part, Plugin, State, serve

DEPLOYMENTS = Resource("apps", "v1", "Deployment", "deployments")
PODS = Resource("", "v1", "Pod", "pods")
STARTING = ("ContainerCreating", "PodInitializing")


@model()
class Config:
    patience_seconds: float = field(
        default=300, minimum=0, doc="How long a Pod may be unready before that is an error."
    )


class DeploymentStatus(Plugin[Config]):
    async def watch_status(self, watcher: OwnerWatcher[Config]) -> None:
        watcher.watch_primary(DEPLOYMENTS, self.on_deployment, patience=watcher.config.patience_seconds)

    def on_deployment(self, deployment: Json, _: list[Json], watcher: ObjectWatcher, patience: float) -> ObjectStatus:
        watcher.watch_secondary_by_labels(
            PODS, Selector.of(deployment["spec"]["selector"]), self.on_pod, patience=patience
        )
        status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
        current = status.get("observedGeneration") == deployment["metadata"]["generation"]
        ready = min(status.get("readyReplicas", 0), status.get("updatedReplicas", 0)) if current else 0
        state = State.HEALTHY if current and ready >= wanted else State.PENDING
        return ObjectStatus([Condition("Available", state, f"{ready} of {wanted} replicas are updated and ready")])

    def on_pod(self, pod: Json, events: list[Json], watcher: ObjectWatcher, patience: float) -> ObjectStatus:
        status = pod.get("status", {})
        containers = [container_status(each) for each in status.get("containerStatuses", ())]
        if any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions", ())):
            ready = Condition("Ready", State.HEALTHY)
        elif events and events[-1].get("type") == "Warning":
            ready = Condition("Ready", State.ERROR, f"{events[-1].get('reason')}: {events[-1].get('message')}")
        elif (left := patience - seconds_unready(pod)) > 0:
            watcher.reschedule(left)  # no Event will say that the time is up
            ready = Condition("Ready", State.PENDING, "starting")
        else:
            ready = Condition("Ready", State.ERROR, f"not ready after {patience:g} s")
        return ObjectStatus([ready], {"phase": status.get("phase", "Unknown")}, containers)


def container_status(container: Json) -> Part:
    waiting = container.get("state", {}).get("waiting", {}).get("reason")
    if container["ready"]:
        running = Condition("Running", State.HEALTHY)
    else:
        state = State.ERROR if waiting and waiting not in STARTING else State.PENDING
        running = Condition("Running", state, f"container {container['name']}: {waiting or 'not ready'}")
    return Part(container["name"], [running], {"restarts": str(container["restartCount"])})


def seconds_unready(pod: Json) -> float:
    conditions = pod.get("status", {}).get("conditions", ())
    changed = next((each.get("lastTransitionTime") for each in conditions if each["type"] == "Ready"), None)
    since = datetime.datetime.fromisoformat(changed or pod["metadata"]["creationTimestamp"])
    return (datetime.datetime.now(datetime.UTC) - since).total_seconds()


if __name__ == "__main__":
    serve(DeploymentStatus)
