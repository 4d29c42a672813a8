import json
import shutil

import pytest

from tests.docs_code import ROOT, blocks
from tests.provider.pulumi_project import Project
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
    assert mirrored == [
        f"live/default/rivven.hupe1980.github.io/rivventopics/{name}.yaml" for name in ("customers", "orders")
    ]
    project.destroy()
    eventually(lambda: operated.brokers[0].topics == {})


@pytest.mark.parametrize("page", ["README.md", "docs/resources.md"])
def test_the_program_in_a_page_is_applied(operated, tmp_path, page):
    project = Project(operated, tmp_path / "page", "default")
    (project.folder / "__main__.py").write_text(blocks(page, "python")[0])
    project.up()
    orders = json.loads(operated.kubectl("get", "rivventopic", "orders", "-o", "json"))
    assert (orders["spec"]["partitions"], "audit" in operated.brokers[0].topics) == (12, True)
    project.destroy()
    eventually(lambda: operated.brokers[0].topics == {})
