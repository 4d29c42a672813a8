"""Which cluster an object holds its topic on, and which of two objects keeps a topic that both want.

The claim is a condition. Upstream's CRD would prune a field of our own; an annotation would be lost to
`kubectl replace`, and copied along with the manifest.
"""

import re
from collections.abc import Iterable

import attrs

from truing.kinds import RivvenTopic, resource_of
from truing.kube import Json
from truing.reconcile import Key
from truing.reconcile.status import conditions_of

TOPICS = resource_of(RivvenTopic)
FINALIZER = "rivven.hupe1980.github.io/topic-finalizer"
CLAIMED = "Claimed"

_MESSAGE = re.compile(r"RivvenCluster ([^/ ]+)/([^/ ]+)(?: at (.+))?")
_REMEMBERED_BROKERS = 10  # Ten of the longest addresses fit a condition's message.


@attrs.frozen
class Claim:
    """`brokers` tells that two RivvenClusters are the same brokers, also once this one is gone or lists none."""

    cluster: Key
    brokers: tuple[str, ...] = ()

    @classmethod
    def on(cls, cluster: Key, brokers: Iterable[str]) -> "Claim":
        return cls(cluster, tuple(sorted(brokers)[:_REMEMBERED_BROKERS]))

    def __str__(self) -> str:
        return f"RivvenCluster {self.cluster}" + (f" at {', '.join(self.brokers)}" if self.brokers else "")


def condition_of(topic: Json, type: str) -> Json:
    return conditions_of(topic).get(type, {})


def referenced_cluster(topic: Json) -> Key:
    reference = (topic.get("spec") or {}).get("clusterRef") or {}
    return Key(reference.get("namespace") or topic["metadata"]["namespace"], reference.get("name", ""))


def claim_of(topic: Json) -> Claim | None:
    claimed = condition_of(topic, CLAIMED)
    if claimed.get("status") == "True" and (match := _MESSAGE.fullmatch(claimed.get("message", ""))):
        return Claim(Key(match[1], match[2]), tuple(match[3].split(", ")) if match[3] else ())
    return Claim(referenced_cluster(topic)) if _made_by_upstream(topic) else None


def _made_by_upstream(topic: Json) -> bool:
    """Upstream's operator has seen the topic exist, for the spec as it is now. It never writes Reconciling."""
    status, metadata = topic.get("status") or {}, topic["metadata"]
    if not status.get("topicExists") or condition_of(topic, "Reconciling") or condition_of(topic, CLAIMED):
        return False
    edits = metadata["generation"] - status.get("observedGeneration", 0)
    return bool(edits <= (1 if is_deleting(topic) else 0))  # A deletion raises the generation too.


def cluster_of(topic: Json) -> Key:
    """Where the topic is, or else where it is wanted."""
    claim = claim_of(topic)
    return claim.cluster if claim else referenced_cluster(topic)


def is_deleting(topic: Json) -> bool:
    return bool(topic["metadata"].get("deletionTimestamp"))


def outranks(one: Json, other: Json) -> bool:
    """The older wins. Timestamps are whole seconds, so among equals the first to claim does, then the namespace."""
    ages = one["metadata"]["creationTimestamp"], other["metadata"]["creationTimestamp"]
    if ages[0] != ages[1]:
        return bool(ages[0] < ages[1])
    if claim_of(one) is None:
        return False
    return claim_of(other) is None or bool(one["metadata"]["namespace"] < other["metadata"]["namespace"])
