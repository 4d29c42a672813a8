"""Where in a JSON value something is, and how to say so."""

import json
import re

from truing.kinds.shape import ListOf, MapOf, Record, Shape, shape_of
from truing.kinds.spelling import to_snake

Path = tuple[str | int, ...]
_LONGEST_KEY = 100


class Verbatim(str):
    """A key that the user chose, such as a label's. Unlike a field's name, it is never respelled."""

    __slots__ = ()


def dotted(path: Path, python_names: bool = False, cls: type | None = None) -> str:
    """`config.retentionMs`, or `rules[0].api_groups`. With `cls`, map keys are known even in a hand-made path."""
    text = ""
    shape: Shape | None = shape_of(cls) if cls else None
    for step in path:
        field = shape.by_json_name.get(str(step)) if isinstance(shape, Record) else None
        if isinstance(step, int):
            text += f"[{step}]"
        elif not re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII) or len(step) > _LONGEST_KEY:
            text += f"[{json.dumps(step[:_LONGEST_KEY] + '...' * (len(step) > _LONGEST_KEY))}]"
        elif not python_names or isinstance(step, Verbatim) or (cls and not field):
            text += f".{step}"
        else:
            text += f".{field.name if field else to_snake(step)}"
        if isinstance(shape, ListOf):
            shape = shape.item
        elif isinstance(shape, MapOf):
            shape = shape.value
        else:
            shape = field.shape if field else None
    return text.removeprefix(".")
