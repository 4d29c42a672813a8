from truing.kinds import GitBranch, GitProvider, GitTarget, WatchRule


async def test_an_idle_mirror_shows_on_every_kind_that_its_remote_is_gone_and_that_it_is_back(world):
    """It needs no change to push, and no resync: the branch's regular fetch finds out."""
    await world.start(recheck_interval=3600)
    await world.chain()
    await world.rule()
    kinds = (GitProvider, GitBranch, GitTarget, WatchRule)
    for kind in kinds:
        await world.until(kind, Ready=True)
    moved = world.origin.path.rename(world.origin.path.with_name("away"))
    for kind in kinds:
        await world.until(kind, Ready=False)
    moved.rename(world.origin.path)
    for kind in kinds:
        await world.until(kind, Ready=True)
