"""The two processes that are called: a plugin that does nothing, and a bare gRPC server that does the same."""

import asyncio
import sys

import grpc

from truing.kube import Json
from truing.plugins import Plugin


class Nothing(Plugin[Json]):
    pass


async def serve_bare(socket: str) -> None:
    async def answer(request: bytes, context: object) -> bytes:
        return b""

    methods = {"Call": grpc.unary_unary_rpc_method_handler(answer)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("Bare", methods)])
    server.add_insecure_port(f"unix:{socket}")
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(serve_bare(sys.argv[1]))
