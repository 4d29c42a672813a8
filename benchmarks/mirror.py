"""The Git mirror: its first snapshot against kubectl and Git by hand, and one change in a small and a large folder.

The remote is `file://`, and all files are in one directory, which is the worst case for Git. The snapshot is timed
once, until the rule is Ready. One change is the median of 25, from the write until the remote has it.
"""

import asyncio
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import BenchmarkError, Report, Target, create_all, scaled
from benchmarks.measuring.git import GIT_ENV, git
from truing.kinds import GitBranch, GitProvider, GitTarget, KubeProvider, WatchRule, resource_of
from truing.kube import CONFIG_MAPS, Client, Connection, Json
from truing.testing import Sandbox

CHANGES = 25


def run(scale: float) -> Report:
    small, large = scaled(1_000, scale), scaled(10_000, scale)
    with Sandbox(brokers=0, operator=False) as sandbox, tempfile.TemporaryDirectory() as scratch:
        mirrors = [_Mirror(sandbox, Path(scratch), count) for count in (small, large)]
        providers = ",".join(f"{mirror.namespace}/it" for mirror in mirrors)
        sandbox.operator.start(
            "--controllers=watch-rules",
            f"--in-cluster-kube-providers={providers}",
            "--settle-quiet=0.001",
            "--push-interval=0.001",
        )
        snapshots, changes = asyncio.run(_measure(sandbox, mirrors))
        by_hand = [mirror.by_hand() for mirror in mirrors]
    return Report(
        "The Git mirror",
        ("ConfigMaps", "First snapshot, s", "kubectl get, s", "git add and commit, s", "One change, ms"),
        [(m.count, s, *h, c * 1000) for m, s, h, c in zip(mirrors, snapshots, by_hand, changes, strict=True)],
        [
            Target(f"First snapshot of {large:,}, against kubectl and Git", snapshots[1] / sum(by_hand[1]), at_most=3),
            Target(f"One change among {large:,}, against one among {small:,}", changes[1] / changes[0], at_most=2),
        ],
    )


async def _measure(sandbox: Sandbox, mirrors: "list[_Mirror]") -> tuple[list[float], list[float]]:
    async with Client(Connection.load(sandbox.kubeconfig)) as client, asyncio.timeout(600):
        snapshots = [await mirror.snapshot(client) for mirror in mirrors]
        # In turns, so that other load on the machine falls on both alike.
        rounds = [[await mirror.change(client, number) for mirror in mirrors] for number in range(CHANGES)]
    return snapshots, [statistics.median(times) for times in zip(*rounds, strict=True)]


class _Mirror:
    """A namespace of ConfigMaps, which all go to one directory of a repository of their own."""

    def __init__(self, sandbox: Sandbox, scratch: Path, count: int) -> None:
        self.count, self.namespace, self._sandbox = count, sandbox.new_namespace(), sandbox
        self._origin, self._checkout = scratch / f"{self.namespace}.git", scratch / self.namespace
        git(scratch, "init", "--bare", "--initial-branch=main", str(self._origin))
        data = {f"key-{number}": f"a value of some length, number {number}" for number in range(8)}
        names = ({"name": f"map-{n}", "namespace": self.namespace, "labels": {"app": "shop"}} for n in range(count))
        create_all(sandbox, CONFIG_MAPS, ({"metadata": metadata, "data": data} for metadata in names))

    async def snapshot(self, client: Client) -> float:
        """From the rule's creation until it is Ready."""
        grant, it = {"consumerNamespaces": {"from": "Same"}, "branchPatterns": ["main"]}, {"name": "it"}
        at_once = {"window": {"idleTimeout": "0s"}}
        await self._declare(client, GitProvider, {"url": self._origin.as_uri(), "allowedGitBranches": [grant]})
        await self._declare(client, GitBranch, {"gitProviderRef": it, "branch": "main"})
        await self._declare(client, KubeProvider, {"inCluster": {}})
        await self._declare(
            client, GitTarget, {"gitBranchRef": it, "kubeProviderRef": it, "path": "live", "commit": at_once}
        )
        started = time.perf_counter()
        await self._declare(client, WatchRule, {"gitTargetRef": it, "rules": [{"resources": ["configmaps"]}]})
        seconds = time.perf_counter() - started
        if (files := git(self._origin, "ls-tree", "-r", "main").count(".yaml\n")) != self.count:
            raise BenchmarkError(f"the rule is Ready with {files} of {self.count} files")
        return seconds

    async def change(self, client: Client, number: int) -> float:
        """From the write to the API server until the remote's branch has moved."""
        head = self._origin / "refs" / "heads" / "main"
        before, started = head.read_text(), time.perf_counter()
        patch = {"data": {"change": str(number)}}
        await client.patch(CONFIG_MAPS, f"map-{number * 397 % self.count}", patch, namespace=self.namespace)
        while head.read_text() == before:
            await asyncio.sleep(0.002)
        seconds = time.perf_counter() - started
        await asyncio.sleep(0.2)  # the status writes that follow must not slow the other folder's turn
        return seconds

    def by_hand(self) -> tuple[float, float]:
        """Writing the files between the two steps is not counted."""
        started = time.perf_counter()
        self._sandbox.kubectl("get", "configmaps", "--namespace", self.namespace, "--output", "yaml")
        listing = time.perf_counter() - started
        self._checkout.mkdir()
        archive = subprocess.run(
            ["git", "-C", self._origin, "archive", "main"], env=GIT_ENV, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x", "-C", self._checkout], input=archive.stdout, check=True)
        git(self._checkout, "init")
        started = time.perf_counter()
        git(self._checkout, "add", "--all")
        git(self._checkout, "-c", "gc.auto=0", "commit", "--quiet", "--message=snapshot")
        return listing, time.perf_counter() - started

    async def _declare(self, client: Client, kind: type, spec: Json) -> None:
        resource = resource_of(kind)
        made = await client.create(resource, {"metadata": {"name": "it", "namespace": self.namespace}, "spec": spec})
        since = made["metadata"]["resourceVersion"]
        async for event in client.watch(resource.path(self.namespace), resourceVersion=since, request_timeout=None):
            conditions = event.object.get("status", {}).get("conditions", ())
            if any((each["type"], each["status"]) == ("Ready", "True") for each in conditions):
                return
        raise BenchmarkError(f"the watch ended before the {resource.kind} was Ready")
