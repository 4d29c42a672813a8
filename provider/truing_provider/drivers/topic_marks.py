"""Reads, renews and releases the mark of a topic's owner, which Kafka keeps beside the topic."""

import attrs

from truing_provider.drivers import topic_support
from truing_provider.drivers.on_brokers import OnBrokers
from truing_provider.drivers.owner_marks import NO_TOKEN, Record, topic_key
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.ownership import Mark


class MarkedTopics(OnBrokers):
    def keeps_marks_apart(self, declared: Declaration) -> bool:
        capabilities = topic_support.capabilities_for(declared)
        return bool(capabilities and capabilities.identified)

    async def _record_of(self, declared: Declaration, *, quiet: bool = False) -> Record | None:
        key = topic_key(declared.name)
        return (await self._marks(declared, quiet=quiet).read([key])).get(key)

    async def _note(
        self, declared: Declaration, record: Record | None, *, quiet: bool = False, taking: bool = False
    ) -> None:
        await self._marks(declared, quiet=quiet).write({topic_key(declared.name): record}, taking=taking)

    async def renew_mark(self, declared: Declaration, recorded: Recorded) -> None:
        if recorded.failure or not await self._is_where_recorded(declared, recorded):
            return
        wanted = Record(Mark.of(declared, recorded.token or NO_TOKEN), recorded.uid, recorded.adopted)
        found = await self._record_of(declared, quiet=True)
        if found != wanted and (found is None or (_is_own(found, recorded) and not recorded.imported)):
            await self._note(declared, wanted, quiet=True)

    async def release_mark(self, recorded: Recorded) -> None:
        if not await self._is_where_recorded(declared := recorded.declared, recorded):
            return
        found = await self._record_of(declared, quiet=True)
        if found and _is_own(found, recorded) and not found.mark.releasable:
            await self._note(declared, attrs.evolve(found, mark=attrs.evolve(found.mark, releasable=True)))


def is_tokenless_own(record: Record, recorded: Recorded) -> bool:
    return record.mark.token == NO_TOKEN and record.stack == recorded.declared.owner.stack_name


def _is_own(record: Record, recorded: Recorded) -> bool:
    has_token = record.mark.token == recorded.token or is_tokenless_own(record, recorded)
    return has_token and record.is_for(recorded.uid)
