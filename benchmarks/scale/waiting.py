"""Waits for many objects, at little cost to the machine."""

import asyncio
from collections.abc import Awaitable, Iterable

from truing.kube import Client, Json, Resource
from truing.reconcile import Cache


async def in_parallel(requests: Iterable[Awaitable[object]]) -> None:
    remaining = iter(requests)

    async def work() -> None:
        for request in remaining:
            await request

    await asyncio.gather(*(work() for _ in range(8)))


def is_ready(obj: Json) -> bool:
    status = obj.get("status", {})
    current = status.get("observedGeneration") == obj["metadata"]["generation"]
    return current and any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions", ()))


async def until_ready(client: Client, resource: Resource, namespace: str, count: int) -> None:
    """Until there are just `count` objects, and all are Ready at their present generation."""
    ready: set[str] = set()

    def note(old: Json | None, new: Json | None) -> None:
        if old:
            ready.discard(old["metadata"]["name"])
        if new and is_ready(new):
            ready.add(new["metadata"]["name"])

    cache = Cache(client, resource, namespaces=namespace)
    cache.subscribe(note)
    async with cache:
        while not len(ready) == len(cache) == count:
            await asyncio.sleep(0.1)
