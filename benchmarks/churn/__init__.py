"""One operator with 10,000 topics and 1,000 rules, whose objects come and go under ever new names."""

from benchmarks.churn.running import MINUTES, measure
from benchmarks.measuring import Report


def run(scale: float) -> Report:
    return measure(scale, MINUTES * min(scale, 1))
