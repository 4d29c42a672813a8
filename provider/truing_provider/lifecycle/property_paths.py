"""Places in a JSON value, as Pulumi's `ignore_changes` writes them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from truing.errors import TruingError
from truing.kinds.paths import Path
from truing.kinds.shape import ListOf, MapOf, Record
from truing.kinds.suggestions import meant
from truing.kube import Json

_STEP = re.compile(r'\.?([^.\[\]]+)|\[(\d+)\]|\["((?:[^"\\]|\\.)*)"\]|\[(\*)\]')


def parse(text: str, records: Iterable[Record]) -> Path:
    """Reads `config.retention_ms`, `rules[*].resources` or `labels["a.b"]`, with fields in either spelling."""
    path: list[str | int] = []
    shapes: list[object] = list(records)
    position = 0
    while position < len(text) or not path:
        if (match := _STEP.match(text, position)) is None:
            raise TruingError(f"{text!r} is not a property path such as config.retention_ms")
        name, index, quoted, star = match.groups()
        step: str | int = int(index) if index else name or star or re.sub(r"\\(.)", r"\1", quoted)
        step, shapes = _descend(step, shapes)
        path.append(step)
        position = match.end()
    return tuple(path)


def misspelling(path: Path, records: Iterable[Record]) -> str | None:
    """Why `path` can match nothing, if it names a field that does not exist."""
    shapes: list[object] = list(records)
    for step in path:
        names = [field.name for shape in shapes if isinstance(shape, Record) for field in shape.fields]
        _, shapes = _descend(step, shapes)
        if names and not shapes and step != "*":
            nearest = meant(str(step), names)
            return f"{step!r} is not a field" + (f"; did you mean {nearest}?" if nearest else "")
    return None


def _descend(step: str | int, shapes: list[object]) -> tuple[str | int, list[object]]:
    """The step as JSON spells it, and the shapes that it leads to."""
    fields = [field for shape in shapes if isinstance(shape, Record) for field in shape.fields]
    if field := next((field for field in fields if step in (field.name, field.json_name)), None):
        return field.json_name, [field.shape]
    items: list[object] = [shape.item for shape in shapes if isinstance(shape, ListOf)]
    return step, items + [shape.value for shape in shapes if isinstance(shape, MapOf)]


def written(path: Path) -> str:
    """What `parse`, and Pulumi, read as this path."""
    text = ""
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]"
        elif re.fullmatch(r"[A-Za-z_]\w*|\*", step, re.ASCII):
            text += f".{step}"
        else:
            text += '["{}"]'.format(step.replace("\\", "\\\\").replace('"', '\\"'))
    return text.removeprefix(".")


def covers(pattern: Path, path: Path) -> bool:
    """Whether `path` is at or below `pattern`."""
    return len(pattern) <= len(path) and all(step in ("*", other) for step, other in zip(pattern, path, strict=False))


def value_at(data: Any, path: Path) -> Any:
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def taking(target: Any, source: Any, pattern: Path) -> Any:
    """`target`, with what `source` has at `pattern`, or with nothing there where `source` has nothing."""
    if not pattern:
        return source
    step, rest = pattern[0], pattern[1:]
    if isinstance(target, list):
        if not isinstance(source, list) or (step == "*" and not rest):
            return source if step == "*" and not rest else target
        return [
            taking(item, source[index], rest) if step in ("*", index) and index < len(source) else item
            for index, item in enumerate(target)
        ]
    if not isinstance(target, dict | None) or not isinstance(source, dict | None):
        return target
    ours, theirs = dict(target or {}), source or {}
    for key in [*ours, *theirs] if step == "*" else [step]:
        if (value := taking(ours.get(key), theirs.get(key), rest)) is None:
            ours.pop(key, None)
        else:
            ours[key] = value
    # A parent that `source` lacks, and that held nothing else, goes with its last field.
    return ours if ours or (target is not None and source is not None) or target == {} else None


def taking_all(target: Json, source: Json, patterns: Iterable[Path]) -> Json:
    for pattern in patterns:
        target = taking(target, source, pattern) or {}
    return target


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(data, dict | list):
        for step, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(item, (*path, step))
    else:
        yield path, data
