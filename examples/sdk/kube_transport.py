"""A transport of your own, which here plays a recorded watch."""

import asyncio

from truing.kube import Request, Response, watch


class Recording:
    async def send(self, request: Request) -> Response:
        return Response(200, body='{"type": "ADDED", "object": {"metadata": {"name": "recorded"}}}\n')


async def main() -> None:
    async for event in watch("/api/v1/configmaps", transport=Recording()):
        print(event.type, event.object["metadata"]["name"])


asyncio.run(main())
