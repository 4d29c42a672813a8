"""The resource types as Pulumi sees them. The provider and the generators both read this.

A resource's inputs are flat: its spec's fields and its settings' fields. Its outputs are those and its outputs' fields.
"""

from typing import Annotated, Any, Literal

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
from truing.kinds.broker_topic import TopicName
from truing.kinds.metadata import Int32, NonEmpty
from truing.kinds.patterns import DNS_LABEL, DNS_SUBDOMAIN, is_label_key, is_label_value
from truing.kinds.shape import Field, Record, shape_of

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

    mechanism: NonEmpty = field(default="SCRAM-SHA-256", doc="SCRAM-SHA-256 or PLAIN, in any case.")
    username: NonEmpty = field(doc="The user to log in as.")
    password: str = field(secret=True, doc="That user's password.")


@model()
class BrokerTopicSettings(LifecycleSettings):
    """A topic's name, and how to reach its brokers."""

    name: TopicName | None = field(default=None, doc="The topic's name; when omitted, the Pulumi name, with no suffix.")
    brokers: tuple[NonEmpty, ...] = field(min_items=1, doc="Every broker of the cluster, as host:port.")
    tls: BrokerTls | None = field(default=None, doc="TLS towards the brokers; when omitted, plain TCP.")
    auth: BrokerAuth | None = field(default=None, doc="How to log in; when omitted, no login is made.")


@model()
class BrokerTopicStatus:
    """What the brokers last reported of a topic."""

    current_partitions: Int32 | None = field(default=None, doc="How many partitions the brokers report.")
    conditions: tuple[Condition, ...] = field(default=(), doc="What was observed, and which settings are not enforced.")


@model()
class BrokerTopicOutputs:
    """What a BrokerTopic reports beside its inputs."""

    status: BrokerTopicStatus | None = field(default=None, doc="What the brokers last reported.")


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
        doc="A topic that is managed on the brokers themselves, with no Kubernetes in between.",
    ),
    # Every other kind is a resource of its own name, but for RivvenCluster, which Truing only reads.
    *(_kubernetes_type(kind, kind.__name__) for kind in KINDS if kind not in (RivvenTopic, RivvenCluster)),
)
RESOURCE_TYPES: dict[str, ResourceType] = {each.name: each for each in _TYPES}
