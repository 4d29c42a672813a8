"""Parses YAML and JSON streams as kubectl does, within limits. Errors give a line and never quote a value."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import attrs
import yaml

from truing.kube import yaml_scalars
from truing.kube.resource import Json

MAX_DEPTH = 200
MAX_VALUES = 1_000_000
MAX_CHARACTERS = 32 << 20

_TOO_DEEP = f"it is nested too deeply: the limit is {MAX_DEPTH} levels"
_TOO_MANY = f"it holds more than {MAX_VALUES:,} values, counting each use of an alias"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NOT_YAML = re.compile("[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_SPACE = re.compile(r"[\s\ufeff]*")
_MERGE = object()
_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*+"|(?P<number>NaN|Infinity|[0-9][0-9.eE+-]*)')
_LIKELY_CAUSES = {
    "^ *\t": "a tab; YAML is indented with spaces",
    "\xa0": "a no-break space",
    "^```": "a Markdown fence",
    "^ *(//|/[*])": "a comment of a kind that neither YAML nor JSON has",
}


class Unreadable(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@attrs.define
class Document:
    line: int
    value: Any = None
    repeated_keys: list[tuple[int, str]] = attrs.field(factory=list)
    """The line and name of each key that a YAML mapping gives again. The last one counts."""
    # By the mapping's id, which holding the mapping keeps from being used again.
    _key_lines: dict[int, tuple[Json, dict[str, int]]] = attrs.field(factory=dict, repr=False)

    def key_lines(self, mapping: Json) -> dict[str, int]:
        """The line of each key of a mapping in this document. JSON has none."""
        return self._key_lines.setdefault(id(mapping), (mapping, {}))[1]


def parse_documents(text: str) -> list[Document]:
    """The documents that are not empty. Values that an alias repeats are shared, so do not change them."""
    if not text.lstrip().startswith(("{", "[")):
        return _parse_yaml(text)
    try:
        return list(_parse_json(text))
    except json.JSONDecodeError as error:
        as_json = Unreadable(error.lineno, error.msg.removesuffix(" at"))
    try:
        return _parse_yaml(text)
    except Unreadable as as_yaml:
        raise (as_json if re.match(r'[\s\[{]*"', text) else as_yaml) from None


def _parse_json(text: str) -> Iterator[Document]:
    def number(digits: str) -> int | float:
        return yaml_scalars.whole(float(digits))

    decoder = json.JSONDecoder(parse_float=number, parse_constant=number)
    end, counted, line, values = 0, 0, 1, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError:
            raise
        except RecursionError:
            raise Unreadable(line, _TOO_DEEP) from None
        except ValueError:
            numbers = (each for each in _STRING_OR_NUMBER.finditer(text, start) if each["number"])
            at = next((each.start() for each in numbers if not _is_finite(each["number"])), start)
            raise Unreadable(line + text.count("\n", start, at), "a number is too large, or NaN") from None
        level = [value]
        for _ in range(MAX_DEPTH + 1):
            if (values := values + len(level)) > MAX_VALUES:
                raise Unreadable(line, _TOO_MANY)
            if not (holders := [each for each in level if isinstance(each, dict | list)]):
                break
            level = [item for each in holders for item in (each.values() if isinstance(each, dict) else each)]
        else:
            raise Unreadable(line, _TOO_DEEP)
        yield Document(line, value)


def _is_finite(digits: str) -> bool:
    try:
        return math.isfinite(float(digits))
    except ValueError:
        return False


def _parse_yaml(text: str) -> list[Document]:
    text = re.sub("(?m)^\ufeff", "", text)  # joining files leaves each one's byte order mark at the start of a line
    if found := _NOT_YAML.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise Unreadable(line, f"YAML does not allow the character U+{ord(found[0]):04X}")
    builder = _Builder()
    try:
        for event in yaml.parse(text, _LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        last = text.rstrip().count("\n") + 1  # the parser puts the end of the text on a line of its own
        line = min(error.problem_mark.line + 1 if error.problem_mark else builder.line, last)
        # The parser looks ahead, and may meet its own, higher limit first.
        problem = _TOO_DEEP if "nesting depth" in str(error.problem) else error.problem
        if error.context_mark and error.context_mark.line + 1 < line:
            problem = f"{problem}, {error.context} that starts on line {error.context_mark.line + 1}"
        raise Unreadable(line, f"{problem}{_hint(text, line)}") from None
    except ValueError as error:
        raise Unreadable(builder.line, str(error)) from None
    return [document for document in builder.documents if document.value is not None]


def _hint(text: str, line: int) -> str:
    """The parser often stumbles a little after the cause."""
    first = max(line - 3, 0)
    for number, content in reversed(list(enumerate(text.split("\n", line)[first:line], first + 1))):
        for pattern, cause in _LIKELY_CAUSES.items():
            if re.search(pattern, content):
                return f" (line {number} has {cause})"
    return ""


@attrs.define
class _Node:
    """A value, and its size with aliases expanded."""

    value: Any
    anchor: str | None = None
    values: int = 1
    characters: int = 0
    depth: int = 0
    key: Any = None  # in a mapping, the key whose value comes next


class _Builder:
    """Builds values from the parser's events, so that a limit is met before any more of the text is read."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.line = 1
        self._open: list[_Node] = []
        self._anchors: dict[str | None, _Node] = {}
        self._values = self._characters = 0

    def take(self, event: Any) -> None:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(None, event.anchor, int(not self._wants_key()), len(event.value))
            plain = not event.style
            merges = event.value == "<<" and plain and self._wants_key()
            node.value = _MERGE if merges else yaml_scalars.resolve(event.value, event.tag, plain=plain)
            self._count(node)
            self._place(node)
        elif isinstance(event, yaml.CollectionStartEvent):
            node = _Node({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, depth=1)
            self._count(node)
            self._open.append(node)
            self._anchors.pop(event.anchor, None)
        elif isinstance(event, yaml.CollectionEndEvent):
            self._place(self._open.pop())
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("an alias must come after the end of its anchor, in the same document")
            node = attrs.evolve(self._anchors[event.anchor], anchor=None)
            self._count(node)
            self._place(node)
        elif isinstance(event, yaml.DocumentStartEvent):
            self._count(_Node(None))
            self.documents.append(Document(self.line))
            self._anchors.clear()

    def _wants_key(self) -> bool:
        return bool(self._open) and isinstance(self._open[-1].value, dict) and self._open[-1].key is None

    def _count(self, node: _Node) -> None:
        self._values += node.values
        self._characters += node.characters
        if len(self._open) + node.depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if self._values > MAX_VALUES:
            raise ValueError(_TOO_MANY)
        if self._characters > MAX_CHARACTERS:
            raise ValueError(f"its aliases expand to more than {MAX_CHARACTERS >> 20} MiB of text")

    def _place(self, node: _Node) -> None:
        if node.anchor is not None and node.value is not _MERGE:
            self._anchors[node.anchor] = node
        if not self._open:
            self.documents[-1].value = node.value
            return
        parent = self._open[-1]
        parent.values += node.values
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        if isinstance(parent.value, list):
            parent.value.append(node.value)
        elif parent.key is None:
            parent.key = node.value if node.value is _MERGE else self._key(parent.value, node.value)
        else:
            parent.value.update(_merged(node.value) if parent.key is _MERGE else {parent.key: node.value})
            parent.key = None

    def _key(self, mapping: Json, value: Any) -> str:
        if isinstance(value, dict | list | None):
            raise ValueError("a key must be text; if this is a template, render it first")
        key = value if isinstance(value, str) else json.dumps(value)
        lines = self.documents[-1].key_lines(mapping)
        if key in lines:
            self.documents[-1].repeated_keys.append((self.line, key))
        lines[key] = self.line
        return key


def _merged(value: Any) -> Json:
    """For kubectl, a merge overrides the keys above it; among its own mappings the first wins."""
    mappings = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in mappings):
        raise ValueError("<< takes a mapping or a list of mappings")
    return {key: item for each in reversed(mappings) for key, item in each.items()}
