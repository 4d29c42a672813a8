"""What a controller is: a kind, a function, and its settings."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from typing import Any, Generic, Protocol, TypedDict, TypeVar, Unpack, overload

from truing.kinds.patterns import DNS_LABEL, fits
from truing.kube import Json, Resource
from truing.reconcile.backoff import Backoff
from truing.reconcile.caching.informer import Labels, selector_for
from truing.reconcile.errors import ReconcileError, require_positive
from truing.reconcile.objects import Key, Kind, resource_for
from truing.reconcile.outcomes import Outcome
from truing.reconcile.predicates import Predicate
from truing.reconcile.runs.context import Context
from truing.reconcile.runs.status import status_fields

T = TypeVar("T")
Reconciler = Callable[[T, Context], Awaitable[Outcome | None]]


class Watch:
    """Wakes the keys that `mapper` returns for an object of another kind, as it was before a change and after."""

    @overload
    def __init__(
        self, kind: type[T], mapper: Callable[[T], Iterable[Key]], *, when: Predicate | None = None
    ) -> None: ...
    @overload
    def __init__(
        self, kind: Resource, mapper: Callable[[Json], Iterable[Key]], *, when: Predicate | None = None
    ) -> None: ...
    def __init__(self, kind: Kind, mapper: Callable[[Any], Iterable[Key]], *, when: Predicate | None = None) -> None:
        self.kind, self.resource, self.mapper, self.when = kind, resource_for(kind), mapper, when


class Dispatching(Protocol):
    """What a controller asks of whoever runs it."""

    loop: asyncio.AbstractEventLoop

    def trigger(self, key: Key | None) -> None: ...
    def notify(self, subject: Hashable) -> None: ...
    def holds(self, key: Key) -> bool: ...


class _Options(TypedDict, Generic[T], total=False):
    name: str
    cleanup: Reconciler[T] | None
    finalizer: str | None
    gone: Callable[[Key], Awaitable[object]] | None
    labels: Labels
    fields: str | None
    when: Predicate | None
    owns: Iterable[Kind]
    watches: Iterable[Watch]
    concurrency: int
    group_by: Callable[[T], Hashable] | None
    group_concurrency: int | None
    timeout: float | None
    backoff: Backoff
    resync: float | None
    conditions: bool
    summarize: Callable[[Outcome], Mapping[str, Any]] | None
    observe: Callable[[Key, Outcome, float], object] | None
    condition_metric: str
    shard_by: Callable[[T, Context], Awaitable[str]] | None
    released: Callable[[Key], Awaitable[object]] | None
    follow: Reconciler[T] | None


class Controller(Generic[T]):
    """Calls `reconcile(obj, ctx)` for each object of a kind: at the start, and when it or what it read changes.

    - `name` names it in logs, metrics, Events and its field manager. The default is the kind in lower case.
    - `labels` and `fields` select its objects. `when(old, new)` picks the edits of an object that wake it.
    - `owns` lists the kinds of its children, and `watches` takes a `Watch` for each other kind that wakes it.
    - `cleanup(obj, ctx)` runs when an object is being deleted, under the `finalizer`, by default `<group>/<name>`.
    - `gone(key)` is for state in memory. It runs after an object has been deleted or has left the selectors.
    - `concurrency` is the number of runs at once, by default 16. `group_by(obj)` names a group, such as a backend, that
      gets at most `group_concurrency` of them.
    - `timeout` cancels a run, by default after 120 s. `backoff` delays it after a failure, and `resync` repeats it
      after that many seconds.
    - `conditions` says whether outcomes are written as conditions. Pass True for a `Resource`. `summarize(outcome)`
      returns more status fields, such as a phase.
    - `observe(key, outcome, seconds)` is called after each run, and `condition_metric` renames the condition gauge.
    - `shard_by(obj, ctx)` returns the text by which an object is placed on a replica. It must also succeed during a
      deletion. `released(key)` runs when the object leaves this replica, and `follow(obj, ctx)` runs on the other
      replicas in place of `reconcile`. Neither `shard_by` nor `follow` can write.

    `cleanup`, `gone`, `shard_by`, `released` and `follow` are async functions.
    """

    @overload
    def __init__(self, kind: type[T], reconcile: Reconciler[T], **options: Unpack[_Options[T]]) -> None: ...
    @overload
    def __init__(
        self: "Controller[Json]", kind: Resource, reconcile: Reconciler[Json], **options: Unpack[_Options[Json]]
    ) -> None: ...
    def __init__(self, kind: Kind, reconcile: Reconciler[Any], **options: Unpack[_Options[Any]]) -> None:
        if unknown := options.keys() - _Options.__annotations__.keys():
            raise ReconcileError(
                f"a Controller has no option {min(unknown)}; it has {', '.join(_Options.__annotations__)}"
            )
        self.kind, self.resource, self.reconcile = kind, resource_for(kind), reconcile
        self.name = options.get("name", self.resource.kind.lower())
        self.cleanup, self.gone = options.get("cleanup"), options.get("gone")
        usual_finalizer = f"{self.resource.group or 'truing.dev'}/{self.name}" if self.cleanup else None
        self.finalizer = options.get("finalizer") or usual_finalizer
        self.labels, self.fields = selector_for(options.get("labels")), options.get("fields")
        self.when = options.get("when")
        self.owns = tuple(map(resource_for, options.get("owns", ())))
        self.watches = tuple(options.get("watches", ()))
        self.concurrency = options.get("concurrency", 16)
        self.group_by = options.get("group_by")
        self.group_concurrency = options.get("group_concurrency")
        self.timeout, self.resync = options.get("timeout", 120.0), options.get("resync")
        self.backoff = options.get("backoff", Backoff())
        self.status_fields = status_fields(kind)
        self.conditions = options.get("conditions", "conditions" in (self.status_fields or ()))
        self.summarize, self.observe = options.get("summarize"), options.get("observe")
        self.condition_metric = options.get("condition_metric", "truing_resource_condition")
        self.shard_by = options.get("shard_by")
        self.released, self.follow = options.get("released"), options.get("follow")
        self._dispatcher: Dispatching | None = None
        self._first_pass = asyncio.Event()
        self._check()

    def trigger(self, key: Key | None = None) -> None:
        """Asks for a run of one object, or of all. Any thread may call it. Unless leading, it does nothing."""
        if dispatcher := self._dispatcher:
            dispatcher.loop.call_soon_threadsafe(dispatcher.trigger, key)

    def notify(self, subject: Hashable) -> None:
        """Wakes the objects whose last run called `ctx.depends_on(subject)`. Any thread may call it."""
        if dispatcher := self._dispatcher:
            dispatcher.loop.call_soon_threadsafe(dispatcher.notify, subject)

    def holds(self, key: Key) -> bool:
        """Whether this replica is the one that runs the object."""
        return self._dispatcher is not None and self._dispatcher.holds(key)

    async def first_pass(self) -> None:
        """Returns once every object that existed at the start has had a run, whatever its outcome."""
        await self._first_pass.wait()

    def _check(self) -> None:
        if not fits(DNS_LABEL, self.name):
            raise ReconcileError(f"a controller's name is up to 63 of a-z, 0-9 and '-', not {self.name!r}")
        if self.finalizer and not self.cleanup:
            raise ReconcileError(f"the finalizer {self.finalizer} needs a cleanup function")
        if (self.group_by is None) != (self.group_concurrency is None):
            raise ReconcileError("group_by and group_concurrency go together")
        for function in (self.reconcile, self.cleanup, self.gone, self.shard_by, self.released, self.follow):
            plain = inspect.isfunction(function) and function.__name__ != "<lambda>"
            if plain and not inspect.iscoroutinefunction(function):
                raise ReconcileError(f"{getattr(function, '__name__', '')} must be an async function")
        require_positive(
            concurrency=self.concurrency,
            group_concurrency=self.group_concurrency,
            timeout=self.timeout,
            resync=self.resync,
        )
