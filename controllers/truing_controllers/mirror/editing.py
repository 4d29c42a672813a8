"""Works out the files of one commit. Only the documents of the changed objects are touched."""

import asyncio
from collections.abc import Sequence

import attrs

from truing.kube import Json
from truing.mirroring.cleaning import clean
from truing.mirroring.collection import Change, Identity
from truing.mirroring.messages import Operation
from truing_controllers.mirror import documents, sops
from truing_controllers.mirror.index import MAX_FILE_SIZE, Index, Indexed, parents
from truing_controllers.mirror.options import Layout
from truing_controllers.mirror.repository import REGULAR, File, Repository, blob_id
from truing_controllers.mirror.yaml_writing import dump


@attrs.define
class Edits:
    files: dict[str, File | None] = attrs.field(factory=dict, repr=False)
    indexed: dict[str, Indexed | None] = attrs.field(factory=dict)
    done: list[tuple[Operation, Change]] = attrs.field(factory=list)
    retained: set[Identity] = attrs.field(factory=set)
    refused: dict[Identity, str] = attrs.field(factory=dict)


@attrs.define
class _Draft:
    """A file that is being edited. A removed document leaves a gap, so that positions hold."""

    parts: list[bytes]
    identities: list[Identity | None]
    mode: str = REGULAR
    only_manifests: bool = True
    encrypted: bool = False
    changed: bool = False
    size: int = 0
    positions: dict[Identity | None, list[int]] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self.size = sum(map(len, self.parts))
        for position, identity in enumerate(self.identities):
            self.positions.setdefault(identity, []).append(position)

    @property
    def is_shared(self) -> bool:
        return not self.only_manifests or len(self.identities) - len(self.positions.get(None, ())) > 1

    def put(self, position: int | None, identity: Identity | None, content: bytes) -> None:
        if position is None:
            position = len(self.parts)
            self.parts.append(b"")
            self.identities.append(None)
            self.positions.setdefault(identity, []).append(position)
        self.size += len(content) - len(self.parts[position])
        self.parts[position], self.identities[position], self.changed = content, identity, True


class _Refused(Exception):
    """The object cannot be written without harm to what is someone else's."""


