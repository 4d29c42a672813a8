"""Lets one replica work at a time, by a Lease.

A candidate takes over once it has seen the Lease unchanged for `lease_duration` on its own clock. The leader stops
`renew_deadline` after it *sent* its last successful renewal, which is earlier. No two clocks are ever compared.
"""

import asyncio
import contextlib
import datetime
import math
import random
import secrets
import socket
from collections.abc import Awaitable, Callable

from truing.kube import LEASES, Client, Conflict, Forbidden, Json, KubeError
from truing.reconcile.errors import LeadershipLost, ReconcileError
from truing.reconcile.objects import log


class LeaderElection:
    """A claim on the Lease `name`, by default in the connection's namespace. Times are in seconds."""

    def __init__(
        self,
        name: str,
        *,
        namespace: str | None = None,
        identity: str | None = None,
        lease_duration: float = 15.0,
        renew_deadline: float = 10.0,
        retry_period: float = 2.0,
    ) -> None:
        if not 0 < retry_period < renew_deadline < lease_duration:
            raise ReconcileError(
                "leader election needs 0 < retry_period < renew_deadline < lease_duration, "
                f"not {retry_period}, {renew_deadline} and {lease_duration}"
            )
        LEASES.path(namespace, name)
        self.name, self.namespace = name, namespace
        self.identity = identity or f"{socket.gethostname()}_{secrets.token_hex(8)}"
        self._duration, self._deadline, self._period = lease_duration, renew_deadline, retry_period
        self._seen: Json | None = None
        self._seen_at = 0.0
        self._held_until = -math.inf
        self._now: Callable[[], float] = lambda: 0.0
        self.problem: str | None = None

    @property
    def leading(self) -> bool:
        """Reads the clock, so it is also right in a process that has just woken from a pause."""
        return self._now() < self._held_until

    def ensure_leading(self) -> None:
        if not self.leading:
            raise LeadershipLost(f"lost the Lease {self.name}: {self.problem or 'it was not renewed in time'}")

    async def run(self, client: Client, work: Callable[[], Awaitable[object]]) -> None:
        """Waits for the Lease, awaits `work()`, and releases it. On losing it, cancels the work and raises."""
        self._now = asyncio.get_running_loop().time
        while not await self._try_to_hold(client, self._deadline):
            await asyncio.sleep(self._period * random.uniform(1, 1.2))
        log.info("leading as %s", self.identity)
        working, renewing = asyncio.ensure_future(work()), asyncio.create_task(self._keep(client))
        try:
            await asyncio.wait([working, renewing], return_when=asyncio.FIRST_COMPLETED)
            (working if working.done() else renewing).result()
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)
            renewing.cancel()
            await asyncio.gather(renewing, return_exceptions=True)
            await self._release(client)

    async def _keep(self, client: Client) -> None:
        while True:
            await asyncio.sleep(min(self._period, max(self._held_until - self._now(), 0)))
            self.ensure_leading()
            await self._try_to_hold(client, self._held_until - self._now())
            self.ensure_leading()

    async def _try_to_hold(self, client: Client, seconds: float) -> bool:
        started = self._now()
        try:
            async with asyncio.timeout(seconds):
                held = await self._claim(client)
        except Conflict:
            return False
        except (KubeError, TimeoutError) as error:
            problem = str(error) or "the API server did not answer in time"
            if isinstance(error, Forbidden):
                problem = f"missing RBAC permission to get, create or update leases.coordination.k8s.io: {problem}"
            if problem != self.problem:
                log.warning("cannot claim the Lease %s: %s", self.name, problem)
            self.problem = problem
            return False
        taken = self.leading and not held
        self.problem = "another replica holds it" if taken else None
        self._held_until = started + self._deadline if held else -math.inf
        return self.leading

    async def _claim(self, client: Client) -> bool:
        lease = await client.find(LEASES, self.name, namespace=self.namespace)
        spec = (lease or {}).get("spec") or {}
        # A deleted Lease says nothing about its holder, who may still be working.
        if lease is not None and spec != self._seen:
            self._seen, self._seen_at = spec, self._now()
        last = self._seen or {}
        holder = last.get("holderIdentity")
        expires = self._seen_at + (last.get("leaseDurationSeconds") or self._duration)
        if holder and holder != self.identity and self._now() < expires:
            return False
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = {**spec, "holderIdentity": self.identity, "leaseDurationSeconds": math.ceil(self._duration)}
        claim["renewTime"] = now
        if spec.get("holderIdentity") != self.identity:
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        if lease is None:
            metadata = {"name": self.name, "namespace": self.namespace or client.connection.namespace}
            await client.create(LEASES, {"metadata": metadata, "spec": claim})
        else:
            await client.replace(LEASES, {**lease, "spec": claim})
        return True

    async def _release(self, client: Client) -> None:
        held, self._held_until = self.leading, -math.inf
        if held:
            with contextlib.suppress(KubeError, TimeoutError):  # then it expires
                async with asyncio.timeout(self._deadline):
                    lease = await client.get(LEASES, self.name, namespace=self.namespace)
                    if lease["spec"].get("holderIdentity") == self.identity:
                        await client.replace(LEASES, {**lease, "spec": {**lease["spec"], "holderIdentity": ""}})
