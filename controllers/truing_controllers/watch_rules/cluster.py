"""A source cluster: the types that it serves, and the streams from it."""

import asyncio
import contextlib
from collections.abc import Callable

import attrs

from truing.kube import CRDS, Catalog, Client, KubeError
from truing.mirroring.collection import Collection
from truing_controllers.mirror.folder import Folder
from truing_controllers.watch_rules.settings import Settings
from truing_controllers.watch_rules.stream import Stream

_FIRST_PAUSE = 0.25


class Cluster:
    """It dials only once `discover` is called. `on_change` is called when `catalog` or `problem` has changed."""

    def __init__(self, client: Client, settings: Settings, on_change: Callable[["Cluster"], None]) -> None:
        self.client = client
        self.catalog: Catalog | None = None
        self.problem: str | None = None
        self._settings, self._on_change = settings, on_change
        self._streams: dict[Collection, Stream] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping: set[asyncio.Task[None]] = set()
        self._suspicion = asyncio.Event()

    def discover(self) -> None:
        """Reads the types again soon, and keeps them up to date from then on."""
        self._suspicion.set()
        if not self._tasks:
            self._tasks = [asyncio.create_task(self._keep_catalog()), asyncio.create_task(self._notice_crds())]

    def follow(self, collection: Collection, folder: Folder) -> Stream:
        if collection not in self._streams:
            self._streams[collection] = Stream(self.client, collection, self._suspicion.set)
        stream = self._streams[collection]
        stream.folders.add(folder)
        folder.follow(collection, stream)
        return stream

    def unfollow(self, collection: Collection, folder: Folder) -> None:
        """The folder hears no more from this moment on."""
        if stream := self._streams.get(collection):
            stream.folders.discard(folder)
            if not stream.folders:
                task = asyncio.create_task(self._streams.pop(collection).stop())
                self._stopping.add(task)
                task.add_done_callback(self._stopping.discard)

    async def close(self) -> None:
        streams, self._streams = self._streams, {}
        for task in self._tasks:
            task.cancel()
        stops = (stream.stop() for stream in streams.values())
        await asyncio.gather(*self._tasks, *self._stopping, *stops, return_exceptions=True)

    async def _keep_catalog(self) -> None:
        """Discovery lags behind a CRD, so after a suspicion it is read again at growing intervals."""
        pause = _FIRST_PAUSE
        while True:
            if self._suspicion.is_set():
                self._suspicion.clear()
                pause = _FIRST_PAUSE
            before = self.catalog, self.problem
            try:
                self.catalog, self.problem = self._completed(await self.client.discover(refresh=True)), None
            except KubeError as error:
                self.problem = str(error)
            except Exception as error:  # any server that a kubeconfig names may answer, in any shape
                self.problem = f"cannot read the answer to discovery ({type(error).__name__})"
            if before != (self.catalog, self.problem):
                self._on_change(self)
            pause = min(pause * 3, self._settings.retry_interval if self.problem else self._settings.discovery_interval)
            await asyncio.sleep(_FIRST_PAUSE)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._suspicion.wait()

    def _completed(self, catalog: Catalog) -> Catalog:
        """A group that did not answer keeps the types that it had."""
        earlier = self.catalog.resources if self.catalog else ()
        kept = (served for served in earlier if served.resource.api_version in catalog.failed)
        return attrs.evolve(catalog, resources=(*catalog.resources, *kept))

    async def _notice_crds(self) -> None:
        """Without the right to watch CRDs, the regular discovery has to do."""
        while True:
            with contextlib.suppress(KubeError):
                await self._watch_crds()
            await asyncio.sleep(self._settings.retry_interval)

    async def _watch_crds(self) -> None:
        # Not a cache: only the fact of a change matters, and a cluster's CRDs take tens of megabytes.
        listing = await self.client.request("GET", CRDS.path(), query={"limit": 1})
        version = listing.get("metadata", {}).get("resourceVersion")
        async with contextlib.aclosing(
            self.client.watch(CRDS.path(), resourceVersion=version, timeoutSeconds=3600)
        ) as events:
            async for event in events:
                if event.type == "ERROR":
                    return
                self._suspicion.set()
