"""The two fronts' own entry points, called in this process with what the SDK and Pulumi would send them."""

import asyncio
import concurrent.futures
import gc
import json
import secrets
import sys
from unittest import mock

import attrs
from pulumi.runtime.proto import provider_pb2 as pb

from truing.errors import TruingError
from truing_provider.dynamic import front as dynamic
from truing_provider.lifecycle import state
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.declaration import DEFAULT_ORGANIZATION, Owner
from truing_provider.lifecycle.state import FAILED_AT, PICKLE, PICKLED_PROVIDER
from truing_provider.native import wire
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.plugin import PartlyDone
from truing_provider.native.provider import Provider
from truing_provider.registry import RESOURCE_TYPES

PROJECT, STACK = "campaign", "dev"


@attrs.frozen
class Stored:
    """One resource in a checkpoint. `failure` is what its last operation failed with, though it stored this."""

    type: str
    name: str
    id: str
    inputs: object
    outputs: object
    failure: str | None = None


class DynamicFront:
    def __init__(self):
        thresholds = gc.get_threshold()
        with mock.patch("sys.argv", [secrets.token_hex()]):  # where it finds the address of its own engine
            self._provider = dynamic.Provider()
        gc.unfreeze()  # It takes the process for its own.
        gc.set_threshold(*thresholds)
        self._threads = concurrent.futures.ThreadPoolExecutor(4)  # as in Pulumi's host for dynamic providers

    @staticmethod
    def as_json(outputs):
        return outputs

    async def check(self, resource, props, options, old):
        notes = state.notes_of(
            RESOURCE_TYPES[resource.type], Owner(DEFAULT_ORGANIZATION, PROJECT, STACK, resource.name), options
        )
        result = await self._call("check", old.inputs if old else {}, props | {state.NOTES: notes})
        if result.failures:
            raise TruingError(result.failures[0].reason)
        return _with_pickle(result.inputs)

    async def diff(self, old, inputs):
        result = await self._call("diff", old.id, old.outputs, inputs)
        return "replace" if result.replaces else "update" if result.changes else "same"

    async def create(self, resource, inputs):
        result = await self._call("create", inputs)
        return _stored(Stored(resource.type, resource.name, result.id, inputs, None), result.outs)

    async def update(self, old, inputs):
        result = await self._call("update", old.id, old.outputs, inputs)
        return _stored(attrs.evolve(old, inputs=inputs), result.outs)

    async def read(self, old):
        result = await self._call("read", old.id, old.outputs)
        if not result.id:
            return None
        return attrs.evolve(old, inputs=_with_pickle(result.inputs), outputs=_with_pickle(result.outs))

    async def delete(self, old):
        await self._call("delete", old.id, old.outputs)

    async def close(self):
        loop = self._provider._loop
        self._threads.shutdown(wait=False, cancel_futures=True)

        async def end():
            while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=1)
            await self._provider._lifecycle.close()
            await loop.shutdown_asyncgens()

        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(end(), loop))
        loop.call_soon_threadsafe(loop.stop)
        while loop.is_running():
            await asyncio.sleep(0.01)
        loop.close()

    async def _call(self, method, *arguments):
        def call():
            try:
                return getattr(self._provider, method)(*json.loads(json.dumps(arguments), parse_int=float))
            except dynamic._Error as error:
                vars(sys).pop("tracebacklimit", None)
                raise TruingError(str(error)) from None

        return await asyncio.wrap_future(self._threads.submit(call))


def _with_pickle(props):
    """Pulumi also takes the marks off secrets, which a dynamic provider never gets back."""
    return wire.decode(wire.encode(props))[0] | {PICKLE: PICKLED_PROVIDER}


def _stored(resource, outputs):
    failure = outputs["failure"] if FAILED_AT in outputs else None
    return attrs.evolve(resource, outputs=_with_pickle(outputs), failure=failure)


class NativeFront:
    def __init__(self):
        self._lifecycle = Lifecycle(lambda *_: None)
        self._provider = Provider(self._lifecycle, EngineLog(""))  # no request here asks for views, which it would log

    @staticmethod
    def as_json(outputs):
        return wire.decode(outputs)[0]

    async def check(self, resource, props, options, old):
        news = wire.encode(props | {state.NOTES: state.options_noted(options)})
        answer = await self._provider.Check(pb.CheckRequest(urn=_urn(resource), olds=old and old.inputs, news=news))
        if answer.failures:
            raise TruingError(answer.failures[0].reason)
        return answer.inputs

    async def diff(self, old, inputs):
        answer = await self._provider.Diff(pb.DiffRequest(id=old.id, urn=_urn(old), olds=old.outputs, news=inputs))
        return "replace" if answer.replaces else "update" if answer.changes == answer.DIFF_SOME else "same"

    async def create(self, resource, inputs):
        new = Stored(resource.type, resource.name, "", inputs, None)
        return await _outcome(new, self._provider.Create(pb.CreateRequest(urn=_urn(resource), properties=inputs)))

    async def update(self, old, inputs):
        request = pb.UpdateRequest(id=old.id, urn=_urn(old), olds=old.outputs, news=inputs)
        return await _outcome(attrs.evolve(old, inputs=inputs), self._provider.Update(request))

    async def read(self, old):
        request = pb.ReadRequest(id=old.id, urn=_urn(old), properties=old.outputs, inputs=old.inputs)
        answer = await self._provider.Read(request)
        return attrs.evolve(old, inputs=answer.inputs, outputs=answer.properties) if answer.id else None

    async def delete(self, old):
        await self._provider.Delete(pb.DeleteRequest(id=old.id, urn=_urn(old), properties=old.outputs))

    async def close(self):
        await self._lifecycle.close()


def _urn(resource):
    return f"urn:pulumi:{STACK}::{PROJECT}::truing:index:{resource.type}::{resource.name}"


async def _outcome(resource, call):
    try:
        answer, failure = await call, None
    except PartlyDone as error:
        answer, failure = error.details, str(error)
    return attrs.evolve(resource, id=getattr(answer, "id", resource.id), outputs=answer.properties, failure=failure)


FRONTS = {"dynamic": DynamicFront, "native": NativeFront}
