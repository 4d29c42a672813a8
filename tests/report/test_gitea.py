"""Against real Gitea."""

import base64
import json
import shutil
import subprocess

import pytest
import yaml

from pulumi_truing.report import CommentError, post, reviewed
from tests.docs_code import ROOT
from tests.provider.objects import fill
from tests.provider.pulumi_project import Project
from tests.provider.vault import secrets_provider
from tests.report.gitea import Gitea, Repository, Runner
from tests.report.test_rendering import plan_of
from tests.report.test_reviewed import APPLIED, REPORT, STACKS
from tests.report.test_workflows import FOLDER
from truing.testing.programs import program
from truing.testing.sandbox import Sandbox
from truing.testing.waiting import eventually

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("gitea")]


@pytest.fixture(scope="module")
def gitea():
    server = Gitea()
    yield server
    server.close()


def test_a_comment_is_found_among_many_edited_and_read_back_and_a_read_only_token_is_told(gitea, tmp_path):
    repository = Repository(gitea, "comments", tmp_path / "clone")
    repository.push("main")
    (repository.folder / "change").touch()
    first, number = repository.push("change"), repository.open("change")
    gitea.new_user("robot")
    token = gitea.new_token("write:issue", "read:repository", "read:user", user="robot")
    env = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_REPOSITORY": repository.name, "GITEA_TOKEN": token}

    for _ in range(3):  # more than a page's worth
        repository.api("POST", f"/issues/{number}/comments", {"body": "A remark"})
    assert post(plan_of(), "gitea", commit=first, number=number, env=env)
    imitation = repository.comments(number)[-1]
    repository.api("POST", f"/issues/{number}/comments", {"body": imitation})
    second = repository.push("change")
    assert post(REPORT, "gitea", commit=second, number=number, env=env)
    *_, ours, theirs = before = repository.comments(number)
    assert len(before) == 5 and theirs == imitation and second[:12] in ours
    page = gitea.api("POST", "/markdown", {"Text": ours, "Mode": "comment"})
    assert "Data loss: 1 of 3 changes can destroy data</h3>" in page and "truing" not in page

    reader = env | {"GITEA_TOKEN": gitea.new_token("read:issue", "read:repository", "read:user", user="robot")}
    with pytest.raises(CommentError, match=r"403.*The token needs the scopes `write:issue`"):
        post(plan_of(), "gitea", commit=second, number=number, env=reader)
    with pytest.raises(CommentError, match=r"401.*a token that is valid"):
        post(plan_of(), "gitea", commit=second, number=number, env=env | {"GITEA_TOKEN": "0" * 40})
    assert repository.comments(number) == before

    merge = repository.merge(number, "squash")
    for _ in range(2):  # which push the merged one to the second page
        repository.api("PATCH", f"/pulls/{repository.open('change')}", {"state": "closed"})
    assert number not in [each["number"] for each in repository.api("GET", "/pulls?state=closed&sort=recentupdate")]
    assert reviewed("gitea", STACKS, env=reader | {"GITHUB_SHA": merge}) == REPORT
    assert post(APPLIED, "gitea", env=env | {"GITHUB_SHA": merge})
    assert ["Applied: 3 changes" in body for body in repository.comments(number)] == [False] * 3 + [True, False]


def read_only_kubeconfig(sandbox, folder):
    """As the manual makes it. A cluster's controller fills in the token, and the sandbox runs none of that kind."""
    shutil.copytree(FOLDER, folder / "examples" / "workflows")
    controller = [
        *(program("kube-controller-manager"), f"--kubeconfig={sandbox.kubeconfig}", "--secure-port=0"),
        *("--controllers=serviceaccount-token-controller", "--leader-elect=false"),
        f"--service-account-private-key-file={sandbox.directory / 'credentials' / 'server.key'}",
        "--feature-gates=WatchListClient=false",
    ]
    with sandbox.spawn(*controller, stderr=subprocess.DEVNULL) as running:
        try:
            sandbox.run(ROOT / "examples/workflows/read-only-kubeconfig.sh", cwd=folder)
        finally:
            running.stop()
    path = folder / "read-only.kubeconfig"

    def may(*question):
        return sandbox.run("kubectl", f"--kubeconfig={path}", "auth", "can-i", *question, check=False).returncode == 0

    eventually(lambda: may("list", "rivventopics"))
    assert not may("patch", "rivventopics") and not may("get", "secrets")
    (user,) = yaml.safe_load(path.read_text())["users"]
    assert "exp" not in json.loads(base64.urlsafe_b64decode(user["user"]["token"].split(".")[1] + "=="))
    return path.read_text()


