"""Tells the other providers of one Pulumi command which objects this one declares, and which topics it adopts.

Two fronts, or two provider resources, are two processes. Only this keeps a delete in one from a broker topic that the
other has just taken over, or from an object that the other still declares.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from truing.errors import TruingError
from truing_provider.lifecycle.reporting.findings import digest, place_keys

if sys.platform != "win32":
    import fcntl


class OtherProviders:
    """Each provider has a file, named after the engine's address, which counts only while it holds the lock on it."""

    def __init__(self, engine: str | None) -> None:
        self._command = digest(engine)[:16] if engine and sys.platform != "win32" else None
        self._name = f"{self._command}-{os.getpid()}-{id(self)}"
        self._file: BinaryIO | None = None
        self._read: dict[Path, tuple[int, set[str]]] = {}

    def announce(self, places: Iterable[Hashable]) -> None:
        if self._command is None:
            return
        with _explained():
            if self._file is None:
                (folder := _folder()).mkdir(mode=0o700, exist_ok=True)
                for path in folder.glob("[!.]*"):
                    if not _is_held(path):  # the engine kills its providers, so none removes its own
                        path.unlink(missing_ok=True)
                self._file = (draft := folder / f".{self._name}").open("wb", buffering=0)
                fcntl.flock(self._file, fcntl.LOCK_EX)
                draft.rename(folder / self._name)
            self._file.write("".join(f"{key}\n" for key in place_keys(places)).encode())

    def have_announced(self, places: Iterable[Hashable]) -> bool:
        if self._command is None:
            return False
        with _explained():
            others = [path for path in _folder().glob(f"{self._command}-*") if path.name != self._name]
            return any(not self._keys_in(path).isdisjoint(place_keys(places)) for path in others if _is_held(path))

    def close(self) -> None:
        if self._file is not None:
            (_folder() / self._name).unlink(missing_ok=True)
            self._file.close()

    def _keys_in(self, path: Path) -> set[str]:
        size = path.stat().st_size
        if path not in self._read or self._read[path][0] != size:
            self._read[path] = size, set(path.read_text().split())
        return self._read[path][1]


def _folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"truing-adoptions-{os.getuid()}"
    if os.path.lexists(folder) and (folder.is_symlink() or folder.stat().st_uid != os.getuid()):
        raise PermissionError(f"{folder} belongs to someone else")
    return folder


def _is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TruingError(
            f"the note of what this run declares cannot be kept ({error}); set TMPDIR to a folder of yours"
        ) from None
