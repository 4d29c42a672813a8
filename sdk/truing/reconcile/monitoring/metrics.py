"""Prometheus metrics, under controller-runtime's names where it has them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from truing.reconcile.caching.pool import InformerPool
from truing.reconcile.controllers.dispatcher import Dispatcher
from truing.reconcile.controllers.statistics import BUCKETS
from truing.reconcile.monitoring.condition_gauge import ConditionGauge
from truing.reconcile.objects import Key

_BOUNDS = [*map(str, BUCKETS), "+Inf"]
_QUEUE = ("name", "controller")


class Observed(NamedTuple):
    """An operator's parts at one moment. `leases` says of each whether this replica holds it."""

    dispatchers: Sequence[Dispatcher]
    pool: InformerPool | None
    leases: dict[str, bool]


class Metrics(Collector):
    """All is read off the queues and caches at each scrape, so no series outlives what it describes."""

    def __init__(self, observe: Callable[[], Observed]) -> None:
        self._observe = observe

    def collect(self) -> Iterator[Metric]:
        dispatchers, pool, leases = self._observe()
        yield from _runs(dispatchers)
        yield from _queues(dispatchers)
        yield from _conditions(dispatchers)
        healthy = GaugeMetricFamily("truing_watch_healthy", "Whether a watch is up to date.", labels=["watch"])
        for informer in pool or ():
            for reflector in informer.reflectors.values():
                healthy.add_metric([reflector.name], reflector.synced and not reflector.problem)
        yield healthy
        if leases:
            leading = GaugeMetricFamily("leader_election_master_status", "Whether this replica leads.", labels=["name"])
            for lease, held in leases.items():
                leading.add_metric([lease], held)
            yield leading


def _runs(dispatchers: Sequence[Dispatcher]) -> Iterator[Metric]:
    def counter(name: str, doc: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(name, doc, labels=labels or ("controller",))

    def histogram(name: str, doc: str, *labels: str) -> HistogramMetricFamily:
        return HistogramMetricFamily(name, doc, labels=labels)

    runs = counter("controller_runtime_reconcile", "Runs, by result.", "controller", "result")
    errors = counter("controller_runtime_reconcile_errors", "Runs that failed.")
    reasons = counter("truing_reconcile_errors", "Runs that failed or stalled.", "controller", "outcome", "reason")
    stalls = counter("controller_runtime_terminal_reconcile_errors", "Runs that stalled.")
    timeouts = counter("controller_runtime_reconcile_timeouts", "Runs that took too long.")
    slowed = counter("truing_reconcile_self_triggered", "Runs delayed for triggering themselves.")
    retries = counter("workqueue_retries", "Runs put back after a failure.", *_QUEUE)
    run_seconds = histogram("controller_runtime_reconcile_time_seconds", "Time per run.", "controller")
    work_seconds = histogram("workqueue_work_duration_seconds", "Time per run.", *_QUEUE)
    queue_seconds = histogram("workqueue_queue_duration_seconds", "Time waited for a worker.", *_QUEUE)
    for dispatcher in dispatchers:
        name, counted = dispatcher.controller.name, dispatcher.statistics
        runs.add_metric([name, "success"], counted.succeeded)
        runs.add_metric([name, "error"], counted.failed + counted.stalled)
        runs.add_metric([name, "requeue_after"], counted.requeued)
        errors.add_metric([name], counted.failed + counted.stalled)
        for cause, count in counted.errors.items():
            reasons.add_metric([name, *cause], count)
        stalls.add_metric([name], counted.stalled)
        timeouts.add_metric([name], counted.timed_out)
        slowed.add_metric([name], counted.slowed)
        retries.add_metric([name, name], counted.failed)
        for family, labels, durations in (
            (run_seconds, [name], counted.running),
            (work_seconds, [name, name], counted.running),
            (queue_seconds, [name, name], counted.queued),
        ):
            buckets = list(zip(_BOUNDS, itertools.accumulate(durations.counts), strict=True))
            family.add_metric(labels, buckets, durations.total)
    yield from (runs, errors, reasons, stalls, timeouts, slowed, retries, run_seconds, work_seconds, queue_seconds)


def _queues(dispatchers: Sequence[Dispatcher]) -> Iterator[Metric]:
    added = CounterMetricFamily("workqueue_adds", "Keys added.", labels=_QUEUE)
    depth = GaugeMetricFamily("workqueue_depth", "Keys that wait.", labels=_QUEUE)
    unfinished = GaugeMetricFamily("workqueue_unfinished_work_seconds", "Age of all current runs.", labels=_QUEUE)
    longest = GaugeMetricFamily("workqueue_longest_running_processor_seconds", "Oldest run's age.", labels=_QUEUE)
    active = GaugeMetricFamily("controller_runtime_active_workers", "Current runs.", labels=["controller"])
    limit = GaugeMetricFamily("controller_runtime_max_concurrent_reconciles", "Workers.", labels=["controller"])
    for dispatcher in dispatchers:
        name, queue = dispatcher.controller.name, dispatcher.queue
        ages = queue.running_for()
        added.add_metric([name, name], queue.added)
        depth.add_metric([name, name], len(queue))
        unfinished.add_metric([name, name], sum(ages))
        longest.add_metric([name, name], max(ages, default=0))
        active.add_metric([name], len(ages))
        limit.add_metric([name], dispatcher.controller.concurrency)
    yield from (added, depth, unfinished, longest, active, limit)


def _conditions(dispatchers: Sequence[Dispatcher]) -> Iterator[Metric]:
    families: dict[str, ConditionGauge] = {}
    for dispatcher in dispatchers:
        controller, entries = dispatcher.controller, dispatcher.primary.store.entries
        if dispatcher.active and controller.conditions:
            family = families.setdefault(controller.condition_metric, ConditionGauge(controller.condition_metric))
            family.add(controller.resource.kind, (entries[key] for key in entries if dispatcher.holds(Key(*key))))
    yield from families.values()
