"""Finds the folders that are a given one, lie in it or hold it, without comparing it with all the others.

Paths are results of `folder_path`.
"""

import itertools
from collections.abc import Iterator
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
Mark = tuple[Literal["is", "in"], str]


def filed_under(path: str) -> list[Mark]:
    return [("is", path), *(("in", above) for above in _above(path))]


def overlapping(path: str) -> list[Mark]:
    """A folder overlaps this one exactly if it is filed under one of these."""
    return [("is", path), ("in", path), *(("is", above) for above in _above(path))]


class Holders(Generic[T]):
    def __init__(self) -> None:
        self._holders: list[tuple[str, T]] = []
        self._first: dict[Mark, int] = {}

    def __iter__(self) -> Iterator[T]:
        return (holder for _, holder in self._holders)

    def add(self, path: str, holder: T) -> None:
        for mark in filed_under(path):
            self._first.setdefault(mark, len(self._holders))
        self._holders.append((path, holder))

    def first_overlapping(self, path: str) -> tuple[str, T] | None:
        """The earliest that was added, with its path."""
        found = [self._first[mark] for mark in overlapping(path) if mark in self._first]
        return self._holders[min(found)] if found else None


def _above(path: str) -> list[str]:
    return ["", *itertools.accumulate(path.split("/")[:-1], "{}/{}".format)] if path else []
