"""A resource that gives no `name` takes its Pulumi name once, and keeps that when an alias renames the resource."""

from truing.kube import Json
from truing_provider.lifecycle import state
from truing_provider.lifecycle.declaration import Declaration

DEFAULTS = "__defaults"  # Pulumi's name for the list of inputs that the provider filled in


class DefaultNames:
    """One for each Pulumi command, since the engine checks a replacement again with no old inputs."""

    def __init__(self) -> None:
        self._kept: dict[str, object] = {}

    def fill(self, declared: Declaration, olds: Json) -> Declaration:
        """`olds` are the inputs in state, with the properties that Pulumi hides."""
        if "name" in declared.inputs:
            return declared
        notes = state.unpacked(olds.get(state.NOTES, {}))
        was_called = state.owner_in(notes).name if "owner" in notes else None
        if "name" in olds and ("name" in olds.get(DEFAULTS, ()) or olds["name"] == was_called):
            self._kept[declared.key] = olds["name"]
        return declared.with_inputs(declared.inputs | {"name": self._kept.get(declared.key, declared.owner.name)})
