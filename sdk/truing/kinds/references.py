"""How one object names another."""

from truing.kinds.declaration import field, model
from truing.kinds.metadata import NonEmpty
from truing.kinds.risk import Edit


@model()
class LocalRef:
    """An object in the same namespace."""

    name: NonEmpty = field(doc="The object's name.")


@model()
class NamespacedRef:
    """An object in this or another namespace."""

    name: NonEmpty = field(doc="The object's name.")
    namespace: str | None = field(
        default=None, doc="Its namespace; when omitted, that of the object that refers to it."
    )


@model()
class QualifiedRef:
    """A namespaced object, as a cluster-scoped one names it."""

    name: NonEmpty = field(doc="The object's name.")
    namespace: NonEmpty = field(doc="Its namespace.")


def points_elsewhere(edit: Edit) -> bool:
    """False when a reference only spells out, or stops spelling out, the referrer's own namespace."""
    old, new = ((ref["name"], ref.get("namespace") or edit.namespace) for ref in (edit.old, edit.new))
    return old != new
