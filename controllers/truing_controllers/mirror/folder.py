"""What one folder still owes to Git. It keeps the last state of each changed object, and never a history."""

import asyncio
import math
from collections.abc import Callable, Sequence

import attrs

from truing.kube import Json
from truing.mirroring.cleaning import clean
from truing.mirroring.collection import MANY_NAMESPACES, Change, Collection, Identity, Source, has_many_namespaces
from truing_controllers.mirror.documents import same
from truing_controllers.mirror.editing import Edits
from truing_controllers.mirror.index import Index, parents
from truing_controllers.mirror.options import Layout, Options


@attrs.frozen
class Obstacle:
    """Why the folder, or some of it, cannot be written."""

    reason: str
    message: str


@attrs.define(eq=False)
class _Followed:
    source: Source
    mirrored: bool = False
    suspects: set[Identity] = attrs.field(factory=set)
    """The objects whose documents someone else has changed, or that could not be written before."""
    checked_under: object = None
    """The folder's epoch at the last whole snapshot that was taken."""


@attrs.frozen
class Batch:
    """The makings of one commit: changes as they were seen, or else a snapshot of `collection`."""

    changes: list[Change]
    options: Options
    implied_namespace: str | None
    collection: Collection | None = None
    followed: _Followed | None = None
    whole: bool = False
    resource_version: str = ""

    @property
    def prunes(self) -> bool:
        mode = self.options.layout.prune
        return mode == "Always" or (mode == "OnEvent" and self.collection is None)

    def message(self, edits: Edits) -> str:
        if self.collection is None:
            return self.options.messages.live(edits.done)
        count = sum(change.obj is not None for change in self.changes) if self.whole else len(edits.done)
        return self.options.messages.snapshot(self.collection, count, self.resource_version)


