"""Applies a ConfigMap, and lists it by its label."""

import asyncio

from truing.kube import CONFIG_MAPS, Client


async def main() -> None:
    async with Client() as kube:
        metadata = {"name": "settings", "namespace": "default", "labels": {"app": "shop"}}
        applied = await kube.apply(CONFIG_MAPS, {"metadata": metadata, "data": {"colour": "green"}})
        listing = await kube.list(CONFIG_MAPS, namespace="default", label_selector="app=shop")
        print(applied["data"], len(listing.items))


asyncio.run(main())
