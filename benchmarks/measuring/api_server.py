"""Fills the sandbox's API server, waits on it, and reads its own count of writes."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measuring.processes import BenchmarkError, Measured
from truing.kube import Client, Connection, Json, Resource
from truing.reconcile import Cache
from truing.testing import Sandbox

_WRITE_VERBS = {"POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"}


def count_writes(sandbox: Sandbox) -> Counter[str]:
    """Write requests so far by plural, subresources included, also those that were refused or changed nothing.

    Subtract an earlier count from a later one. The control plane itself writes `leases`.
    """
    lines = sandbox.kubectl("get", "--raw", "/metrics").splitlines()
    wanted = "\n".join(line for line in lines if line.startswith("apiserver_request_total{"))
    writes: Counter[str] = Counter()
    for family in text_string_to_metric_families(wanted):
        for sample in family.samples:
            if sample.labels["verb"] in _WRITE_VERBS and not sample.labels["dry_run"]:
                writes[sample.labels["resource"]] += int(sample.value)
    return writes


def create_all(sandbox: Sandbox, resource: Resource, objects: Iterable[Json]) -> None:
    async def create() -> None:
        async with Client(Connection.load(sandbox.kubeconfig), max_connections=8) as client:
            await asyncio.gather(*(client.create(resource, obj) for obj in objects))

    asyncio.run(create())


def wait_for_all(
    sandbox: Sandbox,
    resource: Resource,
    done: Callable[[Json], object],
    *,
    namespace: str | None = None,
    program: Measured | None = None,
    timeout: float = 1800,
) -> None:
    """Returns when `done` holds for every object. It watches, to add little load, and gives up if `program` ends."""

    async def wait() -> None:
        async with (
            Client(Connection.load(sandbox.kubeconfig)) as client,
            Cache(client, resource, namespaces=namespace) as cache,
            asyncio.timeout(timeout),
        ):
            while not all(map(done, cache.list())):
                if program:
                    program.check_running()
                await asyncio.sleep(0.2)

    try:
        asyncio.run(wait())
    except TimeoutError:
        raise BenchmarkError(f"the {resource.plural} were not all done after {timeout:g} s") from None