class Editor:
    """`implied_namespace` is that of the documents that state none."""

    def __init__(self, index: Index, layout: Layout, implied_namespace: str | None) -> None:
        self._index = index
        self._layout = layout
        self._implied = implied_namespace
        self._blobs: dict[str, bytes] = {}
        self._drafts: dict[str, _Draft] = {}
        self._directories: set[str] = set()
        self._edits = Edits()

    async def edit(self, repository: Repository, changes: Sequence[Change], *, prune: bool) -> Edits:
        """Rendering runs in a thread, so that a large snapshot does not hold up the event loop."""
        changes, paths = await asyncio.to_thread(self._differing, changes, prune)
        self._blobs = await repository.read(self._index.files[path].oid for path in paths)
        return await asyncio.to_thread(self._apply, changes)

    def _differing(self, changes: Sequence[Change], prune: bool) -> tuple[list[Change], set[str]]:
        """Leaves out what a blob's id shows to be in place, and names the files that must be read for the rest."""
        differing, files = [], self._index.files
        paths: set[str] = set()
        for change in changes:
            places = self._places(change.identity)
            if change.obj is None and places and not prune:
                self._edits.retained.add(change.identity)
            elif (change.obj or places) and not self._is_in_place(change, places):
                differing.append(change)
                paths.update(path for _, path in places)
                if change.obj and not places and (path := self._new_path(change)) in files and files[path].identities:
                    paths.add(path)
        config = self._index.path_of(sops.CONFIG_NAME)
        if config in files and files[config].identities and any(change.identity.is_secret for change in differing):
            paths.add(config)
        return differing, paths

    def _is_in_place(self, change: Change, places: list[tuple[Identity, str]]) -> bool:
        if change.obj is None or change.identity.is_secret or len(places) != 1:
            return False
        written, path = places[0]
        manifest = self._manifest(change.obj, written)
        return documents.is_shallow(manifest) and self._index.files[path].oid == blob_id(dump(manifest).encode())

    def _places(self, identity: Identity) -> list[tuple[Identity, str]]:
        """The object's documents: how each one names it, and its file."""
        names = [identity, identity._replace(namespace="")] if identity.namespace == self._implied else [identity]
        return [(name, path) for name in names for path in self._index.places.get(name, ())]

    def _manifest(self, obj: Json, written: Identity | None) -> Json:
        stated = self._layout.serialize_namespace
        if stated is None:
            stated = written is None or bool(written.namespace)
        return clean(obj, with_namespace=stated)

    def _new_path(self, change: Change) -> str:
        assert change.obj is not None
        placement, namespace = self._layout.placement, change.identity.namespace
        return self._index.path_of(placement.path(change.resource, clean(change.obj), namespace))

    def _apply(self, changes: Sequence[Change]) -> Edits:
        for change in sorted(changes, key=lambda change: change.identity):
            try:
                if operation := self._remove(change) if change.obj is None else self._write(change, change.obj):
                    self._edits.done.append((operation, change))
            except _Refused as refusal:
                self._edits.refused[change.identity] = f"{change.identity} is not written: {refusal}"
        if any(change.identity.is_secret and change.obj for _, change in self._edits.done):
            self._write_sops_config()
        for path, draft in self._drafts.items():
            if draft.changed:
                self._finish(path, draft)
        return self._edits

    def _remove(self, change: Change) -> Operation:
        for written, path in self._places(change.identity):
            draft = self._editable(path)
            for position in draft.positions[written]:
                draft.put(position, None, b"")
        return "DELETE"

    def _write(self, change: Change, obj: Json) -> Operation | None:
        if change.identity.is_secret and self._layout.encryption is None:
            return None
        if self._layout.serialize_namespace is False and change.identity.namespace not in ("", self._implied):
            raise _Refused("its document could not tell its namespace")
        if not documents.is_shallow(clean(obj)):
            raise _Refused(f"it nests deeper than {documents.MAX_DEPTH} levels")
        if not (places := self._places(change.identity)):
            self._add(change, obj)
            return "CREATE"
        return "UPDATE" if sum(self._update(obj, written, path) for written, path in places) else None

    def _add(self, change: Change, obj: Json) -> None:
        path, files = self._new_path(change), self._index.files
        if path in self._index.directories or path in self._directories:
            raise _Refused(f"{path!r} is a folder")
        if obstacle := next((each for each in parents(path) if each in files or each in self._drafts), None):
            raise _Refused(f"{obstacle!r} is not a folder")
        if path in files and not self._may_join(change, files[path]):
            raise _Refused(f"{path!r} holds something else")
        draft = self._draft(path)
        if draft.size and (draft.encrypted or change.identity.is_secret):
            raise _Refused(f"{path!r} is taken, and a Secret needs a file of its own")
        manifest = self._manifest(obj, None)
        content = self._encoded(manifest, obj)
        if draft.size + len(content) > MAX_FILE_SIZE // 2:
            raise _Refused(f"{path!r} would be larger than {MAX_FILE_SIZE >> 21} MiB")
        draft.put(None, documents.identify(manifest), content)
        draft.encrypted = change.identity.is_secret
        self._directories.update(parents(path))

    def _may_join(self, change: Change, file: Indexed) -> bool:
        names = (identity.name for identity in file.identities if identity)
        return file.only_manifests and self._layout.placement.shares(change.resource, change.identity.name, names)

    def _update(self, obj: Json, written: Identity, path: str) -> bool:
        draft, manifest = self._editable(path), self._manifest(obj, written)
        identity, encryption = documents.identify(manifest), self._layout.encryption
        if written.is_secret and encryption:
            if draft.is_shared:
                raise _Refused(f"it shares {path!r} with other documents, and a Secret needs a file of its own")
            if encryption.holds(b"".join(draft.parts), manifest, obj["metadata"]["uid"]):
                return False
            self._drafts[path] = _Draft([self._encoded(manifest, obj)], [identity], draft.mode, True, True, True)
            return True
        if draft.encrypted and "sops" not in manifest:
            raise _Refused(f"{path!r} is encrypted, and only Secrets are written so")
        stale = [at for at in draft.positions[written] if not documents.same(documents.read(draft.parts[at]), manifest)]
        changed = False
        for position in stale:
            content = documents.head(draft.parts[position]) + dump(manifest).encode()
            if content != draft.parts[position]:
                draft.put(position, identity, content)
                changed = True
        return changed

    def _encoded(self, manifest: Json, obj: Json) -> bytes:
        if (manifest["apiVersion"], manifest["kind"]) != ("v1", "Secret"):
            return dump(manifest).encode()
        assert self._layout.encryption is not None
        return self._layout.encryption.encrypt(manifest, obj["metadata"]["uid"])

    def _editable(self, path: str) -> _Draft:
        draft = self._draft(path)
        if draft.encrypted and draft.is_shared:
            raise _Refused(f"{path!r} is encrypted as a whole, and holds other documents too")
        return draft

    def _draft(self, path: str) -> _Draft:
        if path not in self._drafts:
            file = self._index.files.get(path) or Indexed("", REGULAR, (), True)
            parts = documents.split(self._blobs[file.oid]) if file.identities else []
            self._drafts[path] = _Draft(parts, list(file.identities), file.mode, file.only_manifests, file.encrypted)
        return self._drafts[path]

    def _write_sops_config(self) -> None:
        assert self._layout.encryption is not None
        path, content = self._index.path_of(sops.CONFIG_NAME), self._layout.encryption.config()
        file = self._index.files.get(path)
        old = self._blobs.get(file.oid, b"") if file else sops.CONFIG_HEAD
        if old.startswith(sops.CONFIG_HEAD) and old != content and path not in self._index.directories:
            self._drafts[path] = _Draft([content], [None], only_manifests=False, changed=True)

    def _finish(self, path: str, draft: _Draft) -> None:
        kept = [(part, identity) for part, identity in zip(draft.parts, draft.identities, strict=True) if part]
        if all(identity is None and documents.is_blank(part) for part, identity in kept):
            self._edits.files[path] = self._edits.indexed[path] = None
            return
        content = documents.join([part for part, _ in kept])
        identities = tuple(identity for _, identity in kept)
        self._edits.files[path] = File(content, draft.mode)
        self._edits.indexed[path] = Indexed(
            blob_id(content), draft.mode, identities, draft.only_manifests, draft.encrypted
        )
