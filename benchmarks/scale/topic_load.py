"""A namespace of RivvenTopics, and the check that the brokers hold just those."""

import asyncio
import itertools
import random

from benchmarks.measuring import BenchmarkError
from benchmarks.scale.site import BROKERS_EACH, CLUSTERS
from benchmarks.scale.waiting import in_parallel, until_ready
from truing.brokers import BrokerAccess, connect
from truing.kinds import RivvenCluster, RivvenTopic, resource_of
from truing.kube import Client
from truing.testing import Sandbox

TOPICS = resource_of(RivvenTopic)
_DAY = 86_400_000


class TopicLoad:
    """The topics go to the clusters in turn."""

    resync = 120.0

    def __init__(self, sandbox: Sandbox, client: Client, namespace: str, count: int) -> None:
        self.namespace, self.count, self.title = namespace, count, f"{count:,} topics"
        self._clusters, self._client = _batches(sandbox.broker_addresses, BROKERS_EACH), client
        self._retentions: dict[str, int] = {}
        self._numbers, self._random = itertools.count(), random.Random(0)

    async def declare(self) -> None:
        kind = resource_of(RivvenCluster)
        for number, brokers in enumerate(self._clusters):
            metadata = {"name": f"cluster-{number}", "namespace": self.namespace}
            await self._client.create(kind, {"metadata": metadata, "spec": {"replicas": len(brokers)}})
            status = {"phase": "Running", "readyReplicas": len(brokers), "brokerEndpoints": brokers}
            await self._client.patch(
                kind, metadata["name"], {"status": status}, namespace=self.namespace, subresource="status"
            )
        await in_parallel(self._create() for _ in range(self.count))

    async def replace_one(self) -> None:
        name = self._random.choice(list(self._retentions))
        del self._retentions[name]
        await self._client.delete(TOPICS, name, namespace=self.namespace)
        await self._create()

    async def edit_one(self) -> None:
        await self._edit(self._random.choice(list(self._retentions)))

    async def disturb(self) -> None:
        """Edits the topic that an operator comes to last, so that the end of its first pass can be seen."""
        await self._edit(max(self._retentions))

    async def settle(self) -> None:
        await until_ready(self._client, TOPICS, self.namespace, self.count)

    async def verify(self) -> None:
        for number, address in ((number, each) for number, brokers in enumerate(self._clusters) for each in brokers):
            wanted = {name for name in self._retentions if _cluster_of(name) == number}
            broker = connect(BrokerAccess(brokers=(address,)))
            try:
                found = {name for name in await broker.list_topics() if name.startswith(self.namespace)}
                if wrong := found ^ wanted:
                    raise BenchmarkError(f"{address} lacks or still has {len(wrong)} topics, such as {min(wrong)}")
                for names in _batches(sorted(found), 200):
                    for name, state in zip(names, await asyncio.gather(*map(broker.describe, names)), strict=True):
                        if state is None or state.copies[0].config["retention.ms"] != str(self._retentions[name]):
                            raise BenchmarkError(f"the topic {name} on {address} does not have its retention")
            finally:
                await broker.close()

    async def _create(self) -> None:
        name = f"{self.namespace}-{next(self._numbers):06}"
        cluster = {"name": f"cluster-{_cluster_of(name)}"}
        spec = {"clusterRef": cluster, "partitions": 1, "config": {"retentionMs": _DAY}}
        await self._client.create(TOPICS, {"metadata": {"name": name, "namespace": self.namespace}, "spec": spec})
        self._retentions[name] = _DAY

    async def _edit(self, name: str) -> None:
        self._retentions[name] += _DAY
        patch = {"spec": {"config": {"retentionMs": self._retentions[name]}}}
        await self._client.patch(TOPICS, name, patch, namespace=self.namespace)


def _cluster_of(name: str) -> int:
    return int(name.rpartition("-")[2]) % CLUSTERS


def _batches(names: list[str], size: int) -> list[list[str]]:
    return [names[start : start + size] for start in range(0, len(names), size)]
