"""The two real Kafka clusters of a test worker, and ways to work on them behind Truing's back."""

import contextlib
import secrets

import pytest

from tests.kafka.token_server import TokenServer
from truing.testing.certificates import CertificateAuthority
from truing.testing.kafka import KafkaCluster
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
_KAFKA, _CLOSED = pytest.StashKey(), pytest.StashKey()


def shared_kafka(config):
    if _KAFKA not in config.stash:
        authority = CertificateAuthority()
        cluster = KafkaCluster(2, tls=authority.server_tls(mutual=True), settings=_SETTINGS)
        config.add_cleanup(cluster.stop)
        cluster.start()
        config.stash[_KAFKA] = Outsider(cluster, authority)
    return config.stash[_KAFKA]


def closed_kafka(config):
    """Three brokers on two racks, which deny by default and also take tokens. Its user `admin` is a super user."""
    if _CLOSED not in config.stash:
        tokens = TokenServer()
        config.add_cleanup(tokens.close)
        settings = {
            "allow.everyone.if.no.acl.found": "false",
            "super.users": "User:ANONYMOUS;User:admin",
            "group.share.enable": "true",
            "share.coordinator.state.topic.num.partitions": 1,
            "group.consumer.heartbeat.interval.ms": 500,
            "group.consumer.min.heartbeat.interval.ms": 500,
            "replica.fetch.backoff.ms": 100,
            "replication.quota.window.num": 2,
            "replica.fetch.max.bytes": 65_536,
        }
        users = {name: f"{name}-secret" for name in ("admin", "alice", "bob")}
        cluster = KafkaCluster(3, users=users, settings=settings, racks="aab", jwks_url=f"{tokens.url}/keys")
        config.add_cleanup(cluster.stop)
        cluster.start()
        config.stash[_CLOSED] = Outsider(cluster, None)
        config.stash[_CLOSED].tokens = tokens
    return config.stash[_CLOSED]


def unique(stem="topic"):
    return f"{stem}-{secrets.token_hex(4)}"


