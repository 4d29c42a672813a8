"""Uses the SDK that `pulumi package gen-sdk schema.json --language python` makes, not `pulumi_truing`."""

import pulumi
import truing_sdk as truing

config = pulumi.Config()
main = truing.ClusterRefArgs(name="main", namespace="default")
wait = config.get_bool("wait", True)

orders = truing.Topic(
    "orders",
    cluster_ref=main,
    partitions=config.get_int("partitions", 12),
    config=truing.TopicConfigArgs(retention_ms=30 * 86_400_000),
    wait=wait,
)
truing.TopicSet(
    "tenants",
    cluster_ref=main,
    topics={name: truing.TopicSetEntryArgs() for name in config.get("tenants", "north,south").split(",")},
    defaults=truing.TopicSetEntryArgs(partitions=2),
    wait=wait,
)

pulumi.export("partitions", orders.partitions)
pulumi.export("retention_ms", truing.get_topic_output(name=orders.uid.apply(lambda _: "orders")).config.retention_ms)
