"""What the core asks of a place where resources live."""

from typing import Protocol

from truing.kinds.validation import Problem
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff


class Backend(Protocol):
    """`admit` and `review` write nothing, and only warn of a server that they cannot reach."""

    async def admit(self, declared: Declaration, *, is_new: bool) -> list[Problem]:
        """Claims the thing for this resource and, if it is new to the stack, rehearses its creation."""

    async def review(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Diff:
        """Judges a diff from state against what is live, and raises if it is refused."""

    async def create(self, declared: Declaration, token: str) -> Recorded:
        """Raises if nothing was written. After a write it returns, with any failure in the result."""

    async def update(self, declared: Declaration, recorded: Recorded, diff: Diff) -> Recorded:
        """Raises or returns as `create` does."""

    async def read(self, recorded: Recorded) -> Recorded | None:
        """None only for a thing that is definitely gone."""

    async def discover(self, declared: Declaration) -> Recorded | None:
        """What exists under the declaration's name, as an import records it. It writes nothing."""

    async def permit_import(self, declared: Declaration) -> None:
        """Raises if the thing is someone else's."""

    async def delete(self, recorded: Recorded) -> None: ...
