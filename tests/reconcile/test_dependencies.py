"""What wakes an object, and what does not."""

import asyncio

import pytest

from tests.reconcile.widgets import WIDGETS, Namespace, Widget, config_map, settle
from truing.kube import CONFIG_MAPS, SECRETS
from truing.reconcile import Controller, Index, Key, Watch, generation_changed, labels_changed
from truing.testing.waiting import async_eventually

BY_COLOUR = Index(CONFIG_MAPS, lambda raw: raw.get("data", {}).values())


@pytest.fixture
def woken(here):
    """Notes runs; `await woken.by(operator, write)` gives the objects that ran because of a write."""

    class Woken(list):
        async def by(self, operator, write):
            await settle(operator, here, WIDGETS, CONFIG_MAPS)
            self.clear()
            await write
            await settle(operator, here, CONFIG_MAPS, WIDGETS)
            return sorted(self)

    return Woken()


async def test_each_way_of_reading_wakes_just_its_reader(here, operate, woken, tap):
    reads = {
        "get": lambda ctx: ctx.get(CONFIG_MAPS, "a"),
        "labels": lambda ctx: ctx.list(CONFIG_MAPS, labels="app=shop,!canary"),
        "index": lambda ctx: ctx.lookup(BY_COLOUR, "red"),
        "picky": lambda ctx: ctx.get(CONFIG_MAPS, "a", when=labels_changed),
        "live": lambda ctx: ctx.get(CONFIG_MAPS, "a", watch="none"),
    }

    async def reconcile(widget, ctx):
        woken.append(ctx.key.name)
        await reads[widget.spec.uses](ctx)

    def edit(name, patch):
        return here.patch(name, patch, CONFIG_MAPS)

    for name in reads:
        await here.widget(name, uses=name)
    async with operate(Controller(Widget, reconcile)) as operator:
        assert await woken.by(operator, here.config_map("unrelated", {"app": "shop", "canary": "1"})) == []
        assert await woken.by(operator, here.config_map("a")) == ["get", "picky"]
        assert await woken.by(operator, edit("a", {"data": {"c": "red"}})) == ["get", "index"]
        assert await woken.by(operator, here.config_map("b", {"app": "shop"})) == ["labels"]
        assert await woken.by(operator, edit("b", {"metadata": {"labels": {"app": "bar"}}})) == ["labels"]
        assert await woken.by(operator, edit("b", {"data": {"c": "blue"}})) == []
        assert await woken.by(operator, here.patch("get", {"spec": {"uses": "live"}})) == ["get"]
        assert await woken.by(operator, here.delete("a", CONFIG_MAPS)) == ["index", "picky"]
    assert len(tap.reads("configmaps", watch=False)) == 1


async def test_a_change_between_a_read_and_the_end_of_its_run_is_not_lost(here, operate):
    async def reconcile(widget, ctx):
        if await ctx.get(CONFIG_MAPS, "late"):
            ctx.set_status(phase="Saw")
        else:
            await here.config_map("late")
            await async_eventually(lambda: len(operator.cache(CONFIG_MAPS)))

    async with operate(Controller(Widget, reconcile)) as operator:
        await here.widget()
        await here.until(lambda raw: raw.get("status", {}).get("phase") == "Saw")


async def test_mappers_owner_references_and_predicates_wake_what_they_name(here, operate, woken):
    async def reconcile(widget, ctx):
        woken.append(ctx.key.name)

    owner = await here.widget("a")
    await here.widget("b")
    reference = {"apiVersion": "reconcile.test/v1", "kind": "Widget", "name": "a", "uid": owner["metadata"]["uid"]}
    watch = Watch(CONFIG_MAPS, lambda raw: [Key(here.name, name) for name in raw.get("data", {}).values()])
    controller = Controller(Widget, reconcile, owns=[CONFIG_MAPS], watches=[watch], when=generation_changed)
    async with operate(controller) as operator:
        assert await woken.by(operator, here.create(CONFIG_MAPS, "owned", {"ownerReferences": [reference]})) == ["a"]
        assert await woken.by(operator, here.config_map("mapped", to="b")) == ["b"]
        assert await woken.by(operator, here.patch("mapped", {"data": {"to": "a"}}, CONFIG_MAPS)) == ["a", "b"]
        assert await woken.by(operator, here.patch("a", {"metadata": {"labels": {"x": "y"}}})) == []
        assert await woken.by(operator, here.patch("a", {"spec": {"size": 9}})) == ["a"]


