"""Real processes that are killed and paused, on the real API server and real Git, with a stand-in broker."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests.docs_code import ROOT
from tests.watch_rules.world import SAME, World
from truing.kinds import GitBranch, GitProvider, RivvenTopic, WatchRule, resource_of
from truing.kube import LEASES, Client, Connection
from truing.mirroring.address import Address
from truing.reconcile import LeaderElection
from truing.reconcile.election.shards import shard_of
from truing.testing import Sandbox
from truing.testing.faults import Faults
from truing.testing.waiting import async_eventually

HOME = "truing-system"
OPTIONS = ["--shards=3", "--lease-duration=9", "--allow-file-remotes", "--in-cluster-kube-providers=default/here"]
BRISK = ["--settle-quiet=0.1", "--push-interval=0.1", "--git-retry=0.5", "--topic-retry=1"]
TOPICS = [f"topic-{number}" for number in range(9)]


class Replica:
    """`truing operator` as its ServiceAccount, behind a proxy that counts its writes."""

    def __init__(self, sandbox, folder, proxy):
        folder.mkdir()
        self.folder, self.proxy, self.log = folder, proxy, folder / "log"
        account = sandbox.kubeconfig_for(f"system:serviceaccount:{HOME}:truing-operator", namespace=HOME)
        env = {"KUBECONFIG": str(proxy.api_server(account)), "TMPDIR": str(folder)}
        # The keeper that `spawn` returns cannot pass SIGSTOP on.
        argv = ["sh", "-c", 'echo $$ >"$TMPDIR/pid"; exec "$@"', "-", sys.executable, "-m", "truing_cli", "operator"]
        with self.log.open("w") as log:
            self.process = sandbox.spawn(*argv, *OPTIONS, *BRISK, env=env, stderr=log)

    def signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    @property
    def identity(self):
        return next(iter(re.findall(r'working on shard \d+ as ([^"]+)', self.log.read_text())), None)

    def topics_written(self, since):
        return set(re.findall(r"/rivventopics/([-\w]+)", " ".join(self.proxy.writes[since:])))


@pytest.fixture
async def own():
    with Sandbox(operator=False) as sandbox:
        printing = ["--print-manifests", "--allow-secret-writes", *OPTIONS]
        manifests = sandbox.run(sys.executable, "-m", "truing_cli", "operator", *printing).stdout
        sandbox.kubectl("apply", "--server-side", "-f", "-", input=manifests)
        async with Client(Connection.load(sandbox.kubeconfig)) as kube:
            yield sandbox, kube


async def test_three_processes_divide_topics_and_branches_and_outlive_a_kill_and_a_pause(own, origin, tmp_path):
    sandbox, kube = own
    world, (broker,), pushes = World(kube, "default", origin), sandbox.brokers, tmp_path / "pushes"
    repository = Address.parse(origin.url).repository
    branches = dict(sorted({shard_of(f"{repository} b{n}", 3): f"b{n}" for n in range(60)}.items()))
    assert len(branches) == len({shard_of(name, 3) for name in TOPICS}) == 3
    (hook := origin.path / "hooks" / "pre-receive").parent.mkdir()
    hook.write_text(f'#!/bin/sh\nwhile read _ _ ref; do echo "$TMPDIR ${{ref##*/}}" >>{pushes}; done\n')
    hook.chmod(0o755)

    async def divided(*loads):
        """The replica of each shard."""

        async def check():
            leases = [await kube.find(LEASES, f"truing-operator-shard-{n}", namespace=HOME) for n in range(3)]
            named = {each.identity: each for each in replicas}
            holders = [lease and named.get(lease["spec"]["holderIdentity"]) for lease in leases]
            assert set(holders) == set(replicas) and sorted(Counter(holders).values()) == sorted(loads)
            return holders

        return await async_eventually(check)

    async def edit(step):
        await world.config_map("app", labels={"mirror": "yes"}, step=str(step))
        for name in TOPICS:
            await world.apply(RivvenTopic, name, spec={"clusterRef": {"name": "main"}, "partitions": step})

    async def carried_out(step):
        for name in TOPICS:
            await world.until(RivvenTopic, name, Ready=True)
        assert broker.topics == dict.fromkeys(TOPICS, step)
        for branch in branches.values():
            await world.until(WatchRule, branch, Ready=True)
            await async_eventually(
                lambda branch=branch: origin.document(world.path("app"), branch).get("data") == {"step": str(step)}
            )

    async def each_has_one_writer(step, holders):
        marks = {each: len(each.proxy.writes) for each in replicas}
        pushes.write_text("")
        await edit(step)
        await carried_out(step)
        for each in replicas:
            assert each.topics_written(marks[each]) == {name for name in TOPICS if holders[shard_of(name, 3)] is each}
        assert set(pushes.read_text().splitlines()) == {f"{holders[n].folder} {branches[n]}" for n in branches}

    with Faults(rate=0) as first, Faults(rate=0) as second, Faults(rate=0) as third, Faults(rate=0) as fourth:
        replicas = [Replica(sandbox, tmp_path / f"r{n}", proxy) for n, proxy in enumerate((first, second, third))]
        # Dependants first, so that each moves to another shard as its chain is completed.
        for branch in branches.values():
            maps = {
                "apiGroups": [""],
                "resources": ["configmaps"],
                "objectSelector": {"matchLabels": {"mirror": "yes"}},
            }
            await world.rule(maps, name=branch, target=branch)
        holders = await divided(1, 1, 1)
        for branch in branches.values():
            await world.stalls(WatchRule, "GitTargetNotFound", branch)
            await world.target(branch, gitBranchRef={"name": branch})
            await world.branch(branch, branch=branch)
        await world.source()
        signing = {"signing": {"secretRef": {"name": "key"}, "generateWhenMissing": True}}
        await world.provider(allowedGitBranches=[SAME | {"branchPatterns": ["*"]}], commit=signing)
        await each_has_one_writer(1, holders)

        # Rivals are refused, although nothing but what they write ties them to the same replica.
        await world.provider("twin", url=origin.url + "/", allowedGitBranches=[SAME | {"branchPatterns": ["*"]}])
        await world.until(GitProvider, "twin", Ready=True)
        for branch in branches.values():
            await world.branch(f"rival-{branch}", branch=branch, gitProviderRef={"name": "twin"})
            await world.stalls(GitBranch, "BranchConflict", f"rival-{branch}")
        elsewhere = sandbox.new_namespace("rival")
        for name in TOPICS:
            await world.apply(
                RivvenTopic, name, elsewhere, spec={"clusterRef": {"name": "main", "namespace": "default"}}
            )
            await world.stalls(RivvenTopic, "TopicConflict", name, elsewhere)
            await kube.delete(resource_of(RivvenTopic), name, namespace=elsewhere)
        await async_eventually(lambda: sandbox.kubectl("get", "rt", "-n", elsewhere, "-o", "name") == "")

        killed, paused, survivor = replicas
        killed.signal(signal.SIGKILL)
        paused.signal(signal.SIGSTOP)
        await edit(2)  # These events wait in the paused one's sockets, and are out of date by the time it wakes.
        replicas = [survivor]
        holders = await divided(3)
        await carried_out(2)
        await each_has_one_writer(3, holders)

        before = paused.proxy.writes, broker.writes, pushes.read_text()
        paused.signal(signal.SIGCONT)
        assert await asyncio.to_thread(paused.process.wait, 60) == 1
        assert (paused.proxy.writes, broker.writes, pushes.read_text()) == before
        assert "lost the Lease truing-operator" in paused.log.read_text().splitlines()[-1]

        replicas.append(Replica(sandbox, tmp_path / "r3", fourth))
        holders = await divided(2, 1)
        await each_has_one_writer(4, holders)
        shown = sandbox.kubectl("get", "leases", "-n", "truing-system")
        assert all(each.identity in shown for each in replicas)
        for each in replicas:
            each.process.terminate()
        assert [await asyncio.to_thread(each.process.wait, 60) for each in replicas] == [0, 0]
        lines = [json.loads(line) for each in replicas for line in each.log.read_text().splitlines()]
        assert [line for line in lines if line["level"].lower() == "error" or "forbidden" in line["message"]] == []


@pytest.mark.parametrize(
    "claim", ["leader_election=LeaderElection('op', **lease)", "sharding=Sharding('op', 1, **lease)"]
)
async def test_a_program_paused_between_the_check_and_the_write_does_not_write(sandbox, here, claim):
    code = f"""
import asyncio, os, signal
from tests.reconcile.widgets import Widget
from truing.reconcile import Controller, LeaderElection, Operator, Sharding
async def reconcile(widget, ctx):
    ctx.ensure_leading()
    print(os.getpid(), flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    await asyncio.sleep(0)  # as for a connection
    print("wrote", flush=True)
lease = dict(namespace={here.name!r}, lease_duration=6, renew_deadline=5, retry_period=0.2)
Operator(Controller(Widget, reconcile), namespaces={here.name!r}, {claim}).main()
"""
    await here.widget()
    pipe = subprocess.PIPE
    with sandbox.spawn(sys.executable, "-c", code, cwd=ROOT, stdout=pipe, stderr=pipe) as program:
        try:
            pid = int(await asyncio.to_thread(program.stdout.readline))
            await LeaderElection("op", namespace=here.name, retry_period=0.1).run(here.kube, lambda: asyncio.sleep(0))
            os.kill(pid, signal.SIGCONT)
            output, errors = program.communicate(timeout=60)
        finally:
            program.kill()
    assert (program.returncode, output) == (1, "")
    assert "lost the Lease op" in errors.splitlines()[-1]
