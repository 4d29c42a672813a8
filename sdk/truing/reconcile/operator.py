"""Runs controllers and services in one process, on shared caches."""

import asyncio
import contextlib
import logging
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from truing.errors import TruingError
from truing.kube import Client, Forbidden, Json, NotFound, Resource, Unreachable
from truing.reconcile.caching.cache import CacheView
from truing.reconcile.caching.informer import WATCH_TIMEOUT, Namespaces, namespaces_for
from truing.reconcile.caching.pool import InformerPool
from truing.reconcile.caching.reflector import Reflector
from truing.reconcile.controllers.controller import Controller
from truing.reconcile.controllers.dispatcher import Dispatcher
from truing.reconcile.election.leader import LeaderElection, Tenure
from truing.reconcile.election.shards import Sharding, ShardTenure, WorkedShards
from truing.reconcile.election.watchdog import watchdog
from truing.reconcile.errors import ReconcileError, require_positive
from truing.reconcile.monitoring.logs import configure_logging
from truing.reconcile.objects import Key, Kind, log, qualified, resource_for
from truing.reconcile.options import Options, host_and_port
from truing.reconcile.outcomes import Outcome
from truing.reconcile.permissions import Permission
from truing.reconcile.tuning import allow_all_descriptors, tune_memory
from truing.reconcile.webhooks.conversion import Conversion

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from truing.reconcile.webhooks.registration import Webhook
    from truing.reconcile.webhooks.trust import Source

T = TypeVar("T")
Service = Callable[["Operator"], Awaitable[object]]


