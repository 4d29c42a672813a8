"""Fills `${path}` into the string values of a config.

It works on the parsed config, in one pass, and puts in only text, numbers and booleans. So no value can add a key, an
item or another template, and there is nothing to execute.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from truing.kube import Json
from truing.plugins.errors import InvalidConfig

MAX_RENDERED = 2**20  # characters that one rendering may put in

_STRING = r'"(?:[^"\\]|\\.)*"'
_STEP = re.compile(rf"\.([\w-]+)|\[(\d{{1,9}}|{_STRING})\]")
_PLACEHOLDER = re.compile(
    rf"\$\{{\s*(?P<path>(?P<root>[A-Za-z_]\w*)(?:{_STEP.pattern})*)\s*"
    rf"(?:\?\?\s*(?P<default>{_STRING}|-?\d{{1,18}}(?:\.\d+)?|true|false|null)\s*)?"
    r"(?:\|\s*(?P<cast>int|text)\s*)?\}"
)
_OPENING = re.compile(r"\$?\$\{")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
_REQUIRED: Any = object()


@attrs.frozen
class _Placeholder:
    written: str
    root: str
    steps: tuple[str | int, ...]
    default: Any
    cast: str | None

    def value(self, values: Mapping[str, Any], where: str) -> Any:
        value = values[self.root]
        for step in self.steps:
            if isinstance(step, int):
                value = value[step] if isinstance(value, list) and step < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value is None and self.default is _REQUIRED:
            raise InvalidConfig(f"{where} needs {self.written}, which is not set; give a default with ??")
        if isinstance(value, dict | list):
            raise InvalidConfig(f"{where} needs {self.written} to be text, a number or a boolean")
        if (value := self.default if value is None else value) is None or not self.cast:
            return value
        if self.cast == "text":
            return _text(value)
        if not _WHOLE_NUMBER.fullmatch(_text(value)):
            raise InvalidConfig(f"{where} needs {self.written} to be a whole number")
        return int(value)


@attrs.frozen
class _Text:
    where: str
    parts: tuple[str | _Placeholder, ...]


class Template:
    """Raises InvalidConfig for a placeholder that cannot be read. `roots` are the names that its paths start with."""

    def __init__(self, config: Json) -> None:
        self.roots: set[str] = set()
        self._tree = self._parsed(config, "config")

    def render(self, values: Mapping[str, Any]) -> Json:
        """A string that needs a root which `values` lacks becomes null."""
        left = MAX_RENDERED

        def fill(text: _Text) -> Any:
            nonlocal left
            if any(isinstance(part, _Placeholder) and part.root not in values for part in text.parts):
                return None
            filled = [part if isinstance(part, str) else part.value(values, text.where) for part in text.parts]
            if (left := left - sum(len(each) for each in filled if isinstance(each, str))) < 0:
                raise InvalidConfig(f"{text.where} makes the config longer than {MAX_RENDERED:,} characters")
            return filled[0] if len(filled) == 1 else "".join(map(_text, filled))

        rendered: Json = _mapped(self._tree, fill)
        return rendered

    def blanked(self, blank: object) -> Json:
        """The config with `blank` in place of each templated value."""
        config: Json = _mapped(self._tree, lambda _: blank)
        return config

    def _parsed(self, value: Any, where: str) -> Any:
        if isinstance(value, dict):
            for key in value:
                if not isinstance(key, str) or "${" in key:
                    raise InvalidConfig(f"{where} has the key {key!r}, but keys are plain text, without templates")
            return {key: self._parsed(item, f"{where}.{key}") for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._parsed(item, f"{where}[{index}]") for index, item in enumerate(value)]
        if isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if not isinstance(value, str):
            raise InvalidConfig(f"{where} is a value that JSON cannot hold")
        parts = _split(value, where)
        roots = {part.root for part in parts if isinstance(part, _Placeholder)}
        self.roots |= roots
        return _Text(where, tuple(parts)) if roots else "".join(map(str, parts))


def _split(text: str, where: str) -> list[str | _Placeholder]:
    parts: list[str | _Placeholder] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        if opening[0] == "$${":
            parts.append("${")
            position = opening.end()
        elif (found := _PLACEHOLDER.match(text, opening.start())) and (placeholder := _placeholder(found)):
            parts.append(placeholder)
            position = found.end()
        else:
            raise InvalidConfig(
                f"{where} has a template that cannot be read, at character {opening.start() + 1}: write "
                '${object.metadata.name} or ${object.metadata.labels["a/b"] ?? "default" | text}, and $${ for ${'
            )
    return [part for part in (*parts, text[position:]) if part]


def _placeholder(found: re.Match[str]) -> _Placeholder | None:
    try:
        steps = tuple(name or json.loads(index) for name, index in _STEP.findall(found["path"]))
        default = json.loads(found["default"]) if found["default"] else _REQUIRED
    except ValueError:
        return None
    return _Placeholder(found["path"], found["root"], steps, default, found["cast"])


def _mapped(node: Any, fill: Callable[[_Text], Any]) -> Any:
    if isinstance(node, dict):
        return {key: _mapped(item, fill) for key, item in node.items()}
    if isinstance(node, list):
        return [_mapped(item, fill) for item in node]
    return fill(node) if isinstance(node, _Text) else node


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
