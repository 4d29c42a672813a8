"""Whoever else works on the cluster, the brokers and the repository. Nothing here passes a proxy."""

import asyncio
import collections
import contextlib
import itertools

from tests.faults.campaign.schedule import HOUR
from truing.brokers import BrokerError
from truing.brokers.ownership import TOPICS, claim_of
from truing.brokers.planning import plan_topic, wanted_topic
from truing.kube import CONFIG_MAPS, NotFound


class Outsider:
    """Each act says whether it was done. None destroys a message, so only the product can lose one."""

    def __init__(self, stage):
        self._stage, self._kube, self._numbers = stage, stage.kube, itertools.count()
        self.messages = collections.defaultdict(set)
        """What the brokers acknowledged, by topic."""
        self.condemned = set()
        """Topics whose deletion someone asked for while they were empty. It may come at any time."""
        self.tampered = set()
        self._rivals = set()
        self._lock = None

    async def publish(self, name):
        if name in self.condemned or await self._stage.client_of(name).describe(name) is None:
            return False
        with contextlib.suppress(BrokerError):
            await self._stage.client_of(name).publish(name, value := b"message %d" % next(self._numbers))
            self.messages[name].add(value)
            return True

    async def change_on_brokers(self, name):
        client = self._stage.client_of(name)
        if name in self.condemned or (state := await client.describe(name)) is None:
            return False
        self.tampered.add(name)
        wanted = wanted_topic(name, {"partitions": state.partitions, "config": {"retentionMs": 1000 * HOUR}})
        with contextlib.suppress(BrokerError):  # the operator may be at work on it
            await client.apply(plan_topic(wanted, state, client.capabilities))
            return True

    async def delete_on_a_broker(self, name):
        if name in self.messages:
            return False
        self.tampered.add(name)
        await self._stage.client_of(name, one_broker=True).delete(name)
        return True

    async def edit_object(self, name):
        self.tampered.add(name)
        with contextlib.suppress(NotFound):
            patch = {"spec": {"config": {"retentionMs": 2000 * HOUR, "cleanupPolicy": "compact"}}}
            return await self._kube.patch(TOPICS, name, patch, namespace=self._stage.namespace)

    async def delete_object(self, name):
        if name in self.messages:
            return False
        self.condemned.add(name)
        with contextlib.suppress(NotFound):
            return await self._kube.delete(TOPICS, name, namespace=self._stage.namespace)

    async def rival_object(self, name):
        owner = await self._kube.find(TOPICS, name, namespace=self._stage.namespace)
        if name not in self.messages or name in self._rivals or not (owner and claim_of(owner)):
            return False
        self._rivals.add(name)
        metadata = {"name": name, "namespace": self._stage.rivals_namespace}
        spec = {"clusterRef": {"name": "main", "namespace": self._stage.namespace}, "partitions": 9}
        return await self._kube.create(TOPICS, {"metadata": metadata, "spec": spec})

    async def write_config_map(self, name):
        metadata = {"name": name, "namespace": self._stage.namespace}
        return await self._kube.apply(CONFIG_MAPS, {"metadata": metadata, "data": {"n": str(next(self._numbers))}})

    async def delete_config_map(self, name):
        with contextlib.suppress(NotFound):
            return await self._kube.delete(CONFIG_MAPS, name, namespace=self._stage.namespace)

    async def edit_in_git(self, name):
        self.unlock_git()
        namespace = self._stage.namespace
        forged = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: {namespace}}}\n"
        await asyncio.to_thread(self._stage.origin.commit, {f"live/{namespace}/configmaps/{name}.yaml": forged})
        return True

    async def lock_git(self, _):
        """The remote refuses every push for a second."""
        with contextlib.suppress(FileExistsError):
            self._stage.branch_lock.touch(exist_ok=False)
            self._lock = asyncio.get_running_loop().call_later(1, self.unlock_git)
            return True

    def unlock_git(self):
        lock, self._lock = self._lock, None
        if lock:
            lock.cancel()
            self._stage.branch_lock.unlink(missing_ok=True)

    async def withdraw(self):
        self.unlock_git()
        for name in self._rivals:
            await self._kube.delete(TOPICS, name, namespace=self._stage.rivals_namespace)
