"""Reads topics: their partitions, their settings, and what they inherit."""

import asyncio
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import ConfigResource, ConfigSource, ResourceType

from truing.brokers.batching import Batcher
from truing.brokers.errors import BrokerRefused, BrokerUnreachable
from truing.brokers.kafka.acls import Acls
from truing.brokers.kafka.admin import Admin, KafkaRefused, has_code
from truing.brokers.kafka.settings import CAPABILITIES, THROTTLES, inherited_config
from truing.brokers.state import Defaults, PartitionState, TopicAcls, TopicCopy, TopicState

_OWN = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
_URL_SAFE = str.maketrans("+/", "-_")

Overrides = dict[str, str]


class InFlux(BrokerUnreachable):
    """The brokers disagree, as they do for a moment after a change."""


class Reader:
    def __init__(self, admin: Admin, acls: Acls) -> None:
        self._admin, self._acls = admin, acls
        self._states = Batcher(self._describe)
        self._accounts = Batcher(self._overrides_on_each)

    async def state(self, name: str) -> TopicState | None:
        return await self._states.ask(name, None)

    async def overrides_on_each_broker(self, name: str) -> list[Overrides | None]:
        """The topic's own settings as each broker that answers has them; None where one lacks the topic."""
        return await self._accounts.ask(name, None)

    async def defaults(self) -> Defaults:
        settings = await self._admin.broker_settings()
        return Defaults(
            partitions=int(settings.get("num.partitions") or 0) or None,
            replication_factor=int(settings.get("default.replication.factor") or 0) or None,
            config=inherited_config(settings),
        )

    async def layouts(self, names: Iterable[str]) -> dict[str, Any]:
        """The library's description of each topic, None if it is not there, or an error."""
        topics = TopicCollection(list(names))
        replies = await self._admin.each(
            lambda library, seconds: library.describe_topics(topics, request_timeout=seconds),
            size=len(topics.topic_names),
        )
        return {name: _unless_missing(name, reply, "Describe") for name, reply in replies.items()}

    async def _describe(self, questions: dict[str, None]) -> dict[str, TopicState | Exception | None]:
        answers = await self.layouts(questions)
        if missing := [name for name, layout in answers.items() if layout is None]:
            # One broker may lag, and "not there" drops a topic from a stack. So each is asked.
            for name, accounts in (await self._overrides_on_each(dict.fromkeys(missing), unless_alone=True)).items():
                if isinstance(accounts, list) and any(account is not None for account in accounts):
                    answers[name] = _in_flux(name)
        found = [name for name, layout in answers.items() if layout and not isinstance(layout, Exception)]
        if not found:
            return answers
        configs, acls, defaults = await asyncio.gather(self._configs(found), self._acls.of_all(found), self.defaults())
        for name in found:
            if isinstance(configs[name], dict):
                answers[name] = _state(answers[name], configs[name], acls[name], defaults)
            else:
                answers[name] = configs[name] or _in_flux(name)
        return answers

    async def _configs(self, names: Iterable[str], **where: int) -> dict[str, Any]:
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in names]
        replies = await self._admin.each(
            lambda library, seconds: library.describe_configs(resources, request_timeout=seconds, **where),
            size=len(resources),
        )
        return {each.name: _unless_missing(each.name, reply, "DescribeConfigs") for each, reply in replies.items()}

    async def _overrides_on_each(
        self, questions: dict[str, None], *, unless_alone: bool = False
    ) -> dict[str, list[Overrides | None] | Exception]:
        nodes = (await self._admin.cluster()).nodes
        if unless_alone and len(nodes) == 1:
            return {}
        replies = await asyncio.gather(*(self._configs(questions, broker=node) for node in nodes))
        answers: dict[str, list[Overrides | None] | Exception] = {}
        for name in questions:
            # A broker that has just died is still listed for some seconds.
            heard = [reply[name] for reply in replies if not isinstance(reply[name], Exception)]
            answers[name] = [entries and _overrides(entries) for entries in heard] or replies[0][name]
        return answers


def _in_flux(name: str) -> InFlux:
    return InFlux(f"Kafka's brokers disagree on whether the topic {name!r} exists")


def _unless_missing(name: str, reply: Any, operation: str) -> Any:
    if has_code(reply, KafkaError.UNKNOWN_TOPIC_OR_PART):
        return None
    if has_code(reply, KafkaError.TOPIC_AUTHORIZATION_FAILED):
        return BrokerRefused(f"Kafka does not let us read the topic {name!r}: that needs {operation} on it")
    return BrokerRefused(f"Kafka did not describe {name!r}: {reply}") if isinstance(reply, KafkaRefused) else reply


def _overrides(entries: dict[str, Any]) -> Overrides:
    own = (entry for entry in entries.values() if entry.source == _OWN and entry.value is not None)
    return {entry.name: CAPABILITIES.canonical(entry.name, entry.value) for entry in own if entry.name not in THROTTLES}


def _state(layout: Any, entries: dict[str, Any], acls: TopicAcls | Exception, defaults: Defaults) -> TopicState:
    partitions = tuple(
        PartitionState(
            partition=each.id,
            leader=each.leader.id if each.leader and each.leader.id >= 0 else None,
            replicas=tuple(node.id for node in each.replicas),
            isr=tuple(node.id for node in each.isr),
        )
        for each in sorted(layout.partitions, key=lambda each: each.id)
    )
    own = _overrides(entries)
    inherited = {
        key: CAPABILITIES.canonical(key, entry.value)
        for key, entry in entries.items()
        if key not in own and key not in THROTTLES and entry.value is not None
    }
    config = {key: value for key, value in inherited.items() if key in CAPABILITIES.config_keys} | own
    return TopicState(
        name=layout.name,
        capabilities=CAPABILITIES,
        copies=(TopicCopy(broker=None, partitions=len(partitions), config=config, overridden=frozenset(own)),),
        # While replicas move, a partition lists both the old and the new ones.
        replication_factor=min((len(each.replicas) for each in partitions), default=None),
        partition_states=partitions,
        acls=None if isinstance(acls, Exception) else acls.own,
        inherited={**defaults.config, **inherited},
        # The library prints an id in another alphabet than Kafka's tools do. Before Kafka 2.8 it is all zeros.
        topic_id=str(layout.topic_id).translate(_URL_SAFE) if str(layout.topic_id).strip("A") else None,
    )
