"""Finds the pinned programs in the user's cache, and installs those that are not there yet."""

import hashlib
import os
import platform
from pathlib import Path

from truing.testing.errors import SandboxError
from truing.testing.pins import BUNDLES, Bundle

__all__ = ["cache_directory", "program", "programs"]

_SUBDIRS = {
    ("Linux", "x86_64"): "linux-64",
    ("Linux", "aarch64"): "linux-aarch64",
    ("Darwin", "x86_64"): "osx-64",
    ("Darwin", "arm64"): "osx-arm64",
    ("Windows", "AMD64"): "win-64",
}


def program(name: str) -> Path:
    """The path of a pinned program, such as `kubectl` or `sops`. Only its first use needs the network."""
    return programs(name)[0]


def programs(*names: str) -> list[Path]:
    """`program` for several at once, which share one progress display."""
    subdir = supported_platform()
    bundles = [_bundle_with(name, subdir) for name in names]
    folders = {bundle: _folder_of(bundle) for bundle in bundles}
    if missing := {bundle: folder for bundle, folder in folders.items() if not is_installed(bundle, folder)}:
        from truing.testing.installing import install

        install(missing, subdir)
    return [folders[bundle] / name for name, bundle in zip(names, bundles, strict=True)]


def cache_directory() -> Path:
    """`$XDG_CACHE_HOME/truing`, or `~/.cache/truing`."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "truing"


def supported_platform() -> str:
    """This machine's conda platform, or a SandboxError if no programs are pinned for it."""
    system, machine = platform.system(), platform.machine()
    subdir = _SUBDIRS.get((system, machine), f"{system} {machine}")
    if subdir not in BUNDLES:
        raise SandboxError(
            f"the sandbox has no build of etcd, Kubernetes and Pulumi for {subdir}, only for {', '.join(BUNDLES)}: "
            "run it in an x86-64 Linux container or virtual machine. The rest of Truing does not need it"
        )
    return subdir


def is_installed(bundle: Bundle, folder: Path) -> bool:
    return all((folder / name).is_file() for package in bundle for name in package.programs)


def _bundle_with(name: str, subdir: str) -> Bundle:
    known = {each: bundle for bundle in BUNDLES[subdir] for package in bundle for each in package.programs}
    if name not in known:
        raise SandboxError(f"the sandbox has no program {name!r}; it has {', '.join(sorted(known))}")
    return known[name]


def _folder_of(bundle: Bundle) -> Path:
    digest = hashlib.sha256(" ".join(package.sha256 for package in bundle).encode()).hexdigest()
    return cache_directory() / "programs" / f"{bundle[0].name}-{bundle[0].version}-{digest[:12]}"