@pytest.fixture
def sandbox():
    """Not the session's, which has no operator."""
    with Sandbox() as running:
        yield running


SHOP = 'Topic("orders", name=f"orders-{{pulumi.get_stack()}}", namespace=NS, cluster_ref="main", partitions={})'


async def test_from_a_pull_request_to_production_and_back(gitea, sandbox, sandbox_brokers, tmp_path):
    repository = Repository(gitea, "infra", tmp_path / "clone")
    shutil.copytree(FOLDER / "gitea", repository.folder / ".gitea" / "workflows")
    (infra := repository.folder / "infra").mkdir()
    shop, billing = (Project(sandbox, infra / name, "default").write("") for name in ("shop", "billing"))
    shop.pulumi("stack", "init", "prod", f"--secrets-provider={secrets_provider()}")
    repository.push("main")
    kubeconfigs = {"READ_ONLY": read_only_kubeconfig(sandbox, tmp_path), "APPLY": sandbox.kubeconfig.read_text()}
    for name, content in kubeconfigs.items():
        repository.api("PUT", f"/actions/secrets/{name}_KUBECONFIG", {"data": content})
    repository.api("POST", "/actions/variables/PULUMI_BACKEND_URL", {"value": sandbox.env["PULUMI_BACKEND_URL"]})
    runner = Runner(repository, sandbox, tmp_path)
    _, prod, _ = topics = "orders-dev", "orders-prod", "invoices"

    async def partitions():
        return [state and state.partitions for name in topics for state in [await sandbox_brokers.describe(name)]]

    shop.write(SHOP.format(3))
    first, number = repository.push("orders"), repository.open("orders")
    runner.run("preview")
    (comment,) = repository.comments(number)
    assert f"3 stacks at commit `{first[:12]}`: 2 to create" in comment
    assert f"No changes in `{billing.name}/dev`" in comment
    assert "this account may not write it" in comment and "forbidden" not in comment.lower()

    shop.write(SHOP.format(6))
    billing.write('BrokerTopic("invoices", brokers=BROKERS, partitions=2)')
    second = repository.push("orders")
    runner.run("preview")
    (comment,) = repository.comments(number)
    assert f"3 stacks at commit `{second[:12]}`: 3 to create" in comment and "`partitions` = 6" in comment
    assert await partitions() == [None, None, None]

    merge = repository.merge(number)
    runner.run("apply")
    (comment,) = repository.comments(number)
    assert f"### ✅ Applied: 3 changes\n\n3 stacks at commit `{merge[:12]}`: 3 created" in comment
    assert await partitions() == [6, 6, 2]

    edit = json.dumps({"spec": {"config": {"retentionMs": 30 * 86_400_000}}})
    sandbox.kubectl("patch", "rivventopic", prod, "--namespace=default", "--type=merge", f"--patch={edit}")
    repository.api("POST", "/actions/workflows/drift.yml/dispatches", {"ref": "main"})
    log = runner.run("drift", exits=2)
    assert "Drift: 1 change made outside Pulumi" in log and "7 days → 30 days" in log
    assert f"Changed Topic default/{prod} (resource orders) in {shop.name}/prod" in log

    job = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_REPOSITORY": repository.name, "GITEA_TOKEN": gitea.token}

    def tear_down(exits, **more):
        argv = ["truing", "destroy", "--all", "--comment=gitea", f"--pull-request={number}"]
        result = sandbox.run(*argv, cwd=infra, env=job | more, check=False)
        assert result.returncode == exits, result.stdout + result.stderr
        applied, teardown = repository.comments(number)
        assert applied == comment
        return teardown

    await fill(sandbox_brokers, prod)
    refusal = tear_down(2)
    assert "Refused: 1 of 3 changes cannot be applied. Nothing was deleted" in refusal
    assert f"TRUING_ALLOW_DATA_LOSS={prod}" in refusal
    assert await partitions() == [6, 6, 2]
    assert "Destroyed: 3 changes" in tear_down(0, TRUING_ALLOW_DATA_LOSS=prod)
    assert await partitions() == [None, None, None]
