"""What the demo does, in order. Every result that it prints was observed."""

import time

from rich.console import Console

from truing.testing import Sandbox
from truing.testing.kafka import KafkaCluster
from truing_cli.demo import on_kafka, on_kubernetes
from truing_cli.demo.stage import Stage


def tell(*, real_brokers: bool) -> None:
    began, console = time.monotonic(), Console()
    console.out("Starting Apache Kafka, a Kubernetes API server and Truing's operator.", highlight=False)
    with Sandbox(brokers=2, real_brokers=real_brokers) as sandbox:
        with KafkaCluster(users={}, settings={"allow.everyone.if.no.acl.found": "false"}) as kafka:
            stage = Stage(sandbox, console)
            stage.say("Of Pulumi's output, only errors, warnings and totals are shown.")
            on_kafka.play(stage, kafka)
        on_kubernetes.play(stage, real_brokers=real_brokers)
    stage.say("")
    stage.say(f"That took {time.monotonic() - began:.0f} s. To try it yourself: truing sandbox run --kafka 1 -- bash")
