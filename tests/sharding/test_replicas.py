"""Sharded operators in one process, on the real API server."""

import asyncio
import contextlib
from collections import Counter

import pytest

from tests.docs_code import example_code
from tests.reconcile.widgets import Widget, condition
from truing.kinds import RivvenTopic, resource_of
from truing.kube import CONFIG_MAPS, LEASES, Client, Connection, Response
from truing.reconcile import Controller, Key, LeaderElection, LeadershipLost, Operator, Sharding, generation_changed
from truing.reconcile.election.shards import shard_of
from truing.testing.faults import Fault, Faults
from truing.testing.waiting import async_eventually

NEVER_EXPIRES = {"lease_duration": 600, "renew_deadline": 300}
EXPIRES = {"lease_duration": 7, "renew_deadline": 6}
NAMES = [f"w{number}" for number in range(12)]
BY_SHARD = {shard_of(name, 2): name for name in NAMES}


async def by_name(widget, ctx):
    return widget.metadata.name


async def nothing(obj, ctx):
    pass


class Fleet:
    """Notes who has each object: from a replica's first run of it, until it is released or the replica ends."""

    def __init__(self, here):
        self.here, self.operators, self.tasks = here, {}, {}
        self.holders, self.clashes, self.runs = {}, [], []

    def start(self, name, shards=2, *, work=nothing, client=None, times=NEVER_EXPIRES, election=None, **options):
        async def reconcile(widget, ctx):
            if self.holders.setdefault(ctx.key.name, name) != name:
                self.clashes.append((ctx.key.name, self.holders[ctx.key.name], name))
            self.runs.append((name, ctx.key.name))
            await work(widget, ctx)

        async def released(key):
            await asyncio.sleep(0.02)  # the next holder must wait for this too
            if (holder := self.holders.pop(key.name, None)) != name:
                self.clashes.append((key.name, holder, name))

        async def service(_):
            try:
                await asyncio.Event().wait()
            finally:
                self.holders = {key: holder for key, holder in self.holders.items() if holder != name}

        lease = {"namespace": self.here.name, "identity": name, "retry_period": 0.1} | times
        self.operators[name] = operator = Operator(
            Controller(Widget, reconcile, **{"shard_by": by_name, "released": released} | options),
            client=client or self.here.kube,
            namespaces=self.here.name,
            services=[service],
            **{"leader_election": LeaderElection("op", **lease)}
            if election
            else {"sharding": Sharding("op", shards, **lease)},
        )
        self.tasks[name] = asyncio.create_task(operator.run())
        return operator

    async def stop(self, name):
        self.operators[name].stop()
        await self.tasks.pop(name)

    async def leases(self):
        items = (await self.here.kube.list(LEASES, namespace=self.here.name)).items
        return {each["metadata"]["name"]: each["spec"].get("holderIdentity") for each in items}

    async def settles(self, objects, **loads):
        """Until each replica works on that many shards, and each object is with its shard's holder."""

        async def check():
            leases = await self.leases()
            holders = [leases.get(f"op-shard-{shard}") for shard in range(sum(loads.values()))]
            assert Counter(holders) == loads
            assert all(shard in self.operators[holder]._share.worked for shard, holder in enumerate(holders))
            assert self.holders == {name: holders[shard_of(name, len(holders))] for name in objects}
            return True

        await async_eventually(check)


@pytest.fixture
async def fleet(here, tap):
    made = Fleet(here)
    yield made
    for task in made.tasks.values():
        task.cancel()
    ended = await asyncio.gather(*made.tasks.values(), return_exceptions=True)
    assert [each for each in ended if isinstance(each, Exception)] == []
    assert made.clashes == []


async def widgets(here, names=NAMES):
    for name in names:
        await here.widget(name)


async def test_replicas_divide_the_work_as_they_come_and_go_and_no_object_has_two(here, fleet):
    await widgets(here)
    fleet.start("a", 6)
    await fleet.settles(NAMES, a=6)
    fleet.start("b", 6)
    fleet.start("c", 6)
    await fleet.settles(NAMES, a=2, b=2, c=2)
    fleet.runs.clear()
    for name in NAMES:
        await here.patch(name, {"spec": {"size": 2}})
        await here.reason("Succeeded", name)
    assert sorted(fleet.runs) == sorted((holder, name) for name, holder in fleet.holders.items())
    await fleet.stop("a")
    await fleet.settles(NAMES, b=3, c=3)


