"""What a step whose plugin does nothing costs, against a bare grpc.aio round trip of the same request.

Both call another Python process over a Unix socket, in turns. Each figure is the median of 5,000 calls.
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import grpc

from benchmarks.measuring import BenchmarkError, Report, Target, scaled
from truing.kinds import RivvenTopic, resource_of
from truing.kube import Client, Connection, Json
from truing.plugins import wire
from truing.plugins.host import Pipeline
from truing.plugins.v1 import plugin_pb2 as pb
from truing.reconcile import Context, Controller, Operator
from truing.testing import Sandbox

TOPICS = resource_of(RivvenTopic)
CALLS = 5000
PADDING = {"a plain topic": 0, "a topic with 200 annotations": 200}
ROOT = Path(__file__).resolve().parents[2]


def run(scale: float) -> Report:
    with Sandbox(brokers=0, operator=False) as sandbox:
        socket = sandbox.directory / "bare.sock"
        sandbox.spawn(sys.executable, "-m", f"{__name__}.servers", socket, cwd=ROOT)
        rows = [
            (name, *asyncio.run(_measure(sandbox, socket, padding, scaled(CALLS, scale))))
            for name, padding in PADDING.items()
        ]
    return Report(
        "A do-nothing plugin step",
        ("Object", "Request, bytes", "Bare round trip, µs", "Step, µs"),
        rows,
        [Target(f"Step / bare round trip, {name}", step / bare, at_most=2) for name, _, bare, step in rows],
    )


async def _measure(sandbox: Sandbox, socket: Path, padding: int, calls: int) -> tuple[int, float, float]:
    """The two take turns call by call inside one real reconcile, so that other load slows both alike."""
    steps = {"steps": [{"plugins": [{"plugin": "bench.nothing", "env": {"PYTHONPATH": str(ROOT)}}]}]}
    pipeline = Pipeline(steps, built_in={"bench.nothing": f"{__name__}.servers:Nothing"})
    results = []

    async def reconcile(topic: Json, ctx: Context) -> None:
        request = pb.RunRequest(run="1", object=wire.encode(topic), config=b"{}").SerializeToString()
        async with grpc.aio.insecure_channel(f"unix:{socket}") as channel:
            call = channel.unary_unary("/Bare/Call")
            await call(request, wait_for_ready=True, timeout=60)
            pairs = [
                (await _timed(lambda: call(request)), await _timed(lambda: pipeline.run(ctx)))
                for _ in range(calls + calls // 10)
            ]
        bare, step = (statistics.median(times[-calls:]) for times in zip(*pairs, strict=True))
        if len((await pipeline.run(ctx)).calls) != 1:
            raise BenchmarkError("the plugin was not called")
        results.append((len(request), bare, step))

    controller, namespace = Controller(TOPICS, reconcile, conditions=True, timeout=None), sandbox.new_namespace()
    pipeline.attach(controller)
    annotations = {f"example.com/note-{index}": "x" * 100 for index in range(padding)}
    metadata = {"name": "orders", "namespace": namespace, "annotations": annotations}
    async with Client(Connection.load(sandbox.kubeconfig)) as client, pipeline.started():
        await client.create(TOPICS, {"metadata": metadata, "spec": {"clusterRef": {"name": "main"}, "config": {}}})
        outcomes = await Operator(controller, client=client, namespaces=namespace).run_once()
    if not results:
        raise BenchmarkError(f"the reconcile did not finish: {outcomes}")
    return results[0]


async def _timed(work: Callable[[], Awaitable[object]]) -> float:
    began = time.perf_counter()
    await work()
    return (time.perf_counter() - began) * 1e6
