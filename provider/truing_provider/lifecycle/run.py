"""What the operations of one Pulumi command know of each other. The engine starts a provider for each command."""

import os
from collections.abc import Callable, Hashable, Iterable

from truing.errors import TruingError
from truing.kinds.changes import Change
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.owner import Owner
from truing_provider.lifecycle.reporting.findings import Finding, place_keys
from truing_provider.lifecycle.reporting.journal import Journal

DELETE_UNREACHABLE = "TRUING_DELETE_UNREACHABLE"

ResourceKey = tuple[str, Owner]


def key_of(declared: Declaration) -> ResourceKey:
    return declared.type.name, declared.owner


def forgets_unreachable() -> bool:
    return os.environ.get(DELETE_UNREACHABLE, "").strip().lower() in ("true", "1")


def rivalry(first: object, second: object) -> str:
    return f"{first} and {second} declare the same object. Remove one of them, or give one another name"


class Run:
    def __init__(self, warn: Callable[[Declaration, str], None], journal: Journal | None = None) -> None:
        self._warn = warn
        self.journal = journal  # set while a report is being made
        self._warned: set[Hashable] = set()
        self._claims: dict[Hashable, Declaration] = {}
        self.checked: set[ResourceKey] = set()  # a diff with no check before it belongs to a refresh
        self.replacing: set[ResourceKey] = set()  # a diff has allowed their replacement, and so their deletion
        self.recreating: set[ResourceKey] = set()  # what now has their name will be gone before they are created
        self.refused: set[ResourceKey] = set()  # a report has noted their refusal, and carried on
        self.judged: dict[ResourceKey, list[Change]] = {}  # for a report: the changes from what is live

    def judge(self, declared: Declaration, changes: list[Change]) -> None:
        """Tells a report that the thing exists and how it would change, before that is perhaps refused."""
        if self.journal:
            self.judged[key_of(declared)] = changes

    def warn(self, declared: Declaration, message: str, *, once_for: Hashable = None) -> None:
        """Says `message` once for the resource, or once for all the resources that give the same `once_for`."""
        subject = (once_for or key_of(declared), message)
        if subject in self._warned:
            return
        self._warned.add(subject)
        if self.journal is None:
            self._warn(declared, declared.scrub(f"{declared}: {message}"))
        elif once_for is None:
            self.journal.note(declared, Finding(warnings=(declared.scrub(message),)))
        else:
            self.journal.note(declared, Finding(unchecked=(declared.scrub(f"{declared}: {message}"),)))

    def claim(self, declared: Declaration, things: Iterable[Hashable]) -> None:
        for thing in things:
            first = self._claims.setdefault(thing, declared)
            if key_of(first) != key_of(declared):
                raise TruingError(rivalry(first, declared))
            if self.journal:
                self.journal.note(declared, Finding(claims=place_keys([thing])))

    def claimant(self, things: Iterable[Hashable]) -> Declaration | None:
        return next((self._claims[thing] for thing in things if thing in self._claims), None)
