"""Carries out a plan's steps, or has the broker validate them without writing."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from confluent_kafka import KafkaError
from confluent_kafka.admin import (
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    ResourceType,
)

from truing.brokers.batching import Batcher
from truing.brokers.client import Objection
from truing.brokers.kafka.admin import Admin, KafkaRefused, has_code
from truing.brokers.steps import Create, SetConfig, SetPartitions

TopicStep = Create | SetPartitions | SetConfig

_BROKERS_CHOICE = -1


def _new_topic(name: str, step: Create) -> NewTopic:
    counts = step.partitions or _BROKERS_CHOICE, step.replication_factor or _BROKERS_CHOICE
    return NewTopic(name, *counts, config=dict(step.config))


def _new_partitions(name: str, step: SetPartitions) -> NewPartitions:
    return NewPartitions(name, step.wanted)


def _new_config(name: str, step: SetConfig) -> ConfigResource:
    entries = [
        ConfigEntry(key, value, incremental_operation=AlterConfigOpType["DELETE" if value is None else "SET"])
        for key, value in step.changes.items()
    ]
    return ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)


_REQUESTS: dict[type, tuple[str, Callable[[str, Any], Any]]] = {
    Create: ("create_topics", _new_topic),
    SetPartitions: ("create_partitions", _new_partitions),
    SetConfig: ("incremental_alter_configs", _new_config),
}


class Writer:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._steps: dict[tuple[type, bool], Batcher[str, TopicStep, None]] = {
            (kind, dry_run): Batcher(functools.partial(self._send, kind, dry_run))
            for kind in _REQUESTS
            for dry_run in (False, True)
        }
        self._deletions = Batcher(self._delete)

    async def carry_out(self, name: str, step: TopicStep, *, dry_run: bool = False) -> None:
        await self._steps[type(step), dry_run].ask(name, step)

    async def delete(self, name: str) -> None:
        await self._deletions.ask(name, None)

    async def _send(self, kind: type, dry_run: bool, steps: dict[str, TopicStep]) -> dict[str, Any]:
        method, item = _REQUESTS[kind]
        items = [item(name, step) for name, step in steps.items()]
        outcomes = await self._admin.write(method, items, validate_only=dry_run)
        return {
            getattr(key, "name", key): outcome if isinstance(outcome, Exception) else None
            for key, outcome in outcomes.items()
        }

    async def _delete(self, names: dict[str, None]) -> dict[str, Any]:
        outcomes = await self._admin.write("delete_topics", list(names))
        gone = KafkaError.UNKNOWN_TOPIC_OR_PART
        return {name: None if has_code(outcome, gone) else outcome for name, outcome in outcomes.items()}


def objection(step: TopicStep, refusal: KafkaRefused) -> Objection:
    """The broker's refusal, with the setting that it is about."""
    message = f"Kafka refuses it: {refusal}"
    if refusal.code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        needed = {Create: "Create", SetPartitions: "Alter", SetConfig: "AlterConfigs"}[type(step)]
        return Objection(None, f"Kafka does not let us do this: it needs {needed} on the topic", forbidden=True)
    if refusal.code == KafkaError.INVALID_REPLICATION_FACTOR:
        return Objection("replicationFactor", message)
    if isinstance(step, SetPartitions) or "number of partitions" in message.lower():
        return Objection("partitions", message)
    return Objection(_named_in(message, step.config if isinstance(step, Create) else step.changes), message)


def _named_in(message: str, keys: Iterable[str]) -> str | None:
    return max((key for key in keys if key in message), key=len, default=None)
