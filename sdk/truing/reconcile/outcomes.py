"""How a run ends. Exactly one of these decides the object's conditions, and when it runs again."""

import math
import re

import attrs

from truing.reconcile.errors import ReconcileError

_REASON = re.compile(r"[A-Za-z]([A-Za-z0-9_,:]{0,1022}[A-Za-z0-9_])?")


def check_reason(reason: str) -> None:
    if not isinstance(reason, str) or not _REASON.fullmatch(reason):
        raise ReconcileError("a reason is one CamelCase word, such as SecretNotFound; a sentence goes in the message")


@attrs.frozen
class _Outcome:
    reason: str
    message: str = ""
    requeue_after: float | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_reason(self.reason)
        if self.requeue_after is not None and not 0 <= self.requeue_after < math.inf:
            raise ReconcileError(f"requeue_after must be 0 or more seconds, not {self.requeue_after}")


@attrs.frozen
class Ready(_Outcome):
    """The world matches the spec. Returning None means the same."""

    reason: str = "Succeeded"
    message: str = ""


@attrs.frozen
class Progressing(_Outcome):
    """Not there yet, and nothing is wrong. It runs again when something that it read changes."""


@attrs.frozen
class Stalled(_Outcome):
    """It cannot get there until someone changes something, so it is not retried."""


@attrs.frozen
class Failed(_Outcome):
    """Something went wrong that may pass, so it is retried with backoff. An exception means the same."""


Outcome = Ready | Progressing | Stalled | Failed


class Stop(Exception):
    """Ends a run with an outcome from inside a nested call: `raise Stop(Stalled("SecretNotFound", ...))`."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome
