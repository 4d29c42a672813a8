"""Status watching."""

import asyncio
import json
import os
import signal

from tests.plugins.gadgets import GADGETS, owned_by, pipeline_of, step
from tests.reconcile.widgets import condition
from truing.kube import CONFIG_MAPS, EVENTS, Resource
from truing.plugins.v1 import plugin_pb2 as pb
from truing.reconcile import Backoff
from truing.testing.waiting import async_eventually

ACCOUNTS = Resource("", "v1", "ServiceAccount", "serviceaccounts")


def watching(here, *steps, **limits):
    return here.operating(pipeline_of(*steps or [step("test.watching")], **limits), status_field="watched")


def report(raw):
    return raw.get("status", {}).get("watched", {})


async def view(here, check, name="g"):
    """The owner's watched objects by name, once they pass the check."""

    def objects(raw):
        return {each["name"]: each for each in report(raw).get("objects", ())}

    return objects(await here.until(lambda raw: report(raw) and check(objects(raw)), name, GADGETS))


async def showing(here, *names, name="g"):
    return await view(here, lambda objects: sorted(objects) == sorted(names), name)


async def health(here, reason, name="g"):
    raw = await here.until(lambda raw: condition(raw, "ObjectsHealthy").get("reason") == reason, name, GADGETS)
    return condition(raw, "ObjectsHealthy"), report(raw)


async def child(here, owner, called, **data):
    return await here.create(CONFIG_MAPS, called, owned_by(owner), data=data)


async def set_data(here, called, **data):
    await here.patch(called, {"data": data}, CONFIG_MAPS)


async def event(here, about, reason, **involved):
    reference = {"kind": about["kind"], **{key: about["metadata"][key] for key in ("namespace", "name", "uid")}}
    return await here.create(EVENTS, reason.lower(), involvedObject=reference | involved, reason=reason)


async def test_the_first_report_is_a_checkpoint_with_all_secondaries_and_changes_follow(here, kube):
    owner, stranger = await here.gadget(), await here.gadget("h")
    await child(here, owner, "primary", name="second")
    await child(here, stranger, "not-ours")
    await here.create(CONFIG_MAPS, "second", data={"labels": "tier=3"})
    await here.config_map("third", {"tier": "3"}, state="PENDING", why="warming up")
    versions = kube.watch(GADGETS.path(here.name), resourceVersion=stranger["metadata"]["resourceVersion"])
    async with watching(here):
        async for change in versions:
            if change.object["metadata"]["name"] == "g" and (first := report(change.object)):
                break
        await versions.aclose()
        assert first["complete"] is True
        parents = [(each["name"], each.get("parent", {}).get("name")) for each in first["objects"]]
        assert parents == [("primary", None), ("second", "primary"), ("third", "second")]
        assert (await health(here, "ObjectsPending"))[0]["message"] == "ConfigMap third: warming up"

        await set_data(here, "third", state="ERROR", why="on fire")
        assert (await health(here, "ObjectsFailing"))[0]["status"] == "False"
        await here.patch("third", {"metadata": {"labels": {"tier": "4"}}}, CONFIG_MAPS)
        objects = await showing(here, "primary", "second")
        assert (await health(here, "ObjectsHealthy"))[0]["status"] == "True"
        assert [each["properties"]["calls"] for each in objects.values()] == ["1", "1"]
        await here.delete("primary", CONFIG_MAPS)
        await showing(here)


async def test_secondaries_are_counted_per_object_and_their_watch_ends_with_the_last(here, tap):
    owner = await here.gadget()
    await here.create(ACCOUNTS, "shared")
    for name in ("a", "b"):
        await child(here, owner, name, kind="ServiceAccount", name="shared")
    await child(here, owner, "ring", name="ring")
    async with watching(here):
        await showing(here, "a", "b", "ring", "shared")
        await async_eventually(lambda: tap.open_watches == 4)  # gadgets, ConfigMaps, Events and accounts
        await set_data(here, "a", name=None)
        await view(here, lambda objects: objects["shared"]["parent"]["name"] == "b")
        await here.delete("b", CONFIG_MAPS)
        await showing(here, "a", "ring")
        await async_eventually(lambda: tap.open_watches == 3)
        assert len(tap.reads("serviceaccounts", watch=False)) == 1


async def test_a_callback_gets_the_objects_own_events_and_can_reschedule_itself(here):
    owner = await here.gadget()
    obj = await child(here, owner, "a")
    await event(here, obj, "OfANamesake", uid="an-earlier-object")
    await event(here, obj, "OfAnotherKind", kind="Secret")
    async with watching(here):
        assert (await showing(here, "a"))["a"]["properties"]["events"] == ""
        await event(here, obj, "Second")
        await event(here, obj, "Later", uid=None)
        await view(here, lambda objects: objects["a"]["properties"]["events"] == "Second,Later")
        await child(here, owner, "timer", calls="4")
        await view(here, lambda objects: "timer" in objects and objects["timer"]["properties"]["calls"] == "4")


