import json
import shutil

import pytest

from tests.docs_code import ROOT, blocks, example_code
from tests.importing.importer import topic
from tests.provider.pulumi_project import Project
from truing.kinds import crd, from_json
from truing.testing import Sandbox
from truing.testing.waiting import eventually

pytestmark = pytest.mark.xdist_group("examples")


@pytest.fixture(scope="module")
def operated():
    with Sandbox(brokers=2) as running:
        yield running


def example(sandbox, tmp_path, name):
    project = Project(sandbox, tmp_path / name, "default")
    shutil.copy(ROOT / "examples" / name / "__main__.py", project.folder)
    return project


def test_the_broker_topics_example(operated, tmp_path):
    project = example(operated, tmp_path, "broker-topics")
    project.up()
    assert project.outputs() == {"clicks_partitions": 6}
    assert [broker.topics for broker in operated.brokers] == [{"clicks": 6, "profiles": 3}] * 2
    project.destroy()


def test_the_shop_example(operated, tmp_path):
    project = example(operated, tmp_path, "shop")
    remote = tmp_path / "mirror.git"
    operated.run("git", "init", "--quiet", "--bare", remote)
    project.up("--config", f"git_url={remote.as_uri()}")
    assert project.outputs() == {"orders_partitions": 12}
    mirrored = operated.run("git", "--git-dir", remote, "ls-tree", "-r", "--name-only", "main").stdout.split()
    assert [path for path in mirrored if "/.truing/" not in path] == [
        f"live/default/rivven.hupe1980.github.io/rivventopics/{name}.yaml" for name in ("customers", "orders")
    ]
    project.destroy()
    eventually(lambda: operated.brokers[0].topics == {})


def test_the_program_in_the_page_on_rivven_is_applied(operated, tmp_path):
    project = Project(operated, tmp_path / "page", "default")
    (project.folder / "__main__.py").write_text(blocks("docs/tasks/rivven.md", "python")[0])
    project.up()
    orders = json.loads(operated.kubectl("get", "rivventopic", "orders", "-o", "json"))
    assert (orders["spec"]["partitions"], "audit" in operated.brokers[0].topics) == (12, True)
    project.destroy()
    eventually(lambda: operated.brokers[0].topics == {})


def test_a_folder_moves_into_a_stack_as_the_manual_says(operated, tmp_path):
    (folder := tmp_path / "k8s" / "topics").mkdir(parents=True)
    (folder / "ledger.yaml").write_text(json.dumps(topic("ledger", "default", partitions=2)))
    operated.kubectl("apply", "--recursive", "-f", str(folder.parent))
    printed = operated.run("bash", "-ec", blocks("docs/tasks/import.md", "sh")[1], cwd=tmp_path).stdout
    assert "Safe: 1 change\nStack infra/prod: 1 to adopt" in printed
    assert "Applied: 1 change\nStack infra/prod: 1 adopted" in printed
    assert printed.endswith("No changes\nStack infra/prod: 1 unchanged\n")
    operated.run(
        "pulumi", "destroy", "--yes", "--skip-preview", cwd=tmp_path / "infra", env={"TRUING_ALLOW_DATA_LOSS": "ledger"}
    )
    eventually(lambda: operated.brokers[0].topics == {})


def test_the_kind_in_the_example_of_models_is_served_and_enforced(operated):
    exec(example_code("sdk/models.py"), page := {"__name__": "page"})
    operated.install_crds([crd(page["Tenant"])])

    def apply(**spec):
        tenant = {"apiVersion": "example.com/v1", "kind": "Tenant", "metadata": {"name": "a"}, "spec": spec}
        return operated.run("kubectl", "apply", "-f-", "-ojson", input=json.dumps(tenant), check=False)

    stored = from_json(page["Tenant"], json.loads(apply(region="north", streams=[{"name": "x"}]).stdout))
    assert (stored.spec.plan, stored.spec.streams[0].partitions, stored.status.ready_streams) == ("free", 1, 0)
    assert "region cannot change" in apply(region="south").stderr
    assert "a gold tenant needs a contact" in apply(region="north", plan="gold").stderr
    assert "Duplicate value" in apply(region="north", streams=[{"name": "x"}] * 2).stderr
    assert "STREAMS" in operated.kubectl("get", "tenants")
