"""WatchRules that each mirror a namespace of their own, and the check that Git holds just those objects."""

import asyncio
import itertools
import random
import subprocess

import attrs

from benchmarks.measuring import BenchmarkError
from benchmarks.measuring.git import git
from benchmarks.scale.waiting import in_parallel, until_ready
from truing.kinds import GitBranch, GitProvider, GitTarget, KubeProvider, WatchRule, resource_of
from truing.kube import CONFIG_MAPS, NAMESPACES, Client, Json
from truing.testing import Sandbox

_DATA = {f"key-{number}": f"a value of some length, number {number}" for number in range(7)}


@attrs.define
class _Source:
    """A namespace, with its rule and the revision of each of its ConfigMaps."""

    namespace: str
    slot: int
    rule: str = ""
    revisions: dict[str, int] = attrs.field(factory=dict)


class RuleLoad:
    """A target fills a slot, which is a folder of a branch. One that replaces it takes the folder over."""

    resync = 300.0

    def __init__(
        self, sandbox: Sandbox, client: Client, namespace: str, rules: int, targets: int, each: int, branches: int = 5
    ) -> None:
        self.namespace, self.count = namespace, rules
        self.title = f"{rules:,} rules, {targets:,} targets, {rules * each:,} objects"
        self._client, self._each, self._origin = client, each, sandbox.directory / f"{namespace}.git"
        self._sources = [_Source(f"{namespace}-{number}", number % targets) for number in range(rules)]
        self._targets = [""] * targets
        self.orphaned = 0
        """How many rules have outlived their target for a moment."""
        self._branches = [f"branch-{number}" for number in range(min(branches, targets))]
        self._numbers, self._random = itertools.count(), random.Random(0)

    async def declare(self) -> None:
        git(self._origin.parent, "init", "--bare", "--initial-branch=main", str(self._origin))
        same = {"consumerNamespaces": {"from": "Same"}}
        grants = [same | {"branchPatterns": ["branch-*"]}]
        await self._create(GitProvider, "repo", {"url": self._origin.as_uri(), "allowedGitBranches": grants})
        grants = [same | {"sourceNamespaces": ["*"]}]
        await self._create(KubeProvider, "here", {"inCluster": {}, "allowedGitTargets": grants})
        for branch in self._branches:
            await self._create(GitBranch, branch, {"gitProviderRef": {"name": "repo"}, "branch": branch})
        sources = self._sources
        await in_parallel(self._client.create(NAMESPACES, {"metadata": {"name": each.namespace}}) for each in sources)
        await in_parallel(self._add_object(source) for source in sources for _ in range(self._each))
        await in_parallel(map(self._add_target, range(len(self._targets))))
        await in_parallel(map(self._add_rule, sources))

    async def replace_object(self) -> None:
        source = self._random.choice(self._sources)
        name = self._random.choice(list(source.revisions))
        del source.revisions[name]
        await self._client.delete(CONFIG_MAPS, name, namespace=source.namespace)
        await self._add_object(source)

    async def edit_object(self) -> None:
        await self._edit(self._random.choice(self._sources))

    async def replace_rule(self) -> None:
        source = self._random.choice(self._sources)
        await self._delete(WatchRule, source.rule)
        await self._add_rule(source)

    async def edit_rule(self) -> None:
        source = self._random.choice(self._sources)
        patch = {"spec": {"rules": self._items(source)}}
        await self._client.patch(resource_of(WatchRule), source.rule, patch, namespace=self.namespace)

    async def replace_target(self) -> None:
        """With its rules."""
        slot = self._random.randrange(len(self._targets))
        await self._delete(GitTarget, self._targets[slot])
        await self._add_target(slot)
        for source in self._sources[slot :: len(self._targets)]:
            self.orphaned += 1
            await self._delete(WatchRule, source.rule)
            await self._add_rule(source)

    async def disturb(self) -> None:
        """Edits an object of each target, so that the end of an operator's first pass can be seen."""
        await in_parallel(map(self._edit, self._sources[-len(self._targets) :]))

    async def settle(self) -> None:
        await until_ready(self._client, resource_of(WatchRule), self.namespace, self.count)
        while await asyncio.to_thread(self._differences):
            await asyncio.sleep(1)
        await until_ready(self._client, resource_of(WatchRule), self.namespace, self.count)
        await until_ready(self._client, resource_of(GitTarget), self.namespace, len(self._targets))

    async def verify(self) -> None:
        if wrong := self._differences():
            raise BenchmarkError(f"Git and the cluster differ in {len(wrong)} lines, such as {min(wrong)}")

    def _differences(self) -> set[str]:
        wanted = {
            f"{self._branch(source.slot)}:live/{source.slot}/{source.namespace}/configmaps/{name}.yaml:  revision: r{n}"
            for source in self._sources
            for name, n in source.revisions.items()
        }
        try:
            return wanted ^ set(git(self._origin, "grep", "--threads=1", "revision:", *self._branches).splitlines())
        except subprocess.CalledProcessError:  # a branch is not there, or is empty
            return wanted

    def _branch(self, slot: int) -> str:
        return self._branches[slot % len(self._branches)]

    def _items(self, source: _Source) -> list[Json]:
        """The selector matches everything and was never used before, so each version of a rule needs a new watch."""
        anything = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": [self._name("none")]}]}
        return [{"resources": ["configmaps"], "sourceNamespace": source.namespace, "objectSelector": anything}]

    async def _add_target(self, slot: int) -> None:
        self._targets[slot] = name = self._name("target")
        refs = {"gitBranchRef": {"name": self._branch(slot)}, "kubeProviderRef": {"name": "here"}}
        await self._create(GitTarget, name, refs | {"path": f"live/{slot}"})

    async def _add_rule(self, source: _Source) -> None:
        source.rule = self._name("rule")
        spec = {"gitTargetRef": {"name": self._targets[source.slot]}, "rules": self._items(source)}
        await self._create(WatchRule, source.rule, spec)

    async def _add_object(self, source: _Source) -> None:
        metadata = {"name": (name := self._name("map")), "namespace": source.namespace, "labels": {"app": "shop"}}
        await self._client.create(CONFIG_MAPS, {"metadata": metadata, "data": _DATA | {"revision": "r0"}})
        source.revisions[name] = 0

    async def _edit(self, source: _Source) -> None:
        name = self._random.choice(list(source.revisions))
        source.revisions[name] += 1
        patch = {"data": {"revision": f"r{source.revisions[name]}"}}
        await self._client.patch(CONFIG_MAPS, name, patch, namespace=source.namespace)

    async def _create(self, kind: type, name: str, spec: Json) -> None:
        metadata = {"name": name, "namespace": self.namespace}
        await self._client.create(resource_of(kind), {"metadata": metadata, "spec": spec})

    async def _delete(self, kind: type, name: str) -> None:
        await self._client.delete(resource_of(kind), name, namespace=self.namespace)

    def _name(self, stem: str) -> str:
        return f"{stem}-{next(self._numbers):06}"
