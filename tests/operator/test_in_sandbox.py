"""The real process, as the ServiceAccount of deploy/."""

import asyncio
import http.client
import json
import re
import shlex
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.docs_code import ROOT, blocks
from tests.provider.pulumi_project import Project
from tests.upstream_data import upstream
from truing.brokers import BrokerAccess, connect
from truing.testing import Sandbox, SandboxError
from truing.testing.waiting import eventually

pytestmark = pytest.mark.xdist_group("operator")
ACCOUNT = "system:serviceaccount:truing-system:truing-operator"


@pytest.fixture(scope="module")
def operated():
    with Sandbox(brokers=3) as running:
        yield running


def declare(sandbox, namespace, name, **spec):
    spec = {"clusterRef": {"name": "main", "namespace": "default"}, **spec}
    topic = {"apiVersion": "rivven.hupe1980.github.io/v1alpha1", "kind": "RivvenTopic", "metadata": {"name": name}}
    sandbox.kubectl("apply", "-n", namespace, "-f", "-", input=json.dumps({**topic, "spec": spec}))


def await_ready(sandbox, namespace, name):
    sandbox.kubectl("wait", "-n", namespace, f"rt/{name}", "--for=condition=Ready", "--timeout=60s")


def on_brokers(sandbox, use):
    async def run():
        client = connect(BrokerAccess(sandbox.broker_addresses))
        try:
            return await use(client)
        finally:
            await client.close()

    return asyncio.run(run())


def metrics(sandbox):
    connection = http.client.HTTPConnection(urlsplit(sandbox.operator.url).netloc, timeout=60)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    return text


def test_a_green_up_means_that_the_topic_carries_messages_and_warns_only_of_what_was_given(operated, tmp_path):
    project = Project(operated, tmp_path, operated.new_namespace())
    project.write("""
        main = {"name": "main", "namespace": "default"}
        Topic("plain", namespace=NS, cluster_ref=main, config={"cleanup_policy": "compact"}, allow_data_loss=True)
        Topic("copied", namespace=NS, cluster_ref=main, replication_factor=3)
    """)
    printed = project.up()
    assert len(set(re.findall(r"not enforced: .*", printed))) == 1, printed
    assert "replication_factor=3" in printed
    on_brokers(operated, lambda client: client.publish("plain", b"hello"))
    assert [each.value for each in on_brokers(operated, lambda client: client.consume("plain"))] == [b"hello"]
    project.destroy()
    assert not {"plain", "copied"} & set(on_brokers(operated, lambda client: client.list_topics()))


def test_after_a_sigkill_it_catches_up_and_serves_upstreams_metrics(operated):
    namespace = operated.new_namespace()
    declare(operated, namespace, "kept")
    await_ready(operated, namespace, "kept")
    on_brokers(operated, lambda client: client.publish("kept", b"hello"))
    operated.operator.kill()
    assert not operated.operator.running
    declare(operated, namespace, "kept", partitions=5)
    operated.operator.start()
    eventually(lambda: [broker.topics["kept"] for broker in operated.brokers] == [5] * 3)
    assert on_brokers(operated, lambda client: client.count_messages("kept")) == 1
    documented = re.findall(r"`(rivven_topic_\w+)`", (ROOT / "docs/design/topic-controller.md").read_text())
    assert documented
    for name in documented:
        assert f"# TYPE {name} " in metrics(operated)
    assert "forbidden" not in operated.operator.log.lower()

    (letting_go,) = blocks("docs/tasks/rivven.md", "sh")
    operated.kubectl(*shlex.split(letting_go.replace("orders", "kept"))[1:], "-n", namespace)
    operated.kubectl("delete", "rt/kept", "-n", namespace, "--timeout=60s")
    assert all("kept" in broker.topics for broker in operated.brokers)


