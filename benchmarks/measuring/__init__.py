"""What all benchmarks share. A benchmark is a module or package beside this one, with `run(scale: float) -> Report`."""

from benchmarks.measuring.api_server import count_writes, create_all, wait_for_all
from benchmarks.measuring.processes import BenchmarkError, Measured, Usage, require
from benchmarks.measuring.report import Report, Target, machine, scaled

__all__ = [
    "BenchmarkError",
    "Measured",
    "Report",
    "Target",
    "Usage",
    "count_writes",
    "create_all",
    "machine",
    "require",
    "scaled",
    "wait_for_all",
]