async def test_a_replica_beyond_the_shards_stands_by_ready_and_steps_in(here, fleet):
    await widgets(here, ["w"])
    fleet.start("a", 1)
    await fleet.settles(["w"], a=1)
    spare = fleet.start("b", 1)
    await async_eventually(lambda: spare.leading and not any(spare.readiness().values()))
    await fleet.stop("a")
    await fleet.settles(["w"], b=1)


async def test_the_most_shards_are_divided_too(here, fleet):
    await widgets(here)
    for name in "ab":
        fleet.start(name, 64, times=NEVER_EXPIRES | {"retry_period": 0.5})
    await fleet.settles(NAMES, a=32, b=32)


async def test_a_handover_waits_for_the_shards_own_runs_and_for_no_others(here, fleet):
    finish = {name: asyncio.Event() for name in NAMES}

    async def work(widget, ctx):
        if widget.spec.size == 2:
            await finish[ctx.key.name].wait()

    await widgets(here)
    leaving, (staying, *waiting) = BY_SHARD[0], [name for name in NAMES if shard_of(name, 2) == 1]
    first = fleet.start("a", work=work, concurrency=2)
    await fleet.settles(NAMES, a=2)
    for name in (leaving, staying, *waiting):  # these take both workers, also once the first has ended
        await here.patch(name, {"spec": {"size": 2}})
    await async_eventually(lambda: fleet.runs.count(("a", leaving)) == fleet.runs.count(("a", staying)) == 2)
    fleet.start("b")
    await async_eventually(lambda: first._share.worked == {1})
    renewed = (await here.find("op-shard-0", LEASES))["spec"]["renewTime"]
    lease = await here.until(lambda raw: raw["spec"]["renewTime"] != renewed, "op-shard-0", LEASES)
    assert lease["spec"]["holderIdentity"] == "a"
    finish[leaving].set()
    await fleet.settles(NAMES, a=1, b=1)


async def test_a_replica_that_cannot_list_holds_shards_only_while_nobody_else_can(here, fleet, client, tap):
    async def refuse(request):
        return Response(403, {}, b"{}") if "/widgets" in request.url else None

    tap.answer = refuse
    fleet.start("a")
    await fleet.settles([], a=2)
    fleet.start("b", client=client)
    await async_eventually(lambda: len(tap.reads("leases", watch=False)) > 5)
    assert not [path for method, path, _ in tap.requests if method != "GET" and "-shard-" in path]
    await fleet.stop("a")
    await fleet.settles([], b=2)
    fleet.start("c")
    await widgets(here)
    await fleet.settles(NAMES, c=2)
    tap.answer = None
    await fleet.settles(NAMES, b=1, c=1)


@pytest.mark.parametrize("election", [False, True], ids=["shards", "one leader"])
async def test_neither_a_request_that_hangs_nor_a_busy_client_costs_a_lease(here, fleet, client, tap, election):
    lease, hung = "op" if election else "op-shard-1", []

    async def hang(request):
        if "/configmaps" in request.url:
            await asyncio.Event().wait()
        if request.method == "PUT" and request.url.split("?")[0].endswith(f"/{lease}"):
            hung.append(request)
            if len(hung) == 1:
                await asyncio.Event().wait()

    await here.widget()
    operator = fleet.start("a", client=client, times=EXPIRES, election=election)
    await here.reason("Succeeded")
    tap.answer = hang
    crowd = asyncio.gather(*(client.find(CONFIG_MAPS, "any", namespace=here.name) for _ in range(40)))
    try:
        await async_eventually(lambda: len(hung) > 2, timeout=20)
        assert operator.leading
    finally:
        crowd.cancel()
        await asyncio.gather(crowd, return_exceptions=True)


async def test_a_replica_that_cannot_renew_stops_before_another_starts(here, fleet, client, tap):
    async def hang(request):
        if "/leases" in request.url:
            await asyncio.Event().wait()

    await widgets(here)
    fleet.start("a", client=client, times=EXPIRES)
    fleet.start("b")
    await fleet.settles(NAMES, a=1, b=1)
    tap.answer = hang
    with pytest.raises(LeadershipLost, match="lost the Lease op"):
        await fleet.tasks.pop("a")
    await fleet.settles(NAMES, b=2)


