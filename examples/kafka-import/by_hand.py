"""A cluster as it was before Truing: `make` gives it topics and ACLs, and `show` prints all that they hold."""

import os
import sys
import time

from confluent_kafka import TopicCollection
from confluent_kafka.admin import AclBinding, AclBindingFilter, AdminClient, ConfigResource, ConfigSource, NewTopic

admin = AdminClient({"bootstrap.servers": os.environ["TRUING_KAFKA"].replace("kafka://", "")})

TOPICS = [
    NewTopic("orders", 12, 1, config={"retention.ms": "604800000", "compression.type": "uncompressed"}),
    NewTopic("profiles", 3, 1, config={"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.10"}),
    NewTopic("audit", 1, 1, config={"retention.ms": "9223372036854775807", "flush.ms": "172800000"}),
    NewTopic("clicks", 6, 1),
    NewTopic("_schemas", 1, 1, config={"cleanup.policy": "compact"}),
]
ACLS = [
    AclBinding("TOPIC", "orders", "LITERAL", "User:alice", "*", "WRITE", "ALLOW"),
    AclBinding("TOPIC", "orders", "LITERAL", "User:alice", "*", "READ", "ALLOW"),
    AclBinding("TOPIC", "orders", "LITERAL", "User:bob", "*", "WRITE", "DENY"),
    AclBinding("TOPIC", "pro", "PREFIXED", "User:bob", "*", "READ", "ALLOW"),
]


def acls() -> list[AclBinding]:
    return sorted(admin.describe_acls(AclBindingFilter("ANY", None, "ANY", None, None, "ANY", "ANY")).result())


def make() -> None:
    for done in [*admin.create_topics(TOPICS).values(), *admin.create_acls(ACLS).values()]:
        done.result()
    while len(acls()) < len(ACLS):  # The broker hears of them after the controller has answered.
        time.sleep(0.1)


def show() -> None:
    for name in sorted(admin.list_topics().topics):
        topic = admin.describe_topics(TopicCollection([name]))[name].result()
        (config,) = admin.describe_configs([ConfigResource("topic", name)]).values()
        own = [str(each) for each in config.result().values() if each.source == ConfigSource.DYNAMIC_TOPIC_CONFIG.value]
        print(name, topic.topic_id, len(topic.partitions), *sorted(own))
    print(*acls(), sep="\n")


{"make": make, "show": show}[sys.argv[1]]()
