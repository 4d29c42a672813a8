"""Watches an owner's ConfigMaps, whose data says what else to watch and what to report."""

import asyncio
import collections
import os
from pathlib import Path

from truing.kube import CONFIG_MAPS, Json, Resource
from truing.plugins import Condition, ObjectStatus, Plugin, PluginError, State, serve


def resource(kind):
    group, _, name = kind.rpartition("/")
    return Resource(group, "v1", name, "")


class Watching(Plugin[Json]):
    def initialize(self, config, tag):
        self.calls = collections.Counter()

    async def watch_status(self, watcher):
        spec = watcher.owner.get("spec", {})
        for kind in spec.get("kinds", ["ConfigMap"]):
            watcher.watch_primary(resource(kind), self.look)
        if spec.get("itself"):
            watcher.watch_primary(CONFIG_MAPS, lambda *_: None)

    async def look(self, obj, events, watcher):
        data, name = obj.get("data", {}), obj["metadata"]["name"]
        self.calls[name] += 1
        if "hang" in data:
            Path(data["hang"]).touch()
            await asyncio.Future()
        if "refuse" in data:
            raise PluginError("cannot tell")
        if "name" in data:
            watcher.watch_secondary_by_name(resource(data.get("kind", "ConfigMap")), data["name"], self.look)
        if "labels" in data:
            watcher.watch_secondary_by_labels(resource(data.get("kind", "ConfigMap")), data["labels"], self.look)
        if self.calls[name] < int(data.get("calls", 0)):
            watcher.reschedule(600)
            watcher.reschedule(0.05)
        properties = {"pid": os.getpid(), "calls": self.calls[name], "events": ",".join(e["reason"] for e in events)}
        return ObjectStatus([Condition("Fine", State[data.get("state", "HEALTHY")], data.get("why", ""))], properties)


serve(Watching)
