"""One watch on a collection, shared by every operation that reads or waits on its objects.

Unlike an operator's cache, it gives up when it is refused, so that a read can ask by name and a wait can say why.
"""

import asyncio
import contextlib
from collections.abc import Iterator

from truing.kube import ApiError, Client, Gone, Json, KubeError, Resource, Unreachable

# The server ends each watch after this long, so one that stays silent for longer has died.
_WATCH_SECONDS = 45
_SILENCE_SECONDS = 60


class LiveObjects:
    def __init__(self, client: Client, resource: Resource, namespace: str | None) -> None:
        self._client, self._resource, self._namespace = client, resource, namespace
        self._version = 0
        self._listeners: dict[str, set[asyncio.Event]] = {}
        self._answered = asyncio.Event()
        self.objects: dict[str, Json] = {}
        self.trouble: KubeError | None = None  # why `objects` may be out of date
        self._task = asyncio.create_task(self._follow())

    @property
    def given_up(self) -> bool:
        return self._task.done()

    async def is_current(self) -> bool:
        await self._answered.wait()
        return self.trouble is None

    def has_caught_up_with(self, seen: Json) -> bool:
        return self._version >= int(seen["metadata"]["resourceVersion"])

    @contextlib.contextmanager
    def listening(self, name: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever there is news of the named object, or of the watch itself."""
        news = asyncio.Event()
        listeners = self._listeners.setdefault(name, set())
        listeners.add(news)
        try:
            yield news
        finally:
            listeners.discard(news)
            if not listeners:
                del self._listeners[name]

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _follow(self) -> None:
        delay = 0.1
        while True:
            try:
                listing = await self._client.list(self._resource, namespace=self._namespace)
                self.objects = {item["metadata"]["name"]: item for item in listing.items}
                self._version = int(listing.resource_version)
                self._tell_everyone(None)
                while await self._watch():
                    delay = 0.1
                    await asyncio.sleep(delay)
            except Gone:
                pass
            except KubeError as error:
                self._tell_everyone(error)
                passing = isinstance(error, ApiError) and (error.status == 429 or error.status >= 500)
                if not passing and not isinstance(error, Unreachable):
                    return
            await asyncio.sleep(delay)
            delay = min(delay * 2, 3)

    async def _watch(self) -> bool:
        """Follows one connection, and says whether the next can resume from it."""
        events = self._client.watch(
            self._resource.path(self._namespace),
            request_timeout=_SILENCE_SECONDS,
            resourceVersion=self._version,
            timeoutSeconds=_WATCH_SECONDS,
            allowWatchBookmarks=True,
        )
        async with contextlib.aclosing(events):
            async for event in events:
                if event.type == "ERROR":
                    return False
                metadata = event.object["metadata"]
                self._version = int(metadata["resourceVersion"])
                if event.type == "BOOKMARK":
                    continue
                if event.type == "DELETED":
                    self.objects.pop(metadata["name"], None)
                else:
                    self.objects[metadata["name"]] = event.object
                for news in self._listeners.get(metadata["name"], ()):
                    news.set()
        return True

    def _tell_everyone(self, trouble: KubeError | None) -> None:
        self.trouble = trouble
        self._answered.set()
        for listeners in self._listeners.values():
            for news in listeners:
                news.set()
