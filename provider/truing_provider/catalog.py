"""The resource types as Pulumi sees them. The provider and the generators both read this.

A resource's inputs are flat: its spec's fields and its settings' fields. Its outputs are those and its outputs' fields.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

import attrs

from truing.kinds import (
    KINDS,
    BrokerTopicSpec,
    Condition,
    Constraints,
    RivvenCluster,
    RivvenTopic,
    Rule,
    field,
    model,
    resource_of,
)
from truing.kinds.broker_topic import BrokerTopicConfig, TopicName
from truing.kinds.inheriting_topic import INHERITED_SETTINGS
from truing.kinds.metadata import Int32, NonEmpty
from truing.kinds.patterns import DNS_LABEL, DNS_SUBDOMAIN, is_label_key, is_label_value
from truing.kinds.rivven_topic import ClusterRef, PartitionInfo, RivvenTopicSpec
from truing.kinds.shape import Field, Record, Scalar, shape_of

T = TypeVar("T")

MAX_TOPICS_IN_A_SET = 25_000
_KEY_FORM = "an optional DNS prefix and '/', then at most 63 letters, digits, '-', '_' and '.'"
_MAX_ANNOTATION_BYTES = 256 * 1024

LabelValue = Annotated[
    str,
    Constraints(
        rules=(
            Rule(
                "must be at most 63 letters, digits, '-', '_' and '.', with none of those three at an end",
                is_label_value,
            ),
        )
    ),
]


@model()
class LifecycleSettings:
    """How any resource is managed."""

    wait: bool = field(default=True, doc="Whether `up` waits until the resource is ready.")
    adopt: bool | Literal["force"] = field(
        default=False, doc='Whether to take over one that already exists; "force" takes it from another stack too.'
    )
    allow_data_loss: bool = field(
        default=False, doc="Whether a replace or a later delete may destroy messages, which is otherwise refused."
    )


@model()
class ClusterScopedSettings(LifecycleSettings):
    """The identity of a Kubernetes object that has no namespace."""

    name: Annotated[str, DNS_SUBDOMAIN] | None = field(
        default=None, doc="The object's name; when omitted, the Pulumi name, with no suffix."
    )
    labels: dict[str, LabelValue] = field(
        factory=dict,
        keys=Rule(f"is not a label's key: that is {_KEY_FORM}", is_label_key),
        doc="Labels on the object. Those that others set stay.",
    )
    annotations: dict[str, str] = field(
        factory=dict,
        keys=Rule(
            f"is not an annotation's key: that is {_KEY_FORM}", lambda key: key.isascii() and is_label_key(key.lower())
        ),
        rules=(
            Rule(
                "must be at most 256 KiB in all",
                lambda notes: sum(len((key + value).encode()) for key, value in notes.items()) <= _MAX_ANNOTATION_BYTES,
            ),
        ),
        doc="Annotations on the object. Those that others set stay.",
    )


@model()
class NamespacedSettings(ClusterScopedSettings):
    """The identity of a Kubernetes object in a namespace."""

    namespace: Annotated[str, DNS_LABEL] | None = field(
        default=None, doc="The object's namespace; when omitted, the Kubernetes provider's or the kubeconfig's."
    )


@model(
    rules=[
        Rule(
            "and `key` must be given together",
            lambda tls: ("cert" in tls) == ("key" in tls),
            reads=("cert", "key"),
        )
    ]
)
class BrokerTls:
    """TLS towards the brokers. Give `{}` to trust the system's certificate authorities."""

    ca: NonEmpty | None = field(default=None, doc="The certificate authorities to trust, as PEM text.")
    cert: NonEmpty | None = field(default=None, doc="The client's certificate, as PEM text, for mutual TLS.")
    key: NonEmpty | None = field(default=None, secret=True, doc="That certificate's private key, as PEM text.")


@model()
class BrokerAuth:
    """How to log in to the brokers."""

    mechanism: NonEmpty = field(
        default="SCRAM-SHA-256", doc="SCRAM-SHA-256, PLAIN or, on Kafka, SCRAM-SHA-512, in any case."
    )
    username: NonEmpty = field(doc="The user to log in as.")
    password: str = field(secret=True, doc="That user's password.")


