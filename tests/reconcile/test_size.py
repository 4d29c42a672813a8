"""What keeps an operator with many objects and many watches small and responsive."""

import subprocess
import sys

from prometheus_client import CollectorRegistry, Counter, generate_latest

from truing.reconcile.condition_gauge import ConditionGauge
from truing.reconcile.exposition import exposition
from truing.reconcile.objects import Entry


class Conditions:
    def __init__(self, names):
        conditions = [
            {"type": "Ready", "status": "False", "reason": 'a "b"\\\n'},
            {"type": "Stalled", "status": "Unknown"},
            {"type": "Other", "status": "True"},
        ]
        self.entries = [Entry({"metadata": {"name": name}, "status": {"conditions": conditions}}) for name in names]

    def collect(self):
        gauge = ConditionGauge("conditions")
        gauge.add("Widget", self.entries)
        gauge.add("Bare", [Entry({"metadata": {"name": "new", "namespace": "shop"}})])
        return [gauge]


def test_metrics_come_in_small_pieces_of_one_moment_that_add_up_to_the_librarys_text():
    registry, conditions = CollectorRegistry(), Conditions(['odd"\\näme', *(f"w{n}" for n in range(999))])
    Counter("runs", "Runs.", registry=registry).inc()
    registry.register(conditions)
    whole, coming = generate_latest(registry), exposition(registry)
    conditions.entries.clear()
    pieces = list(coming)
    assert b"".join(pieces) == whole
    assert whole.count(b"\nconditions{") == 6000
    assert max(map(len, pieces)) < len(whole) / 3


def test_a_tuned_process_may_open_all_descriptors_and_has_small_tls_buffers():
    code = """
import asyncio, resource, ssl
from truing.reconcile.tuning import tune_process

async def buffer():
    loop, context = asyncio.get_running_loop(), ssl.create_default_context()
    return len(asyncio.sslproto.SSLProtocol(loop, asyncio.Protocol(), context, None).get_buffer(-1))

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 512))
tune_process()
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], asyncio.run(buffer()))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["512", "32768"]
