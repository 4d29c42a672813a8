"""Leadership, probes, metrics and the process."""

import asyncio
import json
import signal
import subprocess
import sys
import time

import aiohttp
import attrs
import pytest

from tests.docs_code import ROOT
from tests.reconcile.widgets import WIDGETS, Widget, condition
from truing.kinds import crd
from truing.kube import CONFIG_MAPS, LEASES, SECRETS, Client, Connection, Resource
from truing.reconcile import Controller, LeaderElection, LeadershipLost, Operator, ReconcileError, WatchFailed
from truing.testing.waiting import async_eventually

RBAC = "rbac.authorization.k8s.io"


async def nothing(obj, ctx):
    pass


async def fetch(operator, path):
    async with aiohttp.ClientSession() as session, session.get(f"http://127.0.0.1:{operator.port}{path}") as answer:
        return answer.status, await answer.text()


async def probe_says(operator, status, text, path="/readyz"):
    async def look():
        answer = await fetch(operator, path)
        assert answer[0] == status and text in answer[1], answer
        return True

    await async_eventually(look)


def election(here, identity, **times):
    return LeaderElection("lead", namespace=here.name, identity=identity, **{"retry_period": 0.1} | times)


async def test_only_the_leader_works_and_a_clean_stop_hands_over_at_once(here, operate):
    log = []

    def replica(name):
        async def reconcile(widget, ctx):
            log.append(f"{name} runs")

        async def service(operator):
            try:
                await asyncio.Event().wait()
            finally:
                log.append(f"{name} stops")

        lease = election(here, name, lease_duration=600, renew_deadline=300)
        return operate(Controller(Widget, reconcile), services=[service], leader_election=lease)

    await here.widget()
    async with replica("a") as first:
        await async_eventually(lambda: log)
        async with replica("b") as second:
            await async_eventually(lambda: not any(second.readiness().values()))
            assert (first.leading, second.leading) == (True, False)
            first.stop()
            await async_eventually(lambda: "b runs" in log)
    assert log == ["a runs", "a stops", "b runs", "b stops"]


async def test_an_election_of_the_users_own_is_the_one_that_runs(here, operate):
    class Noting(LeaderElection):
        async def run(self, client, work):
            calls.add("run")
            await super().run(client, work)

        def ensure_leading(self):
            calls.add("ensure_leading")

    calls = set()
    await here.widget()
    async with operate(Controller(Widget, nothing), leader_election=Noting("lead", namespace=here.name)):
        await here.reason("Succeeded")
    assert calls == {"run", "ensure_leading"}


async def test_a_leader_that_cannot_renew_stops_before_another_starts(here, operate, tap):
    log = []

    def replica(name, **options):
        async def reconcile(widget, ctx):
            log.append(f"{name} starts")
            try:
                await asyncio.Event().wait()
            finally:
                log.append(f"{name} stops")

        lease = election(here, name, lease_duration=3, renew_deadline=2)
        return operate(Controller(Widget, reconcile), leader_election=lease, shutdown_grace=0, **options)

    async def hang(request):
        if "/leases" in request.url:
            await asyncio.Event().wait()

    await here.widget()
    first = asyncio.create_task(replica("a").run())
    await async_eventually(lambda: log)
    async with replica("b", client=here.kube):
        tap.answer = hang
        with pytest.raises(LeadershipLost, match="lost the Lease lead"):
            await first
        await async_eventually(lambda: "b starts" in log)
    assert log == ["a starts", "a stops", "b starts", "b stops"]


async def test_a_leader_whose_lease_is_taken_stops_and_leaves_it_alone(here, operate):
    operator = operate(leader_election=election(here, "a", lease_duration=600, renew_deadline=300))
    running = asyncio.create_task(operator.run())
    await async_eventually(lambda: operator.leading)
    await here.patch("lead", {"spec": {"holderIdentity": "b"}}, LEASES)
    with pytest.raises(LeadershipLost, match="another replica holds it"):
        await running
    assert (await here.find("lead", LEASES))["spec"]["holderIdentity"] == "b"


async def test_a_leader_that_wakes_from_a_pause_writes_nothing(here, operate, tap):
    async def reconcile(widget, ctx):
        time.sleep(2.1)  # the whole process stands still
        await ctx.patch(Widget, "w", {"spec": {"size": 2}})

    await here.widget()
    with pytest.raises(LeadershipLost):
        await operate(Controller(Widget, reconcile), leader_election=election(here, "a", renew_deadline=2)).run()
    assert tap.writes == []


