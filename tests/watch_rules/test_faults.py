"""`truing operator` as a process under its own RBAC, a second cluster, and everything going wrong at once."""

import asyncio
import base64
import os
import random

import pytest
import yaml

from pulumi_truing._importing import ClusterScope, Findings, find_live
from tests.docs_code import blocks
from tests.mirror.decrypting import age_key, decrypt
from tests.upstream_data import upstream
from tests.watch_rules.world import MAPS, World
from truing.kinds import ClusterWatchRule, GitBranch, GitProvider, GitTarget, KubeProvider, WatchRule
from truing.kube import CONFIG_MAPS, SECRETS, Client, Connection
from truing.testing import Sandbox
from truing.testing.waiting import async_eventually

MIRRORED = {"objectSelector": {"matchLabels": {"mirror": "yes"}}}


@pytest.fixture(scope="module")
def other():
    """A cluster of these tests' own, whose operator and API server they may kill."""
    with Sandbox(brokers=0, operator=False) as running:
        yield running


@pytest.fixture
async def there(other, origin):
    async with Client(Connection.load(other.kubeconfig)) as client:
        world = World(client, other.new_namespace(), origin)
        yield world
        await world.stop()
        other.operator.kill()


def start_operator(sandbox, world):
    options = ["--controllers=watch-rules", f"--in-cluster-kube-providers={world.namespace}/here"]
    options += ["--settle-quiet=0.01", "--push-interval=0.01", "--git-retry=0.2", "--fetch-interval=0.5"]
    sandbox.operator.start(*options, "--brake-minimum=17")  # more than there are objects


def fault_schedule(chance, steps):
    """Two crashes and two outages, interleaved at random. All is well at the start and again at the end."""
    crashes, outages = ["kill", "start"] * 2, ["cut", "mend"] * 2
    order = chance.sample([crashes] * 4 + [outages] * 4, 8)
    return dict(zip(sorted(chance.sample(range(15, steps - 15), 8)), (each.pop(0) for each in order), strict=True))


async def until_git_equals_the_cluster(world, key):
    wanted = {}
    for kind, suffix in ((CONFIG_MAPS, ""), (SECRETS, ".sops")):
        for obj in (await world.kube.list(kind, namespace=world.namespace, label_selector="mirror=yes")).items:
            wanted[world.path(obj["metadata"]["name"] + suffix, kind.plural)] = obj["data"]

    def check():
        files = {path: text for path, text in world.origin.files().items() if world.namespace in path}
        for path in files.keys() - wanted.keys():  # a person's document for an object that is not there
            is_meddled = ".sops." not in path and "data" not in yaml.safe_load(files[path])
            if is_meddled and f" {path.removeprefix('live/')} " not in "".join(world.origin.record().values()):
                del files[path]
        assert files.keys() == wanted.keys()
        found = {path: decrypt(text, key) if ".sops." in path else yaml.safe_load(text) for path, text in files.items()}
        assert {path: document.get("data") for path, document in found.items()} == wanted
        return True

    await async_eventually(check)
    return wanted


@pytest.mark.parametrize("seed", os.environ.get("TRUING_TEST_SEEDS", "1").split())
async def test_git_equals_the_cluster_after_crashes_outages_and_another_writer(other, there, origin, https, seed):
    chance, (key, recipient) = random.Random(seed), age_key()
    encryption = {"provider": "sops", "age": {"enabled": True, "recipients": {"publicKeys": [recipient]}}}
    start_operator(other, there)
    await there.secret("login", https.secret)
    provider = {"url": https.url(origin), "secretRef": {"name": "login"}}
    await there.chain(provider=provider, encryption=encryption)
    await there.rule({"apiGroups": [""], "resources": ["configmaps", "secrets"]} | MIRRORED)
    await there.until(WatchRule, Ready=True)

    existing, commits, notes, down, schedule = set(), [], {}, 0, fault_schedule(chance, 200)
    faults = {"kill": other.operator.kill, "cut": https.stop}
    repairs = {"start": lambda: start_operator(other, there), "mend": https.start}
    for step in range(200):
        if action := schedule.get(step):
            (faults | repairs)[action]()
            down += 1 if action in faults else -1
        if step % 10 == 0 and not down:  # so that the faults strike a mirror that is at work, however slow the machine
            await until_git_equals_the_cluster(there, key)
        kind, name = chance.choice([CONFIG_MAPS, CONFIG_MAPS, SECRETS]), f"o{chance.randrange(8)}"
        labels, roll = {"mirror": chance.choice(["yes", "yes", "no"])}, chance.random()
        if roll < 0.06:
            notes[f"{chance.choice(['live', 'docs'])}/note-{step}.md"] = f"note {step}"
            commits.append(origin.commit(notes))
        elif roll < 0.09:
            meddled = {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": name, "namespace": there.namespace},
            }
            commits.append(origin.commit({there.path(name): chance.choice([None, yaml.safe_dump(meddled)])}))
        elif roll < 0.3 and (kind, name) in existing:
            existing.remove((kind, name))
            await there.delete(kind, name)
        elif roll < 0.5 and (kind, name) in existing:
            await there.kube.patch(kind, name, {"metadata": {"labels": labels}}, namespace=there.namespace)
        else:
            existing.add((kind, name))
            value = base64.b64encode(f"classified-{step}".encode()).decode() if kind == SECRETS else str(step)
            await there.apply(kind, name, labels=labels, data={"value": value})

    assert await until_git_equals_the_cluster(there, key)
    await there.until(WatchRule, Ready=True)
    assert notes.items() <= origin.files().items()
    assert set(commits) <= set(origin.git("rev-list", "main").split())
    everything = origin.every_object() + other.operator.log.encode()
    for secret in (b"classified", base64.b64encode(b"classifie"), https.password.encode()):
        assert secret not in everything
    assert "Traceback" not in other.operator.log


