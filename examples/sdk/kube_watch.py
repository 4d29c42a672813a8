"""Prints the first event of a watch."""

import asyncio

from truing.kube import watch


async def main() -> None:
    async for event in watch("/api/v1/namespaces/default/configmaps", label_selector="app=shop"):
        print(event.type, event.object["metadata"]["name"])
        break


asyncio.run(main())
