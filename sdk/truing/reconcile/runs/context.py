"""A run's view of the cluster."""

import builtins
import logging
from collections.abc import Hashable, Iterable
from typing import Any, Literal, TypeVar, overload

from truing.kube import Client, Json, Resource
from truing.kube.secret_fields import secret_fields, without_secrets_of
from truing.reconcile.caching.informer import BY_NAME, Labels, scope_for, selector_for
from truing.reconcile.caching.store import Index, narrowest
from truing.reconcile.conditions import DERIVED
from truing.reconcile.errors import ReconcileError
from truing.reconcile.objects import CachedObject, Key, Kind, copy_json, log, read_all, resource_for
from truing.reconcile.outcomes import check_reason
from truing.reconcile.predicates import Predicate
from truing.reconcile.runs.children.child import Child
from truing.reconcile.runs.children.converging import Children, manifest_of
from truing.reconcile.runs.dependencies import Read, Reader, by_key
from truing.reconcile.runs.events import Recorder
from truing.reconcile.runs.status import StatusReport, StatusWriter
from truing.reconcile.runs.writer import Writer

T = TypeVar("T")
Watching = Literal["kind", "name", "none"]

ALL_NAMESPACES = "*"


class Context:
    """Reads, writes and reports for one run of one object, and is of no use after it.

    Whatever is read wakes the object when it changes, also if nothing was found. `when` narrows which edits do.
    Reads see this process's writes at once. An omitted namespace is the object's own.
    """

    def __init__(
        self,
        controller: str,
        reader: Reader,
        writer: Writer,
        report: StatusReport,
        status: StatusWriter,
        children: Children,
        recorder: Recorder,
    ) -> None:
        self._controller, self._reader, self._writer = controller, reader, writer
        self._report, self._status, self._children, self._recorder = report, status, children, recorder
        self.shard_key: str | None = None
        """What placed the object in its shard, for this run. None unless the operator is sharded."""

    @property
    def key(self) -> Key:
        """The object's namespace and name."""
        return self._writer.key

    @property
    def raw(self) -> Json:
        """A copy of the object's latest JSON, with the fields that its model lacks."""
        raw: Json = copy_json(self._writer.latest)
        return raw

    @property
    def client(self) -> Client:
        """For all else. What it reads is no dependency, and what it writes shows only once the watch delivers it."""
        return self._writer.client

    @property
    def log(self) -> "logging.LoggerAdapter[logging.Logger]":
        """A logger whose records name the controller and the object, and leave out its secret values."""
        return _ObjectLog(self._writer.latest, {"controller": self._controller, "object": str(self.key)})

    @overload
    async def get(
        self,
        kind: type[T],
        name: str,
        *,
        namespace: str | None = None,
        watch: Watching = "kind",
        when: Predicate | None = None,
    ) -> T | None: ...
    @overload
    async def get(
        self,
        kind: Resource,
        name: str,
        *,
        namespace: str | None = None,
        watch: Watching = "kind",
        when: Predicate | None = None,
    ) -> Json | None: ...
    async def get(
        self,
        kind: Kind,
        name: str,
        *,
        namespace: str | None = None,
        watch: Watching = "kind",
        when: Predicate | None = None,
    ) -> Any:
        """The object, or None if there is none.

        `watch="kind"` reads from the cache of the whole kind. `"name"` watches this object alone, and needs rights to
        no other. `"none"` asks the server now, and is no dependency.
        """
        if watch not in ("kind", "name", "none"):
            raise ReconcileError(f'watch is "kind", "name" or "none", not {watch!r}')
        resource, pool = resource_for(kind), self._reader.pool
        key = self._key_for(resource, name, namespace)
        if watch == "none":
            raw = await self.client.find(resource, name, namespace=key.namespace)
            return raw and CachedObject(raw).read(kind)
        if watch == "kind" and pool.covers(resource, key.namespace):
            scope = pool.scope(resource)
        else:
            resource.path(key.namespace, name)  # refuses what cannot be a name
            escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
            scope = scope_for(resource, (key.namespace,), None, BY_NAME + escaped)
        informer = await self._reader.open(scope, key.namespace, by_key, [key], when=when)
        entry = informer.store.entries.get(key)
        return entry and entry.read_copy(kind)

    @overload
    async def list(
        self, kind: type[T], *, namespace: str | None = None, labels: Labels = None, when: Predicate | None = None
    ) -> builtins.list[T]: ...
    @overload
    async def list(
        self, kind: Resource, *, namespace: str | None = None, labels: Labels = None, when: Predicate | None = None
    ) -> builtins.list[Json]: ...
    async def list(
        self, kind: Kind, *, namespace: str | None = None, labels: Labels = None, when: Predicate | None = None
    ) -> builtins.list[Any]:
        """The matches, sorted by key. `namespace="*"` means all of the operator's, as does none from a cluster-scoped
        object."""
        resource, pool, selector = resource_for(kind), self._reader.pool, selector_for(labels)
        chosen = namespace or self.key.namespace
        where = chosen if resource.namespaced and chosen not in ("", ALL_NAMESPACES) else None
        scope = pool.scope(resource) if pool.covers(resource, where) else scope_for(resource, (chosen,), None, None)
        informer = await self._reader.open(scope, where, *narrowest(where, selector), selector, when)
        return _copies(informer.store.select(where, selector), kind)

    async def lookup(self, index: Index[T], value: Hashable, *, when: Predicate | None = None) -> builtins.list[T]:
        """The objects that `index` files under `value`, in all of the operator's namespaces, sorted by key."""
        scope = self._reader.pool.scope(resource_for(index.kind))
        informer = await self._reader.open(scope, None, index, [value], when=when)
        return _copies(informer.store.lookup(index, [value]), index.kind)

    @overload
    async def owned(self, kind: type[T]) -> builtins.list[T]: ...
    @overload
    async def owned(self, kind: Resource) -> builtins.list[Json]: ...
    async def owned(self, kind: Kind) -> builtins.list[Any]:
        """This object's existing children of a kind."""
        return _copies(await self._children.existing(resource_for(kind)), kind)

    def depends_on(self, subject: Hashable) -> None:
        """Makes `Controller.notify(subject)` wake this object. Call it before reading what the subject stands for."""
        self._reader.record(Read(None, by_key, subject))

    async def apply_children(
        self, desired: Iterable[Any], *, prune: bool = True, adopt: bool = False, dry_run: bool = False
    ) -> builtins.list[Child]:
        """Applies the desired models or mappings as this object's children, then deletes its other children.

        Afterwards each field that a child was given has that value, and one that it was given earlier and no longer is
        has gone. What others added stays. A child that is already so costs no request. `Desired` changes that for one.

        Raises ChildConflict, before any write, if one exists that is not this object's. `adopt` takes over those that
        nobody controls, and removes what is not given from all but their metadata. Raises ImmutableChild, after the
        other children's writes, for one that cannot be changed in place. A call that raises has pruned nothing.
        """
        return await self._children.converge(desired, prune=prune, adopt=adopt, dry_run=dry_run)

    async def apply(self, obj: T) -> T:
        """Server-side applies a model or mapping that is not a child, and returns what the server stored."""
        resource, manifest = await manifest_of(self.client, obj, self.key.namespace)
        if (resource, Key.of(manifest)) == (self._writer.resource, self.key):
            manifest["metadata"]["uid"] = self._writer.uid
        raw = await self._writer.write(resource, lambda: self.client.apply(resource, manifest))
        stored: T = CachedObject(raw).read_copy(resource if isinstance(obj, dict) else type(obj))
        return stored

    async def patch(self, kind: Kind, name: str, patch: Json, *, namespace: str | None = None) -> Json:
        """Sends a merge patch. One for the run's own object never lands on a later object of that name."""
        resource = resource_for(kind)
        key = self._key_for(resource, name, namespace)
        if (resource, key) == (self._writer.resource, self.key):
            patch = {**patch, "metadata": {**patch.get("metadata", {}), "uid": self._writer.uid}}
        raw = await self._writer.write(
            resource, lambda: self.client.patch(resource, name, patch, namespace=key.namespace)
        )
        patched: Json = copy_json(raw)
        return patched

    async def delete(self, kind: Kind, name: str, *, namespace: str | None = None, uid: str | None = None) -> bool:
        """Returns False if there was no such object, or none with that `uid`."""
        resource = resource_for(kind)
        key = self._key_for(resource, name, namespace)
        if (resource, key) == (self._writer.resource, self.key):
            uid = self._writer.uid
        return await self._writer.delete(resource, key, uid)

    def set_status(self, status: object = None, /, **fields: Any) -> None:
        """Sets fields of status, to be written however the run ends. None removes a field.

        An instance of the status's model, which a type checker can check, sets all but the conditions. Keywords set
        those that they name. A name or a value that does not fit the model raises ReconcileError.
        """
        if status is not None:
            self._report.set_all(status)
        self._report.set_fields(fields)

    def set_condition(self, type: str, status: bool | None, reason: str, message: str = "") -> None:
        """Sets a condition, to be written however the run ends. None is Unknown."""
        self._report.set_condition(_own(type), status, reason, message)

    def remove_condition(self, type: str) -> None:
        """Takes a condition out of the status."""
        self._report.conditions[_own(type)] = None

    async def write_status(self) -> None:
        """Stores what has been set so far, as a record ahead of a step outside Kubernetes. Ready is left as it is.

        If the spec has changed or a deletion has begun since the run did, nothing is stored and the run starts again.
        """
        await self._status.write(self._writer, self._report, ahead=True)

    async def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Writes an Event about the object. A repeat is counted in the first, and their rate is limited."""
        check_reason(reason)
        await self._recorder.record(self._writer, reason, message, warning=warning)

    def ensure_leading(self) -> None:
        """Raises LeadershipLost if the Lease has run out. Call it just before a write outside Kubernetes."""
        self._writer.fence()

    def _key_for(self, resource: Resource, name: str, namespace: str | None) -> Key:
        if not resource.namespaced:
            return Key("", name)
        if not (chosen := namespace or self.key.namespace):
            raise ReconcileError(f"{resource.kind} {name} needs a namespace, since {self.key} is cluster-scoped")
        return Key(chosen, name)


class _ObjectLog(logging.LoggerAdapter[logging.Logger]):
    """Leaves out the values that the object lists as secret."""

    def __init__(self, obj: Json, extra: Json) -> None:
        super().__init__(log, extra)
        self._obj = obj

    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        if secret_fields(self._obj):
            msg, args = without_secrets_of(self._obj, str(msg) % args if args else str(msg)), ()
        super().log(level, msg, *args, **options)


def _own(type: str) -> str:
    if type in DERIVED:
        raise ReconcileError(f"the {type} condition follows from the outcome that the reconciler returns")
    return type


def _copies(entries: Iterable[CachedObject], kind: Kind) -> list[Any]:
    found = read_all(entries, kind)
    return copy_json(found) if isinstance(kind, Resource) else found
