"""Previews, drift checks and guarded updates of any Automation API stack, as typed plans."""

from pulumi_truing.automation._errors import NotApproved, OperationFailed, PlanError, PreviewFailed, Refused
from pulumi_truing.automation._operations import destroy, drift, preview, refresh, up
from pulumi_truing.automation._plan import Entry, Plan, Verdict
from truing.brokers.permissions import LostAccess
from truing.kinds.risk import Risk
from truing_provider.seam import FieldChange, Impact, Mirrored, Operation, Undeclared, Unread

__all__ = [
    "Entry",
    "FieldChange",
    "Impact",
    "LostAccess",
    "Mirrored",
    "NotApproved",
    "Operation",
    "OperationFailed",
    "Plan",
    "PlanError",
    "PreviewFailed",
    "Refused",
    "Risk",
    "Undeclared",
    "Unread",
    "Verdict",
    "destroy",
    "drift",
    "preview",
    "refresh",
    "up",
]