class Outsider:
    """Someone else, with another library. Each change returns once all brokers show it, where that can be asked."""

    def __init__(self, cluster, authority):
        import confluent_kafka
        from confluent_kafka import admin

        self.cluster, self.authority, self.brokers = cluster, authority, cluster.addresses()
        self._kafka, self._types = confluent_kafka, admin
        self.admin = admin.AdminClient(self.settings())

    def settings(self, user=None, password=None, mechanism="SCRAM-SHA-256"):
        addresses = self.cluster.addresses("SASL_PLAINTEXT" if user else "PLAINTEXT")
        settings = {"bootstrap.servers": ",".join(addresses).replace("kafka://", ""), "log_level": 0}
        login = {"security.protocol": "sasl_plaintext", "sasl.mechanism": mechanism}
        return settings | (
            login | {"sasl.username": user, "sasl.password": password or f"{user}-secret"} if user else {}
        )

    def create(self, name, partitions=1, replicas=1, config=None):
        self.admin.create_topics([self._types.NewTopic(name, partitions, replicas, config=config or {})])[name].result()
        eventually(lambda: None not in self._accounts(name))

    def delete(self, name):
        self.admin.delete_topics([name])[name].result()
        eventually(lambda: all(each is None for each in self._accounts(name)))

    def configure(self, name, key, value):
        operation = self._types.AlterConfigOpType["DELETE" if value is None else "SET"]
        entry = self._types.ConfigEntry(key, value, incremental_operation=operation)
        resource = self._types.ConfigResource("topic", name, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: all(account.get(key) == value for account in self._accounts(name)))

    def overrides(self, name):
        """The topic's own settings, or None if it is not there."""
        first, *others = self._accounts(name)
        assert all(each == first for each in others)
        return first

    def _accounts(self, name):
        resource, accounts = self._types.ConfigResource("topic", name), []
        for broker in range(1, len(self.brokers) + 1):
            reply = self.admin.describe_configs([resource], broker=broker)[resource]
            entries = None if reply.exception() else reply.result().values()
            accounts.append(entries and {entry.name: entry.value for entry in entries if entry.source == 1})
        return accounts

    def layout(self, name):
        """Its id, and each partition's replicas."""
        found = self.admin.describe_topics(self._kafka.TopicCollection([name]))[name].result()
        return str(found.topic_id), [[node.id for node in each.replicas] for each in found.partitions]

    def grant(self, name, principal, operation, permission="ALLOW", pattern="LITERAL", on="TOPIC"):
        binding = self._types.AclBinding(on, name, pattern, principal, "*", operation, permission)
        self.admin.create_acls([binding])[binding].result()
        self.settle()

    def revoke(self, principal, operation="ANY"):
        wanted = self._types.AclBindingFilter("ANY", None, "ANY", principal, None, operation, "ANY")
        self.admin.delete_acls([wanted])[wanted].result()
        self.settle()

    def set_password(self, user, password, mechanisms=("SCRAM_SHA_256", "SCRAM_SHA_512")):
        """None removes it."""
        for mechanism in map(self._types.ScramMechanism.__getitem__, mechanisms):
            change = self._types.UserScramCredentialDeletion(user, mechanism)
            if password:
                info = self._types.ScramCredentialInfo(mechanism, 4096)
                change = self._types.UserScramCredentialUpsertion(user, info, password.encode())
            self.admin.alter_user_scram_credentials([change])[user].result()
        self.settle()

    def mechanisms(self, user):
        reply = self.admin.describe_user_scram_credentials([user])[user]
        return set() if reply.exception() else {each.mechanism.name for each in reply.result().scram_credential_infos}

    def settle(self):
        """Brokers apply changes in order, so all have the earlier ones once they show a later one."""
        if not hasattr(self, "_marker"):
            self._marker = unique("_marker")
            self.create(self._marker)
        self.configure(self._marker, "retention.ms", str(secrets.randbelow(10**9) + 1))

    def grants_of(self, principal):
        """Each as "OPERATION TYPE name", with a star after a prefix and a minus before a denial."""
        found = self.admin.describe_acls(
            self._types.AclBindingFilter("ANY", None, "ANY", principal, None, "ANY", "ANY")
        )
        return {
            f"{'-' * (each.permission_type.name == 'DENY')}{each.operation.name} {each.restype.name} {each.name}"
            + "*" * (each.resource_pattern_type.name == "PREFIXED")
            for each in found.result()
        }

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

    def produce(self, name, timestamps=(0,), *, partition=0, user=None, password=None, key=None):
        """A message for each timestamp, where 0 is now. Gives the names of the errors."""
        errors = set()
        producer = self._kafka.Producer(self.settings(user, password) | {"message.timeout.ms": 60_000})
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

    def messages(self, name):
        """The values of all that are committed."""
        own = {"group.id": unique("unused"), "enable.auto.commit": False, "enable.partition.eof": True}
        consumer, count = self._kafka.Consumer(self.settings() | own), len(self.layout(name)[1])
        consumer.assign([self._kafka.TopicPartition(name, each, self._kafka.OFFSET_BEGINNING) for each in range(count)])
        values, ended = [], set()
        while len(ended) < count:
            message = consumer.poll(60)
            ended.add(message.partition()) if message.error() else values.append(message.value())
        consumer.close()
        return values

    def commit(self, group, name, offsets):
        places = [self._kafka.TopicPartition(name, partition, offset) for partition, offset in offsets.items()]
        wanted = [self._kafka.ConsumerGroupTopicPartitions(group, places)]

        def is_stored():  # The first group of a cluster has to wait for its coordinator.
            reply = self.admin.alter_consumer_group_offsets(wanted)[group]
            return not reply.exception() and not any(place.error for place in reply.result().topic_partitions)

        eventually(is_stored)

    @contextlib.contextmanager
    def consuming(self, group, name, protocol="classic"):
        own = {"group.id": group, "enable.auto.commit": False, "group.protocol": protocol}
        consumer = self._kafka.Consumer(self.settings() | own)
        try:
            consumer.subscribe([name])
            eventually(lambda: [consumer.poll(0.1), consumer.assignment()][1])
            yield consumer
        finally:
            consumer.close()
