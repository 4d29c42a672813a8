"""A sequence's topics on Kafka, as anyone with the client library sees and changes them."""

import collections
import time

import confluent_kafka
from confluent_kafka import admin

from tests.user_model.live import LiveTopic, Message, policy_of
from tests.user_model.program import PARTITIONS, POLICY, RETENTION
from truing.testing.waiting import eventually

_KEYS = {RETENTION: "retention.ms", POLICY: "cleanup.policy"}


class KafkaTopics:
    def __init__(self, addresses, prefix):
        settings = {"bootstrap.servers": ",".join(addresses).replace("kafka://", ""), "log_level": 0}
        self._admin = admin.AdminClient(settings)
        self._producer = confluent_kafka.Producer(settings | {"allow.auto.create.topics": False, "linger.ms": 0})
        self._prefix, self._brokers = prefix, range(1, len(addresses) + 1)
        self._acknowledged = collections.defaultdict(list)

    def observe(self, names):
        """Brokers learn of a change one by one, so this asks until they agree."""
        return eventually(lambda: [self._observe(names)])[0]

    def create(self, name, settings):
        config = {key: str(settings[path]) for path, key in _KEYS.items() if path in settings}
        _finish(self._admin.create_topics([admin.NewTopic(self._prefix + name, settings[PARTITIONS], config=config)]))
        eventually(lambda: (topic := self.observe([name]).get(name)) and topic.has_leaders)

    def configure(self, name, path, value):
        entry = admin.ConfigEntry(_KEYS[path], str(value), incremental_operation=admin.AlterConfigOpType.SET)
        resource = admin.ConfigResource("topic", self._prefix + name, incremental_configs=[entry])
        _finish(self._admin.incremental_alter_configs([resource]))
        eventually(lambda: self.observe([name])[name].settings[path] == value)

    def delete(self, *names):
        _finish(self._admin.delete_topics([self._prefix + name for name in names]))
        eventually(lambda: not self.observe(names))

    def produce(self, name, topic, batch):
        """`batch` has each message's key and age."""
        replies = []
        for key, age_ms in batch:
            self._producer.produce(
                self._prefix + name,
                b"message",
                key,
                partition=0,
                timestamp=int(time.time() * 1000) - age_ms,
                on_delivery=lambda error, sent, age_ms=age_ms: replies.append((error, sent, age_ms)),
            )
        assert not self._producer.flush(60), f"Kafka did not take the messages for {name}"
        for error, sent, age_ms in replies:
            assert not error, f"Kafka did not take a message for {name}: {error}"
            self._acknowledged[topic.identity].append(Message(0, sent.offset(), sent.key(), age_ms))

    def _observe(self, names):
        wanted = {self._prefix + name: name for name in names}
        replies = self._admin.describe_topics(confluent_kafka.TopicCollection(list(wanted)))
        found = {full: reply.result() for full, reply in replies.items() if not reply.exception()}
        first, *others = (self._configs(wanted, broker) for broker in self._brokers)
        assert first.keys() == found.keys() and all(each == first for each in others), "the brokers disagree"
        starts = self._log_starts([full for full, each in found.items() if self._acknowledged[str(each.topic_id)]])
        return {
            wanted[full]: LiveTopic(
                identity=str(each.topic_id),
                settings={PARTITIONS: len(each.partitions)} | first[full],
                messages=tuple(sent for sent in self._acknowledged[str(each.topic_id)] if sent.offset >= starts[full]),
                enforces_retention=True,
                has_leaders=all(partition.leader for partition in each.partitions),
            )
            for full, each in found.items()
        }

    def _configs(self, names, broker):
        resources = [admin.ConfigResource("topic", name) for name in names]
        replies = self._admin.describe_configs(resources, broker=broker)
        configs = {resource.name: reply.result() for resource, reply in replies.items() if not reply.exception()}
        return {
            name: {RETENTION: int(each[_KEYS[RETENTION]].value), POLICY: policy_of(each[_KEYS[POLICY]].value)}
            for name, each in configs.items()
        }

    def _log_starts(self, names):
        asked = {confluent_kafka.TopicPartition(name, 0): admin.OffsetSpec.earliest() for name in names}
        replies = self._admin.list_offsets(asked) if asked else {}
        assert not any(reply.exception() for reply in replies.values()), "a partition's leader does not answer"
        return {place.topic: reply.result().offset for place, reply in replies.items()}


def _finish(replies):
    for reply in replies.values():
        reply.result()
