"""Each Pulumi command starts the plugin and the program anew, so what they import is much of its cost."""

import subprocess
import sys

_CODE = """
import asyncio, sys

def refuse(*names):
    assert not sys.modules.keys() & names, sys.modules.keys() & names

from pulumi.runtime.proto import provider_pb2 as pb
from truing_provider.native import server

front = server._Front(None, "")
asyncio.run(front.call("CheckConfig", pb.CheckRequest()))
asyncio.run(front.call("DiffConfig", pb.DiffRequest()))
refuse("attrs", "truing_provider.lifecycle.core")

import pulumi_truing.native
refuse("pulumi_truing._generated.inputs", "pulumi_truing._generated.outputs", "truing_provider.catalog.plugin")

import truing.brokers.kafka.client, truing_provider.drivers.broker_topic, truing_provider.native.provider
refuse("truing.kube.client", "truing.brokers.rivven.messages")
"""


def test_each_process_loads_only_what_its_work_needs():
    done = subprocess.run([sys.executable, "-c", _CODE], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
