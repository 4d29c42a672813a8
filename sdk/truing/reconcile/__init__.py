"""Write Kubernetes controllers as plain async functions. See docs/tutorial.md and docs/reconcile.md."""

try:
    import prometheus_client as _prometheus_client  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("truing.reconcile needs the extra `operator`: install pulumi-truing[operator]")
    raise

from truing.reconcile.backoff import Backoff
from truing.reconcile.cache import Cache, CacheView
from truing.reconcile.children import Child
from truing.reconcile.context import Context
from truing.reconcile.controller import Controller, Watch
from truing.reconcile.errors import ChildConflict, LeadershipLost, ReconcileError, WatchFailed
from truing.reconcile.leadership import LeaderElection
from truing.reconcile.logs import configure_logging
from truing.reconcile.objects import Key
from truing.reconcile.operator import Operator
from truing.reconcile.outcomes import Failed, Outcome, Progressing, Ready, Stalled, Stop
from truing.reconcile.predicates import annotations_changed, any_of, generation_changed, labels_changed
from truing.reconcile.queue import WorkQueue
from truing.reconcile.sharding import Sharding
from truing.reconcile.store import Index

__all__ = [
    "Backoff",
    "Cache",
    "CacheView",
    "Child",
    "ChildConflict",
    "Context",
    "Controller",
    "Failed",
    "Index",
    "Key",
    "LeaderElection",
    "LeadershipLost",
    "Operator",
    "Outcome",
    "Progressing",
    "Ready",
    "ReconcileError",
    "Sharding",
    "Stalled",
    "Stop",
    "Watch",
    "WatchFailed",
    "WorkQueue",
    "annotations_changed",
    "any_of",
    "configure_logging",
    "generation_changed",
    "labels_changed",
]
