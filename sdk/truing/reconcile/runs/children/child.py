"""What `apply_children` takes, and what it returns."""

from collections.abc import Iterable
from typing import Any, Literal

import attrs

from truing.kube import Json, Resource
from truing.reconcile.objects import Key
from truing.reconcile.outcomes import Outcome, Progressing, Ready, Stalled

Action = Literal["created", "updated", "unchanged", "replacing", "gone", "deleted"]


@attrs.frozen
class Desired:
    """A child, as a model or a mapping, that needs more than to be kept as it is given.

    With `replace`, a change that the API server refuses in place deletes the child, with all that it holds, and a later
    run creates it again. That happens only once the server has accepted the new one in a dry run.

    With `once`, it is created a single time for as long as it stays among the desired children. It is neither updated
    nor repaired, and stays gone if it is deleted. With both, each change to what is given makes it once more.
    """

    object: Any
    replace: bool = attrs.field(default=False, kw_only=True)
    once: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Child:
    """What became of one child, or in a dry run what would.

    `object` is the server's answer, or what was deleted, or for one that is `gone` what was asked for. `outcome` is
    what its status says: Ready, Progressing, or Stalled if it has failed.

    `action` is created, updated, unchanged, replacing, gone or deleted.
    """

    resource: Resource
    key: Key
    action: Action
    object: Json = attrs.field(repr=False)
    outcome: Outcome = attrs.field(default=Ready(), repr=False)

    @property
    def ready(self) -> bool:
        """Whether its outcome is Ready."""
        return isinstance(self.outcome, Ready)


def outcome_of(children: Iterable[Child]) -> Outcome:
    """Stalled if a child has failed, Progressing while one is not ready, and otherwise Ready."""
    outcomes = [child.outcome for child in children]
    for state in (Stalled, Progressing):
        if found := [each for each in outcomes if isinstance(each, state)]:
            return state(found[0].reason, "; ".join(each.message for each in found))
    return Ready()
