"""Serves the provider on loopback, as the engine expects of a plugin."""

import asyncio
import gc
import os
import signal
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from google.protobuf import message_factory
from pulumi.runtime.proto import provider_pb2, status_pb2

from truing.errors import TruingError
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.provider import PartlyDone, Provider

_SERVICE = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"]
_MAX_MESSAGE_BYTES = 400 << 20  # the engine's own limit
_USAGE = "pulumi-resource-truing is a plugin, which Pulumi starts. In a program, import pulumi_truing.native."


def main() -> None:
    # Before the engine's address may come flags, for its own logging and tracing.
    if ":" not in (address := sys.argv[-1]) or len(sys.argv) < 2:
        sys.exit(_USAGE)
    # What is imported lives for ever, and so does much of what a large stack allocates.
    gc.freeze()
    gc.set_threshold(50_000)
    asyncio.run(_serve(address))


async def _serve(engine_address: str) -> None:
    engine = os.getppid()
    log = EngineLog(engine_address)
    lifecycle = Lifecycle(log.warn, progress=log.progress, engine=engine_address)
    provider = Provider(lifecycle)
    handlers: dict[str, Any] = {
        method.name: grpc.unary_unary_rpc_method_handler(
            _answering(getattr(provider, method.name), log),
            request_deserializer=message_factory.GetMessageClass(method.input_type).FromString,
            response_serializer=lambda response: response.SerializeToString(),
        )
        for method in _SERVICE.methods
        if hasattr(provider, method.name)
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
    # Ctrl-C may reach the plugin too. The engine decides what it means, and calls Cancel.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print(port, flush=True)
    while os.getppid() == engine:  # the engine ends its plugins, unless it is killed itself
        await asyncio.sleep(1)
    await server.stop(None)
    await lifecycle.close()


def _answering(call: Callable[[Any], Awaitable[Any]], log: EngineLog) -> Callable[[Any, Any], Awaitable[Any]]:
    async def answer(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> Any:
        try:
            async with log.about(getattr(request, "urn", "")):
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
