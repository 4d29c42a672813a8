"""Reads and merges kubeconfig documents. Errors name files, entries and fields, never values."""

import base64
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import attrs

from truing.kube.errors import KubeconfigError
from truing.kube.saved_text import decode_saved

MAX_FILE_BYTES = 16 << 20
MAX_DEPTH = 32

_T = TypeVar("_T")
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}


@attrs.frozen
class Section:
    """A mapping in a kubeconfig, with typed access to its fields."""

    where: str
    directory: Path
    fields: dict[Any, Any] = attrs.field(repr=False)

    def error(self, problem: str) -> KubeconfigError:
        return KubeconfigError(f"{self.where}: {problem}")

    def text(self, key: str) -> str:
        return self._as_text(key, self.fields.get(key))

    def flag(self, key: str) -> bool:
        return self._checked(key, self.fields.get(key), bool)

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self._as_text(key, item) for item in self._checked(key, self.fields.get(key), list))

    def section(self, key: str) -> "Section":
        return attrs.evolve(self, fields=self._checked(key, self.fields.get(key), dict))

    def sections(self, key: str) -> list["Section"]:
        items = self._checked(key, self.fields.get(key), list)
        return [attrs.evolve(self, fields=self._checked(f"each of {key}", item, dict)) for item in items]

    def path(self, key: str) -> Path | None:
        """A file name, taken as relative to the kubeconfig that holds it."""
        return self.directory / name if (name := self.text(key)) else None

    def data(self, key: str) -> bytes:
        try:
            return base64.b64decode("".join(self.text(key).split()), validate=True)
        except ValueError:
            raise self.error(f"{key} is not base64") from None

    def _as_text(self, key: str, value: object) -> str:
        # YAML reads an unquoted name such as 2024 as a number.
        return str(value) if type(value) is int else self._checked(key, value, str)

    def _checked(self, key: str, value: object, expected: type[_T]) -> _T:
        if value is None:
            return expected()
        if not isinstance(value, expected):
            raise self.error(f"{key} must be {_TYPE_NAMES[expected]}")
        return value


@attrs.frozen
class Selection:
    """One context, with the cluster and the user that it names."""

    name: str
    context: Section
    cluster: Section
    user: Section


def read_file(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or "not a file name"
        raise KubeconfigError(f"cannot read {what} {shown_path(path)}: {problem}") from None
    if len(content) > MAX_FILE_BYTES:
        raise KubeconfigError(f"{what} {path} is larger than {MAX_FILE_BYTES >> 20} MiB")
    return content


def shown_path(path: Path) -> str:
    """Keeps content that was given in place of a path, such as a kubeconfig in base64, out of messages."""
    text = str(path)
    if len(text) > 255 or ": " in text or not text.isprintable() or max(map(len, path.parts), default=0) > 100:
        return "(name not shown: it looks like content, not a path)"
    return text


def decode(content: bytes, where: str) -> str:
    try:
        return decode_saved(content)
    except UnicodeDecodeError:
        raise KubeconfigError(f"{where} is neither UTF-8 nor UTF-16 text") from None


def parse_file(path: Path) -> Section:
    where = f"kubeconfig {path}"
    return parse(decode(read_file(path, "the kubeconfig"), where), where, path.parent)


def parse(text: str, where: str, directory: Path, *, aliases: bool = True) -> Section:
    text = text.removeprefix("\ufeff")
    try:
        document = json.loads(text)  # YAML refuses some JSON, such as that indented with tabs
    except (ValueError, RecursionError):
        document = _parse_yaml(text, where, aliases)
    if not isinstance(document, dict | None):
        raise KubeconfigError(f"{where} is not a mapping with clusters, users and contexts")
    return Section(where, directory, document or {})


def _parse_yaml(text: str, where: str, aliases: bool) -> object:
    import yaml

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag in ("int", "timestamp"):
        loader.add_constructor(f"tag:yaml.org,2002:{tag}", _as_written)
    try:
        # Looked over first: the loader recurses on nesting, and merged aliases grow exponentially.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise KubeconfigError(f"{where} is nested more than {MAX_DEPTH} deep")
            if not aliases and isinstance(event, yaml.AliasEvent):
                raise KubeconfigError(f"{where} may not use YAML aliases")
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f" (line {mark.line + 1}, column {mark.column + 1})" if mark else ""
    raise KubeconfigError(f"{where} is not valid YAML or JSON{place}")


def _as_written(_: object, node: Any) -> object:
    """YAML 1.1 makes a date of the name 2024-01-31, and other numbers of the passwords 0123 and 12:30."""
    return int(node.value) if re.fullmatch("0|-?[1-9][0-9]{0,18}", node.value) else node.value


def select(documents: list[Section], context: str | None) -> Selection:
    """Picks a context from merged documents. The first one to set a name, or the current context, wins."""
    where = " and ".join(document.where for document in documents)
    contexts, clusters, users = (_merged(documents, noun) for noun in ("context", "cluster", "user"))
    name = context or next(filter(None, (document.text("current-context") for document in documents)), "")
    if name not in contexts:
        problem = f"there is no context {name!r}" if name else "no current-context is set"
        choice = f"choose one of {_names(contexts)}" if contexts else "it holds no contexts"
        raise KubeconfigError(f"{where}: {problem}; {choice}")
    chosen = contexts[name]
    cluster, user = chosen.text("cluster"), chosen.text("user")
    if cluster not in clusters:
        raise chosen.error(f"there is no cluster {cluster!r}")
    if user and user not in users:
        raise chosen.error(f"there is no user {user!r}")
    return Selection(name, chosen, clusters[cluster], users[user] if user else attrs.evolve(chosen, fields={}))


def _merged(documents: list[Section], noun: str) -> dict[str, Section]:
    merged: dict[str, Section] = {}
    for document in documents:
        for entry in document.sections(f"{noun}s"):
            name = entry.text("name")
            merged.setdefault(name, attrs.evolve(entry.section(noun), where=f"{document.where}, {noun} {name!r}"))
    return merged


def _names(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(map(repr, ordered[:10])) + (f" and {len(ordered) - 10} more" if ordered[10:] else "")
