"""Which edits are worth a run. A predicate gets the old and the new JSON; creations and deletions always pass."""

from collections.abc import Callable

from truing.kube import Json
from truing.reconcile.objects import CachedObject, Key, log

Predicate = Callable[[Json, Json], bool]


def generation_changed(old: Json, new: Json) -> bool:
    """The spec changed. For a kind that has no generation, such as a ConfigMap, every edit counts."""
    generation = new["metadata"].get("generation")
    return generation is None or generation != old["metadata"].get("generation")


def labels_changed(old: Json, new: Json) -> bool:
    """A predicate for edits of the labels."""
    return bool(old["metadata"].get("labels") != new["metadata"].get("labels"))


def annotations_changed(old: Json, new: Json) -> bool:
    """A predicate for edits of the annotations."""
    return bool(old["metadata"].get("annotations") != new["metadata"].get("annotations"))


def any_of(*predicates: Predicate) -> Predicate:
    """A predicate for the edits that any of these picks."""
    return lambda old, new: any(predicate(old, new) for predicate in predicates)


def passes(predicate: Predicate | None, old: CachedObject | None, new: CachedObject | None) -> bool:
    if predicate is None or old is None or new is None:
        return True
    if old.raw["metadata"].get("deletionTimestamp") != new.raw["metadata"].get("deletionTimestamp"):
        return True
    try:
        return predicate(old.raw, new.raw)
    except Exception:
        log.exception("a predicate failed on %s, so the edit counts", Key.of(new.raw))
        return True
