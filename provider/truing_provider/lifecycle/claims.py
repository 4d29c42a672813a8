"""What the whole run declares. Two fronts, or two provider resources, are two processes, so they share it in a file."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import attrs
import msgspec

from truing.errors import TruingError
from truing_provider.digests import digest
from truing_provider.lifecycle.declaration import Declaration

if sys.platform != "win32":
    import fcntl

_STALE_SECONDS = 86_400
_SWEEP_SECONDS = 3600
_SWEPT = "swept"


@attrs.frozen
class Claim:
    """On a real thing, whichever resource type, front or address leads to it. Names may be secret, so it has digests.

    Two claims on one `thing` are the same if they share one of `places`, and apart if they do not and both are `exact`.
    """

    thing: str
    places: frozenset[str]
    exact: bool = True
    addresses: tuple[str, ...] = ()  # where to look, to tell it from another
    settings: dict[str, str] | None = None  # what it gives the data, for a predecessor that may have written over that

    def is_surely(self, other: "Claim") -> bool:
        return self.thing == other.thing and not self.places.isdisjoint(other.places)


@attrs.frozen
class Shares:
    """Parts of a place that several resources may declare, and that stay while any does. All are digests."""

    places: frozenset[str]
    parts: frozenset[str]


@attrs.frozen
class Sharer:
    key: str
    subject: str
    shares: Shares


@attrs.frozen(kw_only=True)
class Terms:
    """How the program, as it is now, wants the deletion of something that it declared earlier."""

    keeps_all: bool = False
    keeps_data: bool = False
    consents: bool = False
    makes_way_for: str | None = None  # the key of the resource that is to create it anew, whose claims do not count


@attrs.frozen
class Claimant:
    key: str
    subject: str
    process: str
    claims: tuple[Claim, ...]
    terms: Terms  # for what an earlier run has left of it to be deleted
    only_reads: bool = False


@attrs.frozen
class _Line:
    claimant: Claimant | None = None
    terms: tuple[str, Terms | None] | None = None
    failed: str | None = None
    sharers: tuple[Sharer, ...] = ()
    withdrawers: tuple[Sharer, ...] = ()


def conflict(first: object, second: object) -> str:
    return f"{first} and {second} declare the same object. Remove one of them, or give one another name"


class Claims:
    """Complete only when the engine calls for its final deletes: nothing else proves that the program has ended.

    A report gives the `path`. Otherwise the file is named after the `engine`'s address, and with neither there is none.
    """

    def __init__(self, *, path: Path | None = None, engine: str | None = None) -> None:
        self._path, self._engine = path, engine
        self._process = f"{os.getpid()}-{id(self)}"
        self._file: BinaryIO | None = None
        self._position = 0
        self._by_thing: dict[str, dict[tuple[str, str], Claimant]] = {}
        self._terms: dict[str, Terms | None] = {}
        self._standing: dict[str, Terms] = {}
        self._failed: str | None = None
        self._sharers: dict[str, dict[Sharer, None]] = {}  # by part
        self._withdrawers: dict[str, dict[Sharer, None]] = {}

    def add(self, declared: Declaration, claims: list[Claim], terms: Terms) -> str | None:
        """Gives the conflict, if another resource has surely claimed the same."""
        own = Claimant(declared.key, str(declared), self._process, tuple(claims), terms)
        others = [each for claim in claims for each, theirs in self.on(claim) if claim.is_surely(theirs)]
        if own not in others:
            self._write(_Line(claimant=own))
        rivals = (each for each in others if (each.key, each.process) != (own.key, own.process))
        other = next((each for each in rivals if not each.only_reads), None)
        return conflict(other.subject + " of another provider" * (other.key == own.key), declared) if other else None

    def add_reader(self, declared: Declaration, claims: list[Claim]) -> None:
        """What the program reads is not deleted under it, and any resource may still declare it."""
        self._write(_Line(claimant=Claimant(declared.key, str(declared), self._process, tuple(claims), Terms(), True)))

    def on(self, claim: Claim) -> list[tuple[Claimant, Claim]]:
        """The claims that are, or may be, on the same thing."""
        self._read()
        return [
            (claimant, each)
            for claimant in self._by_thing.get(claim.thing, {}).values()
            for each in claimant.claims
            if claim.is_surely(each) or (each.thing == claim.thing and not (claim.exact and each.exact))
        ]

    def share(self, declared: Declaration, shares: Shares) -> None:
        sharer = Sharer(declared.key, str(declared), shares)
        if any(sharer not in self._sharers.get(part, ()) for part in shares.parts):
            self._write(_Line(sharers=(sharer,)))

    def sharers(self, shares: Shares) -> list[Sharer]:
        """The resources, of those that the run has come to so far, that declare any of these parts."""
        self._read()
        return _among(self._sharers, shares)

    def withdraw(self, declared: Declaration, shares: Shares) -> None:
        """Notes that the run removes these parts, for a resource that comes later and still declares one."""
        if shares.parts:
            self._write(_Line(withdrawers=(Sharer(declared.key, str(declared), shares),)))

    def withdrawers(self, shares: Shares) -> list[Sharer]:
        self._read()
        return _among(self._withdrawers, shares)

    def settle(self, old: Declaration, terms: Terms | None) -> None:
        if terms != self.terms_for(old):
            self._write(_Line(terms=(_key_of(old), terms)))

    def terms_for(self, old: Declaration) -> Terms | None:
        self._read()
        return self._terms.get(_key_of(old)) if self._terms else None

    def standing_terms(self, old: Declaration) -> Terms | None:
        """Those of its resource, if the program still declares that."""
        return self._standing.get(old.key)

    def note_failure(self, declared: Declaration) -> None:
        """Under `--continue-on-error`, a current engine checks none of its dependents, and yet goes on to delete."""
        self._write(_Line(failed=str(declared)))

    def first_failure(self) -> str | None:
        """The resource after whose failure some claims may be missing."""
        self._read()
        return self._failed

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, line: _Line) -> None:
        with _explained():
            if file := self._opened():
                size = file.write(msgspec.json.encode(line) + b"\n")
                if file.tell() == self._position + size:  # no other process has written, so there is nothing to read
                    self._position += size
        self._take(line)

    def _read(self) -> None:
        with _explained():
            if (file := self._opened()) and os.fstat(file.fileno()).st_size > self._position:
                file.seek(self._position)
                whole = file.read().rpartition(b"\n")[0]
                self._position += len(whole) + bool(whole)
                for line in _LINES.decode_lines(whole):
                    self._take(line)

    def _take(self, line: _Line) -> None:
        if claimant := line.claimant:
            if not claimant.only_reads:
                self._standing[claimant.key] = claimant.terms
            for claim in claimant.claims:
                self._by_thing.setdefault(claim.thing, {})[claimant.key, claimant.process] = claimant
        for by_part, sharers in ((self._sharers, line.sharers), (self._withdrawers, line.withdrawers)):
            for sharer in sharers:
                for part in sharer.shares.parts:
                    by_part.setdefault(part, {})[sharer] = None
        self._failed = self._failed or line.failed
        if line.terms:
            self._terms[line.terms[0]] = line.terms[1]

    def _opened(self) -> BinaryIO | None:
        if self._file is None and self._path:
            self._file = self._path.open("a+b", buffering=0)
        elif self._file is None and self._engine and sys.platform != "win32":
            self._file = _file_of(self._engine)
        return self._file


_LINES = msgspec.json.Decoder(_Line)


def _among(by_part: dict[str, dict[Sharer, None]], shares: Shares) -> list[Sharer]:
    found = dict.fromkeys(each for part in shares.parts for each in by_part.get(part, ()))
    return [each for each in found if not each.shares.places.isdisjoint(shares.places)]


def _key_of(old: Declaration) -> str:
    return old.key if old.type.member else digest([old.key, old.address])


def _file_of(engine: str) -> BinaryIO:
    """Its providers hold a shared lock. If none does, what it holds is from an earlier engine at the same address."""
    folder = Path(tempfile.gettempdir()) / f"truing-claims-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to someone else")
    (path := folder / digest(engine)[:16]).touch()
    file = path.open("a+b", buffering=0)
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.truncate(0)
    fcntl.flock(file, fcntl.LOCK_SH)
    _sweep(folder)
    return file


def _sweep(folder: Path) -> None:
    """The engine kills its providers, so none removes its own file. A busy machine has thousands, so it is seldom."""
    with contextlib.suppress(FileNotFoundError):
        if (folder / _SWEPT).stat().st_mtime > time.time() - _SWEEP_SECONDS:
            return
    (folder / _SWEPT).touch()
    for each in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if each.stat().st_mtime < time.time() - _STALE_SECONDS:
                each.unlink()


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TruingError(
            f"the note of what this run declares cannot be kept ({error}); set TMPDIR to a folder of yours"
        ) from None
