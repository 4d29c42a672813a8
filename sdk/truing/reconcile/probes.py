"""Serves /healthz, /readyz and /metrics."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from truing.reconcile.errors import ReconcileError

Checks = Callable[[], Mapping[str, str | None]]


@contextlib.asynccontextmanager
async def serving(
    host: str, port: int, health: Checks, readiness: Checks, registry: CollectorRegistry
) -> AsyncIterator[int]:
    async def answer(request: web.BaseRequest) -> web.Response:
        if request.path == "/metrics":
            return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
        if request.path not in ("/healthz", "/readyz"):
            return web.Response(status=404, text="try /healthz, /readyz or /metrics\n")
        checks = health() if request.path == "/healthz" else readiness()
        failed = any(checks.values())
        lines = [f"[-] {name}: {problem}" if problem else f"[+] {name} ok" for name, problem in checks.items()]
        return web.Response(status=503 if failed else 200, text="\n".join([*lines, "failed\n" if failed else "ok\n"]))

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ReconcileError(f"cannot serve probes and metrics on {host}:{port}: {error.strerror}") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
