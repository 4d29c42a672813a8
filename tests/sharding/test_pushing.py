from truing.testing.waiting import async_eventually


async def test_a_replica_that_has_lost_its_lease_pushes_nothing(mirror, origin):
    mirror.put("app")
    await mirror.run()
    head, mirror.is_writer = origin.head(), False
    mirror.put("new")
    failure = await async_eventually(lambda: mirror.branch.failure)
    assert (str(failure), origin.head()) == ("this replica is no longer the branch's writer", head)
