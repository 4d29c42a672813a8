"""Reads an object's status, as our controllers and upstream's write it."""

from typing import Literal

import attrs

from truing.kube import Json


@attrs.frozen
class Readiness:
    state: Literal["ready", "stalled", "progressing", "silent"]
    detail: str


def is_going(live: Json) -> bool:
    return "deletionTimestamp" in live["metadata"]


def readiness(live: Json) -> Readiness:
    if not (status := live.get("status")):
        return Readiness("silent", "it has no status")
    generation = live["metadata"]["generation"]
    observed = status.get("observedGeneration")
    conditions = {
        condition["type"]: condition
        for condition in status.get("conditions") or ()
        if (condition.get("observedGeneration") or observed) == generation
    }
    if observed != generation and not conditions:
        which = f"generation {observed}" if observed else "no generation"
        return Readiness("progressing", f"its status describes {which}, and it is at generation {generation}")

    ready, stalled, streams = (conditions.get(name, {}) for name in ("Ready", "Stalled", "StreamsRunning"))
    phase = status.get("phase")
    if stalled.get("status") == "True":
        return Readiness("stalled", _told(stalled))
    if phase == "Failed":
        return Readiness("stalled", _told(ready) if ready else f"phase Failed: {status.get('message', 'no message')}")
    # Upstream's topic operator leaves Ready true in phase Error, if the topic once existed.
    if ready.get("status") == "True" and phase in (None, "", "Ready"):
        return Readiness("ready", _told(ready))
    if streams.get("reason") == "NoResolvedTypes" and live["kind"] in ("WatchRule", "ClusterWatchRule"):
        return Readiness("stalled", f"the rule matches no type that the cluster serves: {_told(streams)}")
    told = _told(ready) if ready else "it has no Ready condition"
    return Readiness("progressing", f"phase {phase}, {told}" if phase else told)


def _told(condition: Json) -> str:
    told = f"{condition['type']}={condition.get('status')}"
    if reason := condition.get("reason"):
        told += f" ({reason})"
    return f"{told}: {message.rstrip('. ')}" if (message := condition.get("message")) else told
