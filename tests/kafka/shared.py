"""The one real Kafka of a test worker, and ways to work on it behind Truing's back."""

import contextlib
import secrets

import pytest

from truing.testing.certificates import CertificateAuthority
from truing.testing.kafka import KafkaCluster, missing_for_kafka
from truing.testing.waiting import eventually

ON_ONE_WORKER = pytest.mark.xdist_group("kafka")

HOUR = 3_600_000
# None of these is Kafka's or Rivven's own default, so a test sees whose default was applied.
RETENTION_MS, PARTITIONS, REPLICAS = 72 * HOUR, 4, 2
_SETTINGS = {
    "log.retention.hours": RETENTION_MS // HOUR,
    "num.partitions": PARTITIONS,
    "default.replication.factor": REPLICAS,
    "auto.create.topics.enable": "true",
    "log.retention.check.interval.ms": 24 * HOUR,
    "log.initial.task.delay.ms": 24 * HOUR,
}
_KAFKA = pytest.StashKey()


def shared_kafka(config):
    if _KAFKA not in config.stash:
        if problem := missing_for_kafka():
            pytest.skip(problem)
        authority = CertificateAuthority()
        cluster = KafkaCluster(2, tls=authority.server_tls(mutual=True), settings=_SETTINGS)
        config.add_cleanup(cluster.stop)
        cluster.start()
        config.stash[_KAFKA] = Outsider(cluster, authority)
    return config.stash[_KAFKA]


def unique(stem="topic"):
    return f"{stem}-{secrets.token_hex(4)}"


class Outsider:
    """Someone else with the library in hand. Each change returns once both brokers show it, where that can be asked."""

    def __init__(self, cluster, authority):
        import confluent_kafka
        from confluent_kafka import admin

        self.cluster, self.authority, self.brokers = cluster, authority, cluster.addresses()
        self._kafka, self._types = confluent_kafka, admin
        self.admin = admin.AdminClient(self._settings())

    def _settings(self, user=None):
        addresses = self.cluster.addresses("SASL_PLAINTEXT" if user else "PLAINTEXT")
        settings = {"bootstrap.servers": ",".join(addresses).replace("kafka://", ""), "log_level": 0}
        login = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "SCRAM-SHA-256"}
        return settings | (login | {"sasl.username": user, "sasl.password": f"{user}-secret"} if user else {})

    def create(self, name, partitions=1, replicas=1, config=None):
        self.admin.create_topics([self._types.NewTopic(name, partitions, replicas, config=config or {})])[name].result()
        eventually(lambda: None not in self._accounts(name))

    def delete(self, name):
        self.admin.delete_topics([name])[name].result()
        eventually(lambda: self._accounts(name) == [None, None])

    def configure(self, name, key, value):
        operation = self._types.AlterConfigOpType["DELETE" if value is None else "SET"]
        entry = self._types.ConfigEntry(key, value, incremental_operation=operation)
        resource = self._types.ConfigResource("topic", name, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: all(account.get(key) == value for account in self._accounts(name)))

    def overrides(self, name):
        """The topic's own settings, or None if it is not there."""
        first, second = self._accounts(name)
        assert first == second
        return first

    def _accounts(self, name):
        resource, accounts = self._types.ConfigResource("topic", name), []
        for broker in (1, 2):
            reply = self.admin.describe_configs([resource], broker=broker)[resource]
            entries = None if reply.exception() else reply.result().values()
            accounts.append(entries and {entry.name: entry.value for entry in entries if entry.source == 1})
        return accounts

    def layout(self, name):
        """Its id, and each partition's replicas."""
        found = self.admin.describe_topics(self._kafka.TopicCollection([name]))[name].result()
        return str(found.topic_id), [[node.id for node in each.replicas] for each in found.partitions]

    def grant(self, name, principal, operation, permission="ALLOW", pattern="LITERAL"):
        binding = self._types.AclBinding("TOPIC", name, pattern, principal, "*", operation, permission)
        self.admin.create_acls([binding])[binding].result()
        eventually(lambda: (principal, operation, permission) in self.acls(name, pattern))

    @contextlib.contextmanager
    def cluster_open_only_to(self, principal, operation):
        entry = ("BROKER", "kafka-cluster", "LITERAL", principal, "*", operation, "ALLOW")
        binding, removal = self._types.AclBinding(*entry), self._types.AclBindingFilter(*entry)
        self.admin.create_acls([binding])[binding].result()
        try:
            yield
        finally:
            self.admin.delete_acls([removal])[removal].result()
            eventually(lambda: not self.admin.describe_acls(removal).result())

    def acls(self, name, pattern="LITERAL"):
        found = self.admin.describe_acls(self._types.AclBindingFilter("TOPIC", name, pattern, None, None, "ANY", "ANY"))
        return {(each.principal, each.operation.name, each.permission_type.name) for each in found.result()}

    def produce(self, name, timestamps=(0,), *, partition=0, user=None, key=None):
        """A message for each timestamp, where 0 is now. Gives the names of the errors."""
        errors = set()
        producer = self._kafka.Producer(self._settings(user) | {"message.timeout.ms": 60_000})
        for timestamp in timestamps:
            producer.produce(
                name,
                b"message",
                key=key,
                partition=partition,
                timestamp=timestamp,
                on_delivery=lambda error, _: error and errors.add(error.name()),
            )
        producer.flush()
        return errors

    def commit(self, group, name, offsets):
        places = [self._kafka.TopicPartition(name, partition, offset) for partition, offset in offsets.items()]
        wanted = [self._kafka.ConsumerGroupTopicPartitions(group, places)]

        def is_stored():  # The first group of a cluster has to wait for its coordinator.
            reply = self.admin.alter_consumer_group_offsets(wanted)[group]
            return not reply.exception() and not any(place.error for place in reply.result().topic_partitions)

        eventually(is_stored)

    @contextlib.contextmanager
    def consuming(self, group, name):
        consumer = self._kafka.Consumer(self._settings() | {"group.id": group, "enable.auto.commit": False})
        try:
            consumer.subscribe([name])
            eventually(lambda: [consumer.poll(0.1), consumer.assignment()][1])
            yield
        finally:
            consumer.close()
