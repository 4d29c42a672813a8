"""A stand-in for an operator, which calls each topic Ready a fixed time after it appears."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator

from truing.kinds import RivvenTopic, resource_of
from truing.kube import ApiError, Client, Connection, Json
from truing.testing import Sandbox

_TOPICS = resource_of(RivvenTopic)


@contextlib.contextmanager
def ready_after(sandbox: Sandbox, namespace: str, *, seconds: float) -> Iterator[None]:
    async def report(client: Client, topic: Json) -> None:
        await asyncio.sleep(seconds)
        metadata = topic["metadata"]
        ready = {"type": "Ready", "status": "True", "reason": "TopicReady", "message": "it is ready"}
        conditions = [ready | {"lastTransitionTime": metadata["creationTimestamp"]}]
        status = {"phase": "Ready", "observedGeneration": metadata["generation"], "conditions": conditions}
        await client.patch(_TOPICS, metadata["name"], {"status": status}, namespace=namespace, subresource="status")

    async def follow() -> None:
        async with Client(Connection.load(sandbox.kubeconfig)) as client, asyncio.TaskGroup() as reports:
            # From the server's cache: asked for the very latest, it may end the watch when that lags.
            async for event in client.watch(_TOPICS.path(namespace), request_timeout=None, resourceVersion="0"):
                if event.type == "ERROR":
                    raise ApiError.from_status(event.object)
                if event.type == "ADDED":
                    reports.create_task(report(client, event.object))

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        following = loop.create_task(follow())
        thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([following]),))
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(following.cancel)
            thread.join()
            if not following.cancelled():
                following.result()
