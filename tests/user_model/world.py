"""One sequence's part of the shared servers."""

import asyncio
import contextlib
import secrets

from tests.user_model.edits import KAFKA_NAMES, NAMES, RIVVEN_NAMES
from tests.user_model.kafka_topics import KafkaTopics
from tests.user_model.live import Live
from tests.user_model.program import KAFKA, RIVVEN
from tests.user_model.rivven_topics import RivvenTopics
from tests.user_model.source import Site
from tests.user_model.topic_objects import TopicObjects
from truing.testing.faults import Faults
from truing.testing.waiting import eventually


class World(contextlib.ExitStack):
    def __init__(self, sandbox, kafka_addresses):
        super().__init__()
        prefix, namespace = f"{secrets.token_hex(3)}-", sandbox.new_namespace("user")
        run = self.enter_context(asyncio.Runner()).run
        tap = self.enter_context(Faults(rate=0))
        tapped = tap.brokers(sandbox.broker_addresses)
        self.site = Site(prefix, namespace, {RIVVEN: tapped, KAFKA: kafka_addresses})
        self._kafka = KafkaTopics(kafka_addresses, prefix)
        self._rivven = RivvenTopics(sandbox.broker_addresses, prefix, tap, run)
        self.callback(self._rivven.close)
        self.objects = TopicObjects(sandbox.kubeconfig, namespace, prefix, run)
        self.callback(self.objects.close)
        self.objects.declare_cluster(tapped)
        self.callback(self._clear)

    def brokers_of(self, name):
        return self._kafka if name in KAFKA_NAMES else self._rivven

    def observe(self):
        objects = self.objects.observe()
        topics = self._kafka.observe(KAFKA_NAMES) | self._rivven.observe(RIVVEN_NAMES)
        return {name: Live(topics.get(name), objects.get(name)) for name in NAMES}

    def at_rest(self, seen=None):
        """What is live once the operator has caught up, and nothing that a killed process sent is still on its way."""
        sightings = [seen]

        def rested():
            busy = {name: each for name, each in self.objects.observe().items() if not each.is_settled}
            assert not busy, f"the operator does not finish with {busy}"
            sightings.append(self.observe())
            return sightings[-1] == sightings[-2] and sightings[-1]

        return eventually(rested)

    def _clear(self):
        """Or the servers would slow down over a long run."""
        for name in self.objects.observe():
            self.objects.delete(name)
        with contextlib.suppress(AssertionError):  # the sequence has its verdict already
            eventually(lambda: not self.objects.observe(), timeout=10)
        for brokers, names in ((self._kafka, KAFKA_NAMES), (self._rivven, RIVVEN_NAMES)):
            if left := brokers.observe(names):
                brokers.delete(*left)
