"""The front for a report's deletions, about which the engine asks no provider at preview.

It runs as a program, so that it has a provider's environment, and through that the claims of the finished preview.
It reads a JSON list of `Doomed` from standard input,
and prints a list of findings for each.
"""

import asyncio
import contextvars
import sys

import msgspec

from truing.errors import TruingError
from truing.kinds.risk import Risk
from truing_provider.findings import Doomed, Finding, Operation
from truing_provider.lifecycle import state
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.journal import Journal

_AT_ONCE = 16
_FOUND: contextvars.ContextVar[list[Finding]] = contextvars.ContextVar("found")


async def decide_all(resources: list[Doomed]) -> list[list[Finding]]:
    core = Lifecycle(lambda *_: None, Journal(lambda finding: _FOUND.get().append(finding)))
    slots = asyncio.Semaphore(_AT_ONCE)

    async def findings_for(doomed: Doomed) -> list[Finding]:
        _FOUND.set([])
        try:
            async with slots:
                await core.plan_deletion(state.recorded_from(doomed.outputs, doomed.provider_inputs))
        except TruingError as error:
            return [Finding(operation=Operation.DELETE, risk=Risk.DATA_LOSS, refusals=(str(error),))]
        return _FOUND.get()

    try:
        return await asyncio.gather(*map(findings_for, resources))
    finally:
        await core.close()


if __name__ == "__main__":
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Doomed])
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(decide_all(asked))))
