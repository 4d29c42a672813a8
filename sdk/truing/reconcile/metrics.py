"""Prometheus metrics, under controller-runtime's names where it has them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from truing.reconcile.condition_gauge import ConditionGauge
from truing.reconcile.objects import Key
from truing.reconcile.outcomes import Failed, Outcome, Stalled
from truing.reconcile.pool import Pool

if TYPE_CHECKING:
    from truing.reconcile.dispatcher import Dispatcher

_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_QUEUE = ("name", "controller")


class Metrics(Collector):
    """Gauges are read off the queues and caches at each scrape, so none outlives what it describes."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, doc: str, *labels: str) -> Counter:
            return Counter(name, doc, labels or ("controller",), registry=registry)

        def histogram(name: str, doc: str, *labels: str) -> Histogram:
            return Histogram(name, doc, labels, registry=registry, buckets=_BUCKETS)

        self.runs = counter("controller_runtime_reconcile_total", "Runs, by result.", "controller", "result")
        self.errors = counter("controller_runtime_reconcile_errors_total", "Runs that failed.")
        self.stalls = counter("controller_runtime_terminal_reconcile_errors_total", "Runs that stalled.")
        self.timeouts = counter("controller_runtime_reconcile_timeouts_total", "Runs that took too long.")
        self.slowed = counter("truing_reconcile_self_triggered_total", "Runs delayed for triggering themselves.")
        self.retries = counter("workqueue_retries_total", "Runs put back after a failure.", *_QUEUE)
        self.run_seconds = histogram("controller_runtime_reconcile_time_seconds", "Time per run.", "controller")
        self.work_seconds = histogram("workqueue_work_duration_seconds", "Time per run.", *_QUEUE)
        self.queue_seconds = histogram("workqueue_queue_duration_seconds", "Time waited for a worker.", *_QUEUE)
        self.dispatchers: list[Dispatcher] = []
        self.pool: Pool | None = None
        self.holdings: Callable[[], dict[str, bool]] = dict
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._conditions()
        healthy = GaugeMetricFamily("truing_watch_healthy", "Whether a watch is up to date.", labels=["watch"])
        for replica in self.pool or ():
            for reflector in replica.reflectors.values():
                healthy.add_metric([reflector.name], reflector.synced and not reflector.problem)
        yield healthy
        if holdings := self.holdings():
            leading = GaugeMetricFamily("leader_election_master_status", "Whether this replica leads.", labels=["name"])
            for lease, held in holdings.items():
                leading.add_metric([lease], held)
            yield leading

    def _queues(self) -> Iterator[Metric]:
        added = CounterMetricFamily("workqueue_adds", "Keys added.", labels=_QUEUE)
        depth = GaugeMetricFamily("workqueue_depth", "Keys that wait.", labels=_QUEUE)
        unfinished = GaugeMetricFamily("workqueue_unfinished_work_seconds", "Age of all current runs.", labels=_QUEUE)
        longest = GaugeMetricFamily("workqueue_longest_running_processor_seconds", "Oldest run's age.", labels=_QUEUE)
        active = GaugeMetricFamily("controller_runtime_active_workers", "Current runs.", labels=["controller"])
        limit = GaugeMetricFamily("controller_runtime_max_concurrent_reconciles", "Workers.", labels=["controller"])
        for dispatcher in self.dispatchers:
            name, queue = dispatcher.controller.name, dispatcher.queue
            ages = queue.running_for()
            added.add_metric([name, name], queue.added)
            depth.add_metric([name, name], len(queue))
            unfinished.add_metric([name, name], sum(ages))
            longest.add_metric([name, name], max(ages, default=0))
            active.add_metric([name], len(ages))
            limit.add_metric([name], dispatcher.controller.concurrency)
        yield from (added, depth, unfinished, longest, active, limit)

    def _conditions(self) -> Iterator[Metric]:
        families: dict[str, ConditionGauge] = {}
        for dispatcher in self.dispatchers:
            controller, entries = dispatcher.controller, dispatcher.primary.store.entries
            if dispatcher.active and controller.conditions:
                family = families.setdefault(controller.condition_metric, ConditionGauge(controller.condition_metric))
                family.add(controller.resource.kind, (entries[key] for key in entries if dispatcher.holds(Key(*key))))
        yield from families.values()


class ControllerMetrics:
    def __init__(self, metrics: Metrics, name: str) -> None:
        self._results = {result: metrics.runs.labels(name, result) for result in ("success", "error", "requeue_after")}
        self._errors, self._stalls = metrics.errors.labels(name), metrics.stalls.labels(name)
        self._timeouts, self._retries = metrics.timeouts.labels(name), metrics.retries.labels(name, name)
        self._run_seconds, self._work_seconds = (
            metrics.run_seconds.labels(name),
            metrics.work_seconds.labels(name, name),
        )
        self.queue_seconds = metrics.queue_seconds.labels(name, name)
        self.slowed = metrics.slowed.labels(name)

    def record(self, outcome: Outcome, seconds: float) -> None:
        self._run_seconds.observe(seconds)
        self._work_seconds.observe(seconds)
        if isinstance(outcome, Failed | Stalled):
            self._results["error"].inc()
            self._errors.inc()
            (self._retries if isinstance(outcome, Failed) else self._stalls).inc()
            if outcome.reason == "TimedOut":
                self._timeouts.inc()
        else:
            self._results["success" if outcome.requeue_after is None else "requeue_after"].inc()
