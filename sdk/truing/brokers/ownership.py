"""Where a RivvenTopic holds its topic, which of two keeps a topic that both want, and what the operator may do to it.

The operator and the provider both judge by these functions.

The claim is a condition. Upstream's CRD would prune a field of our own; an annotation would be lost to
`kubectl replace`, and copied along with the manifest.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import attrs

from truing.brokers.topic_spec import problems_of
from truing.kinds import RivvenTopic, resource_of
from truing.kube import Json
from truing.kube.managers import OWNER

TOPICS = resource_of(RivvenTopic)
FINALIZER = "rivven.hupe1980.github.io/topic-finalizer"
CLAIMED = "Claimed"
PROTECTED = "Protected"
ADOPTION_REQUIRED = "AdoptionRequired"
ADOPT = "truing.dev/adopt"
MAY_DELETE = "truing.dev/may-delete"

_MESSAGE = re.compile(r"RivvenCluster ([^/ ]+)/([^/ ]+)(?: at (.+))?")
_REMEMBERED_BROKERS = 10  # Ten of the longest addresses fit a condition's message.
_SERVICE_SUFFIX = re.compile(r"\.svc(\.cluster\.local)?$")


class ClusterKey(NamedTuple):
    """Names a RivvenCluster."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@attrs.frozen
class Claim:
    """`brokers` tells that two RivvenClusters are the same brokers, also once this one is gone or lists none."""

    cluster: ClusterKey
    brokers: tuple[str, ...] = ()

    @classmethod
    def on(cls, cluster: ClusterKey, brokers: Iterable[str]) -> "Claim":
        return cls(cluster, tuple(sorted(brokers)[:_REMEMBERED_BROKERS]))

    def __str__(self) -> str:
        return f"RivvenCluster {self.cluster}" + (f" at {', '.join(self.brokers)}" if self.brokers else "")


def condition_of(topic: Json, type: str) -> Json:
    conditions = (topic.get("status") or {}).get("conditions") or ()
    return next((each for each in conditions if each.get("type") == type), {})


def is_ours(topic: Json) -> bool:
    """Whether our operator wrote the status. Upstream's writes neither of these conditions."""
    return bool(condition_of(topic, "Reconciling") or condition_of(topic, CLAIMED))


def referenced_cluster(topic: Json) -> ClusterKey:
    reference = (topic.get("spec") or {}).get("clusterRef") or {}
    return ClusterKey(reference.get("namespace") or topic["metadata"]["namespace"], reference.get("name", ""))


def claim_of(topic: Json) -> Claim | None:
    claimed = condition_of(topic, CLAIMED)
    if claimed.get("status") == "True" and (match := _MESSAGE.fullmatch(claimed.get("message", ""))):
        return Claim(ClusterKey(match[1], match[2]), tuple(match[3].split(", ")) if match[3] else ())
    return Claim(referenced_cluster(topic)) if _made_by_upstream(topic) else None


def _made_by_upstream(topic: Json) -> bool:
    """Upstream's operator has seen the topic exist, for the spec as it is now."""
    status, metadata = topic.get("status") or {}, topic["metadata"]
    if not status.get("topicExists") or is_ours(topic):
        return False
    edits = metadata["generation"] - status.get("observedGeneration", 0)
    return bool(edits <= (1 if is_deleting(topic) else 0))  # A deletion raises the generation too.


def claimed_cluster(topic: Json) -> ClusterKey | None:
    claim = claim_of(topic)
    return claim.cluster if claim else None


def cluster_of(topic: Json) -> ClusterKey:
    """Where the topic is, or else where it is wanted."""
    return claimed_cluster(topic) or referenced_cluster(topic)


def is_deleting(topic: Json) -> bool:
    return bool(topic["metadata"].get("deletionTimestamp"))


def is_protected(topic: Json) -> bool:
    """Whether Pulumi declared it. The condition remembers that when `kubectl replace` drops the annotation."""
    return _annotation(topic, OWNER) is not None or condition_of(topic, PROTECTED).get("status") == "True"


def requires_adoption(topic: Json) -> bool:
    """Whether it needs ADOPT to claim a topic that exists: Pulumi declared it, or an object that it has lost to."""
    return is_protected(topic) or condition_of(topic, CLAIMED).get("reason") == ADOPTION_REQUIRED


def may_take_existing(topic: Json) -> bool:
    return claim_of(topic) is not None or not requires_adoption(topic) or _annotation(topic, ADOPT) == "true"


def competes(topic: Json) -> bool:
    """An owner does until its cleanup is done. Any other does while it could become the owner."""
    if is_deleting(topic):
        return claim_of(topic) is not None and FINALIZER in topic["metadata"].get("finalizers", ())
    return claim_of(topic) is not None or not problems_of(topic)


def outranks(one: Json, other: Json) -> bool:
    """An owner that Pulumi declared wins, or else the older.

    Timestamps are whole seconds, so among equals the first to claim does, then the namespace.
    """
    protected = [is_protected(each) and claim_of(each) is not None for each in (one, other)]
    if protected[0] != protected[1]:
        return protected[0]
    ages = one["metadata"]["creationTimestamp"], other["metadata"]["creationTimestamp"]
    if ages[0] != ages[1]:
        return bool(ages[0] < ages[1])
    if claim_of(one) is None:
        return False
    return claim_of(other) is None or bool(one["metadata"]["namespace"] < other["metadata"]["namespace"])


def one_spelling(address: str) -> str:
    host, _, port = address.rpartition(":")
    host = _SERVICE_SUFFIX.sub("", host.removesuffix("."))
    return f"{'127.0.0.1' if host == 'localhost' else host}:{port}"


def deletion_permit(uid: str, *, only_if_empty: bool) -> str:
    """The value of MAY_DELETE. It names the object, so a copy of the manifest permits nothing."""
    return f"{uid},if-empty" if only_if_empty else uid


def may_delete(topic: Json, *, empty: bool) -> bool:
    """Whether the marks on the object let the operator delete its topic, if that is `empty` or if it is not."""
    uid = topic["metadata"]["uid"]
    permits = {deletion_permit(uid, only_if_empty=False), deletion_permit(uid, only_if_empty=empty)}
    return not is_protected(topic) or _annotation(topic, MAY_DELETE) in permits


def _annotation(topic: Json, name: str) -> str | None:
    annotations: dict[str, str] = topic["metadata"].get("annotations") or {}
    return annotations.get(name)