class Folder:
    """`on_change` is called when something that a status shows may have changed."""

    def __init__(self, path: str, on_change: Callable[[], None] = lambda: None) -> None:
        self.index = Index(path)
        self.on_change = on_change
        self.wake: Callable[[], None] = lambda: None
        self.last_commit: str | None = None
        self.closing = False
        self._options: Options | None = None
        self._layout: Layout | None = None
        self._epoch = object()
        self._followed: dict[Collection, _Followed] = {}
        self._has_many_namespaces = False
        self._implied_namespace: str | None = None  # that of the documents that state none
        self._pending: dict[Identity, Change] = {}
        self._new: set[Identity] = set()
        self._first_change = self._last_change = 0.0
        self._retained: set[Identity] = set()
        self._refused: dict[Identity, str] = {}

    def configure(self, options: Options | None) -> None:
        """None holds all commits back. Changes are still noted, so no delete is missed."""
        self._options = options
        if options and options.layout != self._layout:
            self._layout = options.layout
            self.recheck()
        self.wake()

    def recheck(self) -> None:
        """Compares every object with its document again."""
        self._epoch = object()
        for followed in self._followed.values():
            followed.mirrored = False
        self.wake()

    def expect(self, collections: Sequence[Collection]) -> None:
        """Names all that will be followed, so that no snapshot is taken under a wrong idea of the namespaces."""
        namespaces = {each.namespace for each in collections if each.resource.namespaced}
        self._has_many_namespaces = has_many_namespaces(collections)
        if namespaces:  # else the changes that are still noted need the earlier one
            self._implied_namespace = None if self._has_many_namespaces else namespaces.pop()
        self.wake()

    def unfollow(self, *collections: Collection) -> None:
        """Their documents stay, and the changes that were already noted still land."""
        for collection in collections:
            self._followed.pop(collection, None)
        self._retained = set(filter(self._is_covered, self._retained))
        self._refused = {identity: why for identity, why in self._refused.items() if self._is_covered(identity)}

    def close(self) -> None:
        """Follows nothing more, and closes the window."""
        self.unfollow(*self._followed)
        self.closing = True
        self.wake()

    def follow(self, collection: Collection, source: Source) -> None:
        """Takes a snapshot as soon as the source is current. Call `wake` when it becomes so."""
        self._followed[collection] = _Followed(source)
        self.wake()

    def note(self, collection: Collection, old: Json | None, new: Json | None) -> None:
        """An object was added, changed or deleted. One that is being deleted counts as gone."""
        last = new or old
        if last is None or not (identity := Identity.of(collection.resource, last)).is_mirrored:
            return
        old, new = _alive(old), _alive(new)
        if old is new or (old and new and _same_manifest(old, new)):
            return
        if new is None and identity in self._new and not self._has_document(identity):
            self._new.remove(identity)  # came and went unseen by Git, so churn costs no memory
            del self._pending[identity]
            return
        self._last_change = asyncio.get_running_loop().time()
        if not self._pending:
            self._first_change = self._last_change
        if old is None and identity not in self._pending:
            self._new.add(identity)
        version = last["metadata"].get("resourceVersion", "")
        self._pending[identity] = Change(identity, collection.resource, new, version)
        self.wake()

    def is_mirrored(self, collection: Collection) -> bool:
        """Whether a whole snapshot of the collection is on the remote."""
        return collection in self._followed and self._followed[collection].mirrored

    @property
    def backlog(self) -> int:
        return len(self._pending)

    @property
    def retained(self) -> int:
        """How many documents the prune mode has kept although their objects are gone."""
        return len(self._retained)

    @property
    def obstacle(self) -> Obstacle | None:
        if self._blocker or not self._refused:
            return self._blocker
        more = f" (and {len(self._refused) - 1} more)" if len(self._refused) > 1 else ""
        return Obstacle("UnsupportedContent", self._refused[min(self._refused)] + more)

    # What follows is for the branch's writer.

    def due_at(self) -> float:
        if self._options is None or self._blocker:
            return math.inf
        if self._checkable() or (self._pending and self.closing):
            return 0.0
        if not self._pending:
            return math.inf
        return min(self._last_change + self._options.idle_timeout, self._first_change + self._options.max_duration)

    def needs_fresh_view(self) -> bool:
        """A snapshot that finds no difference pushes nothing, so it would not learn that the remote has moved."""
        return any(followed.checked_under is not self._epoch for _, followed in self._checkable())

    def moved(self, touched: set[Identity]) -> None:
        """The index has moved to a commit in which these documents differ."""
        self._suspect(set(map(self._as_live, touched)) | touched | self._refused.keys())
        for identity in [each for each, change in self._pending.items() if change.obj is None]:
            if not self._has_document(identity):
                del self._pending[identity]
                self._new.discard(identity)
        self.on_change()

    def take(self, snapshots: int) -> list[Batch]:
        """The noted changes, and then up to that many snapshots. Each batch must be confirmed or given back."""
        assert self._options is not None
        options, implied = self._options, self._implied_namespace
        batches = [Batch(list(self._pending.values()), options, implied)] if self._pending else []
        self._pending, self._new = {}, set()
        for collection, followed in self._checkable()[:snapshots]:
            whole, source = followed.checked_under is not self._epoch, followed.source
            if whole:
                documented = filter(collection.covers, (self._as_live(each, collection) for each in self.index.places))
                states: dict[Identity, Json | None] = dict.fromkeys(documented)
                states.update((Identity.of(collection.resource, obj), obj) for obj in source.objects())
            else:
                states = {identity: source.find(identity.namespace, identity.name) for identity in followed.suspects}
            found = (Change(each, collection.resource, _alive(obj)) for each, obj in states.items())
            changes = list(filter(self._is_ours, found))
            batches.append(Batch(changes, options, implied, collection, followed, whole, source.resource_version))
            followed.checked_under, followed.suspects = self._epoch, set()
            self._followed[collection] = self._followed.pop(collection)  # to the back, so that all get a turn
        return batches

    def give_back(self, batch: Batch) -> None:
        if batch.followed is None:
            self._pending = {change.identity: change for change in batch.changes} | self._pending
            self._new.difference_update(change.identity for change in batch.changes)
            self._first_change = -math.inf
        elif batch.whole:
            batch.followed.checked_under = None
        else:
            batch.followed.suspects.update(change.identity for change in batch.changes)

    def confirm(self, batch: Batch, edits: Edits) -> None:
        """The batch is on the remote."""
        for change in batch.changes:
            self._retained.discard(change.identity)
            self._refused.pop(change.identity, None)
        self._retained.update(filter(self._is_covered, edits.retained))
        self._refused.update((identity, why) for identity, why in edits.refused.items() if self._is_covered(identity))
        if edits.files:  # the commit may have cleared the way
            self._suspect(set(self._refused))
        if batch.followed and batch.whole:
            batch.followed.mirrored = batch.followed.checked_under is self._epoch

    @property
    def _blocker(self) -> Obstacle | None:
        """What keeps the whole folder from being written."""
        index = self.index
        if taken := next((path for path in (index.folder, *parents(index.folder)) if path in index.files), None):
            return Obstacle("WriteBoundaryRefused", f"{taken!r} is a file, a link or a submodule, and not a folder")
        if path := min((path for path, transforms in index.kustomizations.items() if transforms), default=None):
            message = f"{path!r} changes what it lists, and editing through kustomize is unsupported"
            return Obstacle("UnsupportedContent", message)
        if self._has_many_namespaces and self._layout and self._layout.serialize_namespace is False:
            return Obstacle("MultipleSourceNamespaces", MANY_NAMESPACES)
        return None

    def _suspect(self, identities: set[Identity]) -> None:
        for collection, followed in self._followed.items():
            followed.suspects.update(filter(collection.covers, identities))

    def _checkable(self) -> list[tuple[Collection, _Followed]]:
        return [
            (collection, followed)
            for collection, followed in self._followed.items()
            if (followed.checked_under is not self._epoch or followed.suspects) and followed.source.current
        ]

    def _is_ours(self, change: Change) -> bool:
        """A document that states no namespace, and that no live object answers to, may be meant for anywhere."""
        identity = change.identity
        is_guess = change.obj is None and identity not in self.index.places and self._has_document(identity)
        states_none = self._layout is not None and self._layout.serialize_namespace is False
        return identity.is_mirrored and (states_none or not is_guess)

    def _is_covered(self, identity: Identity) -> bool:
        return any(collection.covers(identity) for collection in self._followed)

    def _as_live(self, written: Identity, collection: Collection | None = None) -> Identity:
        if written.namespace or (collection and not collection.resource.namespaced):
            return written
        return written._replace(namespace=self._implied_namespace or "")

    def _has_document(self, identity: Identity) -> bool:
        return identity in self.index.places or identity._replace(namespace="") in self.index.places


def _alive(obj: Json | None) -> Json | None:
    return None if obj is None or obj["metadata"].get("deletionTimestamp") else obj


def _same_manifest(old: Json, new: Json) -> bool:
    """A change of status alone must not keep the window open. A new UID needs a new seal, if it is a Secret's."""
    try:
        return old["metadata"].get("uid") == new["metadata"].get("uid") and same(clean(old), clean(new))
    except RecursionError:
        return False
