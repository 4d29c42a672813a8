"""Finds what a process has started, so that a test can show that it is gone."""

from contextlib import suppress
from pathlib import Path


def _living():
    """pid -> (name, parent), without zombies."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition(" (")[2].rpartition(") ")
            state, parent = rest.split()[:2]
            if state != "Z":
                found[int(stat.parent.name)] = name, int(parent)
    return found


def descendants(ancestor):
    """pid -> name."""
    living, found, parents = _living(), {}, {ancestor}
    while parents:
        children = {pid: name for pid, (name, parent) in living.items() if parent in parents}
        found |= children
        parents = set(children)
    return found


def survivors(pids):
    return set(pids) & set(_living())
