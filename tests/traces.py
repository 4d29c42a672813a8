"""Finds what an operator still holds of things that are gone, by a word in their names."""

import asyncio
import gc
import logging
import types
from collections import deque

from tests.reconcile.tap import Tap
from truing.kube import Client
from truing.reconcile import Key
from truing.testing.waiting import async_eventually

# Shared with the test itself, which knows the names.
_BORDERS = (type, types.ModuleType, asyncio.AbstractEventLoop, logging.Logger, Client, Tap)


def traces(root, word):
    """For each text with the word that is reachable from root, the text and the types on the way to it."""
    parents, waiting, found = {id(root): (root, None)}, deque([root]), []
    while waiting:
        held = waiting.popleft()
        if isinstance(held, str | bytes) and held is not word and word in str(held):
            found.append(f"{held[:80]!r} in {' in '.join(_way(parents, held))}")
        for each in _referents(held):
            if id(each) not in parents and not isinstance(each, _BORDERS):
                parents[id(each)] = each, held
                waiting.append(each)
    return found


async def until_forgotten(root, word):
    def check():
        assert not (found := traces(root, word)), "\n".join(found)
        return True

    await async_eventually(check, timeout=20)


def _referents(held):
    if isinstance(held, dict):  # the collector skips keys that are texts
        return [] if "__builtins__" in held else [*held, *gc.get_referents(held)]
    if isinstance(held, types.CoroutineType):  # an idle worker has its last key
        return [each for each in gc.get_referents(held) if not isinstance(each, Key)]
    return gc.get_referents(held)


def _way(parents, held):
    while (held := parents[id(held)][1]) is not None:
        yield type(held).__name__
