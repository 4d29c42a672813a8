"""The example plugins, and one that is installed under an entry point."""

import shutil
import subprocess
from importlib import resources

import pytest

from tests.docs_code import ROOT
from tests.plugins.gadgets import GADGETS, owned_by, pipeline_of, step
from tests.plugins.test_status import health, view
from tests.reconcile.widgets import condition, config_map
from truing.kube import CONFIG_MAPS, EVENTS, NAMESPACES, Resource

EXAMPLES = ROOT / "examples/plugins"
DEPLOYMENTS = Resource("apps", "v1", "Deployment", "deployments")
PODS = Resource("", "v1", "Pod", "pods")


async def test_the_example_reports_a_deployment_from_its_pods_and_their_events(here):
    """No kubelet or Deployment controller runs here, so the test writes what they would."""
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    await here.create(DEPLOYMENTS, "web", owned_by(await here.gadget(patience=600)), spec=spec)
    await here.create(Resource("", "v1", "ServiceAccount", "serviceaccounts"), "default")
    entry = step("example.deployment-status", config={"patienceSeconds": "${object.spec.patience}"})
    async with here.operating(pipeline_of(entry, folder=EXAMPLES), status_field="watched"):
        assert "0 of 1 replicas" in (await health(here, "ObjectsPending"))[0]["message"]
        pod = await here.create(PODS, "web-1", template["metadata"], spec=template["spec"])
        await view(here, lambda objects: "web-1" in objects)

        await here.edit(patience=2)
        assert (await health(here, "ObjectsFailing"))[0]["message"] == "Pod web-1: not ready after 2 s"

        involved = {"kind": "Pod", "namespace": here.name, "name": "web-1", "uid": pod["metadata"]["uid"]}
        await here.create(EVENTS, "e", involvedObject=involved, type="Warning", reason="Failed", message="no image")
        container = {"name": "web", "image": "web", "imageID": "", "ready": False, "restartCount": 0}
        waiting = container | {"state": {"waiting": {"reason": "ErrImagePull"}}}
        await here.patch("web-1", {"status": {"containerStatuses": [waiting]}}, PODS, subresource="status")
        told = "Pod web-1: Failed: no image; Pod web-1: container web: ErrImagePull"
        await here.until(lambda raw: condition(raw, "ObjectsHealthy")["message"] == told, "g", GADGETS)

        running = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [container | {"ready": True, "state": {"running": {}}}],
        }
        await here.patch("web-1", {"status": running}, PODS, subresource="status")
        counts = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}
        await here.patch("web", {"status": counts}, DEPLOYMENTS, subresource="status")
        shown = (await health(here, "ObjectsHealthy"))[1]["objects"][1]
        assert shown["parent"] == {"kind": "Deployment", "name": "web"} and shown["properties"] == {"phase": "Running"}
        assert shown["parts"][0]["properties"] == {"restarts": "0"}


@pytest.fixture
def typescript_plugin(tmp_path):
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("the TypeScript plugin needs node and npm")
    folder = tmp_path / "team-label"
    shutil.copytree(EXAMPLES / "team-label", folder, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (folder / "plugin.proto").write_bytes((resources.files("truing.plugins.v1") / "plugin.proto").read_bytes())
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    flags = "--no-package-lock --no-audit --no-fund --ignore-scripts --prefer-offline --fetch-retries=0"
    if (installed := subprocess.run(["npm", "install", *flags.split()], **options)).returncode:
        pytest.skip(f"npm could not install the TypeScript toolchain: {installed.stdout[-300:]}")
    built = subprocess.run(["npm", "run", "build"], **options)
    assert built.returncode == 0, built.stdout
    return tmp_path


async def test_a_typescript_plugin_built_from_the_proto_alone_reads_and_derives(here, typescript_plugin):
    steps = [
        step("example.team-label", config={"label": "team"}),
        step("example.team-label", {"names": ["unconfigured"]}),
    ]
    async with here.operating(pipeline_of(*steps, folder=typescript_plugin), derived=[config_map("settings")]):
        await here.gadget()
        await here.ready()
        await here.kube.patch(NAMESPACES, here.name, {"metadata": {"labels": {"team": "payments"}}})
        await here.until(lambda raw: raw["metadata"]["labels"].get("team") == "payments", "settings", CONFIG_MAPS)
        await here.gadget("unconfigured")
        assert "its config needs a label" in await here.ready("PluginConfigInvalid", "unconfigured")


async def test_a_plugin_is_found_under_an_entry_point(here, tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[truing.plugins]\nacme.marker = acme:Marker\n")
    (tmp_path / "acme.py").write_text(
        "from truing.plugins import Plugin\n"
        "class Marker(Plugin):\n"
        "    def run(self, run):\n"
        "        run.set({'apiVersion': 'v1', 'kind': 'ConfigMap', 'data': run.config})\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    async with here.operating(pipeline_of(step("acme.marker", config={"of": "${object.kind}"}), folder=None)):
        await here.gadget()
        assert await here.data("g") == {"of": "Gadget"}
