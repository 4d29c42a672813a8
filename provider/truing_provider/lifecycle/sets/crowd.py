"""Runs one step for all the topics of a set at once."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Generic, TypeVar

import attrs

from truing.errors import TruingError
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.reporting.journal import within
from truing_provider.lifecycle.run import Run
from truing_provider.lifecycle.sets import summary

T = TypeVar("T")
R = TypeVar("R")

_PROGRESS_SECONDS = 1.0


@attrs.frozen
class Outcomes(Generic[R]):
    declared: Declaration
    results: dict[str, R] = attrs.field(factory=dict)
    errors: dict[str, str] = attrs.field(factory=dict)
    refused: set[str] = attrs.field(factory=set)

    def raise_errors(self) -> None:
        if self.errors:
            raise (Refused if self.refused else TruingError)(
                "\n".join(summary.lines(self.declared, self.errors.items()))
            )


async def for_each(
    run: Run, declared: Declaration, topics: Mapping[str, T], step: Callable[[str, T], Awaitable[R]], *, doing: str = ""
) -> Outcomes[R]:
    """Nothing is held back here: the clients bound their own requests, and some batch those that come together."""
    outcomes: Outcomes[R] = Outcomes(declared)

    async def attempt(name: str, topic: T) -> None:
        try:
            outcomes.results[name] = await step(name, topic)
        except TruingError as error:
            outcomes.errors[name] = unnamed(str(error), declared)
            if isinstance(error, Refused):
                outcomes.refused.add(name)

    async def tell_progress() -> None:
        while doing:
            await asyncio.sleep(_PROGRESS_SECONDS)
            failed = f", {len(outcomes.errors):,} failed" if outcomes.errors else ""
            run.progress(declared, f"{doing}: {len(outcomes.results):,} of {len(topics):,} topics done{failed}")

    telling = asyncio.create_task(tell_progress())
    try:
        async with asyncio.TaskGroup() as group:
            for name, topic in topics.items():
                group.create_task(attempt(name, topic))
    finally:
        telling.cancel()
    return outcomes


def unnamed(message: str, declared: Declaration) -> str:
    """A topic's message without its subject, so that equal ones can be told once."""
    prefix = f"TopicSet {declared.owner.name!r}, topic "
    return message.removeprefix(prefix).partition("': ")[2] or message if message.startswith(prefix) else message


@contextlib.contextmanager
def speaking_for(run: Run, declared: Declaration) -> Iterator[None]:
    """Files the topics' findings under their set, and sums up their warnings."""
    try:
        with within(declared):
            yield
    finally:
        for line in summary.lines(declared, run.topic_warnings.pop(declared.owner, ())):
            run.say(declared, line)
