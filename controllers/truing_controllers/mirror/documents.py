"""Splits a YAML file into documents, byte for byte, and reads what anyone may have written in them."""

import re
from typing import Any

import attrs
import yaml

from truing.kube import Json
from truing.mirroring.collection import Identity
from truing_controllers.mirror.yaml_writing import is_ambiguous

MAX_DEPTH = 200

_START = re.compile(rb"^(?=---(?:[ \t\r\n]|\Z))", re.MULTILINE)
_HEAD = re.compile(rb"(?:---[ \t]*(?:#.*)?\r?\n)?(?:[ \t]*(?:#.*)?\r?\n)*+")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+(e[-+][0-9]+)?")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@attrs.frozen
class _Unsure:
    """A value that readers disagree on, or an alias. It equals nothing live, so its document is written anew."""

    text: str


def split(content: bytes) -> list[bytes]:
    """Each document with its own `---` line. Joined, they are the file."""
    return [part for part in _START.split(content) if part]


def join(documents: list[bytes]) -> bytes:
    parts: list[bytes] = []
    for document in documents:
        if parts:
            parts += [b"" if parts[-1].endswith(b"\n") else b"\n", b"" if _START.match(document) else b"---\n"]
        parts.append(document)
    return b"".join(parts)


def head(document: bytes) -> bytes:
    """The separator and the comments above the content."""
    found = _HEAD.match(document)
    return found[0] if found else b""


def is_blank(document: bytes) -> bool:
    return head(document + b"\n") == document + b"\n"


def read(document: bytes) -> Json | None:
    """The mapping in one document, or None. It neither recurses nor expands aliases, so no input is costly."""
    root: list[Any] = []
    open_nodes = [root]
    try:
        for event in yaml.parse(document, _Loader):
            if isinstance(event, yaml.ScalarEvent):
                open_nodes[-1].append(_scalar(event))
            elif isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append([])
                if len(open_nodes) > MAX_DEPTH + 1:
                    return None
            elif isinstance(event, yaml.CollectionEndEvent):
                items = open_nodes.pop()
                is_list = isinstance(event, yaml.SequenceEndEvent)
                open_nodes[-1].append(items if is_list else dict(zip(items[::2], items[1::2], strict=True)))
            elif isinstance(event, yaml.AliasEvent):
                open_nodes[-1].append(_Unsure(""))
    except (yaml.YAMLError, TypeError):  # TypeError: a key that is a list or a mapping
        return None
    return root[0] if len(root) == 1 and isinstance(root[0], dict) else None


def identify(manifest: Json | None) -> Identity | None:
    if manifest is None or not isinstance(metadata := manifest.get("metadata"), dict):
        return None
    parts = (manifest.get("apiVersion"), manifest.get("kind"), metadata.get("name"), metadata.get("namespace") or "")
    texts = [part.text if isinstance(part, _Unsure) else part for part in parts]
    if not all(isinstance(text, str) for text in texts) or not all(texts[:3]):
        return None
    api_version, kind, name, namespace = map(str, texts)
    return Identity(api_version.rpartition("/")[0], kind, namespace, name)


def is_shallow(manifest: Json) -> bool:
    """Whether `read` would take the manifest back. One that it would not must never be written."""
    level: list[Any] = [manifest]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return True
    return False


def same(first: Any, second: Any) -> bool:
    """Equality as JSON has it, where true is not 1."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(value, second[key]) for key, value in first.items())
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text: str = event.value
    if event.tag:
        return _Unsure(text)
    if event.style or not is_ambiguous(text):
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _Unsure(text)
