"""Carries findings from providers to whoever started the preview, as lines in a file that the latter made."""

import contextlib
import contextvars
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import attrs
import msgspec

from truing.kinds.unknown import holds_unknown
from truing_provider.lifecycle.declaration import HIDDEN, Declaration
from truing_provider.lifecycle.reporting.findings import Finding, digest, resource_key

FINDINGS = "TRUING_FINDINGS"

_RESOURCE: contextvars.ContextVar[Declaration | None] = contextvars.ContextVar("resource", default=None)


class Journal:
    def __init__(self, write: Callable[[Finding], object]) -> None:
        self._write = write

    @classmethod
    def from_environment(cls) -> Self | None:
        """None unless a report is being made. The file goes with its preview, so a stale variable does nothing."""
        if not os.environ.get(FINDINGS) or not (path := Path(os.environ[FINDINGS])).is_file():
            return None

        def append(finding: Finding) -> None:
            with path.open("ab", buffering=0) as file:  # one write for a line, since providers share the file
                file.write(msgspec.json.encode(finding) + b"\n")

        return cls(append)

    def note(self, thing: Declaration, finding: Finding) -> None:
        resource = _RESOURCE.get() or thing
        about = {"resource": _key(resource), "thing": _key(thing), "kind": thing.type.name, "address": _address(thing)}
        self._write(attrs.evolve(finding, **about))  # type: ignore[arg-type]


@contextlib.contextmanager
def within(resource: Declaration) -> Iterator[None]:
    """Files what the block, and the tasks that it starts, find under this Pulumi resource."""
    token = _RESOURCE.set(_RESOURCE.get() or resource)
    try:
        yield
    finally:
        _RESOURCE.reset(token)


def read_findings(path: Path) -> list[Finding]:
    return msgspec.json.Decoder(Finding).decode_lines(path.read_bytes())


def _key(declared: Declaration) -> str:
    # A topic's name may be secret.
    topic = [digest(declared.name) if declared.is_secret(("name",)) else declared.name] if declared.in_set else []
    return resource_key(declared.type.name, [*declared.owner.parents, *topic], declared.owner.name)


def _address(declared: Declaration) -> str:
    parts = [
        HIDDEN if declared.is_secret((key,)) else "?" if holds_unknown(value) else str(value)
        for key in ("namespace", "name")
        if (value := declared.inputs.get(key))
    ]
    return "/".join(parts)
