"""Give a controller steps, which plugins carry out in their own processes."""

from truing.plugins.host.limits import Limits
from truing.plugins.host.pipeline import Pipeline, Result

__all__ = ["Limits", "Pipeline", "Result"]
