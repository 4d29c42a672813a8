"""Finds the plugins that steps can name: built in, installed under an entry point, or in a folder."""

import difflib
import importlib.metadata
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from truing.kinds import field, model
from truing.plugins.errors import InvalidConfig
from truing.plugins.host.documents import checked, read_document

ENTRY_POINTS = "truing.plugins"
_NAME = r"[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+"
_MANIFESTS = ("config.yaml", "config.yml", "config.json")


@attrs.frozen
class Program:
    name: str
    argv: tuple[str, ...]
    origin: str
    folder: Path | None = None


@model()
class _Listed:
    name: str = field(pattern=f"^{_NAME}$")
    command: tuple[str, ...] = ()


@model()
class _Manifest:
    plugins: tuple[_Listed, ...] = field(min_items=1)


class Programs:
    """Nothing is imported or run to find them. Two plugins of one name are an error."""

    def __init__(self, built_in: Mapping[str, str], folder: Path | None) -> None:
        self._folder = folder
        found = [_from_class(name, target, "built in") for name, target in built_in.items()]
        for point in importlib.metadata.entry_points(group=ENTRY_POINTS):
            found.append(_from_class(point.name, point.value, f"the entry point {point.value}"))
        try:
            found += _in_folder(folder.absolute(), descend=True) if folder else ()
        except OSError as error:
            raise InvalidConfig(f"cannot read the plugin folder {error.filename}: {error.strerror}") from None
        self._by_name: dict[str, Program] = {}
        for program in found:
            if (first := self._by_name.setdefault(program.name, program)) is not program:
                raise InvalidConfig(f"two plugins are named {program.name}: {first.origin}, and {program.origin}")

    def named(self, name: str) -> Program:
        if program := self._by_name.get(name):
            return program
        near = difflib.get_close_matches(name, self._by_name, 1, 0.8)
        hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(sorted(self._by_name)) or 'none'}."
        rule = "a file is named <group>.<name> and is executable, or is named <group>.<name>.py"
        where = f"In the plugin folder {self._folder}, {rule}" if self._folder else "No plugin folder was given"
        raise InvalidConfig(f"there is no plugin {name}; {hint} {where}")


def _from_class(name: str, target: str, origin: str) -> Program:
    return Program(name, (sys.executable, "-P", "-m", "truing.plugins", target), origin)


def _in_folder(folder: Path, *, descend: bool) -> Iterator[Program]:
    # Hidden entries include the second copy that a mounted ConfigMap keeps of each file.
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if manifest := next((path for path in paths if path.name in _MANIFESTS), None):
        yield from _listed(manifest, [path for path in paths if path.name not in _MANIFESTS and _executable(path)])
        return
    for path in paths:
        if path.is_dir():
            yield from _in_folder(path, descend=False) if descend else ()
        elif path.suffix == ".py":
            if re.fullmatch(_NAME, path.stem):
                yield Program(path.stem, (sys.executable, str(path)), str(path), folder)
        elif _executable(path) and re.fullmatch(_NAME, path.name):
            yield Program(path.name, (str(path),), str(path), folder)


def _listed(manifest: Path, executables: list[Path]) -> Iterator[Program]:
    for each in checked(_Manifest, read_document(manifest), str(manifest)).plugins:
        if not each.command and len(executables) != 1:
            raise InvalidConfig(
                f"{manifest}: {each.name} has no command, so its folder needs exactly one executable, "
                f"not {len(executables)}"
            )
        yield Program(each.name, each.command or (str(executables[0]), each.name), str(manifest), manifest.parent)


def _executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
