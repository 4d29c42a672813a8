"""RivvenCluster, as far as finding its brokers needs. Every other field is kept and ignored."""

from truing.kinds.declaration import Column, field, kind, model
from truing.kinds.metadata import Int32, ObjectMeta, ObservedStatus


@model(preserve_unknown=True)
class ClusterBroker:
    """How each broker is set up."""

    client_port: int = field(default=9092, minimum=1, maximum=65_535, doc="The port that clients connect to.")


@model(preserve_unknown=True)
class ClusterTls:
    """How the brokers secure their connections."""

    enabled: bool = field(default=False, doc="Whether clients must use TLS.")


@model(preserve_unknown=True)
class RivvenClusterSpec:
    """The brokers that are wanted."""

    replicas: int = field(minimum=1, maximum=100, doc="How many brokers there are.")
    broker: ClusterBroker = field(factory=ClusterBroker, doc="How each broker is set up.")
    tls: ClusterTls = field(factory=ClusterTls, doc="How the brokers secure their connections.")


@model(preserve_unknown=True)
class ClusterEndpoints:
    """The addresses of a cluster's Services."""

    client: str | None = field(default=None, doc="For producers and consumers.")
    cluster: str | None = field(default=None, doc="For traffic between brokers.")
    metrics: str | None = field(default=None, doc="For scraping metrics.")


@model(preserve_unknown=True)
class RivvenClusterStatus(ObservedStatus):
    """What the cluster's operator last saw."""

    phase: str | None = field(default=None, doc="Where the cluster is in its life, such as Running.")
    message: str | None = field(default=None, doc="The phase, explained.")
    ready_replicas: Int32 | None = field(default=None, doc="How many brokers are ready.")
    current_replicas: Int32 | None = field(default=None, doc="How many brokers exist.")
    broker_endpoints: tuple[str, ...] = field(default=(), doc="Each ready broker, as host:port.")
    endpoints: ClusterEndpoints = field(factory=ClusterEndpoints, doc="The addresses of the cluster's Services.")


@kind(
    "rivven.hupe1980.github.io",
    "v1alpha1",
    "rivvenclusters",
    short_names=["rc", "rivven"],
    columns=[
        Column("Replicas", ".spec.replicas", "integer"),
        Column("Ready", ".status.readyReplicas", "integer"),
        Column("Phase", ".status.phase"),
    ],
)
class RivvenCluster:
    """A set of Rivven brokers. Truing reads it to find them, and never changes it."""

    metadata: ObjectMeta
    spec: RivvenClusterSpec = field(doc="The brokers that are wanted.")
    status: RivvenClusterStatus = field(factory=RivvenClusterStatus, doc="What the cluster's operator last saw.")
