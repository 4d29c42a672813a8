"""Counts a controller's runs. They are plain numbers, so an operator that nobody scrapes loads no metrics library."""

import bisect
from collections import Counter

from truing.reconcile.outcomes import Failed, Outcome, Stalled

BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0)
MOST_REASONS = 100  # A reconciler chooses its reasons, and might make a new one in each run.


class Durations:
    """`counts` has how many fell into each of BUCKETS, and last how many took longer."""

    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS) + 1)
        self.total = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect.bisect_left(BUCKETS, seconds)] += 1
        self.total += seconds


class Statistics:
    """`errors` counts the runs that failed or stalled, by outcome and reason."""

    def __init__(self) -> None:
        self.succeeded = self.requeued = self.failed = self.stalled = self.timed_out = self.slowed = 0
        self.running, self.queued = Durations(), Durations()
        self.errors = Counter[tuple[str, str]]()

    def record(self, outcome: Outcome, seconds: float) -> None:
        self.running.observe(seconds)
        if isinstance(outcome, Failed | Stalled):
            name = "Failed" if isinstance(outcome, Failed) else "Stalled"
            fits = (name, outcome.reason) in self.errors or len(self.errors) < MOST_REASONS
            self.errors[name, outcome.reason if fits else "Other"] += 1
        if isinstance(outcome, Failed):
            self.failed += 1
            self.timed_out += outcome.reason == "TimedOut"
        elif isinstance(outcome, Stalled):
            self.stalled += 1
        elif outcome.requeue_after is None:
            self.succeeded += 1
        else:
            self.requeued += 1
