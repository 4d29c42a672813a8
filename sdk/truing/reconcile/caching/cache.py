"""The objects of one kind, kept in memory and up to date."""

import asyncio
import builtins
from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar, overload

from truing.kube import Client, Json, Resource
from truing.reconcile.caching.informer import (
    WATCH_TIMEOUT,
    Informer,
    Labels,
    Namespaces,
    namespaces_for,
    scope_for,
    selector_for,
)
from truing.reconcile.caching.store import Index
from truing.reconcile.errors import WatchFailed
from truing.reconcile.objects import CachedObject, Kind, read_all, resource_for

T = TypeVar("T")
U = TypeVar("U")


class CacheView(Generic[T]):
    """Reads a cache. Mappings are the cache's own, so do not edit them. Lists leave out what does not parse."""

    def __init__(self, kind: Kind, informer: Informer) -> None:
        self._kind, self._informer = kind, informer

    def __len__(self) -> int:
        return len(self._informer.store.entries)

    @property
    def synced(self) -> bool:
        """Whether a whole list has been read, in every namespace."""
        return all(reflector.synced for reflector in self._informer.reflectors.values())

    @property
    def problem(self) -> WatchFailed | None:
        """Why the cache may be out of date now. Its `__cause__` is the client's error."""
        return next((each.problem for each in self._informer.reflectors.values() if each.problem), None)

    @property
    def resource_version(self) -> str:
        """How far the watch has read; with several namespaces, the one that is furthest behind."""
        return min((each.version for each in self._informer.reflectors.values()), key=lambda text: (len(text), text))

    def subscribe_state(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Calls `listener()` when `synced` or `problem` may have changed, and returns a function that ends that."""
        reflectors = self._informer.reflectors.values()

        def unsubscribe() -> None:
            for reflector in reflectors:
                reflector.state_listeners = [each for each in reflector.state_listeners if each is not listener]

        for reflector in reflectors:
            reflector.state_listeners.append(listener)
        return unsubscribe

    async def wait_synced(self) -> None:
        """Raises WatchFailed if the first list has failed. The cache keeps trying, so this can be called again."""
        await self._informer.wait_synced()

    def get(self, name: str, *, namespace: str = "") -> T | None:
        """Raises ParseError for an object that does not fit the model."""
        entry = self._informer.store.entries.get((namespace, name))
        return None if entry is None else entry.read(self._kind)

    def list(self, *, namespace: str | None = None, labels: Labels = None) -> builtins.list[T]:
        """The matching objects. They are the cache's own, so do not edit them."""
        return read_all(self._informer.store.select(namespace, selector_for(labels)), self._kind)

    def lookup(self, index: Index[U], value: Hashable) -> builtins.list[U]:
        """The objects that `index` files under `value`."""
        return read_all(self._informer.store.lookup(index, [value]), index.kind)

    def subscribe(self, listener: Callable[[T | None, T | None], object]) -> Callable[[], None]:
        """Calls `listener(old, new)` after each change from now on, and returns a function that ends that.

        `old` is None for a new object and `new` for a deleted one, also when only a new list reveals the deletion.
        A version that does not parse counts as absent.
        """

        def tell(old: CachedObject | None, new: CachedObject | None) -> None:
            before, after = (entry.read_or_skip(self._kind) if entry else None for entry in (old, new))
            if before is not None or after is not None:
                listener(before, after)

        def tell_plainly(old: CachedObject | None, new: CachedObject | None) -> None:
            plain(old and old.raw, new and new.raw)

        plain: Callable[[Any, Any], object] = listener
        return self._informer.store.subscribe(tell_plainly if isinstance(self._kind, Resource) else tell)


class Cache(CacheView[T]):
    """A cache of its own, on any cluster's client. `async with` starts it and waits for the first list.

    The server is asked to end each watch within `watch_timeout` seconds; one that outlasts that by 10 s is replaced.
    `managedFields` is dropped after `transform`, which can drop more, though not the name, namespace, UID or version.
    """

    @overload
    def __init__(
        self,
        client: Client,
        kind: type[T],
        *,
        namespaces: Namespaces = None,
        labels: Labels = None,
        fields: str | None = None,
        transform: Callable[[Json], Json] | None = None,
        watch_timeout: float = WATCH_TIMEOUT,
    ) -> None: ...
    @overload
    def __init__(
        self: "Cache[Json]",
        client: Client,
        kind: Resource,
        *,
        namespaces: Namespaces = None,
        labels: Labels = None,
        fields: str | None = None,
        transform: Callable[[Json], Json] | None = None,
        watch_timeout: float = WATCH_TIMEOUT,
    ) -> None: ...
    def __init__(
        self,
        client: Client,
        kind: Kind,
        *,
        namespaces: Namespaces = None,
        labels: Labels = None,
        fields: str | None = None,
        transform: Callable[[Json], Json] | None = None,
        watch_timeout: float = WATCH_TIMEOUT,
    ) -> None:
        scope = scope_for(resource_for(kind), namespaces_for(namespaces), labels, fields)
        super().__init__(kind, Informer(client, scope, watch_timeout=watch_timeout, transform=transform))

    async def __aenter__(self) -> Self:
        self.start()
        try:
            await self.wait_synced()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def start(self) -> None:
        """Starts in the background, and retries every failure until `stop`."""
        self._informer.start()

    async def stop(self) -> None:
        await asyncio.gather(*self._informer.cancel(), return_exceptions=True)