@model()
class BrokerTopicSettings(LifecycleSettings):
    """A topic's name, and how to reach its brokers."""

    name: TopicName | None = field(default=None, doc="The topic's name; when omitted, the Pulumi name, with no suffix.")
    brokers: tuple[NonEmpty, ...] = field(
        min_items=1, doc="Every Rivven broker, as host:port, or some of Kafka's, as kafka://host:port."
    )
    tls: BrokerTls | None = field(default=None, doc="TLS towards the brokers; when omitted, plain TCP.")
    auth: BrokerAuth | None = field(default=None, doc="How to log in; when omitted, no login is made.")


def with_optional(source: type, *names: str, **retyped: type) -> Callable[[type[T]], type[T]]:
    """Gives a model the fields of `source`, or those named, each optional and with no default of its own."""

    def decorate(cls: type[T]) -> type[T]:
        hints, own = get_type_hints(source) | retyped, dict(cls.__annotations__)
        added: dict[str, Any] = {}
        for each in shape_of(source).fields:
            if each.name in names or not names:
                is_number = isinstance(each.shape, Scalar) and each.shape.type is int
                # Its bounds decide whether other languages give it 32 bits or 64.
                hint: Any = Annotated[int, each.shape.constraints] if is_number else hints[each.name]
                added[each.name] = hint | None
                setattr(cls, each.name, field(default=None, doc=each.doc, cost=each.costs, refers_to=each.refers_to))
        cls.__annotations__ = own | added
        return cls

    return decorate


@model()
@with_optional(BrokerTopicConfig, *INHERITED_SETTINGS)
class InheritedConfig:
    """What a Kafka cluster gives a topic for each setting that it leaves out."""


@model()
class BrokerTopicStatus:
    """What the brokers last reported of a topic."""

    current_partitions: Int32 | None = field(default=None, doc="How many partitions the brokers report.")
    current_replication_factor: Int32 | None = field(default=None, doc="On Kafka, how many copies each partition has.")
    partitions: tuple[PartitionInfo, ...] = field(default=(), doc="On Kafka, each partition's leader and replicas.")
    inherited_config: InheritedConfig | None = field(default=None, doc="On Kafka, the cluster's defaults.")
    conditions: tuple[Condition, ...] = field(default=(), doc="What was observed, and which settings are not enforced.")


@model()
class BrokerTopicOutputs:
    """What a BrokerTopic reports beside its inputs."""

    uid: str | None = field(default=None, doc="On Kafka, the topic id.")
    status: BrokerTopicStatus | None = field(default=None, doc="What the brokers last reported.")


@model()
@with_optional(BrokerTopicConfig)
class TopicSetConfig:
    """How a topic stores and discards messages. Bounds and defaults are those of a Topic or a BrokerTopic."""


@model()
@with_optional(ClusterScopedSettings, "wait", "adopt", "allow_data_loss", "labels", "annotations")
@with_optional(BrokerTopicSpec, config=TopicSetConfig)
class TopicSetEntry:
    """One topic of a set. It is a Topic if the set has `clusterRef`, and a BrokerTopic if it has `brokers`."""


@model()
class TopicSetSpec:
    """The topics that are wanted."""

    topics: dict[str, TopicSetEntry] = field(
        max_items=MAX_TOPICS_IN_A_SET, doc="The topics by name. Removing one deletes it, under a Topic's guards."
    )
    defaults: TopicSetEntry | None = field(
        default=None, doc="What each topic has unless it says otherwise. Maps merge by key, and lists are replaced."
    )
    cluster_ref: ClusterRef | None = field(
        default=None,
        refers_to="RivvenCluster",
        doc="The cluster that holds the topics, which are then RivvenTopic objects.",
        cost=shape_of(RivvenTopicSpec).by_json_name["clusterRef"].costs,
    )


