"""A whole namespace is mirrored from one cluster, which then ends, and is restored into another."""

import asyncio
import contextlib
from pathlib import Path

import pytest
import yaml

from tests.docs_code import blocks
from tests.mirror.decrypting import age_key
from tests.mirror.git_servers import git
from tests.watch_rules.world import SAME, World
from truing.kinds import ClusterWatchRule, ObjectMeta, ObservedStatus, WatchRule, crd, field, kind, model, resource_of
from truing.kube import CONFIG_MAPS, CRDS, Client, Connection
from truing.reconcile import Controller, Operator
from truing.testing import Sandbox
from truing.testing.programs import program
from truing.testing.waiting import async_eventually

SHOP = Path(__file__).with_name("shop.yaml")
WRITTEN = list(yaml.safe_load_all(SHOP.read_text()))
NOT_WRITTEN_BY_PEOPLE = {
    *("CSINode", "CSIStorageCapacity", "CertificateSigningRequest", "ControllerRevision", "Event", "IPAddress"),
    *("Lease", "Node", "ResourceSlice", "VolumeAttachment"),
}
DRILL = {"objectSelector": {"matchLabels": {"drill": "yes"}}}


@model()
class StallSpec:
    sign: str


@kind("drill.example.org", "v1", "stalls")
class Stall:
    metadata: ObjectMeta
    spec: StallSpec
    status: ObservedStatus = field(factory=ObservedStatus)


STALLS = resource_of(Stall)


async def reconcile(stall, ctx):
    head = {"apiVersion": "v1", "metadata": {"name": "of-stall"}}
    await ctx.apply_children(
        [
            head | {"kind": "ConfigMap", "data": {"sign": stall.spec.sign}},
            head | {"kind": "Secret", "stringData": {"sign": stall.spec.sign}},
        ]
    )


@contextlib.asynccontextmanager
async def cluster(**options):
    """With all of Kubernetes' controllers, since they are what assigns values and makes objects."""
    with Sandbox(brokers=0, operator=False, **options) as sandbox, (sandbox.directory / "more.log").open("w") as log:
        sandbox.spawn(
            program("kube-controller-manager"),
            f"--kubeconfig={sandbox.kubeconfig}",
            "--controllers=*,-garbage-collector-controller,-namespace-controller",
            f"--service-account-private-key-file={sandbox.directory / 'credentials' / 'server.key'}",
            *("--leader-elect=false", "--secure-port=0", "--feature-gates=WatchListClient=false"),
            stderr=log,
        )
        async with Client(Connection.load(sandbox.kubeconfig)) as client:
            yield sandbox, client


async def read(client, written, namespace="shop"):
    resource = await client.resource_for(written["apiVersion"], written["kind"])
    return await client.get(resource, written["metadata"]["name"], namespace=namespace)


async def settled(client):
    """Every written object, once the controllers have filled them in."""

    async def check():
        found = {(each["kind"], each["metadata"]["name"]): await read(client, each) for each in WRITTEN}
        assert found["PersistentVolumeClaim", "data"]["spec"].get("volumeName") == "drill-disk"
        assert found["Secret", "web-token"].get("data") and found["ClusterRole", "drill:whole"].get("rules")
        assert found["Deployment", "web"]["metadata"]["annotations"].get("deployment.kubernetes.io/revision") == "1"
        assert found["StatefulSet", "db"]["status"].get("replicas")
        assert found["ServiceCIDR", "drill"]["metadata"].get("finalizers")
        return found

    return await async_eventually(check, timeout=120)


async def stall_is_ready(client):
    async def check():
        stall = await client.get(STALLS, "fruit", namespace="shop")
        status = stall.get("status", {})
        assert status.get("observedGeneration") == stall["metadata"]["generation"]
        assert ("Ready", "True") in [(each["type"], each["status"]) for each in status["conditions"]], status
        return stall

    return await async_eventually(check)


def apart_from_assigned(obj):
    """Written without the mirror's code, which would agree with itself."""
    metadata, spec = obj["metadata"], obj.get("spec", {})
    text = yaml.safe_dump({key: value for key, value in obj.items() if key != "status"})
    assigned = [metadata["uid"], metadata.get("annotations", {}).get("kubernetes.io/service-account.uid")]
    assigned += [spec.get("healthCheckNodePort"), spec.get("claimRef", {}).get("uid")]
    assigned += [spec.get("clusterIP")] if metadata["name"] in ("plain", "exposed") else []
    assigned += [port.get("nodePort") for port in spec.get("ports", ()) if port.get("name") == "allocated"]
    assigned += [obj.get("data", {}).get(key) for key in ("token", "ca.crt")]
    for value in filter(None, assigned):
        text = text.replace(str(value), "assigned")
    left = yaml.safe_load(text)
    for key in ("creationTimestamp", "generation", "managedFields", "resourceVersion"):
        left["metadata"].pop(key, None)
    if obj["kind"] == "PersistentVolume":  # that the cluster chose its claim; restored, it has come with one
        left["metadata"].get("annotations", {}).pop("pv.kubernetes.io/bound-by-controller", None)
        left["metadata"].setdefault("annotations", {})
    left.get("spec", {}).get("claimRef", {}).pop("resourceVersion", None)
    return left


