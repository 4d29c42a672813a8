"""Keeps the wide maps among a set's outputs as JSON text. It is a stored format.

For each event, Pulumi 3.277 copies a map once for each of its keys (`filterResourceProperties` in its engine), so one
map of 3,000 keys costs a refresh over ten seconds. Inputs stay maps, since previews and policy packs read those.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from truing.kinds.paths import Path
from truing.kube import Json
from truing_provider.lifecycle.property_paths import covers

WIDE = 100  # keys; up to here the square is too small to measure
_DEPTH = 2


def holds_wide(value: object) -> bool:
    """Whether `pack` may make text of this input, or of a part of it."""
    return _is_wide(value) or (isinstance(value, dict) and any(map(_is_wide, value.values())))


def _is_wide(value: object) -> bool:
    return isinstance(value, dict) and len(value) > WIDE


def pack(data: Json, spared: Sequence[Path], packed: list[Path], path: Path = ()) -> Json:
    """Notes in `packed` which maps it has made text. One that overlaps a path in `spared` stays as it is."""
    result = dict(data)
    for key, value in data.items():
        here = (*path, key)
        if not _is_wide(value):
            if isinstance(value, dict) and len(here) < _DEPTH:
                result[key] = pack(value, spared, packed, here)
        elif not any(covers(each, here) or covers(here, each) for each in spared):
            result[key] = json.dumps(value, separators=(",", ":"), sort_keys=True)
            packed.append(here)
    return result


def unpack(data: Json, packed: Iterable[Sequence[Any]]) -> Json:
    for key, *below in packed:
        data = data | {key: unpack(data[key], [below]) if below else json.loads(data[key])}
    return data
