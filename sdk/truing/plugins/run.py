"""A plugin's view of one reconcile."""

import builtins
import functools
import logging
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

import grpc

from truing.kinds import to_json
from truing.kinds.shape import encode
from truing.kube import Json, Resource
from truing.kube.selectors import Labels, selector_for
from truing.plugins import wire
from truing.plugins.errors import PluginError, ReadFailed
from truing.plugins.kinds import Kind, kind_message, read
from truing.plugins.v1 import plugin_pb2 as pb

C = TypeVar("C")
T = TypeVar("T")


class Run(Generic[C]):
    """Reads the object and the cluster, and edits the derived set, which becomes the object's children.

    Everything that it returns is a copy. An omitted name or namespace is the object's own.
    """

    def __init__(self, request: pb.RunRequest, host: grpc.aio.Channel, read_config: Callable[[bytes], C]) -> None:
        self._request, self._host, self._read_config = request, host, read_config
        self._set: dict[wire.Identity, bytes] = {}
        self._deleted: dict[wire.Identity, pb.Reference] = {}

    @functools.cached_property
    def object(self) -> Json:
        """The object being reconciled. Editing it changes nothing in the cluster."""
        return wire.decode(self._request.object)

    @functools.cached_property
    def config(self) -> C:
        """The config, with its templates filled in from this object."""
        return self._read_config(self._request.config)

    @property
    def dry_run(self) -> bool:
        """Whether the result will only be shown. A plugin that has other effects must then leave them out."""
        return self._request.dry_run

    @property
    def log(self) -> "logging.LoggerAdapter[logging.Logger]":
        metadata = self._owner["metadata"]
        key = "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))
        return logging.LoggerAdapter(logging.getLogger("truing.plugin"), {"object": key})

    async def config_with(self, **values: Any) -> C:
        """The config, rendered again with models or JSON under names from the plugin's `template_values`."""
        request = pb.RenderRequest(run=self._request.run, values=wire.encode(encode(values)))
        return self._read_config(pb.RenderReply.FromString(await self._ask("Render", request)).config)

    @overload
    async def get(self, kind: type[T], name: str = "", *, namespace: str | None = None) -> T | None: ...
    @overload
    async def get(self, kind: Resource, name: str = "", *, namespace: str | None = None) -> Json | None: ...
    async def get(self, kind: Kind, name: str = "", *, namespace: str | None = None) -> Any:
        """An object of the cluster, or None if there is none. Raises ReadFailed if that cannot be told."""
        reference = pb.Reference(kind=kind_message(kind), name=name, namespace=namespace)
        reply = await self._ask("Get", pb.GetRequest(run=self._request.run, reference=reference))
        found = pb.GetReply.FromString(reply).object
        return read(kind, found) if found else None

    @overload
    async def list(self, kind: type[T], *, namespace: str | None = None, labels: Labels = "") -> builtins.list[T]: ...
    @overload
    async def list(
        self, kind: Resource, *, namespace: str | None = None, labels: Labels = ""
    ) -> builtins.list[Json]: ...
    async def list(self, kind: Kind, *, namespace: str | None = None, labels: Labels = "") -> builtins.list[Any]:
        """Objects of the cluster, sorted by key. `namespace="*"` means all of the operator's."""
        return await self._list(kind, pb.ListRequest(namespace=namespace, labels=str(selector_for(labels))))

    @overload
    async def owned(self, kind: type[T]) -> builtins.list[T]: ...
    @overload
    async def owned(self, kind: Resource) -> builtins.list[Json]: ...
    async def owned(self, kind: Kind) -> builtins.list[Any]:
        """The object's children as they are in the cluster now."""
        return await self._list(kind, pb.ListRequest(owned=True))

    def get_derived(self, kind: Kind, name: str = "", *, namespace: str | None = None) -> Json | None:
        """An object of the derived set. To change it, `set` it again."""
        message = kind_message(kind)
        found = self._derived().get(wire.identity(message.api_version, message.kind, namespace, name, self._owner))
        return wire.decode(found) if found else None

    def list_derived(self, kind: Kind | None = None) -> builtins.list[Json]:
        """The derived set, or its objects of one kind."""
        message = kind and kind_message(kind)
        wanted = message and (message.api_version.rpartition("/")[0], message.kind)
        return [wire.decode(data) for identity, data in self._derived().items() if wanted in (None, identity[:2])]

    def set(self, obj: Any) -> None:
        """Puts a model instance or a mapping into the derived set, in place of any of that kind and name."""
        manifest = obj if isinstance(obj, dict) else to_json(obj)
        if not (manifest.get("apiVersion") and manifest.get("kind")):
            raise PluginError("a derived object needs apiVersion and kind")
        identity = wire.identity_of(manifest, self._owner)
        metadata = {**(manifest.get("metadata") or {}), "name": identity[3]}
        self._set[identity] = wire.encode({**manifest, "metadata": metadata})

    def delete(self, kind: Kind, name: str = "", *, namespace: str | None = None) -> None:
        """Takes an object out of the derived set, if it is there. A child of that name is then deleted."""
        message = kind_message(kind)
        identity = wire.identity(message.api_version, message.kind, namespace, name, self._owner)
        self._set.pop(identity, None)
        self._deleted[identity] = pb.Reference(kind=message, name=name, namespace=namespace)

    @functools.cached_property
    def _owner(self) -> Json:
        return wire.decode(self._request.object)

    @functools.cached_property
    def _earlier(self) -> dict[wire.Identity, bytes]:
        return {wire.identity_of(wire.decode(data), self._owner): data for data in self._request.derived}

    def _derived(self) -> dict[wire.Identity, bytes]:
        return {identity: data for identity, data in self._earlier.items() if identity not in self._deleted} | self._set

    def _reply(self) -> pb.RunReply:
        return pb.RunReply(set=self._set.values(), delete=self._deleted.values())

    async def _list(self, kind: Kind, request: pb.ListRequest) -> builtins.list[Any]:
        request.MergeFrom(pb.ListRequest(run=self._request.run, kind=kind_message(kind)))
        return [read(kind, each) for each in pb.ListReply.FromString(await self._ask("List", request)).objects]

    async def _ask(self, method: str, request: Any) -> bytes:
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = self._host.unary_unary(f"/{wire.HOST}/{method}")
        try:
            return await call(request.SerializeToString())
        except grpc.aio.AioRpcError as error:
            raise ReadFailed(error.details() or error.code().name) from None
