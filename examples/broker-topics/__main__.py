"""Topics straight on the brokers, with no Kubernetes."""

import os

import pulumi

from pulumi_truing import BrokerTopic

brokers = os.environ["TRUING_BROKERS"].split(",")

clicks = BrokerTopic("clicks", brokers=brokers, partitions=6)
profiles = BrokerTopic("profiles", brokers=brokers, config={"cleanup_policy": "compact"})

pulumi.export("clicks_partitions", clicks.status.current_partitions)
