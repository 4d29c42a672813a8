"""Serves a Python plugin to the host that started it."""

import asyncio
import inspect
import json
import logging
import os
import sys
import typing
from typing import Any

import attrs
import grpc

from truing.kinds import from_json
from truing.kinds.unknown import UNKNOWN
from truing.kinds.validation import validate
from truing.kube import Json
from truing.plugins import wire
from truing.plugins.errors import InvalidConfig
from truing.plugins.plugin import Plugin
from truing.plugins.run import Run
from truing.plugins.templates import Template
from truing.plugins.v1 import plugin_pb2 as pb
from truing.plugins.watchers import ObjectWatcher, OwnerWatcher


def serve(plugin: type[Plugin[Any]] | Plugin[Any]) -> None:
    """Runs the plugin until the host ends its process."""
    if not (wire.PLUGIN_SOCKET in os.environ and wire.HOST_SOCKET in os.environ):
        sys.exit("This is a Truing plugin. Name it in a steps file, and the operator will start it.")
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    asyncio.run(_serve(plugin))


async def _serve(plugin: type[Plugin[Any]] | Plugin[Any]) -> None:
    async with wire.connect(os.environ[wire.HOST_SOCKET]) as host:
        service = _Service(plugin() if isinstance(plugin, type) else plugin, host)
        handlers: dict[str, wire.Handler] = {
            "Handshake": service.handshake,
            "Initialize": service.initialize,
            "Run": service.run,
            "WatchStatus": service.watch_status,
            "Observe": service.observe,
        }
        server = await wire.listen(os.environ[wire.PLUGIN_SOCKET], wire.PLUGIN, handlers, _log_unexpected)
        await server.wait_for_termination()


class _Service:
    def __init__(self, plugin: Plugin[Any], host: grpc.aio.Channel) -> None:
        self._plugin, self._host, self._model = plugin, host, _config_model(type(plugin))

    async def handshake(self, _: pb.HandshakeRequest) -> pb.HandshakeReply:
        return pb.HandshakeReply(protocol_version=wire.VERSION)

    async def initialize(self, request: pb.InitializeRequest) -> pb.InitializeReply:
        config, plugin = wire.decode(request.config), self._plugin
        self._check(Template(config).blanked(UNKNOWN))
        await _result(plugin.initialize(config, request.tag))
        watches = type(plugin).watch_status is not Plugin.watch_status
        return pb.InitializeReply(watches_status=watches, template_values=plugin.template_values)

    async def run(self, request: pb.RunRequest) -> pb.RunReply:
        run = Run(request, self._host, self._read_config)
        await _result(self._plugin.run(run))
        return run._reply()

    async def watch_status(self, request: pb.WatchStatusRequest) -> pb.WatchStatusReply:
        watcher = OwnerWatcher(self._plugin, request, self._read_config)
        await _result(self._plugin.watch_status(watcher))
        return watcher._reply

    async def observe(self, request: pb.ObserveRequest) -> pb.ObserveReply:
        callback, watcher = getattr(self._plugin, request.callback.name), ObjectWatcher(self._plugin)
        events, arguments = [wire.decode(each) for each in request.events], wire.decode(request.callback.argument)
        return watcher._answer(await _result(callback(wire.decode(request.object), events, watcher, **arguments)))

    def _read_config(self, data: bytes) -> Any:
        config = _without_nulls(wire.decode(data))
        self._check(config)
        return from_json(self._model, config) if self._model else config

    def _check(self, config: Json) -> None:
        if self._model and (problems := validate(self._model, _without_nulls(config))):
            described = (each.describe(python_names=False, hide_value=True) for each in problems[:3])
            raise InvalidConfig(f"its config is wrong: {'; '.join(described)}")


def _config_model(plugin: type) -> type | None:
    for cls in plugin.__mro__:
        for base in vars(cls).get("__orig_bases__", ()):
            if issubclass(typing.get_origin(base) or object, Plugin):
                config = typing.get_args(base)[0]
                return config if isinstance(config, type) and attrs.has(config) else None
    return None


def _without_nulls(value: Any) -> Any:
    """Null means omitted, in a map too, so that `?? null` can leave a label out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


async def _result(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _log_unexpected(error: Exception) -> None:
    logging.getLogger("truing.plugin").error("a call failed", exc_info=error)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"level": record.levelname.lower(), "message": super().format(record)}
        return json.dumps(line | ({"object": vars(record)["object"]} if "object" in vars(record) else {}))
