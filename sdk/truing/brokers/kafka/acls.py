"""Reads and writes the ACLs of topics."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from truing.brokers.batching import Batcher
from truing.brokers.errors import BrokerRefused
from truing.brokers.kafka.admin import Admin, checked, has_code
from truing.brokers.state import Acl, TopicAcls

NEEDS_ALTER = "Kafka does not let us change ACLs: that needs Alter on the cluster"

# A request takes one filter. Past this many topics, one request for all topic ACLs costs the broker less.
_MOST_FILTERS = 8
_OPERATIONS = {operation: operation.name.title().replace("_", "") for operation in AclOperation}
_OPERATION_NAMED = {name: operation for operation, name in _OPERATIONS.items()}
_ANY: Any = None


class AclsUnavailable(BrokerRefused):
    """The cluster has no ACLs, or does not show them to us."""


class Acls:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._reads: Batcher[str, None, TopicAcls] = Batcher(self.of_all)
        self._additions = Batcher(self._add)
        self._removals = Batcher(self._remove)

    async def of(self, name: str) -> TopicAcls:
        return await self._reads.ask(name, None)

    async def change(self, name: str, add: frozenset[Acl], remove: frozenset[Acl]) -> None:
        """Adds first, so that whoever has access before and after never loses it in between."""
        for batcher, acls in ((self._additions, add), (self._removals, remove)):
            if acls:
                await batcher.ask(name, acls)

    async def of_all(self, names: Iterable[str]) -> dict[str, TopicAcls | Exception]:
        names = list(names)
        filters = [_matching(name) for name in names] if len(names) <= _MOST_FILTERS else [_matching(None)]
        replies = await self._admin.each(
            lambda library, seconds: {each: library.describe_acls(each, request_timeout=seconds) for each in filters},
            size=len(names),
        )
        literal: dict[str, set[Acl]] = {}
        prefixed: dict[str, set[Acl]] = {}
        for reply in replies.values():
            for binding in checked(reply):
                is_literal = binding.resource_pattern_type is ResourcePatternType.LITERAL
                (literal if is_literal else prefixed).setdefault(binding.name, set()).add(_acl(binding))
        if not literal and not prefixed and (obstacle := await self._obstacle_to_reading()):
            return dict.fromkeys(names, AclsUnavailable(obstacle))

        def shared(name: str) -> frozenset[Acl]:
            by_prefix = (prefixed.get(name[:end], ()) for end in range(1, len(name) + 1) if prefixed)
            return frozenset(literal.get("*", ())).union(*by_prefix)

        return {name: TopicAcls(own=frozenset(literal.get(name, ())), shared=shared(name)) for name in names}

    async def may_change(self) -> bool:
        """True also if the cluster does not say."""
        rights = (await self._admin.cluster()).rights
        return not rights or AclOperation.ALTER in rights

    async def _obstacle_to_reading(self) -> str | None:
        # The library gives an empty list when the broker refuses to describe ACLs.
        if AclOperation.DESCRIBE not in (await self._admin.cluster()).rights:
            return "reading ACLs needs Describe on the cluster"
        if (await self._admin.broker_settings()).get("authorizer.class.name") == "":
            return "the cluster has no authorizer, so it keeps no ACLs"
        return None

    async def _add(self, wanted: dict[str, frozenset[Acl]]) -> dict[str, Exception | None]:
        return await self._write("create_acls", AclBinding, wanted)

    async def _remove(self, unwanted: dict[str, frozenset[Acl]]) -> dict[str, Exception | None]:
        return await self._write("delete_acls", AclBindingFilter, unwanted)

    async def _write(
        self, method: str, kind: type[AclBinding], acls: dict[str, frozenset[Acl]]
    ) -> dict[str, Exception | None]:
        bindings = [_binding(kind, name, acl) for name, entries in acls.items() for acl in entries]
        outcomes: dict[str, Exception | None] = dict.fromkeys(acls)
        for binding, reply in (await self._admin.write(method, bindings)).items():
            if has_code(reply, KafkaError.CLUSTER_AUTHORIZATION_FAILED):
                outcomes[binding.name] = BrokerRefused(f"acls: {NEEDS_ALTER}")
            elif isinstance(reply, Exception):
                outcomes[binding.name] = reply
        return outcomes


def _matching(name: Any) -> AclBindingFilter:
    pattern = ResourcePatternType.ANY if name is None else ResourcePatternType.MATCH
    return AclBindingFilter(ResourceType.TOPIC, name, pattern, _ANY, _ANY, AclOperation.ANY, AclPermissionType.ANY)


def _binding(kind: type[AclBinding], name: str, acl: Acl) -> AclBinding:
    operation, permission = _OPERATION_NAMED[acl.operation], AclPermissionType[acl.permission_type.upper()]
    return kind(ResourceType.TOPIC, name, ResourcePatternType.LITERAL, acl.principal, acl.host, operation, permission)


def _acl(binding: Any) -> Acl:
    return Acl(binding.principal, _OPERATIONS[binding.operation], binding.permission_type.name.title(), binding.host)
