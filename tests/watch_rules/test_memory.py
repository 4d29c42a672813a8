"""What a rule leaves behind."""

import gc

from truing.kinds import WatchRule
from truing.reconcile.objects import Entry
from truing.testing.waiting import async_eventually


async def test_a_deleted_rules_objects_are_freed_without_the_garbage_collector(world):
    def is_held():
        entries = (each for each in gc.get_objects() if type(each) is Entry)
        return any(entry.raw["metadata"].get("name") == world.namespace for entry in entries if "data" in entry.raw)

    await world.chain()
    await world.config_map(world.namespace, key="value")
    await world.rule()
    await world.until(WatchRule, Ready=True)
    gc.disable()
    try:
        assert is_held()
        await world.delete(WatchRule)
        await async_eventually(lambda: not is_held(), timeout=20)
    finally:
        gc.enable()