async def test_another_thread_can_wake_by_key_or_by_subject(here, operate, woken):
    async def reconcile(widget, ctx):
        woken.append(ctx.key.name)
        ctx.depends_on(("backend", widget.spec.uses))

    for name, uses in {"a": "x", "b": "x", "c": "y"}.items():
        await here.widget(name, uses=uses)
    controller = Controller(Widget, reconcile)
    async with operate(controller) as operator:
        assert await woken.by(operator, asyncio.to_thread(controller.notify, ("backend", "x"))) == ["a", "b"]
        assert await woken.by(operator, asyncio.to_thread(controller.trigger, Key(here.name, "c"))) == ["c"]
        assert await woken.by(operator, asyncio.to_thread(controller.trigger)) == ["a", "b", "c"]


async def test_a_secret_read_by_name_shares_one_narrow_watch_that_ends_with_its_readers(sandbox, here, operate, tap):
    elsewhere = Namespace(here.kube, sandbox.new_namespace())

    async def reconcile(widget, ctx):
        found = await ctx.get(SECRETS, "key", watch="name"), await ctx.get(CONFIG_MAPS, "far", namespace=elsewhere.name)
        ctx.set_status(seen_size=sum(map(bool, found)))

    for name in "ab":
        await here.widget(name)
    async with operate(Controller(Widget, reconcile), watch_linger=0):
        await here.reason("Succeeded", "b")
        await here.create(SECRETS, "key")
        await elsewhere.config_map("far")
        await here.until(lambda raw: raw["status"].get("seenSize") == 2, "b")
        assert [query["fieldSelector"] for query in tap.reads("secrets", watch=False)] == ["metadata.name=key"]
        for name in "ab":
            await here.delete(name)
        await async_eventually(lambda: tap.open_watches == 1)


async def test_a_run_sees_its_own_writes_while_the_watch_lags_and_never_steps_back(here, operate, tap):
    views = []

    async def look(ctx):
        views.append({each["metadata"]["name"]: each["data"]["n"] for each in await ctx.list(CONFIG_MAPS)})

    async def reconcile(widget, ctx):
        if views:
            return
        await look(ctx)
        tap.flowing.clear()
        await ctx.apply(config_map("new", n="1"))
        await ctx.patch(CONFIG_MAPS, "new", {"data": {"n": "2"}})
        await ctx.patch(CONFIG_MAPS, "old", {"data": {"n": "1"}})
        await ctx.delete(CONFIG_MAPS, "old")
        (await ctx.get(CONFIG_MAPS, "new"))["data"]["n"] = "an edit of a copy"
        await look(ctx)

    await here.config_map("old", n="0")
    async with operate(Controller(Widget, reconcile)) as operator:
        await here.widget()
        await here.reason("Succeeded")
        assert views == [{"old": "0"}, {"new": "2"}]
        later = []
        operator.cache(CONFIG_MAPS).subscribe(lambda old, new: later.append((new or old)["metadata"]["name"]))
        await here.config_map("old", n="again")
        tap.flowing.set()
        await async_eventually(lambda: operator.cache(CONFIG_MAPS).get("old", namespace=here.name))
        assert later == ["old"]


@pytest.mark.parametrize("child", ["counter", "counter-{}"], ids=["new-values", "new-names"])
async def test_a_reconciler_that_keeps_triggering_itself_is_slowed_and_named(here, operate, caplog, child):
    runs = []

    async def reconcile(widget, ctx):
        runs.append(asyncio.get_running_loop().time())
        await ctx.apply_children([config_map(child.format(len(runs)), n=str(len(runs)))])

    await here.widget()
    async with operate(Controller(Widget, reconcile, name="restless")) as operator:
        await async_eventually(lambda: len(runs) >= 12)
        assert operator.registry.get_sample_value("truing_reconcile_self_triggered_total", {"controller": "restless"})
    assert runs[11] - runs[10] >= 0.5
    assert f"controller restless keeps triggering itself on {here.name}/w" in caplog.text
