"""Asks the lifecycle core about the deletions that a preview has planned."""

import os
import subprocess
import sys
from collections.abc import Iterable

import msgspec
from pulumi.automation import Stack

from pulumi_truing.automation._events import Steps
from pulumi_truing.automation._values import revealed
from truing.errors import TruingError
from truing_provider.lifecycle.reporting.findings import Doomed, Finding, Operation

_FORESEER = "truing_provider.deletions"


def foresee(stack: Stack, resources: Iterable[Steps], findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Findings by URN. Events blind the credentials that a count needs, so they are taken from state."""
    planned = [(each, step.old) for each in resources if each.own_kind for step in each.deletions if step.old]
    if not planned:
        return {}
    exported = (stack.export_stack().deployment or {}).get("resources") or []
    state = {(each["urn"], each.get("id")): each for each in exported}
    replaced = {each.thing for each in findings if each.operation is Operation.REPLACE}
    asked = []
    for resource, old in planned:
        if (stored := state.get((old.urn, old.id))) is None:
            raise TruingError(f"{resource.name!r} is no longer in the stack; was it updated meanwhile?")
        provider_urn, _, provider_id = stored.get("provider", "").rpartition("::")
        provider = state.get((provider_urn, provider_id), {})
        outputs, inputs = revealed(stored.get("outputs", {})), revealed(provider.get("inputs", {}))
        asked.append(Doomed(outputs=outputs, provider_inputs=inputs, replacing=resource.key in replaced))
    foreseen: dict[str, list[Finding]] = {}
    for (resource, _), found in zip(planned, _ask(stack, asked), strict=True):
        foreseen.setdefault(resource.urn, []).extend(found)
    return foreseen


def _ask(stack: Stack, asked: list[Doomed]) -> list[list[Finding]]:
    answer = subprocess.run(
        [sys.executable, "-P", "-m", _FORESEER],
        input=msgspec.json.encode(asked),
        capture_output=True,
        cwd=stack.workspace.work_dir,
        env={**os.environ, **stack.workspace.env_vars},
        check=False,
    )
    if answer.returncode:
        # Only the exception's type: its message could quote state.
        kind = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(":")[0]
        raise TruingError(f"{_FORESEER} ended with {kind or answer.returncode}")
    return msgspec.json.decode(answer.stdout, type=list[list[Finding]])
