"""Owners come and go, and the operator is left as it was."""

import asyncio
import gc
import os
from pathlib import Path

from tests.plugins.gadgets import GADGETS, owned_by, pipeline_of, step
from tests.reconcile.tap import Tap
from truing.kube import CONFIG_MAPS, Client, Connection, Resource
from truing.plugins.host.observing import Observer
from truing.reconcile import Context
from truing.testing.waiting import async_eventually

ACCOUNTS = Resource("", "v1", "ServiceAccount", "serviceaccounts")
OWNERS, OWNERS_OF_A_PRIMARY = 1000, 50


def open_files(pid):
    """Without TCP: idle connections to the API server are kept for a while, and the busy ones are the watches."""
    tcp = {f"socket:[{line.split()[9]}]" for line in Path("/proc/self/net/tcp").read_text().splitlines()[1:]}
    found = 0
    for each in Path(f"/proc/{pid}/fd").iterdir():
        try:
            found += each.readlink().name not in tcp
        except FileNotFoundError:
            continue
    return found


async def test_a_thousand_owners_leave_no_watch_task_or_file_behind(sandbox, here, kube):
    """Each owner is reported on through a primary and its secondary. One primary has many owners, to save writes."""

    async def come_and_go(count):
        async def create(index):
            async with turns:
                return await here.gadget(f"g{index}")

        def all_reported():
            reports = [each.get("status", {}).get("watched", {}) for each in operator.cache(GADGETS).list()]
            return sum(len(each.get("objects", ())) == 2 for each in reports) == count

        owners = await asyncio.gather(*map(create, range(count)))
        for start in range(0, count, OWNERS_OF_A_PRIMARY):
            some = [owned_by(each)["ownerReferences"][0] for each in owners[start : start + OWNERS_OF_A_PRIMARY]]
            data = {"kind": "ServiceAccount", "name": "secondary"}
            await here.create(CONFIG_MAPS, f"primary-{start}", {"ownerReferences": some}, data=data)
        await async_eventually(all_reported, 400)
        assert tap.open_watches == 4
        pid = operator.cache(GADGETS).list()[0]["status"]["watched"]["objects"][0]["properties"]["pid"]
        for resource in (GADGETS, CONFIG_MAPS):
            await kube.request("DELETE", resource.path(here.name))
        await async_eventually(lambda: tap.open_watches == 1, 400)
        return pid

    def counts():
        gc.collect()
        return {
            "watches": tap.open_watches,
            "tasks": len(asyncio.all_tasks()),
            "files": open_files(os.getpid()),
            "files of the plugin": open_files(pid),
            "state": sum(type(each) in (Observer, Context) for each in gc.get_objects()),
        }

    def as_before():
        assert all(count <= before[name] for name, count in counts().items()), (before, counts())
        return True

    connection, turns = Connection.load(sandbox.kubeconfig), asyncio.Semaphore(16)
    tap = Tap(connection)
    await here.create(ACCOUNTS, "secondary")
    async with (
        Client(connection, transport=tap) as client,
        here.operating(
            pipeline_of(step("test.watching"), ping_interval=600),
            status_field="watched",
            client=client,
            conditions=False,
        ) as operator,
    ):
        pid = await come_and_go(1)  # so that the plugin has started
        before = counts()
        assert await come_and_go(OWNERS) == pid
        await async_eventually(as_before)
    await tap.inner.close()
