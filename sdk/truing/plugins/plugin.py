"""What a plugin is."""

from typing import ClassVar, Generic, TypeVar

from truing.kube import Json
from truing.plugins.run import Run
from truing.plugins.watchers import OwnerWatcher

C = TypeVar("C")


class Plugin(Generic[C]):
    """Subclass `Plugin[Config]`, where Config is a model (see `truing.kinds.model`) or `Json`, and `serve` the class.

    One instance serves all objects, concurrently, and may be replaced at any time. An exception fails one object.

    Calls share one event loop, so do not block it.
    """

    template_values: ClassVar[tuple[str, ...]] = ()
    """Names beyond `object` and `tag` that templates may use. `Run.config_with` supplies them."""

    async def initialize(self, config: Json, tag: str) -> None:
        """Called once, with the config as it was written: checked against the model, but with templates unfilled."""

    async def run(self, run: Run[C]) -> None:
        """Called in each reconcile of a matching object. What it does not `set` again is deleted."""

    async def watch_status(self, watcher: OwnerWatcher[C]) -> None:
        """Names the kinds to watch for an owner, and returns. Called again when the owner is edited."""
