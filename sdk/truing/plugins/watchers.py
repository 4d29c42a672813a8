"""A plugin's side of status watching. It only says what to watch: the host keeps the watches."""

import enum
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import attrs

from truing.kube import Json
from truing.kube.selectors import Labels, selector_for
from truing.plugins import wire
from truing.plugins.errors import PluginError
from truing.plugins.kinds import Kind, kind_message
from truing.plugins.v1 import plugin_pb2 as pb

C = TypeVar("C")
# A method of the plugin, plain or async: (obj, events, watcher, **arguments) -> ObjectStatus | None
Callback = Callable[..., Any]


class State(enum.Enum):
    HEALTHY = pb.STATE_HEALTHY
    PENDING = pb.STATE_PENDING
    ERROR = pb.STATE_ERROR


@attrs.frozen
class Condition:
    name: str
    state: State
    message: str = ""


@attrs.frozen
class Part:
    """Something within an object, such as a Pod's container."""

    name: str
    conditions: Sequence[Condition] = ()
    properties: Mapping[str, str] = attrs.Factory(dict)


@attrs.frozen
class ObjectStatus:
    """What a status callback reports on one object."""

    conditions: Sequence[Condition] = ()
    properties: Mapping[str, str] = attrs.Factory(dict)
    parts: Sequence[Part] = ()


class OwnerWatcher(Generic[C]):
    """Says which of an owner's objects to watch."""

    def __init__(self, plugin: object, request: pb.WatchStatusRequest, read_config: Callable[[bytes], C]) -> None:
        self._plugin, self._request, self._read_config = plugin, request, read_config
        self._reply = pb.WatchStatusReply()
        self.owner: Json = wire.decode(request.owner)

    @property
    def config(self) -> C:
        """The config, with its templates filled in from the owner."""
        return self._read_config(self._request.config)

    def watch_primary(self, kind: Kind, callback: Callback, /, **arguments: Any) -> None:
        """Calls `callback(obj, events, watcher, **arguments)` for each object of the kind that the owner owns.

        The callback must be a method of the plugin, since the host keeps the watches across restarts. It gets the
        latest 100 Events.
        """
        self._reply.primaries.add(kind=kind_message(kind), callback=_named(self._plugin, callback, arguments))


class ObjectWatcher:
    """Says what else one object needs. Each call of a callback starts afresh: what it does not ask for is dropped."""

    def __init__(self, plugin: object) -> None:
        self._plugin, self._reply = plugin, pb.ObserveReply()

    def watch_secondary_by_name(self, kind: Kind, name: str, callback: Callback, /, **arguments: Any) -> None:
        """Also watches that object, in this one's namespace. The keyword `arguments` must be JSON."""
        if not name:
            raise PluginError("a secondary's name cannot be empty")
        named = _named(self._plugin, callback, arguments)
        self._reply.secondaries.add(kind=kind_message(kind), name=name, callback=named)

    def watch_secondary_by_labels(self, kind: Kind, labels: Labels, callback: Callback, /, **arguments: Any) -> None:
        """Also watches the objects with these labels, in this one's namespace."""
        if not (selector := str(selector_for(labels))):
            raise PluginError("a secondary's label selector cannot be empty")
        named = _named(self._plugin, callback, arguments)
        self._reply.secondaries.add(kind=kind_message(kind), labels=selector, callback=named)

    def reschedule(self, seconds: float) -> None:
        """Asks for another call after that long, even if nothing changes. The earliest counts."""
        if not math.isfinite(seconds):
            raise PluginError(f"cannot reschedule in {seconds} seconds")
        self._reply.reschedule_seconds = min(max(seconds, 0.001), self._reply.reschedule_seconds or math.inf)

    def _answer(self, status: object) -> pb.ObserveReply:
        if isinstance(status, ObjectStatus):
            parts = [pb.Part(name=part.name, **_facts(part)) for part in status.parts]
            self._reply.status.CopyFrom(pb.ObjectStatus(parts=parts, **_facts(status)))
        elif status is not None:
            raise PluginError(f"a callback returns an ObjectStatus or None, not {type(status).__name__}")
        return self._reply


def _named(plugin: object, callback: Callback, arguments: Json) -> pb.Callback:
    """A name and JSON outlast the process, which a closure would not."""
    if not (inspect.ismethod(callback) and getattr(plugin, callback.__name__, None) == callback):
        raise PluginError("a callback must be a method of the plugin; pass what else it needs as keyword arguments")
    return pb.Callback(name=callback.__name__, argument=wire.encode(arguments, order="sorted"))


def _facts(status: ObjectStatus | Part) -> dict[str, Any]:
    if not all(each.name for each in status.conditions):
        raise PluginError("a condition needs a name")
    conditions = [{"name": each.name, "state": each.state.value, "message": each.message} for each in status.conditions]
    return {"conditions": conditions, "properties": {key: str(value) for key, value in status.properties.items()}}
