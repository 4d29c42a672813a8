"""What the operations of one Pulumi command know of each other. The engine starts a provider for each command."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator

from truing.errors import TruingError
from truing.kinds.changes import Change
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.other_providers import OtherProviders
from truing_provider.lifecycle.owner import Owner
from truing_provider.lifecycle.program import rivalry
from truing_provider.lifecycle.reporting.findings import Finding, place_keys
from truing_provider.lifecycle.reporting.journal import Journal

DELETE_UNREACHABLE = "TRUING_DELETE_UNREACHABLE"

# The engine checks one resource straight after another. A pause this long means that the rest wait for something.
QUIET_SECONDS = 1.5

ResourceKey = tuple[str, Owner, str | None]
Tell = Callable[[Declaration, str], None]


def key_of(declared: Declaration) -> ResourceKey:
    return declared.type.name, declared.owner, declared.name if declared.in_set else None


def forgets_unreachable() -> bool:
    return os.environ.get(DELETE_UNREACHABLE, "").strip().lower() in ("true", "1")


class Run:
    def __init__(
        self, warn: Tell, journal: Journal | None = None, progress: Tell | None = None, engine: str | None = None
    ) -> None:
        self.say = warn
        self._progress = progress
        self.journal = journal  # set while a report is being made
        self.other_providers = OtherProviders(engine)
        self._warned: set[Hashable] = set()
        self._claims: dict[Hashable, Declaration] = {}
        self.checked: set[ResourceKey] = set()  # a diff with no check before it belongs to a refresh
        self.replacing: set[ResourceKey] = set()  # a diff has allowed their replacement, and so their deletion
        self.recreating: set[ResourceKey] = set()  # what now has their name will be gone before they are created
        self.refused: set[ResourceKey] = set()  # a report has noted their refusal, and carried on
        self.judged: dict[ResourceKey, list[Change]] = {}  # for a report: the changes from what is live
        self.topic_warnings: dict[Owner, list[tuple[str, str]]] = {}  # those that each set has yet to sum up
        self.placed: set[int | None] = set()  # the positions in the program of those that have made their claims
        self.cancelled = False
        self._waits: set[asyncio.Event] = set()
        self._checks = 0
        self._last_check = 0.0

    def cancel(self) -> None:
        self.cancelled = True
        for wait in self._waits:
            wait.set()

    def refuse_if_cancelled(self) -> None:
        if self.cancelled:
            raise TruingError("the run was cancelled before it was changed")

    @contextlib.contextmanager
    def interrupting(self, wait: asyncio.Event) -> Iterator[None]:
        """Sets the event if the run is cancelled during the block."""
        self._waits.add(wait)
        try:
            yield
        finally:
            self._waits.discard(wait)

    @contextlib.contextmanager
    def checking(self, declared: Declaration) -> Iterator[None]:
        self.checked.add(key_of(declared))
        self._checks += 1
        try:
            yield
        finally:
            self._checks -= 1
            self._last_check = time.monotonic()

    async def until_checks_end(self) -> None:
        began = time.monotonic()
        while (left := max(began, self._last_check) + QUIET_SECONDS - time.monotonic()) > 0 or self._checks:
            await asyncio.sleep(max(left, QUIET_SECONDS / 4))

    def place(self, declared: Declaration) -> None:
        if declared.cluster.known and not declared.in_set:
            self.placed.add(declared.program.position)

    def progress(self, declared: Declaration, message: str) -> None:
        if self._progress and not declared.in_set:
            self._progress(declared, declared.scrub(message))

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
        if self.journal is None and declared.in_set and once_for is None:
            self.topic_warnings.setdefault(declared.owner, []).append((declared.name, declared.scrub(message)))
        elif self.journal is None:
            self.say(declared, declared.scrub(f"{declared}: {message}"))
        elif once_for is None:
            self.journal.note(declared, Finding(warnings=(declared.scrub(message),)))
        else:
            self.journal.note(declared, Finding(unchecked=(declared.scrub(f"{declared}: {message}"),)))

    def drop_unreachable(self, declared: Declaration, error: TruingError, if_gone: str) -> None:
        """Raises unless the user asked to forget what cannot be reached. `if_gone` leads up to how to ask."""
        if not forgets_unreachable():
            raise TruingError(
                f"{error}. It stays in the stack. {if_gone}, run again with {DELETE_UNREACHABLE}=true to drop it "
                "from the stack"
            ) from None
        self.warn(declared, f"dropped from the stack, as {DELETE_UNREACHABLE} asks: {error}")

    def claim(self, declared: Declaration, things: Iterable[Hashable]) -> None:
        for thing in things:
            first = self._claims.setdefault(thing, declared)
            if key_of(first) != key_of(declared):
                raise TruingError(rivalry(first, declared))
            if self.journal:
                self.journal.note(declared, Finding(claims=place_keys([thing])))

    def claimant(self, things: Iterable[Hashable]) -> Declaration | None:
        return next((self._claims[thing] for thing in things if thing in self._claims), None)
