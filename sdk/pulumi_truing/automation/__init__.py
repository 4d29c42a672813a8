"""Previews, drift checks and guarded updates of any Automation API stack, as typed plans.

Options such as `target` and `refresh` mean what they do in Pulumi's `Stack.up`, but `refresh` is on by default.
`allow_data_loss` takes the names of topics, or True for all, and replaces `TRUING_ALLOW_DATA_LOSS` for that call. The
callbacks run on other threads. No function changes the stack's workspace or the environment, so threads can work on
different stacks at once.
"""

from pulumi_truing.automation import many
from pulumi_truing.automation._drift import drift
from pulumi_truing.automation._errors import NotApproved, OperationFailed, PlanError, PreviewFailed, Refused
from pulumi_truing.automation._operations import destroy, preview, preview_destroy, refresh, up
from pulumi_truing.automation._outcome import Cause, Failure, Outcome, Progress, Status
from pulumi_truing.automation._plan import Entry, Plan, Result, Verdict
from pulumi_truing.automation._report import Report, StackReport
from truing.brokers.permissions import GainedAccess, LostAccess
from truing.kinds.risk import Risk
from truing_provider.seam import FieldChange, Idle, Impact, Mirrored, Operation, Undeclared, Unread

__all__ = [
    "Cause",
    "Entry",
    "Failure",
    "FieldChange",
    "GainedAccess",
    "Idle",
    "Impact",
    "LostAccess",
    "Mirrored",
    "NotApproved",
    "Operation",
    "OperationFailed",
    "Outcome",
    "Plan",
    "PlanError",
    "PreviewFailed",
    "Progress",
    "Refused",
    "Report",
    "Result",
    "Risk",
    "StackReport",
    "Status",
    "Undeclared",
    "Unread",
    "Verdict",
    "destroy",
    "drift",
    "many",
    "preview",
    "preview_destroy",
    "refresh",
    "up",
]
