"""Downloads pinned packages, checks them and puts their programs in place, each bundle all at once or not at all."""

import asyncio
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rattler import Channel, Client
from rattler.package_streaming import download_to_writer, extract
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from truing.testing.errors import SandboxError
from truing.testing.pins import CHANNEL, Bundle, Package
from truing.testing.programs import is_installed

CHANNEL_VARIABLE = "TRUING_CONDA_CHANNEL"


def install(folders: Mapping[Bundle, Path], subdir: str) -> None:
    """Installs each bundle in its folder. The folders share a parent."""
    root = next(iter(folders.values())).parent
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    try:
        with locked(root, console):
            # Whoever held the lock may have done the work.
            if missing := {bundle: folder for bundle, folder in folders.items() if not is_installed(bundle, folder)}:
                console.print(f"Installing programs for the sandbox in {root} (first use only)")
                _install_with_progress(missing, subdir, console)
    except OSError as error:
        raise SandboxError(
            f"cannot install the sandbox's programs in {root}: {error}. XDG_CACHE_HOME chooses another place"
        ) from error


@contextmanager
def locked(root: Path, console: Console) -> Iterator[None]:
    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            console.print("Waiting for another process that is installing the sandbox's programs")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install_with_progress(folders: Mapping[Bundle, Path], subdir: str, console: Console) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
    with Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False) as progress:
        advance = {
            package: partial(
                progress.advance, progress.add_task(f"{package.name} {package.version}", total=package.size)
            )
            for bundle in folders
            for package in bundle
        }
        for bundle, folder in folders.items():
            with _empty_folder(folder.with_name("unfinished")) as scratch:
                (staged := scratch / "programs").mkdir()
                for package in bundle:
                    archive = scratch / package.file_name
                    _download(package, subdir, archive, advance[package])
                    _unpack(package, archive, staged)
                shutil.rmtree(folder, ignore_errors=True)
                staged.rename(folder)


@contextmanager
def _empty_folder(path: Path) -> Iterator[Path]:
    shutil.rmtree(path, ignore_errors=True)  # what a killed install left
    path.mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


class _CheckedArchive:
    """Hashes what is written, and refuses more than the pinned size."""

    def __init__(self, file: BinaryIO, size: int, advance: Callable[[int], None]) -> None:
        self._file, self._advance = file, advance
        self.room = size
        self.hash = hashlib.sha256()

    def write(self, chunk: bytes) -> int:
        self.room -= len(chunk)
        if self.room < 0:
            raise OSError("it is larger than the pinned build")
        self.hash.update(chunk)
        self._advance(len(chunk))
        return self._file.write(chunk)


def _download(package: Package, subdir: str, destination: Path, advance: Callable[[int], None]) -> None:
    with destination.open("wb") as file:
        archive = _CheckedArchive(file, package.size, advance)

        async def fetch() -> None:
            channel = Channel(os.environ.get(CHANNEL_VARIABLE) or CHANNEL)
            url = f"{channel.base_url.rstrip('/')}/{subdir}/{package.file_name}"
            await download_to_writer(Client.default_client(), url, archive)

        try:
            if _in_event_loop():
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(asyncio.run, fetch()).result()
            else:
                asyncio.run(fetch())
        except Exception as error:  # rattler's errors share no base class
            raise SandboxError(
                f"cannot download {package.file_name}: {error}. "
                f"The first start needs the {CHANNEL} channel, or a mirror of it in {CHANNEL_VARIABLE}"
            ) from error
    if (found := archive.hash.hexdigest()) != package.sha256:
        raise SandboxError(
            f"{package.file_name} was not installed: its SHA-256 is {found}, and the pinned one is {package.sha256}"
        )


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _unpack(package: Package, archive: Path, destination: Path) -> None:
    unpacked = archive.with_name(package.name)
    extract(archive, unpacked)
    if package.home:
        (unpacked / package.home).rename(destination / package.name)
    for name in package.programs:
        if package.home:
            (destination / name).symlink_to(Path(package.name, "bin", name))
        else:
            (unpacked / "bin" / name).rename(destination / name)
    for path in filter(Path.is_file, destination.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty program that counts as installed
