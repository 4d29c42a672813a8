"""Tells Pulumi which lines of the program declared a resource.

Pulumi stores a stack trace with each resource. Left to itself, it names our generated class as the resource's source,
and adds its own and asyncio's frames, which are two fifths of a topic's state and slow to collect.
"""

import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from pulumi.runtime import resource
from pulumi.runtime.proto import source_pb2

_USUAL = vars(resource).get("_get_stack_trace")  # taken once, since inline programs may run side by side
_MACHINERY = frozenset({"asyncio", "pulumi", "pulumi_truing", "runpy"})


@contextlib.contextmanager
def declared_by_program() -> Iterator[None]:
    """Around Pulumi's constructor, which has no argument for this. Other providers' resources keep their traces."""
    vars(resource)["_get_stack_trace"] = _trace
    try:
        yield
    finally:
        vars(resource)["_get_stack_trace"] = _USUAL


def _trace() -> source_pb2.StackTrace:
    trace = source_pb2.StackTrace()
    frame: FrameType | None = sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__") or ""
        if module.partition(".")[0] not in _MACHINERY and "._generated." not in module:
            if uri := _uri(frame.f_code.co_filename):
                trace.frames.add(pc=source_pb2.SourcePosition(uri=uri, line=frame.f_lineno))
        elif trace.frames and not module.startswith("pulumi_truing"):
            break  # what called the program
        frame = frame.f_back
    return trace


@functools.cache
def _uri(filename: str) -> str | None:
    return Path(filename).as_uri() if Path(filename).is_absolute() else None
