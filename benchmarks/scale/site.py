"""The sandbox that the loads run in, and the wait for an operator to catch up with them."""

import asyncio
import resource
from collections.abc import Iterable
from typing import Protocol

from benchmarks.measuring import BenchmarkError, Measured
from truing.testing import Sandbox
from truing.testing.rivvend import find_rivvend

CLUSTERS, BROKERS_EACH = 2, 3
_PATIENCE = 900


class Load(Protocol):
    namespace: str
    title: str
    count: int
    resync: float

    async def declare(self) -> None: ...

    async def disturb(self) -> None: ...

    async def settle(self) -> None:
        """Returns once the operator has caught up."""

    async def verify(self) -> None:
        """Raises BenchmarkError unless the work was done, whatever the objects' status says."""


def new_sandbox(topics: int) -> Sandbox:
    """rivvend keeps up to two files open for each partition, and inherits this process's limit."""
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if find_rivvend() and limit < (needed := 2 * topics // CLUSTERS + 1000):
        raise BenchmarkError(f"rivvend needs {needed:,} open files, and the hard limit is {limit:,}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    return Sandbox(brokers=CLUSTERS * BROKERS_EACH, operator=False, real_brokers=find_rivvend() is not None)


def brokers() -> str:
    return f"{CLUSTERS} clusters of {BROKERS_EACH} {'rivvend' if find_rivvend() else 'stand-in'} brokers"


async def settle(load: Load, operators: Iterable[Measured]) -> None:
    """Gives up if an operator ends."""
    clock = asyncio.get_running_loop().time
    settling, deadline = asyncio.create_task(load.settle()), clock() + _PATIENCE
    try:
        while not (await asyncio.wait([settling], timeout=1))[0]:
            for operator in operators:
                operator.check_running()
            if clock() > deadline:
                await load.verify()
                raise BenchmarkError(f"{load.title}: not all are Ready after {_PATIENCE} s")
        settling.result()
    finally:
        settling.cancel()