def test_its_account_can_change_little_and_the_api_server_accepts_deploy(operated):
    kubeconfig = operated.directory / "kubeconfig-operator"
    assert ACCOUNT in operated.kubectl("--kubeconfig", kubeconfig, "auth", "whoami")
    for request in (
        "delete rivventopics",
        "patch rivvenclusters",
        "create pods",
        "update leases --namespace kube-system",
        "create roles",
    ):
        answer = operated.run("kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", *request.split(), check=False)
        assert answer.stdout.strip() == "no", request
    files = ("-f", ROOT / "deploy/operator.yaml", "-f", ROOT / "deploy/optional")
    applied = operated.run("kubectl", "apply", "--server-side", "--dry-run=server", *files)
    assert "deployment.apps/truing-operator" in applied.stdout
    assert applied.stderr == ""  # no warning from the restricted Pod Security level


def test_one_of_two_replicas_works_and_a_clean_stop_hands_over(operated):
    namespace = operated.new_namespace()
    argv = [sys.executable, "-m", "truing_cli", "operator", "--leader-elect", "--controllers=topics"]
    env = {"KUBECONFIG": str(operated.directory / "kubeconfig-operator")}
    operated.operator.stop()
    try:
        operated.operator.start("--leader-elect")
        declare(operated, namespace, "first")
        await_ready(operated, namespace, "first")
        with operated.spawn(*argv, env=env, stderr=subprocess.PIPE) as second:
            try:
                assert json.loads(second.stderr.readline())["message"] == "running topics in all namespaces"
                operated.operator.stop()
                declare(operated, namespace, "second")
                await_ready(operated, namespace, "second")
            finally:
                second.terminate()
            logged = [json.loads(line) for line in second.stderr]
        assert second.returncode == 0
        assert {each["object"] for each in logged if "object" in each} == {f"{namespace}/second"}
    finally:
        operated.operator.kill()
        with pytest.raises(SandboxError, match=r"(?s)ended with status 1.*--topic-resync"):
            operated.operator.start("--topic-resync=0")
        operated.operator.start()


def test_an_operator_that_is_too_slow_to_stop_is_killed_and_reported(operated, monkeypatch):
    monkeypatch.setattr("truing.testing.operator_process._STOP_TIMEOUT", 0)
    with pytest.raises(SandboxError, match=r"(?s)within 0 s of SIGTERM, and was killed. Its last output:\n."):
        operated.operator.stop()
    assert not operated.operator.running
    operated.operator.start()


@pytest.mark.server
def test_with_only_some_crds_the_sandbox_runs_the_controllers_that_they_allow_and_says_so():
    crds = ["--crds", upstream("rivven/crds"), "--crds", upstream("gitops-reverser/august/crds")]
    script = "sed s/my-rivven-cluster/main/ $0 | kubectl apply -f - && "
    script += "kubectl wait rt --all --for=condition=Ready --timeout=60s"
    argv = ["sandbox", "run", *crds, "--", "sh", "-c", script, upstream("rivven/examples/topic-basic.yaml")]
    result = subprocess.run([sys.executable, "-m", "truing_cli", *argv], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "watch-rules does not run: the cluster does not serve GitBranch, KubeProvider" in result.stderr
    assert "topics does not run" not in result.stderr


def test_with_no_crds_of_its_own_or_another_dialect_no_operator_runs():
    def crds(*folders):
        return {path.name: path for folder in folders for path in upstream(folder).iterdir()}.values()

    with Sandbox(brokers=0, crds=list(crds("gitops-reverser/current/crds", "gitops-reverser/august/crds"))) as sandbox:
        assert not sandbox.operator.running
        topics, rules = sandbox.operator.skipped
        assert topics.startswith("topics does not run: the cluster does not serve RivvenTopic, RivvenCluster")
        assert "another dialect" in rules
        with pytest.raises(SandboxError, match=r"Upgrade gitops-reverser to a version after 0\.53\.0") as refusal:
            sandbox.operator.start()
        assert "kubectl apply" not in str(refusal.value)
