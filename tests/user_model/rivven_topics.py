"""A sequence's topics on Rivven, as anyone with a client sees and changes them."""

from tests.user_model.live import LiveTopic, Message, policy_of
from tests.user_model.program import PARTITIONS, POLICY, RETENTION
from truing.brokers import BrokerAccess, TopicPlan, connect
from truing.brokers.steps import Create, SetConfig

_KEYS = {RETENTION: "retention.ms", POLICY: "cleanup.policy"}


class RivvenTopics:
    """`tap` is the proxy through which Truing reaches the broker.

    A topic that is deleted and created again has no new id, and serves its old records. Only the tap shows it.
    """

    def __init__(self, addresses, prefix, tap, run):
        self._client, self._prefix, self._tap, self._run = connect(BrokerAccess(addresses)), prefix, tap, run

    def observe(self, names):
        listed = self._run(self._client.list_topics())
        found = {name: self._run(self._observe(self._prefix + name)) for name in names if self._prefix + name in listed}
        return {name: topic for name, topic in found.items() if topic}

    def create(self, name, settings):
        config = {key: str(settings[path]) for path, key in _KEYS.items() if path in settings}
        self._take(name, Create(broker=None, partitions=settings[PARTITIONS], config=config))

    def configure(self, name, path, value):
        self._take(name, SetConfig(broker=None, changes={_KEYS[path]: str(value)}))

    def delete(self, *names):
        for name in names:
            self._run(self._client.delete(self._prefix + name))

    def produce(self, name, _topic, batch):
        """The broker stamps each message itself."""
        for key, _ in batch:
            self._run(self._client.publish(self._prefix + name, b"message", key=key, partition=0))

    def close(self):
        self._run(self._client.close())

    def _take(self, name, step):
        self._run(self._client.apply(TopicPlan(name=self._prefix + name, steps=(step,))))

    async def _observe(self, name):
        if (state := await self._client.describe(name)) is None:
            return None
        config = state.copies[0].config
        messages = await self._client.consume(name, partition=0)
        return LiveTopic(
            identity=sum(each.endswith(f"DeleteTopic {name}") for each in self._tap.writes),
            settings={
                PARTITIONS: state.partitions,
                RETENTION: int(config[_KEYS[RETENTION]]),
                POLICY: policy_of(config[_KEYS[POLICY]]),
            },
            messages=tuple(Message(each.partition, each.offset, each.key) for each in messages),
        )