async def test_a_replica_whose_shard_is_taken_stops_and_releases_only_the_others(here, fleet):
    fleet.start("a")
    await fleet.settles([], a=2)
    await here.patch("op-shard-1", {"spec": {"holderIdentity": "b"}}, LEASES)
    with pytest.raises(LeadershipLost, match="op-shard-1: it was taken from this replica"):
        await fleet.tasks.pop("a")
    assert await fleet.leases() == {"op": f"2 shards of widget in {here.name}", "op-shard-0": "", "op-shard-1": "b"}


async def test_a_deleted_lease_is_made_again_by_its_holder(here, fleet):
    await widgets(here)
    fleet.start("a")
    fleet.start("b")
    await fleet.settles(NAMES, a=1, b=1)
    before = await fleet.leases()
    for name in before:
        await here.delete(name, LEASES)
    await fleet.settles(NAMES, a=1, b=1)
    await here.until(bool, "op", LEASES)
    assert await fleet.leases() == before


async def test_a_shard_that_was_handed_to_a_dead_replica_comes_back(here, fleet):
    await widgets(here)
    fleet.start("a", times=EXPIRES)
    await fleet.settles(NAMES, a=2)
    await here.patch("op-shard-0", {"metadata": {"annotations": {"truing.dev/requested-by": "dead"}}}, LEASES)
    await here.until(lambda raw: raw["spec"]["holderIdentity"] == "dead", "op-shard-0", LEASES)
    await fleet.settles(NAMES, a=2)


@pytest.mark.parametrize(
    ("old", "new"),
    [({"shards": 2}, {"shards": 3}), ({"election": True}, {}), ({}, {"election": True})],
    ids=["another number", "from one leader", "to one leader"],
)
async def test_replicas_that_would_divide_the_work_otherwise_wait_for_the_old_ones(here, fleet, caplog, old, new):
    caplog.set_level("INFO")
    await widgets(here)
    fleet.start("old", times=EXPIRES, **old)
    await async_eventually(lambda: len(fleet.holders) == len(NAMES))
    successor = fleet.start("new", **new)
    await async_eventually(lambda: "waiting for the Lease op" in caplog.text)
    await async_eventually(lambda: not any(successor.readiness().values()))  # or a rolling update would never go on
    assert not successor.leading
    await fleet.stop("old")
    await async_eventually(lambda: fleet.holders == dict.fromkeys(NAMES, "new"))


async def test_an_object_moves_when_what_placed_it_changes_and_only_its_holder_hears_that_it_is_gone(here, fleet):
    gone = []

    async def by_home(widget, ctx):
        return (await ctx.get(CONFIG_MAPS, "home"))["data"]["key"]

    async def work(widget, ctx):
        ctx.set_status(phase=ctx.shard_key)

    def start(name):
        async def note(key):
            gone.append(name)

        async def released(key):
            fleet.runs.append((name, "released"))

        return fleet.start(name, shard_by=by_home, work=work, gone=note, released=released)

    await here.config_map("home", key=BY_SHARD[0])
    replicas = start("a"), start("b")
    await fleet.settles([], a=1, b=1)
    first, second = [(await fleet.leases())[f"op-shard-{shard}"] for shard in (0, 1)]
    await here.widget()
    await here.until(lambda raw: raw.get("status", {}).get("phase") == BY_SHARD[0])
    fleet.holders.clear()  # Each replica sees a move in its own time, so the two are not ordered.
    await here.patch("home", {"data": {"key": BY_SHARD[1]}}, CONFIG_MAPS)
    await here.until(lambda raw: raw["status"]["phase"] == BY_SHARD[1])
    await async_eventually(lambda: set(fleet.runs) == {(first, "w"), (first, "released"), (second, "w")})
    await here.delete()
    await async_eventually(lambda: gone and not any(each.controllers[0]._dispatcher._histories for each in replicas))
    assert gone == [second]


async def test_a_predicate_hides_neither_a_move_nor_a_former_holders_late_status(here, fleet):
    async def by_label(widget, ctx):
        return widget.metadata.labels["home"]

    async def work(widget, ctx):
        ctx.set_status(phase=ctx.shard_key)

    for name in "ab":
        fleet.start(name, shard_by=by_label, work=work, when=generation_changed, released=None)
    await fleet.settles([], a=1, b=1)
    await here.widget(metadata={"labels": {"home": BY_SHARD[0]}})
    await here.reason("Succeeded")
    fleet.holders.clear()
    await here.patch("w", {"metadata": {"labels": {"home": BY_SHARD[1]}}})
    raw = await here.until(lambda raw: raw["status"]["phase"] == BY_SHARD[1])
    late = condition(raw) | {"status": "False", "reason": "Late"}
    await here.patch("w", {"status": {"conditions": [late]}}, subresource="status")
    await here.reason("Succeeded")


