"""One schedule's namespace, proxies, repository and operator, on servers that all schedules share."""

import asyncio
import contextlib
from pathlib import Path

import attrs

from tests.faults.campaign.program import Places
from tests.mirror.git_servers import Origin
from truing.brokers import BrokerAccess, ClusterClients
from truing.kube import CONFIG_MAPS, Client, Connection
from truing.reconcile import Operator
from truing.testing import Sandbox
from truing.testing.faults import Faults
from truing_controllers import topics, watch_rules
from truing_controllers.topics.clusters import CLUSTERS

ANCHOR = "anchor"
"""A ConfigMap that is there before any rule, and that nobody touches."""


@attrs.frozen
class Servers:
    sandbox: Sandbox
    kube: Client
    clients: ClusterClients
    rivven: list[str]
    kafka: list[str] | None
    folder: Path


class Stage:
    """Pulumi and the operator have proxies of their own, so that one can be killed without the other."""

    def __init__(self, servers, schedule):
        self.servers, self.kube, self.schedule = servers, servers.kube, schedule
        self.folder = servers.folder / str(schedule.seed)
        self.operator_kills = 0
        self._direct = {each.name for step in schedule.steps for each in getattr(step, "topics", ()) if each.direct}
        self._direct |= {each.name for each in schedule.final if each.direct}
        self._direct_brokers = servers.kafka if schedule.kafka else servers.rivven
        self._death = asyncio.Event()

    @contextlib.asynccontextmanager
    async def open(self):
        schedule, sandbox = self.schedule, self.servers.sandbox
        self.folder.mkdir(parents=True)
        self.namespace = await asyncio.to_thread(sandbox.new_namespace, f"seed-{schedule.seed}")
        self.rivals_namespace = schedule.has_rivals and await asyncio.to_thread(sandbox.new_namespace, "rivals")
        self.namespaces = list(filter(None, (self.namespace, self.rivals_namespace)))
        self.origin = await asyncio.to_thread(Origin, self.folder / "origin.git") if schedule.mirror else None
        self.branch_lock = self.folder / "origin.git/refs/heads/main.lock"
        options = {"rate": schedule.rate, "delay": 0.4, "stall": 1}
        with (
            Faults(2 * schedule.seed, **options) as self.pulumi_faults,
            Faults(2 * schedule.seed + 1, **options) as self.operator_faults,
        ):
            self.kubeconfig = self.pulumi_faults.api_server(sandbox.kubeconfig)
            brokers = self.pulumi_faults.brokers(self._direct_brokers)
            self.places = Places(self.namespace, brokers, self.origin and self.origin.url)
            await self._declare(self.operator_faults.brokers(self.servers.rivven))
            self.operating = asyncio.create_task(self._operate(self.operator_faults.api_server(sandbox.kubeconfig)))
            try:
                yield self
            finally:
                await kill(self.operating)

    def client_of(self, topic, *, one_broker=False):
        brokers = self._direct_brokers if topic in self._direct else self.servers.rivven
        return self.servers.clients.get(BrokerAccess(brokers[-1:] if one_broker else brokers))

    async def topics_on_brokers(self):
        """This schedule's, each with a client for its cluster."""
        clients = {self.servers.clients.get(BrokerAccess(each)) for each in (self.servers.rivven, self._direct_brokers)}
        prefix = f"s{self.schedule.seed}-"
        return {name: each for each in clients for name in await each.list_topics() if name.startswith(prefix)}

    def kill_operator_after(self, writes):
        """In place of an earlier kill that has not come."""
        if not self._death.is_set():
            loop, death = asyncio.get_running_loop(), self.operator_faults.kill_after(writes)
            death.add_done_callback(lambda _: death.cancelled() or loop.call_soon_threadsafe(self._death.set))

    def calm(self):
        self.pulumi_faults.rate = self.operator_faults.rate = 0
        self.kill_operator_after(10**9)

    async def _declare(self, brokers):
        metadata = {"name": "main", "namespace": self.namespace}
        await self.kube.create(CLUSTERS, {"metadata": metadata, "spec": {"replicas": len(brokers)}})
        status = {"status": {"readyReplicas": len(brokers), "brokerEndpoints": brokers}}
        await self.kube.patch(CLUSTERS, "main", status, namespace=self.namespace, subresource="status")
        if self.origin:
            await self.kube.create(CONFIG_MAPS, {"metadata": metadata | {"name": ANCHOR}})

    async def _operate(self, kubeconfig):
        while True:
            async with Client(Connection.load(kubeconfig)) as client:
                running = asyncio.create_task(self._new_operator(client).run())
                dying = asyncio.create_task(self._death.wait())
                try:
                    await asyncio.wait([running, dying], return_when=asyncio.FIRST_COMPLETED)
                    assert not running.done(), f"the operator ended by itself: {running.exception()!r}"
                finally:
                    await kill(running)
                    await kill(dying)
            await asyncio.to_thread(self.operator_faults.revive)
            self.branch_lock.unlink(missing_ok=True)  # a file:// remote's side of a push dies with ours
            self.operator_kills += 1
            self._death.clear()

    def _new_operator(self, client):
        controller = topics.TopicController(topics.Settings(resync=3, retry=0.3, broker_timeout=60))
        operator = Operator(
            controller.controller, services=[controller.service], client=client, namespaces=self.namespaces
        )
        if self.origin:
            settings = watch_rules.Settings(
                in_cluster_kube_providers=[f"{self.namespace}/here"],
                allow_file_remotes=True,
                work_folder=self.folder,
                settle_quiet=0.1,
                push_interval=0.5,
                retry_interval=0.5,
                fetch_interval=3,
                drain_timeout=0.001,  # a crash pushes nothing more
            )
            watch_rules.install(operator, settings)
        return operator


async def kill(task):
    while task.cancel():
        await asyncio.wait([task], timeout=1)
