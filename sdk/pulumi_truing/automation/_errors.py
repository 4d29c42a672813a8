"""Why a stack was not brought up to date."""

from pulumi_truing.automation._plan import Plan
from truing.errors import TruingError


class OperationFailed(TruingError):
    """Pulumi's `up`, `refresh` or `destroy` failed, perhaps after some writes."""


class PlanError(TruingError):
    """`up` stopped at its preview, and wrote nothing. `plan` is that preview."""

    def __init__(self, message: str, plan: Plan) -> None:
        super().__init__(message)
        self.plan = plan


class PreviewFailed(PlanError):
    """The preview did not finish."""


class Refused(PlanError):
    """A change is refused."""


class NotApproved(PlanError):
    """The changes are no longer the approved ones."""
