"""Which document is in which file of a folder. A file is read again only when its blob has changed."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from truing.mirroring.collection import Identity
from truing_controllers.mirror import documents
from truing_controllers.mirror.repository import DIRECTORY, EXECUTABLE, REGULAR, Entry, Repository

MAX_FILE_SIZE = 32 << 20

_KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LISTING_KEYS = {"apiVersion", "kind", "metadata", "namespace", "resources"}


class Indexed(NamedTuple):
    oid: str
    mode: str
    identities: tuple[Identity | None, ...] = ()
    """One for each part of `documents.split`; None where that is no manifest."""
    only_manifests: bool = False
    encrypted: bool = False


class Index:
    """The folder at one commit. Paths are from the repository's root."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.commit: str | None = None
        self.loaded = False
        self.files: dict[str, Indexed] = {}
        self.directories: Counter[str] = Counter()
        """How many files are below each."""
        self.kustomizations: dict[str, bool] = {}
        """Whether each one changes what it lists, so that the files are not the objects."""
        self.places: dict[Identity, tuple[str, ...]] = {}

    def contains(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")

    def path_of(self, relative: str) -> str:
        return f"{self.folder}/{relative}" if self.folder else relative

    async def load(self, repository: Repository, commit: str | None) -> set[Identity]:
        """Moves to `commit`, and returns the documents of the files that differ. A failure changes nothing."""
        entries = await repository.entries(commit, self.folder) if commit else {}
        files = {path: entry for path, entry in entries.items() if entry.mode != DIRECTORY}
        known = {path: (file.mode, file.oid) for path, file in self.files.items()}
        changed = {path: entry for path, entry in files.items() if known.get(path) != entry[:2]}
        examined: dict[str, tuple[Indexed, bool | None]] = {
            path: (Indexed(entry.oid, entry.mode), None) for path, entry in changed.items()
        }
        for group in _by_size({path: entry for path, entry in changed.items() if self._may_hold_yaml(path, entry)}):
            blobs = await repository.read(entry.oid for entry in group.values())
            examined |= await asyncio.to_thread(_examine_all, group, blobs)

        touched: set[Identity | None] = set()
        for path in [*(self.files.keys() - files.keys()), *examined]:
            file, transforms = examined.get(path, (None, None))
            touched.update(*(each.identities for each in (self.files.get(path), file) if each))
            self.put(path, file)
            if transforms is not None:
                self.kustomizations[path] = transforms
        self.commit, self.loaded = commit, True
        return {identity for identity in touched if identity}

    def put(self, path: str, file: Indexed | None) -> None:
        self.kustomizations.pop(path, None)
        old = self.files.pop(path, None)
        for identity in filter(None, set(old.identities if old else ())):
            if others := tuple(place for place in self.places.pop(identity) if place != path):
                self.places[identity] = others
        for directory in parents(path) if old else ():
            self.directories[directory] -= 1
            if not self.directories[directory]:
                del self.directories[directory]
        if file:
            self.files[path] = file
            self.directories.update(parents(path))
            for identity in filter(None, set(file.identities)):
                self.places[identity] = (*self.places.get(identity, ()), path)

    def _may_hold_yaml(self, path: str, entry: Entry) -> bool:
        is_yaml = path.endswith((".yaml", ".yml")) or path.rpartition("/")[2] in _KUSTOMIZATION_NAMES
        return is_yaml and self.contains(path) and entry.mode in (REGULAR, EXECUTABLE) and entry.size <= MAX_FILE_SIZE


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _by_size(entries: Mapping[str, Entry]) -> Iterator[dict[str, Entry]]:
    """Groups that are small enough to be held at once."""
    group: dict[str, Entry] = {}
    size = 0
    for path, entry in entries.items():
        group[path] = entry
        if (size := size + entry.size) > MAX_FILE_SIZE:
            yield group
            group, size = {}, 0
    if group:
        yield group


def _examine_all(entries: Mapping[str, Entry], blobs: Mapping[str, bytes]) -> dict[str, tuple[Indexed, bool | None]]:
    return {path: _examine(path, entry, blobs[entry.oid]) for path, entry in entries.items()}


def _examine(path: str, entry: Entry, content: bytes) -> tuple[Indexed, bool | None]:
    """The file and, if it is a kustomization, whether that transforms."""
    parts = documents.split(content)
    manifests = [documents.read(part) for part in parts]
    identities = tuple(map(documents.identify, manifests))
    is_object = any(identity and identity.group != "kustomize.config.k8s.io" for identity in identities)
    if path.rpartition("/")[2] in _KUSTOMIZATION_NAMES and not is_object:
        return Indexed(entry.oid, entry.mode), any(each and each.keys() - _LISTING_KEYS for each in manifests)
    only_manifests = all(identity or documents.is_blank(part) for identity, part in zip(identities, parts, strict=True))
    encrypted = any(each and isinstance(each.get("sops"), dict) and "mac" in each["sops"] for each in manifests)
    return Indexed(entry.oid, entry.mode, identities, only_manifests, encrypted), None
