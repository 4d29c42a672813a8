"""One Secret changes, and 10 of 5,000 objects depend on it."""

import asyncio
import time

from benchmarks.measuring import Report, Target, create_all, scaled
from truing.kube import CONFIG_MAPS, SECRETS, Client, Connection, Json
from truing.reconcile import Context, Controller, Operator
from truing.testing import Sandbox
from truing.testing.waiting import async_eventually

READERS = 10


def run(scale: float) -> Report:
    secrets = max(2, scaled(500, scale))
    count = secrets * READERS
    with Sandbox(brokers=0, crds=[], operator=False) as sandbox:
        namespace = sandbox.new_namespace()
        create_all(sandbox, SECRETS, ({"metadata": {"name": f"s{n}", "namespace": namespace}} for n in range(secrets)))
        readers = (
            {"metadata": {"name": f"c{n}", "namespace": namespace}, "data": {"secret": f"s{n % secrets}"}}
            for n in range(count)
        )
        create_all(sandbox, CONFIG_MAPS, readers)
        at_start, runs, seconds = asyncio.run(_change_one(sandbox, namespace))
    return Report(
        f"One Secret changes: {READERS} of {count:,} objects read it",
        ("Runs at the start", "Runs after the change", "CPU ms, from the write to a second after the last run"),
        [(at_start, len(runs), seconds * 1000)],
        [
            Target("Runs", len(runs), at_least=READERS, at_most=READERS),
            Target("Runs of objects that read another Secret", sum(secret != "s0" for secret in runs), at_most=0),
        ],
    )


async def _change_one(sandbox: Sandbox, namespace: str) -> tuple[int, list[str], float]:
    runs: list[str] = []

    async def reconcile(reader: Json, ctx: Context) -> None:
        await ctx.get(SECRETS, reader["data"]["secret"])
        runs.append(reader["data"]["secret"])

    controller = Controller(CONFIG_MAPS, reconcile)
    async with (
        Client(Connection.load(sandbox.kubeconfig)) as client,
        Operator(controller, client=client, namespaces=namespace),
    ):
        await controller.first_pass()
        at_start, started = len(runs), time.process_time()
        await client.patch(SECRETS, "s0", {"stringData": {"key": "rotated"}}, namespace=namespace)
        await async_eventually(lambda: len(runs) >= at_start + READERS)
        await asyncio.sleep(1)  # room for runs that should not come
        return at_start, runs[at_start:], time.process_time() - started
