"""Many targets on one branch."""

from truing.kinds import GitTarget
from truing_controllers.watch_rules import git_targets


async def test_a_refused_target_holds_no_folder_until_its_own_rival_goes(world):
    await world.provider()
    await world.branch()
    await world.source()
    for name, path in (("a", "live/one"), ("b", "live"), ("c", "live/two")):
        await world.target(name, path=path)
    assert "/a writes 'live/one'" in await world.stalls(GitTarget, "ValidationFailed", "b")
    await world.until(GitTarget, "c", Ready=True)
    await world.delete(GitTarget, "a")
    await world.until(GitTarget, "b", Ready=True)
    assert "/b writes 'live'" in await world.stalls(GitTarget, "ValidationFailed", "c")


async def test_a_target_reads_no_sibling_whose_folder_is_elsewhere(world, monkeypatch):
    class Noting:
        def __init__(self, ctx):
            self.get, self._ctx = ctx.get, ctx

        async def lookup(self, *arguments, **options):
            found = await self._ctx.lookup(*arguments, **options)
            read.update((self._ctx.key.name, each.metadata.name) for each in found)
            return found

    read, folder_of = set(), git_targets.folder_of
    monkeypatch.setattr(git_targets, "folder_of", lambda target, ctx: folder_of(target, Noting(ctx)))
    await world.chain(path="teams/red")
    await world.target("sibling", path="teams/blue")
    await world.until(GitTarget, "sibling", Ready=True)
    await world.until(GitTarget, Ready=True)
    assert read == {("live", "live"), ("sibling", "sibling")}