@model()
class BrokerChoice:
    """How to reach brokers directly."""

    brokers: tuple[NonEmpty, ...] | None = field(
        default=None, min_items=1, doc="The brokers, as for a BrokerTopic, to go there without Kubernetes."
    )
    tls: BrokerTls | None = field(default=None, doc="TLS towards the brokers; when omitted, plain TCP.")
    auth: BrokerAuth | None = field(default=None, doc="How to log in; when omitted, no login is made.")


@model()
@with_optional(ClusterScopedSettings, "labels", "annotations")
@with_optional(NamespacedSettings, "namespace")
@with_optional(BrokerChoice)
class TopicSetSettings(LifecycleSettings):
    """Where a set's topics are, and how they are managed."""

    name: NonEmpty | None = field(
        default=None, doc="The set's ID in Pulumi, and nothing else; when omitted, the Pulumi name."
    )


@model()
class TopicSetStatus:
    """How the last run left a set."""

    topic_count: Int32 = field(default=0, doc="How many topics the set holds.")
    failed_count: Int32 = field(default=0, doc="How many are not as declared, and are left for the next `up`.")
    partitions: dict[str, tuple[PartitionInfo, ...]] = field(
        factory=dict, doc="On Kafka, the leader and replicas of each partition, by topic."
    )
    conditions: tuple[Condition, ...] = field(default=(), doc="Which settings the brokers do not enforce.")


@model()
class TopicSetOutputs:
    """What a TopicSet reports beside its inputs."""

    status: TopicSetStatus | None = field(default=None, doc="How the last run left the set.")


@attrs.frozen(kw_only=True)
class ResourceType:
    """`kind` is the model of the Kubernetes object behind the resource, if there is one."""

    name: str
    kind: type | None
    spec: type
    settings: type
    outputs: type
    doc: str

    @property
    def token(self) -> str:
        return f"truing:index:{self.name}"

    @property
    def input_fields(self) -> tuple[Field, ...]:
        return shape_of(self.spec).fields + shape_of(self.settings).fields

    @property
    def output_fields(self) -> tuple[Field, ...]:
        return self.input_fields + shape_of(self.outputs).fields


def _kubernetes_type(kind: type, name: str) -> ResourceType:
    record = shape_of(kind)
    spec, status = (record.by_json_name[part].shape for part in ("spec", "status"))
    assert isinstance(spec, Record) and isinstance(status, Record)
    body: dict[str, Any] = {
        "__annotations__": {"uid": str, "status": status.cls | None},
        "__module__": __name__,
        "uid": field(doc="The UID that the API server gave the object."),
        "status": field(default=None, doc="The object's status as last seen; none until an operator writes one."),
    }
    return ResourceType(
        name=name,
        kind=kind,
        spec=spec.cls,
        settings=NamespacedSettings if resource_of(kind).namespaced else ClusterScopedSettings,
        outputs=model()(type(f"{name}Outputs", (), body)),
        doc=record.doc,
    )


_TYPES = (
    _kubernetes_type(RivvenTopic, "Topic"),
    ResourceType(
        name="BrokerTopic",
        kind=None,
        spec=BrokerTopicSpec,
        settings=BrokerTopicSettings,
        outputs=BrokerTopicOutputs,
        doc="A topic that is managed on the brokers themselves, with no Kubernetes in between. "
        "The defaults given here are Rivven's: on Kafka, what is omitted follows the cluster's own.",
    ),
    ResourceType(
        name="TopicSet",
        kind=None,
        spec=TopicSetSpec,
        settings=TopicSetSettings,
        outputs=TopicSetOutputs,
        doc="Many topics as one Pulumi resource: RivvenTopic objects with `clusterRef`, or topics on `brokers`.",
    ),
    # Every other kind is a resource of its own name, but for RivvenCluster, which Truing only reads.
    *(_kubernetes_type(kind, kind.__name__) for kind in KINDS if kind not in (RivvenTopic, RivvenCluster)),
)
RESOURCE_TYPES: dict[str, ResourceType] = {each.name: each for each in _TYPES}
