"""A cache by itself, without an operator."""

from truing.kube import CONFIG_MAPS, Client
from truing.reconcile import Cache


async def names_of_config_maps(client: Client, namespace: str) -> list[str]:
    async with Cache(client, CONFIG_MAPS, namespaces=namespace, labels="app=shop") as cache:
        cache.subscribe(lambda old, new: print("deleted" if new is None else "changed"))
        return [each["metadata"]["name"] for each in cache.list()]
