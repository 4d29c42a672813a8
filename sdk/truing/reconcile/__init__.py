"""Write Kubernetes controllers as plain async functions.

Wherever a kind is taken, give a model class, whose objects are frozen instances, or a `truing.kube.Resource`, whose
objects are plain mappings. A reconciler returns an `Outcome`: `Ready`, `Progressing`, `Stalled` or `Failed`. Its
reason is one CamelCase word, and its `requeue_after` asks for another run after that many seconds.
"""

# Each layer imports only those below it, and its `__init__` says what is in it:
#
#     deploying/     the CRDs, roles and Deployment that an operator needs
#     operator       one process, with its `options` and `tuning`
#     monitoring/    logs, probes and metrics   webhooks/   admission and conversion
#     controllers/   when each object runs
#     runs/          what a run can read and write
#     caching/       objects in memory          election/   which replica works
#     queue, outcomes, predicates, conditions, permissions, objects, backoff, errors

import importlib.util

if not importlib.util.find_spec("prometheus_client"):
    raise ModuleNotFoundError(
        "truing.reconcile needs the extra `operator`: install pulumi-truing[operator]", name="prometheus_client"
    )

from truing.reconcile.backoff import Backoff
from truing.reconcile.caching.cache import Cache, CacheView
from truing.reconcile.caching.store import Index
from truing.reconcile.controllers.controller import Controller, Watch
from truing.reconcile.election.leader import LeaderElection
from truing.reconcile.election.shards import Sharding
from truing.reconcile.errors import ChildConflict, ImmutableChild, LeadershipLost, ReconcileError, WatchFailed
from truing.reconcile.monitoring.logs import configure_logging
from truing.reconcile.objects import Key
from truing.reconcile.operator import Operator
from truing.reconcile.outcomes import Failed, Outcome, Progressing, Ready, Stalled, Stop
from truing.reconcile.permissions import Permission
from truing.reconcile.predicates import annotations_changed, any_of, generation_changed, labels_changed
from truing.reconcile.queue import WorkQueue
from truing.reconcile.runs.children.child import Child, Desired, outcome_of
from truing.reconcile.runs.context import Context
from truing.reconcile.webhooks.admission import Admission, Defaulting, Denied, Validating
from truing.reconcile.webhooks.conversion import Conversion, Version

__all__ = [
    "Admission",
    "Backoff",
    "Cache",
    "CacheView",
    "Child",
    "ChildConflict",
    "Context",
    "Controller",
    "Conversion",
    "Defaulting",
    "Denied",
    "Desired",
    "Failed",
    "ImmutableChild",
    "Index",
    "Key",
    "LeaderElection",
    "LeadershipLost",
    "Operator",
    "Outcome",
    "Permission",
    "Progressing",
    "Ready",
    "ReconcileError",
    "Sharding",
    "Stalled",
    "Stop",
    "Validating",
    "Version",
    "Watch",
    "WatchFailed",
    "WorkQueue",
    "annotations_changed",
    "any_of",
    "configure_logging",
    "generation_changed",
    "labels_changed",
    "outcome_of",
]