class Operator:
    """Start it with `main()` as a program, `await run()` as a task, or `async with` around a block.

    Every replica keeps its caches warm and serves the `webhooks`. Controllers and `services`, which are async functions
    of the operator, run only while it leads, as every replica of a sharded one does. If a service raises, the operator
    stops.

    - `name` starts its field managers. `permissions` and `kinds` add rights and CRDs to its manifests.
    - `namespaces` limits it to those, so that a Role in each is enough. A `client` that you pass stays yours to close.
    - `address` is the `host:port` of `/healthz`, `/readyz` and `/metrics`, and `port` then gives the port in use.
    - `shutdown_grace` is how long runs may go on after a stop. `watch_timeout` limits each watch, and `watch_linger` is
      how long one outlives its last reader. `/healthz` fails once a watch has failed for `unhealthy_after`. All are in
      seconds.
    """

    def __init__(
        self,
        *controllers: Controller[Any],
        name: str | None = None,
        webhooks: Iterable["Webhook"] = (),
        permissions: Iterable[Permission] = (),
        kinds: Iterable[type] = (),
        client: Client | None = None,
        namespaces: Namespaces = None,
        leader_election: LeaderElection | None = None,
        sharding: Sharding | None = None,
        services: Iterable[Service] = (),
        address: str | None = None,
        webhook_address: str = "127.0.0.1:9443",
        events: bool = True,
        registry: "CollectorRegistry | None" = None,
        shutdown_grace: float = 20.0,
        watch_timeout: float = WATCH_TIMEOUT,
        watch_linger: float = 10.0,
        unhealthy_after: float = 300.0,
    ) -> None:
        require_positive(watch_timeout=watch_timeout, unhealthy_after=unhealthy_after)
        self.options = Options(
            name=name,
            client=client,
            namespaces=namespaces_for(namespaces),
            leader_election=leader_election,
            sharding=sharding,
            address=None if address is None else host_and_port(address),
            webhook_address=host_and_port(webhook_address),
            events=events,
        )
        self.controllers: tuple[Controller[Any], ...] = ()
        self.webhooks, self.permissions, self.kinds = tuple(webhooks), tuple(permissions), tuple(kinds)
        self._services: tuple[Service, ...] = ()
        self._election: LeaderElection | ShardTenure | None = None
        self._share: WorkedShards | None = None
        self._certificate: Source | None = None
        self._grace, self._unhealthy_after = shutdown_grace, unhealthy_after
        self._watch_timeout, self._watch_linger = watch_timeout, watch_linger
        self._dispatchers: list[Dispatcher] = []
        self._pool: InformerPool | None = None
        self._started, self._stopping = asyncio.Event(), asyncio.Event()
        self._background: asyncio.Task[None] | None = None
        self._working = self._owns_process = False
        self.port: int | None = None
        self._registry = registry and self._with_metrics(registry)
        if self.webhooks:
            self.options.object_name("its webhooks")
        if twice := _repeated([each.path for each in self.webhooks]):
            raise ReconcileError(f"two webhooks would be served at {twice}: give one another name=")
        self.add(*controllers, services=services)

    def add(self, *controllers: Controller[Any], services: Iterable[Service] = ()) -> None:
        """Adds to an operator that is not running yet."""
        if self._pool:
            raise ReconcileError("controllers and services cannot be added to a running operator")
        if twice := _repeated([controller.name for controller in (*self.controllers, *controllers)]):
            raise ReconcileError(f"two controllers are named {twice}: give one another name=")
        self.controllers += controllers
        self._services += tuple(services)

    @property
    def client(self) -> Client:
        return self._running_pool().client

    @property
    def registry(self) -> "CollectorRegistry":
        """What /metrics shows. Add your own metrics to it."""
        if self._registry is None:
            from prometheus_client import CollectorRegistry, ProcessCollector

            self._registry = self._with_metrics(CollectorRegistry())
            ProcessCollector(registry=self._registry)
        return self._registry

    @property
    def leading(self) -> bool:
        return self._working and (self._election is None or self._election.leading)

    def ensure_leading(self) -> None:
        """Raises LeadershipLost if the Lease has run out. A service calls it just before it writes."""
        if self._election:
            self._election.ensure_leading()

    @overload
    def cache(self, kind: type[T]) -> CacheView[T]: ...
    @overload
    def cache(self, kind: Resource) -> CacheView[Json]: ...
    def cache(self, kind: Kind) -> CacheView[Any]:
        """The shared cache of a kind, which stays open until the operator stops. Await its `wait_synced` first."""
        pool = self._running_pool()
        return CacheView(kind, pool.declare(pool.scope(resource_for(kind))))

    def readiness(self) -> dict[str, str | None]:
        """What /readyz shows: each declared watch, the webhooks and the Lease, with its problem or None."""
        if self._pool is None or self._stopping.is_set():
            return {"operator": "not running"}
        checks = {
            f"watch {each.name}": str(each.problem) if each.problem else None if each.synced else "not listed yet"
            for each in self._reflectors()
            if not self._may_await_conversion(each)
        }
        checks |= {"webhooks": self._certificate.problem} if self._certificate else {}
        return checks | ({f"lease {self._election.name}": self._election.problem} if self._election else {})

    def health(self) -> dict[str, str | None]:
        """What /healthz shows. It fails only for what a restart might mend: a watch that cannot connect for long."""
        limit = asyncio.get_running_loop().time() - self._unhealthy_after
        return {
            f"watch {each.name}": str(each.problem)
            for each in self._reflectors()
            if each.problem and isinstance(each.problem.__cause__, Unreachable) and each.failing_since < limit
        }

    def main(self, argv: Sequence[str] | None = None, *, tune: bool = False) -> None:
        """Runs until SIGTERM or SIGINT, with JSON logs unless logging is set up. A failure exits with status 1.

        Flags in `argv`, by default the program's own, override the options; `--help` lists them. `tune` lets it set
        the garbage collector and the allocator of the whole process for large caches.
        """

        async def run_until_signalled() -> None:
            for number in (signal.SIGTERM, signal.SIGINT):
                with contextlib.suppress(NotImplementedError):
                    asyncio.get_running_loop().add_signal_handler(number, self.stop)
            await self.run()

        kinds = ", ".join(dict.fromkeys(each.resource.kind for each in self.controllers))
        try:
            options = self.options = self.options.with_flags(
                sys.argv[1:] if argv is None else argv, f"A Kubernetes operator for {kinds or 'webhooks'}."
            )
            if options.log_format or options.log_level or not logging.getLogger().handlers:
                configure_logging(options.log_format or "json", (options.log_level or "info").upper())
            allow_all_descriptors()
            if tune:
                tune_memory()
            self._owns_process = True
            asyncio.run(run_until_signalled())
        except TruingError as error:
            log.error("%s", error)
            sys.exit(1)

    async def run(self) -> None:
        """Returns after `stop`. Raises LeadershipLost when the Lease is lost: exit then, and start afresh."""
        async with self._open() as dispatchers, self._serving_webhooks() as keepers, self._probes():
            self._started.set()
            election = self._election
            campaign = asyncio.create_task(
                election.run(self.client, lambda: self._work_under(election, dispatchers))
                if election
                else self._work(dispatchers)
            )
            async with _tasks(campaign, asyncio.create_task(self._stopping.wait()), *keepers) as tasks:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for keeper in filter(asyncio.Task.done, keepers):
                    keeper.result()
                if campaign.done() or self._working or election is None or election.leading:
                    await campaign

    async def run_once(self) -> dict[str, dict[Key, Outcome]]:
        """Runs each controller in turn, once over its current objects, and returns the outcomes by its name.

        There are no retries, services, probes or Lease. Raises WatchFailed if a controller's kind cannot be listed.
        """
        async with self._open(fenced=False) as dispatchers:
            return {dispatcher.controller.name: await dispatcher.run_once() for dispatcher in dispatchers}

    def stop(self) -> None:
        """Starts no more runs, gives the current ones `shutdown_grace` seconds, then releases the Lease."""
        self._stopping.set()
        if self._share:
            self._share.close()

    async def __aenter__(self) -> Self:
        self._background = running = asyncio.create_task(self.run())
        try:
            async with _tasks(asyncio.create_task(self._started.wait())) as (started,):
                await asyncio.wait([running, started], return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            running.cancel()
            raise
        if running.done():
            running.result()
        return self

    async def __aexit__(self, *_: object) -> None:
        running, self._background = self._background, None
        if running:
            if not running.done():
                self.stop()
            await running

    @contextlib.asynccontextmanager
    async def _open(self, *, fenced: bool = True) -> AsyncIterator[list[Dispatcher]]:
        if self._pool or any(controller._dispatcher for controller in self.controllers):
            raise ReconcileError("this operator, or one of its controllers, is already running")
        options = self.options
        client, self._election = options.client or Client(options.connection), options.leader_election
        pool = InformerPool(client, options.namespaces, watch_timeout=self._watch_timeout, linger=self._watch_linger)
        self._pool = pool
        fence = self.ensure_leading if fenced else lambda: None
        share = self._share = WorkedShards(options.sharding.shards) if options.sharding and fenced else None
        if options.sharding and share:
            self._election = ShardTenure(options.sharding, self._layout(share), share, self._has_listed)
        try:
            self._dispatchers = [
                Dispatcher(
                    each,
                    pool,
                    operator=options.name,
                    events=options.events,
                    fence=fence,
                    share=share,
                )
                for each in self.controllers
            ]
            yield self._dispatchers
        finally:
            self._pool = None
            self._dispatchers = []
            self._started, self._stopping = asyncio.Event(), asyncio.Event()
            await pool.close()
            if options.client is None:
                await client.close()

    def _with_metrics(self, registry: "CollectorRegistry") -> "CollectorRegistry":
        from truing.reconcile.monitoring.metrics import Metrics, Observed

        registry.register(Metrics(lambda: Observed(self._dispatchers, self._pool, self._holdings())))
        return registry

    def _has_listed(self) -> bool:
        return all(each.synced for each in self._reflectors())

    def _holdings(self) -> dict[str, bool]:
        """For each Lease that stands for work, whether this replica does it."""
        if isinstance(self._election, ShardTenure):
            return self._election.holdings()
        return {self._election.name: self.leading} if self._election else {}

    def _layout(self, share: WorkedShards) -> str:
        """A replica that ran other controllers or namespaces would leave part of its shards' work undone."""
        controllers = ", ".join(sorted(controller.name for controller in self.controllers))
        return f"{share.shards} shards of {controllers} in {', '.join(self.options.namespaces) or 'all namespaces'}"

    @contextlib.asynccontextmanager
    async def _probes(self) -> AsyncIterator[None]:
        if self.options.address is None:
            yield
            return
        from truing.reconcile.monitoring.probes import (
            serving,  # aiohttp's server is megabytes that others need not load
        )

        async with serving(*self.options.address, self.health, self.readiness, self.registry) as self.port:
            log.info("serving /healthz, /readyz and /metrics", extra={"port": self.port})
            yield

    @contextlib.asynccontextmanager
    async def _serving_webhooks(self) -> AsyncIterator[tuple[asyncio.Task[Any], ...]]:
        """Gives the task that keeps the certificate, which ends only by an error."""
        if not self.webhooks:
            yield ()
            return
        from truing.reconcile.webhooks import server, trust

        options, folder = self.options, self.options.webhook_certificates
        name = options.object_name("its webhooks")
        source = self._certificate = (
            trust.FromFiles(folder) if folder else trust.SelfMade(self.client, name, self.webhooks)
        )
        async with (
            server.serving(*options.webhook_address, self.webhooks, source, self.client) as port,
            _tasks(asyncio.create_task(source.keep())) as keepers,
        ):
            log.info("serving webhooks", extra={"port": port})
            yield keepers

    def _may_await_conversion(self, reflector: Reflector) -> bool:
        """Its list may need the webhook, to which a Service sends nothing until this replica is ready."""
        if reflector.problem and isinstance(reflector.problem.__cause__, Forbidden | NotFound):
            return False
        converted = (each.resource for each in self.webhooks if isinstance(each, Conversion))
        return qualified(reflector.resource) in map(qualified, converted)

    async def _work_under(self, election: LeaderElection | ShardTenure, dispatchers: list[Dispatcher]) -> None:
        tenure = election._tenure if isinstance(election, LeaderElection) else election
        # An election of the user's own may not hold our Lease at all.
        is_watched = self._owns_process and isinstance(tenure, Tenure) and tenure.leading
        with watchdog(tenure) if is_watched else contextlib.nullcontext():
            await self._work(dispatchers)

    async def _work(self, dispatchers: list[Dispatcher]) -> None:
        controllers = [asyncio.create_task(dispatcher.serve()) for dispatcher in dispatchers]
        stopping = asyncio.create_task(self._stopping.wait())
        self._working = True
        try:
            async with _tasks(*controllers, stopping, *map(self._start_service, self._services)) as tasks:
                pending = set(tasks)
                while not stopping.done():
                    done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
                for dispatcher in dispatchers:
                    dispatcher.queue.close()
                if controllers:
                    await asyncio.wait(controllers, timeout=self._grace)
        finally:
            self._working = False

    def _start_service(self, service: Service) -> asyncio.Task[Any]:
        async def run() -> None:
            await service(self)

        return asyncio.create_task(run())

    def _reflectors(self) -> list[Reflector]:
        informers = self._pool.declared if self._pool else ()
        return sorted((each for informer in informers for each in informer.reflectors.values()), key=lambda r: r.name)

    def _running_pool(self) -> InformerPool:
        if self._pool is None:
            raise ReconcileError("the operator is not running")
        return self._pool


@contextlib.asynccontextmanager
async def _tasks(*tasks: asyncio.Task[Any]) -> AsyncIterator[tuple[asyncio.Task[Any], ...]]:
    """Ends the tasks with the block."""
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _repeated(names: list[str]) -> str | None:
    return next((name for name in names if names.count(name) > 1), None)
