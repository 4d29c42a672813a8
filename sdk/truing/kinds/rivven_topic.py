"""RivvenTopic."""

from typing import Annotated, Literal

from truing.kinds import topic_fields as topic
from truing.kinds.constraints import Rule
from truing.kinds.declaration import Column, field, kind, model
from truing.kinds.metadata import Int32, Int64, ObjectMeta, ObservedStatus, Timestamp
from truing.kinds.patterns import DNS_LABEL, fits
from truing.kinds.references import points_elsewhere
from truing.kinds.risk import Cost, Risk
from truing.kinds.topic_fields import GIB, KIB, MIB, TIB, Compression, TopicAcl, WriteSettings
from truing.kube.resource import Json


def _map_within(entries: int, key_length: int, value_length: int) -> Rule:
    # Upstream's operator measures in bytes.
    return Rule(
        f"must have at most {entries} entries, with keys up to {key_length} bytes and values up to {value_length}",
        lambda given: (
            len(given) <= entries
            and all(len(k.encode()) <= key_length and len(v.encode()) <= value_length for k, v in given.items())
        ),
    )


def _no_repeats(acls: list[Json]) -> bool:
    pairs = [(acl["principal"], operation) for acl in acls for operation in acl["operations"]]
    return len(pairs) == len(set(pairs))


@model()
class ClusterRef:
    """The RivvenCluster that holds a topic."""

    name: Annotated[str, DNS_LABEL] = field(doc="The RivvenCluster's name.")
    namespace: str | None = field(
        default=None,
        max_length=63,
        rules=(Rule("must be the name of a namespace", lambda name: not name or fits(DNS_LABEL, name)),),
        doc="Its namespace; when omitted, the topic's.",
    )


@model()
class TopicConfig(WriteSettings):
    """How a topic stores and discards messages."""

    retention_ms: Int64 = topic.retention_ms_field(minimum=3_600_000, maximum=315_360_000_000)
    retention_bytes: Int64 = topic.retention_bytes_field(
        rules=(Rule("must be -1, or between 1 MiB and 10 TiB", lambda size: size == -1 or MIB <= size <= 10 * TIB),)
    )
    segment_bytes: Int64 = topic.segment_bytes_field(minimum=MIB, maximum=10 * GIB)
    cleanup_policy: Literal["delete", "compact", "delete,compact"] = topic.cleanup_policy_field()
    compression_type: Compression = topic.compression_type_field(default="lz4")
    min_insync_replicas: int = topic.min_insync_replicas_field(minimum=1, maximum=10)
    max_message_bytes: Int64 = topic.max_message_bytes_field(minimum=KIB, maximum=100 * MIB)
    custom: dict[str, str] = topic.custom_field(_map_within(50, 128, 4096))


@model()
class RivvenTopicSpec:
    """The topic that is wanted."""

    cluster_ref: ClusterRef = field(
        refers_to="RivvenCluster",
        doc="The cluster that holds the topic.",
        cost=Cost(
            Risk.DATA_LOSS,
            "Messages do not move to another cluster; the topic there starts empty.",
            points_elsewhere,
            replaces=True,
        ),
    )
    partitions: int = topic.partitions_field(minimum=1, maximum=10_000)
    replication_factor: int = topic.replication_factor_field(minimum=1, maximum=10)
    config: TopicConfig = field(factory=TopicConfig, doc="How the topic stores and discards messages.")
    acls: tuple[TopicAcl, ...] = topic.acls_field(Rule("must not name a principal's operation twice", _no_repeats))
    delete_on_remove: bool = topic.delete_on_remove_field()
    topic_labels: dict[str, str] = topic.topic_labels_field(
        _map_within(20, 253, 63),
        Rule(
            "must not have keys under app.kubernetes.io/",
            lambda labels: not any(key.startswith("app.kubernetes.io/") for key in labels),
        ),
    )


@model()
class PartitionInfo:
    """Where one partition lives."""

    partition: Int32 | None = field(default=None, doc="The partition's number.")
    leader: Int32 | None = field(default=None, doc="The broker that takes its writes.")
    replicas: tuple[Int32, ...] = field(default=(), doc="The brokers that hold a copy.")
    isr: tuple[Int32, ...] = field(default=(), doc="Those whose copy is up to date.")


@model()
class RivvenTopicStatus(ObservedStatus):
    """What the operator last saw of a topic."""

    phase: str | None = field(default=None, doc="Pending, Ready, Error (it will be retried) or Failed.")
    message: str | None = field(default=None, doc="The phase, explained.")
    topic_exists: bool | None = field(default=None, doc="Whether the brokers have the topic.")
    current_partitions: Int32 | None = field(default=None, doc="How many partitions the brokers report.")
    current_replication_factor: Int32 | None = field(default=None, doc="How many copies the brokers report.")
    last_sync_time: Timestamp | None = field(default=None, doc="When the topic was last brought into line.")
    partition_info: tuple[PartitionInfo, ...] = field(default=(), doc="Each partition's brokers, where known.")


@kind(
    "rivven.hupe1980.github.io",
    "v1alpha1",
    "rivventopics",
    short_names=["rt"],
    categories=["rivven", "streaming"],
    columns=[
        Column("Cluster", ".spec.clusterRef.name"),
        Column("Partitions", ".spec.partitions", "integer"),
        Column("Replication", ".spec.replicationFactor", "integer"),
        Column("Phase", ".status.phase"),
        Column("Message", ".status.message", wide=True),
    ],
)
class RivvenTopic:
    """A topic on a Rivven cluster, kept in line by an operator. The object's name is the topic's."""

    metadata: ObjectMeta
    spec: RivvenTopicSpec = field(doc="The topic that is wanted.")
    status: RivvenTopicStatus = field(factory=RivvenTopicStatus, doc="What the operator last saw.")
