"""Reads the labels that a grant may select a namespace by."""

from collections.abc import Iterable

from truing.kinds.grants import Grant
from truing.kube import NAMESPACES
from truing.mirroring.grants import Labels, reads_labels
from truing.reconcile import Context, labels_changed


async def labels_for(ctx: Context, grants: Iterable[Grant], consumer: str) -> Labels:
    """They are read, and so can wake the run's object, only if they matter."""
    namespace = await ctx.get(NAMESPACES, consumer, when=labels_changed) if reads_labels(grants) else None
    return namespace["metadata"].get("labels", {}) if namespace else None
