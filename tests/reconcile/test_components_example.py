"""examples/components wakes what it should, and nothing else."""

import contextlib

import pytest

from examples.components.controllers import controllers
from examples.components.kinds import BACKENDS, GROUP, KINDS, Component, ExternalModel, Skill
from tests.reconcile.widgets import Namespace, settle
from truing.kinds import crd, resource_of
from truing.kube import CONFIG_MAPS, SECRETS
from truing.testing.waiting import async_eventually

COMPONENTS, SKILLS, MODELS = map(resource_of, (Component, Skill, ExternalModel))


@pytest.fixture(scope="session")
def component_crds(sandbox):
    sandbox.install_crds([crd(kind) for kind in KINDS])


class Platform:
    def __init__(self, here):
        self.here, self.ran, self.controllers = here, set(), controllers()
        for controller in self.controllers:
            controller.observe = lambda key, *_, kind=controller.resource.kind: self.ran.add(f"{kind} {key.name}")

    async def component(self, name, *dependencies, stack="shop", **spec):
        await self.here.create(COMPONENTS, name, spec={"stack": stack, "dependencies": dependencies, **spec})

    async def hash_of(self, name):
        return (await self.here.reason("Succeeded", name, COMPONENTS))["status"]["rolloutHash"]

    @contextlib.asynccontextmanager
    async def wakes(self, operator, *expected):
        kinds = (*map(resource_of, KINDS), CONFIG_MAPS)
        await settle(operator, self.here, *kinds)
        self.ran.clear()
        yield
        await async_eventually(lambda: self.ran >= set(expected))
        await settle(operator, self.here, *kinds)
        assert self.ran == set(expected)


@pytest.fixture
def platform(here, component_crds):
    return Platform(here)


async def test_a_component_wakes_what_it_depends_on_by_kind_group_and_namespace(sandbox, here, platform, operate):
    there = Namespace(here.kube, sandbox.new_namespace())
    for name in ("plain", "versioned", "foreign", "far"):
        await here.create(MODELS, name)
    await here.create(SKILLS, "plain")
    await there.create(MODELS, "far")
    async with operate(*platform.controllers, namespaces=[here.name, there.name]) as operator:
        await there.reason("Succeeded", "far", MODELS)
        woken = "Component c", "ExternalModel plain", "ExternalModel versioned", "ExternalModel far"
        async with platform.wakes(operator, *woken):
            await platform.component(
                "c",
                {"kind": "ExternalModel", "name": "plain"},
                {"kind": "ExternalModel", "name": "versioned", "apiVersion": f"{GROUP}/v9"},
                {"kind": "ExternalModel", "name": "foreign", "apiVersion": "other.example.com/v1"},
                {"kind": "ExternalModel", "name": "far", "namespace": there.name},
            )
        assert (await there.find("far", MODELS))["status"]["usedBy"] == [f"{here.name}/c"]
        assert "usedBy" not in (await here.find("far", MODELS))["status"]
        async with platform.wakes(operator, *woken):
            await here.patch("c", {"spec": {"dependencies": []}}, COMPONENTS)
        assert "usedBy" not in (await here.find("plain", MODELS))["status"]


async def test_a_skills_config_map_wakes_the_components_that_mount_it(here, platform, operate):
    await here.create(SKILLS, "refunds", spec={"files": {"skill.md": "one"}})
    await platform.component("mounts", {"kind": "Skill", "name": "refunds"})
    await platform.component("other")
    async with operate(*platform.controllers) as operator:
        before = await platform.hash_of("mounts")
        async with platform.wakes(operator, "Skill refunds", "Component mounts"):
            await here.patch("refunds", {"spec": {"files": {"skill.md": "two"}}}, SKILLS)
        assert await platform.hash_of("mounts") != before
        async with platform.wakes(operator):
            await here.config_map("unrelated")


async def test_a_secret_changes_the_rollout_hash_of_the_components_that_reach_it(here, platform, operate):
    for kind, cls in BACKENDS.items():
        name = kind.lower()
        ref = {"name": name, "key": "key"}
        await here.create(SECRETS, name, stringData={"key": "old"})
        auth = {"apiKey": ref} if cls is ExternalModel else {"headers": {"X-Key": ref}}
        await here.create(resource_of(cls), "backend", spec={"auth": auth})
        await platform.component(name, {"kind": kind, "name": "backend"})
    async with operate(*platform.controllers) as operator:
        for name in map(str.lower, BACKENDS):
            before = await platform.hash_of(name)
            async with platform.wakes(operator, f"Component {name}"):
                await here.patch(name, {"stringData": {"key": "rotated"}}, SECRETS)
            assert await platform.hash_of(name) != before


async def test_only_a_component_that_serves_its_stack_renders_the_rest_again(here, platform, operate):
    categories = ("Gateway", "VectorStore", "GraphStore", "Observability", "Agent")
    for category in categories:
        await platform.component(category.lower(), category=category)
    await platform.component("stranger", stack="other")
    async with operate(*platform.controllers) as operator:
        for category in categories[:-1]:
            async with platform.wakes(operator, *(f"Component {each.lower()}" for each in categories)):
                await here.patch(category.lower(), {"spec": {"url": "http://moved"}}, COMPONENTS)
            config = (await here.find("agent-config", CONFIG_MAPS))["data"]
            assert config[f"{category}.{category.lower()}"] == "http://moved"
        async with platform.wakes(operator, "Component agent"):
            await here.patch("agent", {"spec": {"url": "http://moved"}}, COMPONENTS)