async def test_a_delete_that_only_a_relist_after_410_reveals_is_mirrored(other, there, tmp_path, monkeypatch):
    released, watch, answers = asyncio.Event(), there.kube.watch, []

    async def late_watch(path, **query):
        if path.endswith("/configmaps"):
            await released.wait()
        async for event in watch(path, **query):
            answers.append((path.rpartition("/")[2], event.object.get("code")))
            yield event

    monkeypatch.setattr(there.kube, "watch", late_watch)
    await there.start(tmp_path / "work")
    await there.chain()
    await there.config_map("old")
    await there.rule()
    await there.holds("old")
    await there.delete(CONFIG_MAPS, "old")
    await there.config_map("new")
    other.stop_api_server()
    other.start_api_server()
    released.set()
    await there.holds("new")
    assert ("configmaps", 410) in answers


def newer_crds(folder):
    """Upstream's, as a later revision might be: with a defaulted field more, at the top and further down."""
    for path in upstream("gitops-reverser/current/crds").iterdir():
        crd = yaml.safe_load(path.read_text())
        fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        inner = [fields.get("commit", {}), fields.get("rules", {}).get("items", {})]
        for each in (fields, *(part["properties"] for part in inner if part)):
            each["newer"] = {"type": "string", "default": "Unset"}
        (folder / path.name).write_text(yaml.safe_dump(crd))
        yield folder / path.name


async def test_the_manuals_chain_works_under_upstreams_crds_also_with_newer_fields(origin, tmp_path):
    (manifests,) = blocks("docs/tasks/mirror.md", "yaml")
    with Sandbox(brokers=0, crds=list(newer_crds(tmp_path)), operator=False) as sandbox:
        async with Client(Connection.load(sandbox.kubeconfig)) as client:
            world = World(client, "default", origin)
            await world.start(tmp_path / "work")
            await world.config_map("app")
            await world.secret("repo-login", {})
            sandbox.kubectl(
                "apply", "-f", "-", input=manifests.replace("https://git.example.com/shop/state.git", origin.url)
            )
            await world.until(WatchRule, "settings", Ready=True)
            await world.until(GitTarget, Ready=True, FieldsSupported=True)
            for kind in (GitProvider, GitBranch, KubeProvider):
                await world.until(kind, Ready=True, FieldsSupported=True)
            await world.patch(GitTarget, commit={"newer": "Set"})
            await world.patch(WatchRule, "settings", rules=[MAPS | {"newer": "Set"}])
            for kind, name, field in ((GitTarget, None, "commit.newer"), (WatchRule, "settings", "rules[0].newer")):
                status = await world.until(kind, name, Ready=True, FieldsSupported=False)
                assert status["Ready"]["message"].endswith(f"without effect: {field}")
            await find_live(found := Findings(), ClusterScope(client.connection, "default"), [])
            told = [note.rpartition(": ")[2] for note in found.notes if "does not know" in note]
            assert (sorted(told), found.refusals) == (["spec.commit.newer", "spec.rules[0].newer"], [])
            await world.cluster_rule(MAPS)
            await world.until(ClusterWatchRule, "default", StreamsRunning="False/NoResolvedTypes")
            await world.stop()
    assert world.names() == {"app"}
