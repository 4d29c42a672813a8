"""Shares one watch among all who read the same objects, and ends it some time after its last reader has left."""

import asyncio
from collections import Counter
from collections.abc import Iterator

from truing.kube import Client, Json, Resource
from truing.reconcile.reflector import Scope
from truing.reconcile.replica import BY_NAME, Labels, Replica, scope_for
from truing.reconcile.store import Place


class Pool:
    def __init__(self, client: Client, namespaces: tuple[str, ...], *, watch_timeout: float, linger: float) -> None:
        self.client, self.namespaces = client, namespaces
        self._watch_timeout, self._linger = watch_timeout, linger
        # By kind and field selector, so that a write does not visit the watches of other names.
        self._replicas: dict[tuple[Resource, str | None], dict[Scope, Replica]] = {}
        self._holders: Counter[Replica] = Counter()
        self._expiries: dict[Replica, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Task[None]] = set()
        self.declared: set[Replica] = set()

    def __iter__(self) -> Iterator[Replica]:
        return (replica for replicas in self._replicas.values() for replica in replicas.values())

    def covers(self, resource: Resource, namespace: str | None) -> bool:
        return not (self.namespaces and resource.namespaced and namespace) or namespace in self.namespaces

    def scope(self, resource: Resource, labels: Labels = None, fields: str | None = None) -> Scope:
        return scope_for(resource, self.namespaces, labels, fields)

    def declare(self, scope: Scope) -> Replica:
        """A replica that stays until the pool closes, and that the operator's readiness depends on."""
        replica = self.hold(scope)
        self.declared.add(replica)
        return replica

    def hold(self, scope: Scope) -> Replica:
        replicas = self._replicas.setdefault((scope.resource, scope.fields), {})
        if (replica := replicas.get(scope)) is None:
            replica = replicas[scope] = Replica(self.client, scope, watch_timeout=self._watch_timeout)
            replica.start()
        self._holders[replica] += 1
        if expiry := self._expiries.pop(replica, None):
            expiry.cancel()
        return replica

    def release(self, replica: Replica) -> None:
        self._holders[replica] -= 1
        if not self._holders[replica]:
            del self._holders[replica]
            self._expiries[replica] = asyncio.get_running_loop().call_later(self._linger, self._drop, replica)

    def record_write(self, resource: Resource, raw: Json) -> None:
        for replica in self._holding(resource, raw["metadata"]["name"]):
            replica.record_write(raw)

    def record_deletion(self, resource: Resource, place: Place, uid: str) -> None:
        for replica in self._holding(resource, place[1]):
            replica.record_deletion(place, uid)

    async def close(self) -> None:
        for replica in list(self):
            self._drop(replica)
        await asyncio.gather(*self._ending, return_exceptions=True)

    def _holding(self, resource: Resource, name: str) -> list[Replica]:
        groups = (self._replicas.get((resource, fields), {}) for fields in (None, BY_NAME + name))
        return [replica for group in groups for replica in group.values()]

    def _drop(self, replica: Replica) -> None:
        if expiry := self._expiries.pop(replica, None):
            expiry.cancel()
        group = replica.scope.resource, replica.scope.fields
        del self._replicas[group][replica.scope]
        if not self._replicas[group]:
            del self._replicas[group]
        for task in replica.cancel():
            self._ending.add(task)
            task.add_done_callback(self._ending.discard)