async def test_missing_permissions_are_named_and_mended_without_a_restart(sandbox, here):
    async def grant(name, **rule):
        await here.create(Resource(RBAC, "v1", "Role", "roles"), name, rules=[rule])
        binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": "widgeteer"}]}
        await here.create(Resource(RBAC, "v1", "RoleBinding", "rolebindings"), name, **binding)

    async def reconcile(widget, ctx):
        await ctx.get(SECRETS, "key", watch="name")

    await here.widget()
    await here.create(SECRETS, "key")
    async with (
        Client(Connection.load(sandbox.kubeconfig_for("widgeteer"))) as client,
        Operator(Controller(Widget, reconcile), client=client, namespaces=here.name, address="127.0.0.1:0") as operator,
    ):
        await probe_says(operator, 503, "missing RBAC permission to list widgets.reconcile.test")
        await probe_says(operator, 200, "ok", "/healthz")
        await grant("own", apiGroups=[WIDGETS.group], resources=["widgets", "widgets/status"], verbs=["*"])
        assert "missing RBAC permission to list secrets" in condition(await here.reason("WatchFailed"))["message"]
        await grant("key", apiGroups=[""], resources=["secrets"], resourceNames=["key"], verbs=["list", "watch"])
        await here.reason("Succeeded")
        await probe_says(operator, 200, f"[+] watch widgets.reconcile.test in {here.name} ok")


async def test_a_missing_crd_is_named_holds_up_no_other_controller_and_may_come_later(sandbox, here, operate):
    late = attrs.evolve(WIDGETS, group="late.test")
    controllers = Controller(late, nothing, name="late", conditions=True), Controller(Widget, nothing)
    with pytest.raises(WatchFailed, match=r"the CRD widgets\.late\.test is not installed"):
        await operate(*controllers).run_once()
    await here.widget()
    async with operate(*controllers, address="127.0.0.1:0") as operator:
        await here.reason("Succeeded")
        await probe_says(operator, 503, "the CRD widgets.late.test is not installed")
        sandbox.install_crds([json.loads(json.dumps(crd(Widget)).replace("reconcile.test", "late.test"))])
        await here.create(late, "w")
        await here.reason("Succeeded", "w", late)
        await probe_says(operator, 200, "ok")


async def test_controllers_share_a_watch_and_condition_metrics_go_with_the_object(here, operate, tap):
    async def reads_widgets(raw, ctx):
        await ctx.list(WIDGETS)
        read.append(1)

    read = []
    await here.widget()
    await here.config_map("a")
    series = f'resource_name="w",resource_namespace="{here.name}",status="True",type="Ready"}} 1.0'
    controllers = Controller(Widget, nothing), Controller(CONFIG_MAPS, reads_widgets)
    async with operate(*controllers, address="127.0.0.1:0") as operator:
        await probe_says(operator, 200, series, "/metrics")
        await probe_says(operator, 200, 'reconcile_total{controller="widget",result="success"} 1.0', "/metrics")
        await here.delete()
        await async_eventually(lambda: not len(operator.cache(Widget)) and read)
        assert 'resource_name="w"' not in (await fetch(operator, "/metrics"))[1]
    assert len(tap.reads("widgets", watch=False)) == 1


async def test_a_service_that_raises_stops_the_operator(operate):
    async def service(operator):
        raise ReconcileError("broken")

    operator = operate()
    operator.add(Controller(Widget, nothing), services=[service])
    with pytest.raises(ReconcileError, match="broken"):
        await operator.run()


async def test_a_program_logs_json_and_on_sigterm_releases_its_lease(sandbox, here):
    code = f"""
from tests.reconcile.widgets import Widget
from truing.reconcile import Controller, LeaderElection, Operator
async def reconcile(widget, ctx):
    ctx.log.info("two\\nlines")
lease = LeaderElection("lead", namespace={here.name!r})
Operator(Controller(Widget, reconcile), namespaces={here.name!r}, leader_election=lease).main()
"""
    await here.widget()
    with sandbox.spawn(sys.executable, "-c", code, cwd=ROOT, stderr=subprocess.PIPE) as program:
        try:
            await here.reason("Succeeded")
        finally:
            program.send_signal(signal.SIGTERM)
        lines = [json.loads(line) for line in program.communicate(timeout=60)[1].splitlines()]
    assert program.returncode == 0
    wanted = {"message": "two\nlines", "controller": "widget", "object": f"{here.name}/w"}
    assert any(wanted.items() <= line.items() for line in lines)
    assert not (await here.find("lead", LEASES))["spec"].get("holderIdentity")


def plain(obj, ctx):
    pass


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Controller(Widget, plain), "plain must be an async function"),
        (lambda: Controller(Widget, nothing, workers=2), "no option workers"),
        (lambda: Controller(Widget, nothing, concurrency=0), "concurrency must be above 0"),
        (lambda: Controller(Widget, nothing, finalizer="a.b/c"), "needs a cleanup"),
        (lambda: Controller(Widget, nothing, group_concurrency=2), "go together"),
        (lambda: Operator(Controller(Widget, nothing), Controller(WIDGETS, nothing)), "two controllers are named"),
        (lambda: Operator(namespaces=[]), "None means all"),
        (lambda: Operator(address="8080"), "host:port"),
        (lambda: LeaderElection("a", lease_duration=5), "renew_deadline < lease_duration"),
    ],
)
def test_an_incomplete_setup_is_refused_when_it_is_built(build, message):
    with pytest.raises(ReconcileError, match=message):
        build()