async def writes(obj, ctx):
    await ctx.patch(Widget, ctx.key.name, {"spec": {"size": 9}})


@pytest.mark.parametrize(("shard_by", "words"), [(writes, "cannot write"), (nothing, "returns text, not NoneType")])
async def test_an_object_that_cannot_be_placed_is_not_run_and_says_why(here, fleet, shard_by, words):
    await here.widget()
    for name in "ab":
        fleet.start(name, shard_by=shard_by)
    raw = await here.reason("ReconcileError")
    assert (words in condition(raw)["message"], raw["spec"]["size"], fleet.runs) == (True, 1, [])


async def test_the_other_replicas_follow_an_object_without_a_trace_and_show_no_metrics_of_it(here, fleet):
    followed = []

    async def follow(widget, ctx):
        ctx.set_status(phase="followed")
        followed.append(widget.spec.size)
        await writes(widget, ctx)

    def series(operator, name, label):
        samples = (each for family in operator.registry.collect() for each in family.samples)
        return {each.labels[label] for each in samples if each.name == name and each.value}

    for name in "ab":
        fleet.start(name, follow=follow)
    await fleet.settles([], a=1, b=1)
    await here.widget(name := BY_SHARD[1])
    await here.reason("Succeeded", name)
    await async_eventually(lambda: len(followed) > 1)  # the refused write was a failure, so it is retried
    raw = await here.find(name)
    assert (raw["spec"]["size"], raw["status"].get("phase")) == (1, None)
    holder = fleet.operators.pop(fleet.holders[name])
    (other,) = fleet.operators.values()
    assert [each.controllers[0].holds(Key(here.name, name)) for each in (holder, other)] == [True, False]
    assert [series(each, "truing_resource_condition", "resource_name") for each in (holder, other)] == [{name}, set()]
    leases = [series(each, "leader_election_master_status", "name") for each in (holder, other)]
    assert leases == [{"op-shard-1"}, {"op-shard-0"}]


@pytest.mark.parametrize("seed", [1, 2])
async def test_no_object_has_two_holders_while_replicas_come_and_go_under_faults(sandbox, here, fleet, seed):
    await widgets(here)
    kinds = set(Fault) - {Fault.STALLED_WATCH}
    async with contextlib.AsyncExitStack() as stack:
        faults = stack.enter_context(Faults(seed, rate=0.2, kinds=kinds, delay=0.1))
        faulty = await stack.enter_async_context(Client(Connection.load(faults.api_server(sandbox.kubeconfig))))
        times = {"lease_duration": 12, "renew_deadline": 10}
        for joining, leaving, loads in (
            ("ab", "", {"a": 3, "b": 3}),
            ("c", "", {"a": 2, "b": 2, "c": 2}),
            ("d", "ab", {"c": 3, "d": 3}),
        ):
            for name in joining:
                fleet.start(name, 6, client=faulty, times=times)
            await asyncio.gather(*map(fleet.stop, leaving))
            await fleet.settles(NAMES, **loads)
        await asyncio.gather(*map(fleet.stop, "cd"))
        assert any("/leases" in each.request for each in faults.injected)
        assert fleet.clashes == []


async def test_the_examples_operator_keeps_a_cluster_on_one_replica(here):
    code = {"__name__": "manual"}
    exec(example_code("sdk/sharding.py"), code)
    topics = resource_of(RivvenTopic)
    for name in "tu":
        await here.create(topics, name, spec={"clusterRef": {"name": "main"}})
    sharding = Sharding("op", code["operator"].options.sharding.shards, namespace=here.name)
    async with Operator(code["controller"], client=here.kube, namespaces=here.name, sharding=sharding):
        for name in "tu":
            await here.reason("Succeeded", name, topics)
        assert code["seen"] == {Key(here.name, name): f"{here.name}/main" for name in "tu"}
        await here.delete("t", topics)
        await async_eventually(lambda: len(code["seen"]) == 1)