async def test_changes_within_the_interval_cost_one_call(here):
    await child(here, await here.gadget(), "a")
    async with watching(here, observe_interval=1):
        await showing(here, "a")
        for index in range(30):
            await set_data(here, "a", why=str(index))
        objects = await view(here, lambda objects: objects["a"]["conditions"][0].get("message") == "29")
        assert int(objects["a"]["properties"]["calls"]) < 20


async def test_watches_are_restored_after_a_restart_and_the_last_view_stands_meanwhile(here):
    await child(here, await here.gadget(), "a", name="b")
    await here.config_map("b")
    async with watching(here, restart_backoff=Backoff.fixed(1)):
        pid = (await showing(here, "a", "b"))["a"]["properties"]["pid"]
        os.kill(int(pid), signal.SIGKILL)
        await set_data(here, "b", why="changed while down")
        found, stale = await health(here, "PluginCrashed")
        assert found["status"] == "Unknown" and "test.watching (step 1) was ended by SIGKILL" in found["message"]
        assert stale["complete"] is False and len(stale["objects"]) == 2
        objects = await view(here, lambda objects: all(each["properties"]["pid"] != pid for each in objects.values()))
        assert objects["b"]["conditions"][0]["message"] == "changed while down"
        assert (await health(here, "ObjectsHealthy"))[1]["complete"] is True


async def test_a_kind_or_callback_that_fails_holds_back_no_other_and_gives_no_checkpoint(here):
    owner = await here.gadget(kinds=["no.test/Thing", "Binding", "Secret", "ConfigMap"])
    await child(here, owner, "fine")
    async with watching(here):
        _, partial = await health(here, "WatchFailed")
        assert partial["complete"] is False and [each["name"] for each in partial["objects"]] == ["fine"]
        unserved, unlistable, secret = partial["problems"]
        assert "does not serve Thing" in unserved and "bindings" in unlistable and "may not read Secrets" in secret

        await here.edit(kinds=["ConfigMap"])
        await child(here, owner, "bad", refuse="")
        assert "failed in Observe: cannot tell" in (await health(here, "PluginFailed"))[0]["message"]
        await here.delete("bad", CONFIG_MAPS)
        await health(here, "ObjectsHealthy")
        await here.edit(itself=True)
        assert "must be a method of the plugin" in (await health(here, "PluginFailed"))[0]["message"]
        await here.ready()


async def test_a_deletion_that_only_a_new_list_reveals_is_reported(here, tap):
    await child(here, await here.gadget(), "a")
    pipeline = pipeline_of(step("test.watching"))
    async with here.operating(pipeline, status_field="watched") as operator:
        await showing(here, "a")
        (replica,) = (each for each in operator._pool if each.scope.resource == CONFIG_MAPS)
        await asyncio.gather(*replica.cancel(), return_exceptions=True)
        await here.delete("a", CONFIG_MAPS)
        replica.reflectors[here.name]._must_list = True  # as after a 410
        replica.start()
        await showing(here)


async def test_without_a_status_field_the_report_is_a_config_map_which_follows_the_matcher(here):
    owner = await here.gadget("g", {"labels": {"watch": "yes"}})
    await child(here, owner, "a")
    async with here.operating(pipeline_of(step("test.watching", {"labels": "watch=yes"}), step())):
        written = json.loads((await here.data("g.gadget.status"))["status.json"])
        assert written["complete"] is True and [each["name"] for each in written["objects"]] == ["a"]
        await child(here, owner, "b")
        written = await here.data("g.gadget.status", lambda data: '"b"' in data["status.json"])
        assert "g.gadget.status" not in written["status.json"]
        await here.patch("g", {"metadata": {"labels": {"watch": "no"}}}, GADGETS)
        await here.gone("g.gadget.status", CONFIG_MAPS)
        await here.until(lambda raw: not condition(raw, "ObjectsHealthy"), "g", GADGETS)


async def test_a_status_that_breaks_the_protocol_is_named_as_nonsense(here):
    primaries = pb.WatchStatusReply(primaries=[{"kind": {"api_version": "v1", "kind": "ConfigMap"}}])
    stateless = pb.ObserveReply(status={"conditions": [{"name": "Fine"}]})
    owner = await here.gadget("g", {"annotations": {"WatchStatusRequest": primaries.SerializeToString().hex()}})
    annotations = {"annotations": {"ObserveRequest": stateless.SerializeToString().hex()}}
    await here.create(CONFIG_MAPS, "a", owned_by(owner) | annotations)
    async with watching(here, step("test.raw", env={"WATCHES": "1"})):
        found, _ = await health(here, "PluginAnsweredNonsense")
        assert "answered Observe with a condition without a name or a state" in found["message"]


async def test_a_callback_that_stalls_holds_up_no_other_owner(here, tmp_path):
    stuck, other = await here.gadget("stuck"), await here.gadget()
    await child(here, stuck, "slow", hang=str(tmp_path / "stalled"))
    async with watching(here, step("test.watching", timeout=110)):
        await async_eventually((tmp_path / "stalled").exists)
        await child(here, other, "quick")
        await showing(here, "quick")
