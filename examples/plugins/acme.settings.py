"""Reports the warnings about an object's ConfigMaps, and about those that they extend."""

from truing.kube import CONFIG_MAPS, Json
from truing.plugins import Condition, ObjectStatus, ObjectWatcher, OwnerWatcher, Plugin, State, serve


class Settings(Plugin[Json]):
    async def watch_status(self, watcher: OwnerWatcher[Json]) -> None:
        watcher.watch_primary(CONFIG_MAPS, self.on_settings)

    def on_settings(self, settings: Json, events: list[Json], watcher: ObjectWatcher) -> ObjectStatus:
        if base := settings.get("data", {}).get("extends"):
            watcher.watch_secondary_by_name(CONFIG_MAPS, base, self.on_settings)
        warnings = [event["message"] for event in events if event.get("type") == "Warning"]
        return ObjectStatus([Condition("Quiet", State.ERROR if warnings else State.HEALTHY, "; ".join(warnings))])


serve(Settings)
