"""The outcome of a check."""

import attrs

from truing.kinds.validation import Problem
from truing_provider.lifecycle.declaration import Declaration


@attrs.frozen
class Failure:
    input: str  # the top-level input at fault; empty when it is the resource as a whole
    message: str


@attrs.frozen
class Checked:
    declared: Declaration
    failures: list[Failure]


def failure_of(declared: Declaration, problem: Problem) -> Failure:
    return Failure(
        str(problem.path[0]) if problem.path else "", declared.scrub(f"{declared}: {declared.tell(problem)}")
    )
