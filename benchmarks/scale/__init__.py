"""What the operator costs above an idle one, at 10,000 topics and at 1,000 rules, against a tenth of each."""

from benchmarks.scale.growth import run

__all__ = ["run"]
