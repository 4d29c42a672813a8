"""The inputs that are not in a spec: how a resource is managed, and its object's metadata."""

from typing import Annotated, Literal

from truing.kinds import (
    Constraints,
    Rule,
    field,
    model,
)
from truing.kinds.patterns import DNS_LABEL, DNS_SUBDOMAIN
from truing.kube.selectors import is_label_key, is_label_value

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
        default=False, doc="Whether an edit, a replace or a later delete may destroy data, which is otherwise refused."
    )
    accept_loss: tuple[str, ...] = field(
        default=(), doc="Consent to single losses, each as `field=new value`. A refusal gives the line to add."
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
