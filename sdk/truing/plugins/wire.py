"""What both ends of the protocol agree on, beyond the messages."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import grpc
import msgspec

from truing.errors import TruingError
from truing.kube import Json
from truing.plugins.errors import InvalidConfig
from truing.plugins.v1 import plugin_pb2 as pb

VERSION = 1
PLUGIN_SOCKET, HOST_SOCKET, PLUGIN_NAME = "TRUING_PLUGIN_SOCKET", "TRUING_HOST_SOCKET", "TRUING_PLUGIN_NAME"
PLUGIN, HOST = "truing.plugin.v1.Plugin", "truing.plugin.v1.Host"
MAX_MESSAGE = 16 * 2**20
_MAX_ERROR = 600  # characters: percent-encoded, it has to fit gRPC's 8 KiB of metadata

Identity = tuple[str, str, str, str]  # group, kind, namespace and name: the same in every version of an API
Handler = Callable[[Any], Awaitable[Any]]

encode = msgspec.json.encode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def decode(data: bytes) -> Json:
    """Raises ValueError for anything but a JSON object."""
    try:
        return _decode_object(data)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("not a JSON object") from None


def identity(api_version: str, kind: str, namespace: str | None, name: str | None, owner: Json) -> Identity:
    metadata = owner["metadata"]
    return api_version.rpartition("/")[0], kind, namespace or metadata.get("namespace", ""), name or metadata["name"]


def identity_of(obj: Json, owner: Json) -> Identity:
    metadata = obj.get("metadata") or {}
    return identity(obj["apiVersion"], obj["kind"], metadata.get("namespace"), metadata.get("name"), owner)


def connect(socket: str) -> grpc.aio.Channel:
    options = {
        "grpc.max_receive_message_length": MAX_MESSAGE,
        "grpc.default_authority": "localhost",  # other languages' servers refuse a path there
        "grpc.enable_http_proxy": 0,
        "grpc.enable_retries": 0,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 100,
    }
    return grpc.aio.insecure_channel(f"unix:{socket}", options=list(options.items()))


async def listen(
    socket: str, service: str, handlers: Mapping[str, Handler], unexpected: Callable[[Exception], None]
) -> grpc.aio.Server:
    """Only our own errors are quoted to the caller: another's text could hold a secret."""

    def answering(method: str, handler: Handler) -> Any:
        async def answer(request: Any, context: "grpc.aio.ServicerContext[Any, Any]") -> Any:
            try:
                return await handler(request)
            except InvalidConfig as error:
                code, message = grpc.StatusCode.INVALID_ARGUMENT, str(error)
            except TruingError as error:
                code, message = grpc.StatusCode.FAILED_PRECONDITION, str(error)
            except Exception as error:
                unexpected(error)
                code, message = grpc.StatusCode.UNKNOWN, f"unexpected {type(error).__name__}: see the operator's log"
            return await context.abort(code, message[:_MAX_ERROR].encode(errors="replace").decode())

        request, reply = (getattr(pb, method + part) for part in ("Request", "Reply"))
        return grpc.unary_unary_rpc_method_handler(answer, request.FromString, reply.SerializeToString)

    methods = {method: answering(method, handler) for method, handler in handlers.items()}
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(service, methods)],
        options=[("grpc.max_receive_message_length", MAX_MESSAGE)],
    )
    server.add_insecure_port(f"unix:{socket}")
    await server.start()
    return server
