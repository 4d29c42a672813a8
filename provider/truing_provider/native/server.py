"""Serves the provider on loopback, as the engine expects of a plugin."""

import asyncio
import contextlib
import functools
import gc
import os
import signal
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf import message_factory
from pulumi.runtime.proto import provider_pb2, status_pb2

from truing.errors import TruingError
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.plugin import PartlyDone, Plugin

if TYPE_CHECKING:
    from truing_provider.lifecycle.core import Lifecycle

_SERVICE = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"]
_OF_RESOURCES = ("Configure", "Check", "Diff", "Create", "Update", "Read", "Delete", "Invoke")
_MAX_MESSAGE_BYTES = 400 << 20  # the engine's own limit
_GRACE_SECONDS = 30  # for the calls in flight to answer with what they have written
_USAGE = "pulumi-resource-truing is a plugin, which Pulumi starts. In a program, import pulumi_truing.native."


def serve() -> None:
    # Before the engine's address may come flags, for its own logging and tracing.
    if ":" not in (address := sys.argv[-1]) or len(sys.argv) < 2:
        sys.exit(_USAGE)
    asyncio.run(_serve(address))


async def _serve(engine_address: str) -> None:
    engine = os.getppid()
    log = EngineLog(engine_address)
    front = _Front(log, engine_address)
    calls = _Calls(front)
    handlers: dict[str, Any] = {
        method.name: grpc.unary_unary_rpc_method_handler(
            _answering(functools.partial(front.call, method.name), log, calls),
            request_deserializer=message_factory.GetMessageClass(method.input_type).FromString,
            response_serializer=lambda response: response.SerializeToString(),
        )
        for method in _SERVICE.methods
        if hasattr(Plugin, method.name) or method.name in _OF_RESOURCES
    }
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)],
        options=[
            ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
            ("grpc.server.max_pending_requests", 100_000),
            ("grpc.server.max_pending_requests_hard_limit", 100_000),
        ],
    )
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(calls.interrupt))
    print(port, flush=True)
    # The engine ends its plugins, unless it is killed itself.
    while os.getppid() == engine and not calls.interrupted.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(calls.interrupted.wait(), 1)
    await server.stop(_GRACE_SECONDS if calls.interrupted.is_set() else None)
    if front.lifecycle:
        await front.lifecycle.close()


class _Front:
    """A `Plugin`, until the first call that needs a whole `Provider`."""

    def __init__(self, log: EngineLog, engine_address: str) -> None:
        self._log, self._engine_address, self._plugin = log, engine_address, Plugin()
        self.lifecycle: Lifecycle | None = None

    async def call(self, method: str, request: Any) -> Any:
        if self.lifecycle is None and method in _OF_RESOURCES:
            from truing_provider.lifecycle.core import Lifecycle
            from truing_provider.native.provider import Provider

            self.lifecycle = Lifecycle(self._log.warn, progress=self._log.progress, engine=self._engine_address)
            self._plugin = Provider(self.lifecycle, self._log)
            # What is imported lives for ever, and so does much of what a large stack allocates.
            gc.freeze()
            gc.set_threshold(50_000)
            gc.enable()
        return await getattr(self._plugin, method)(request)


class _Calls:
    """A current engine ends a plugin with SIGINT, and then waits for it for up to 5 s."""

    def __init__(self, front: _Front) -> None:
        self._front = front
        self._in_flight = 0
        self.interrupted = asyncio.Event()

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    def interrupt(self) -> None:
        if not self._in_flight:
            os._exit(0)  # nothing is left to save, and tearing Python down takes longer than a small preview's calls
        if self._front.lifecycle:
            self._front.lifecycle.cancel()
        self.interrupted.set()


def _answering(
    call: Callable[[Any], Awaitable[Any]], log: EngineLog, calls: _Calls
) -> Callable[[Any, Any], Awaitable[Any]]:
    async def answer(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> Any:
        try:
            async with log.about(getattr(request, "urn", "")):
                with calls.counting():
                    return await call(request)
        except PartlyDone as error:
            status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=str(error))
            status.details.add().Pack(error.details)
            trailer = (("grpc-status-details-bin", status.SerializeToString()),)
            await context.abort(grpc.StatusCode.UNKNOWN, str(error), trailer)
        except TruingError as error:
            await context.abort(grpc.StatusCode.UNKNOWN, str(error))
        except Exception:
            await context.abort(grpc.StatusCode.INTERNAL, f"a fault in Truing:\n{traceback.format_exc()}")

    return answer
