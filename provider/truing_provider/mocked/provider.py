"""Plays the engine's part towards the native front, for the resources of both fronts."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.struct_pb2 import Struct
from pulumi.output import Unknown
from pulumi.runtime import rpc
from pulumi.runtime.proto import provider_pb2 as pb

from truing.errors import TruingError
from truing.kube import Json
from truing_provider.lifecycle import state
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.declaration import Owner
from truing_provider.mocked.drivers import MockedDrivers
from truing_provider.mocked.places import World
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.provider import Provider
from truing_provider.resource_type import ResourceType
from truing_provider.secrecy import wrapped

T = TypeVar("T")


class _MockedLifecycle(Lifecycle):
    def __init__(self, world: World, warnings: list[str]) -> None:
        super().__init__(lambda _, message: warnings.append(message))
        self.drivers = self._things.drivers = MockedDrivers(self._console, world)


class MockedProvider:
    """It takes and gives properties as Pulumi's mocks do, on any thread. A refusal is a `TruingError`.

    `provider` is the ID that `configure` gave, or empty for the default provider.
    """

    def __init__(self, namespace: str) -> None:
        self.warnings: list[str] = []
        self._world, self._turn = World(namespace), threading.Lock()
        self._lifecycle = _MockedLifecycle(self._world, self.warnings)
        self._configs: dict[str, Json] = {}

    def configure(self, name: str, config: Json) -> str:
        async def check() -> str:
            response = await _front(self._lifecycle).CheckConfig(pb.CheckRequest(news=_struct(config)))
            _raise(response.failures, f"Provider {name!r}: ")
            self._configs[id_ := f"truing-{len(self._configs)}"] = config
            return id_

        return self._run(check())

    def create(self, inputs: Json, provider: str, *, preview: bool, importing: str | None) -> tuple[str, Json]:
        async def create() -> tuple[str, Json]:
            front, (kind, urn, news) = await self._front(provider), _request(inputs)
            self._world.begin(urn)
            if importing:
                await _read(front, kind, urn, importing, news)
                news["adopt"] = inputs.get("adopt") or True
            id_, outputs = await _create(front, urn, news, preview=preview)
            return id_, outputs | ({"adopt": inputs.get("adopt")} if importing else {})

        return self._run(create())

    def read(self, id_: str, inputs: Json, provider: str) -> Json:
        async def read() -> Json:
            kind, urn, properties = _request(inputs)
            return await _read(await self._front(provider), kind, urn, id_, properties)

        return self._run(read())

    def make_exist(self, kind: ResourceType, inputs: Json) -> None:
        async def make() -> None:
            self._world.begin(None)
            urn = _urn(kind, Owner("", "", "", str(inputs["name"])))
            news = _struct(inputs | {state.NOTES: state.kind_noted(kind)})
            await _create(_front(_MockedLifecycle(self._world, [])), urn, news, preview=False)

        self._run(make())

    def invoke(self, token: str, arguments: Json, provider: str) -> Json:
        async def invoke() -> Json:
            response = await (await self._front(provider)).Invoke(pb.InvokeRequest(tok=token, args=_struct(arguments)))
            _raise(response.failures, f"{token.rpartition(':')[2]}: ")
            return json_format.MessageToDict(getattr(response, "return"))

        return self._run(invoke())

    async def _front(self, provider: str) -> Provider:
        front = _front(self._lifecycle)
        await front.Configure(pb.ConfigureRequest(args=_struct(self._configs.get(provider, {}))))
        return front

    def _run(self, operation: Coroutine[Any, Any, T]) -> T:
        """On a thread of its own, since the caller's may be running a loop, or have one that it still needs."""
        with self._turn, concurrent.futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, operation).result()


def _front(lifecycle: Lifecycle) -> Provider:
    return Provider(lifecycle, EngineLog(""))  # which only a preview's views would use


async def _create(front: Provider, urn: str, news: Struct, *, preview: bool) -> tuple[str, Json]:
    checked = await front.Check(pb.CheckRequest(urn=urn, news=news))
    _raise(checked.failures)
    created = await front.Create(pb.CreateRequest(urn=urn, properties=checked.inputs, preview=preview))
    return created.id, json_format.MessageToDict(created.properties)


async def _read(front: Provider, kind: ResourceType, urn: str, id_: str, inputs: Struct) -> Json:
    """As the engine, it passes on only how to get there."""
    keys, way = (*kind.access, state.CLUSTER), Struct()
    way.update({key: value for key, value in json_format.MessageToDict(inputs).items() if key in keys})
    way[state.NOTES] = state.kind_noted(kind)
    found = await front.Read(pb.ReadRequest(urn=urn, id=id_, properties=way))
    if not found.id:
        raise TruingError(f"there is no {kind.name} {id_!r}. Make it exist with Mocks.existing")
    return json_format.MessageToDict(found.properties)


def _request(inputs: Json) -> tuple[ResourceType, str, Struct]:
    """Pulumi's mocks show no URN, and a whole input as secret for one secret in it. Our SDK's notes have both."""
    notes = state.unpacked(inputs[state.NOTES])
    secrets = state.options_from(notes).secrets
    noted = {path[0] for path in secrets}
    opened = {key: rpc.unwrap_rpc_secret(value) if key in noted else value for key, value in inputs.items()}
    kind, owner = state.type_in(notes), state.owner_in(notes)
    opened[state.NOTES] = state.packed(notes)
    return kind, _urn(kind, owner), _struct(wrapped(opened, secrets))


def _urn(kind: ResourceType, owner: Owner) -> str:
    types = "$".join([*owner.parents, kind.token])
    return f"urn:pulumi:{owner.stack}::{owner.project}::{types}::{owner.name}"


def _struct(properties: Json) -> Struct:
    def carried(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: carried(item) for key, item in value.items()}
        if isinstance(value, list):
            return [carried(item) for item in value]
        return rpc.UNKNOWN if isinstance(value, Unknown) else value

    struct = Struct()
    struct.update(carried(properties))
    return struct


def _raise(failures: Iterable[pb.CheckFailure], subject: str = "") -> None:
    if reasons := [subject + each.reason for each in failures]:
        raise TruingError("\n".join(reasons))
