"""What counts as flat. The run is cut into six windows, of which the first is warm-up."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.measuring import Target

WINDOWS = 6
_PERCENT = 2


class Sample(NamedTuple):
    minute: float
    megabytes: float
    descriptors: int
    work_megabytes: float
    cpu_seconds: float


def windows(samples: Sequence[Sample]) -> list[Sequence[Sample]]:
    size = len(samples) // WINDOWS
    return [samples[number * size : (number + 1) * size] for number in range(WINDOWS)]


def flatness(samples: Sequence[Sample]) -> list[Target]:
    _, first, *_, last = cut = windows(samples)
    warm = [sample for window in cut[1:] for sample in window]
    minutes, memory = [sample.minute for sample in warm], [sample.megabytes for sample in warm]
    trend = statistics.linear_regression(minutes, memory).slope * (minutes[-1] - minutes[0]) / statistics.mean(memory)

    def rise(field: str) -> float:
        early, late = (statistics.median(getattr(sample, field) for sample in window) for window in (first, last))
        return float(100 * (late / early - 1))

    return [
        Target("Memory: rise of the fitted line after warm-up, %", 100 * trend, at_most=_PERCENT),
        Target("Memory: last window above the first after warm-up, %", rise("megabytes"), at_most=_PERCENT),
        Target("Descriptors: last window above the first after warm-up, %", rise("descriptors"), at_most=_PERCENT),
    ]