@pytest.mark.server
async def test_every_kind_and_an_operators_objects_come_back_in_an_empty_cluster(origin, tmp_path):
    key, recipient = age_key()
    async with cluster() as (sandbox, client):
        served = (each for each in (await client.discover()).resources if each.verbs >= {"create", "list"})
        built_in = {
            (each.resource.api_version, each.resource.kind)
            for each in served
            if each.resource.group.endswith("k8s.io") or "." not in each.resource.group
            if each.resource.kind not in NOT_WRITTEN_BY_PEOPLE and each.resource != CRDS
        }
        assert built_in == {(each["apiVersion"], each["kind"]) for each in WRITTEN}

        sandbox.kubectl("apply", "--server-side", "-f", SHOP)
        definition = crd(Stall)
        definition["metadata"]["labels"] = {"drill": "yes"}
        await client.apply(CRDS, definition)
        sandbox.kubectl("wait", "--for=condition=Established", "crd", definition["metadata"]["name"])
        await client.apply(STALLS, {"metadata": {"name": "fruit", "namespace": "shop"}, "spec": {"sign": "Figs"}})
        async with Operator(Controller(Stall, reconcile), client=client):
            await stall_is_ready(client)
        original = await settled(client)

        world = World(client, "default", origin)
        await world.start(tmp_path / "work")
        grant = SAME | {"sourceNamespaces": ["shop"], "clusterResources": ["*", "secrets"]}
        encryption = {"age": {"enabled": True, "recipients": {"publicKeys": [recipient]}}}
        await world.chain(
            source={"allowedGitTargets": [grant]}, encryption=encryption, placement={"useKustomize": True}
        )
        await world.target("older", path="older")
        shop = {"sourceNamespace": "shop"}
        await world.rule({"resources": ["*", "cronjobs", "jobs", "pods", "endpoints", "endpointslices"]} | shop)
        older = {"resources": ["horizontalpodautoscalers"], "apiVersions": ["v1"]}
        await world.rule(older | shop, name="older", target="older")
        await world.cluster_rule({"resources": ["*", "flowschemas", "prioritylevelconfigurations"]} | DRILL)
        for rule in ((WatchRule, "rule"), (WatchRule, "older"), (ClusterWatchRule, "default")):
            await world.until(*rule, Ready=True)
        await world.stop()

    clone = tmp_path / "state"
    git(tmp_path, "clone", "--quiet", origin.path, clone)
    files = origin.files()
    assert len({path.lower() for path in files}) == len(files)
    assert "30043" in files["live/shop/services/exposed.yaml"]
    assert files["live/shop/services/exposed.yaml"].lower().count("nodeport:") == 1
    assert "autoscaling/v1" in files["older/shop/autoscaling/horizontalpodautoscalers/by-memory.yaml"]
    (tmp_path / "keys.txt").write_text(key)

    async with cluster(crds=[]) as (sandbox, client):
        env = {"XDG_CONFIG_HOME": str(tmp_path), "SOPS_AGE_KEY_FILE": str(tmp_path / "keys.txt")}

        async def run(*argv):
            return (await asyncio.to_thread(sandbox.run, *argv, cwd=clone, env=env)).stdout

        built = list(yaml.safe_load_all(await run("kubectl", "kustomize", "live")))
        assert len(built) == sum(path.startswith("live/") for path in files) - 2  # .sops.yaml and the kustomization

        told = await run("sh", "-ec", blocks("docs/tasks/restore.md", "sh")[0])
        planned, done = (line for line in told.splitlines() if line.endswith(" left out"))
        assert planned.replace("to create", "created") == done
        restored = await settled(client)
        for name, obj in original.items():
            assert apart_from_assigned(restored[name]) == apart_from_assigned(obj), name

        async with Operator(Controller(Stall, reconcile), client=client):
            stall = await stall_is_ready(client)
            await client.patch(STALLS, "fruit", {"spec": {"sign": "Plums"}}, namespace="shop")
            await stall_is_ready(client)
        child = await client.get(CONFIG_MAPS, "of-stall", namespace="shop")
        assert (child["data"], child["metadata"]["ownerReferences"][0]["uid"]) == (
            {"sign": "Plums"},
            stall["metadata"]["uid"],
        )

        again = await run("truing", "restore", "live")
        assert '- spec.sign: "Plums" → "Figs"' in again
        assert again.splitlines()[-1].startswith("1 changed, ")

        await run("truing", "restore", "older", "--namespace", "shop=copy")
        for written in WRITTEN:
            if written["kind"] == "HorizontalPodAutoscaler":
                copy = await read(client, written, "copy")
                assert copy["spec"] == original[written["kind"], written["metadata"]["name"]]["spec"]
