"""Sends warnings and progress to the engine, which shows them on the resource's own line."""

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncIterator

import grpc
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

_OPERATION: contextvars.ContextVar[tuple[str, list[asyncio.Task[None]]]] = contextvars.ContextVar("operation")


class EngineLog:
    def __init__(self, address: str) -> None:
        self._address = address
        self._engine: engine_pb2_grpc.EngineStub | None = None

    @contextlib.asynccontextmanager
    async def about(self, urn: str) -> AsyncIterator[None]:
        """What the block says is about `urn`, and has arrived when it ends: the engine may exit on our answer."""
        sending: list[asyncio.Task[None]] = []
        _OPERATION.set((urn, sending))
        try:
            yield
        finally:
            if sending:
                await sending[-1]

    def warn(self, _: object, message: str) -> None:
        self._say(engine_pb2.LogRequest(severity=engine_pb2.WARNING, message=message))

    def inform(self, message: str) -> None:
        self._say(engine_pb2.LogRequest(severity=engine_pb2.INFO, message=message))

    def progress(self, _: object, message: str) -> None:
        self._say(engine_pb2.LogRequest(severity=engine_pb2.INFO, message=message, ephemeral=True))

    def _say(self, request: engine_pb2.LogRequest) -> None:
        request.urn, sending = _OPERATION.get()
        sending.append(asyncio.create_task(self._send(request, after=sending[-1] if sending else None)))

    async def _send(self, request: engine_pb2.LogRequest, after: asyncio.Task[None] | None) -> None:
        if after is not None:
            await after
        if self._engine is None:
            channel = grpc.aio.insecure_channel(self._address, options=[("grpc.enable_http_proxy", 0)])
            self._engine = engine_pb2_grpc.EngineStub(channel)
        # An engine that no longer listens must not cost the operation its result.
        with contextlib.suppress(grpc.RpcError):
            await self._engine.Log(request, timeout=30)  # type: ignore[misc]
