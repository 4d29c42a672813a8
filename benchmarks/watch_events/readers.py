"""READER NAMESPACE COUNT: prints one reader's events per CPU second, the best of some rounds.

A watch from resource version 0 starts with an event for each existing object, so all readers get the same stream.
"""

import asyncio
import contextlib
import gc
import ssl
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

import aiohttp
import msgspec
from kubernetes.aio import client as official_client
from kubernetes.aio import config, watch

from truing.kube import CONFIG_MAPS, Client, Listing
from truing.reconcile import Cache

Round = Callable[[], Awaitable[None]]


@contextlib.asynccontextmanager
async def bare(namespace: str, count: int, keep: bool = False) -> AsyncIterator[Round]:
    """The limit: whole chunks, the SDK's own decoder, and no checks."""
    settings = official_client.Configuration()
    await config.load_kube_config(client_configuration=settings)
    tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    if settings.cert_file:
        tls.load_cert_chain(settings.cert_file, settings.key_file)
    headers = [("Authorization", token) for token in settings.api_key.values()]
    url, decode = f"{settings.host}{CONFIG_MAPS.path(namespace)}?watch=true&resourceVersion=0", msgspec.json.decode

    async def read() -> None:
        seen, rest, kept = 0, b"", {}
        async with session.get(url, ssl=tls, raise_for_status=True) as response:
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    obj = decode(line)["object"]
                    if keep:
                        del obj["metadata"]["managedFields"]
                        kept[obj["metadata"]["name"]] = obj
                    seen += 1
                if seen >= count:
                    return
        raise EOFError("the watch ended early")

    async with aiohttp.ClientSession(headers=headers, read_bufsize=1 << 18) as session:
        yield read


def bare_keeping(namespace: str, count: int) -> contextlib.AbstractAsyncContextManager[Round]:
    return bare(namespace, count, keep=True)


@contextlib.asynccontextmanager
async def client(namespace: str, count: int) -> AsyncIterator[Round]:
    async def read() -> None:
        await _take(kube.watch(CONFIG_MAPS.path(namespace), resourceVersion="0"), count)

    async with Client() as kube:
        yield read


class _EmptyAtFirst(Client):
    """Makes a cache take every object from its watch."""

    async def pages(self, *args: Any, **options: Any) -> AsyncGenerator[Listing, None]:
        yield Listing([], "0")

    def watch(self, path: str, /, **query: Any) -> Any:
        del query["allowWatchBookmarks"]  # from version 0, that would ask for a streamed list
        return super().watch(path, **query)


@contextlib.asynccontextmanager
async def cache(namespace: str, count: int) -> AsyncIterator[Round]:
    async def read() -> None:
        seen, done = 0, asyncio.Event()

        def note(old: object, new: object) -> None:
            nonlocal seen
            seen += 1
            if seen == count:
                done.set()

        config_maps = Cache(kube, CONFIG_MAPS, namespaces=namespace)
        config_maps.subscribe(note)
        async with config_maps:
            await done.wait()

    async with _EmptyAtFirst() as kube:
        yield read


@contextlib.asynccontextmanager
async def official(namespace: str, count: int) -> AsyncIterator[Round]:
    async def read() -> None:
        # return_type="object" keeps plain mappings, which is its fastest way.
        async with watch.Watch(return_type="object") as watcher:
            listing = official_client.CoreV1Api(api).list_namespaced_config_map
            await _take(watcher.stream(listing, namespace, resource_version="0"), count)

    await config.load_kube_config()
    async with official_client.ApiClient() as api:
        yield read


async def _take(events: AsyncIterator[object], count: int) -> None:
    seen = 0
    async for _ in events:
        seen += 1
        if seen == count:
            return
    raise EOFError("the watch ended early")


async def main(reader: str, namespace: str, count: int) -> None:
    times = []
    async with globals()[reader](namespace, count) as read:
        for _ in range(4):
            gc.collect()
            started = time.process_time()
            await asyncio.wait_for(read(), 120)
            times.append(time.process_time() - started)
    print(count / min(times))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
