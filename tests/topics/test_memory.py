"""What a topic leaves behind."""

from tests.traces import traces, until_forgotten


async def test_nothing_is_kept_of_a_deleted_topic(world):
    async with world.operator() as operator:
        for word in ("fleeting", "later"):  # a watch holds its last event
            ready = await world.declare(f"{word}-ready")
            lost = await world.declare(f"{word}-lost", cluster=f"{word}-cluster")
            await world.reaches(ready, "Ready")
            await world.reaches(lost, "Pending")
            assert traces(operator, f"{word}-ready")
            for key in (ready, lost):
                await world.remove(key)
        await until_forgotten(operator, "fleeting")
