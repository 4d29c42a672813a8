"""The code in the pages and their examples runs."""

import re
import sys

import pytest

from tests.docs_code import ROOT, blocks, example_code
from truing.kinds import RivvenCluster, RivvenTopic, resource_of
from truing.kube import CONFIG_MAPS, Invalid

TUTORIAL = "docs/tutorial/first-operator.md"
FIXTURES = """
import os, pytest, subprocess, json

@pytest.fixture(scope="session")
def sandbox():
    # The running sandbox in place of a second one.
    class Running:
        kubeconfig = os.environ["KUBECONFIG"]
        def new_namespace(self):
            return os.environ["NAMESPACE"]
        def install_crds(self, crds):
            subprocess.run(["kubectl", "apply", "-f", "-"], input=json.dumps(crds[0]), text=True, check=True)
            subprocess.run(["kubectl", "wait", "--for=condition=Established", "crd/greetings.example.com"], check=True)
    return Running()
"""


def test_the_tutorial_passes_its_own_test_and_runs_as_shown(sandbox, namespace, tmp_path):
    names = ("greetings.py", "__main__.py", "test_greetings.py", "conftest.py")
    for name, code in zip(
        names, [*blocks(TUTORIAL, "python"), example_code("sdk/test_greetings.py"), FIXTURES], strict=True
    ):
        (tmp_path / name).write_text(code)
    tested = sandbox.run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path, env={"NAMESPACE": namespace}, timeout=120)
    assert "1 passed" in tested.stdout
    shown = run_in_a_namespace(sandbox, "".join(blocks(TUTORIAL, "sh")), tmp_path, tmp_path)
    assert "Hello, bo!" in shown
    assert blocks(TUTORIAL, "text")[0] in re.sub(r"test-\w+/", "default/", shown), shown


def test_the_example_runs_as_its_page_shows(sandbox, tmp_path):
    (script,) = blocks("examples/components/README.md", "sh")
    shown = run_in_a_namespace(sandbox, script, ROOT, tmp_path)
    assert "Gateway.gateway: http://gateway:4000" in shown
    assert "rollout-hash" in shown


def run_in_a_namespace(sandbox, script, cwd, tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(sandbox.kubeconfig.read_text())
    enter = f"kubectl config set-context --current --namespace {sandbox.new_namespace()}\n"
    return sandbox.run("bash", "-ec", enter + script, cwd=cwd, env={"KUBECONFIG": str(kubeconfig)}, timeout=180).stdout


async def test_the_examples_of_a_dependency_and_a_cache_work(here, operate, client):
    code = {"__name__": "page"}
    for name in ("dependency", "cache"):
        exec(example_code(f"sdk/{name}.py"), code)
    topics = resource_of(RivvenTopic)
    await here.create(topics, "t", spec={"clusterRef": {"name": "main"}})
    async with operate(code["controller"]):
        await here.reason("ClusterNotFound", "t", topics)
        await here.create(resource_of(RivvenCluster), "main", spec={"replicas": 1})
        await here.reason("Succeeded", "t", topics)
    await here.create(CONFIG_MAPS, "shop", {"labels": {"app": "shop"}})
    await here.create(CONFIG_MAPS, "other")
    assert await code["names_of_config_maps"](client, here.name) == ["shop"]


async def test_the_example_of_children_runs_a_job_for_each_image(here, operate):
    exec(example_code("sdk/children.py"), code := {"__name__": "page"})
    jobs = resource_of(code["Job"])
    await here.config_map("shop", {"app": "shop"}, image="shop:1")
    async with operate(code["controller"]):
        first = await here.until(bool, "shop-migration", jobs)
        await here.patch("shop", {"data": {"image": "shop:2"}}, CONFIG_MAPS)
        await here.until(lambda raw: raw["metadata"]["uid"] != first["metadata"]["uid"], "shop-migration", jobs)


async def test_the_example_of_webhooks_defaults_refuses_and_converts(here, deploy):
    exec(example_code("sdk/webhooks.py"), code := {"__name__": "page"})
    v1, v2 = resource_of(code["Disk"]), resource_of(code["DiskV2"])
    async with deploy(code["operator"]):
        assert (await here.create(v2, "d", spec={"megabytes": 1500}))["spec"] == {"megabytes": 1500, "owner": "admin"}
        assert (await here.find("d", v1))["spec"]["gigabytes"] == 2
        with pytest.raises(Invalid, match="cannot shrink"):
            await here.patch("d", {"spec": {"megabytes": 900}}, v2)
        await here.patch("d", {"spec": {"gigabytes": 3}}, v1)
        assert (await here.find("d", v2))["spec"]["megabytes"] == 3000
