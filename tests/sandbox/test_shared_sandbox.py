"""What a test can do with the session's sandbox."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs_code import blocks
from tests.sandbox.widgets import widget_crd
from truing import kinds
from truing.testing import SandboxError
from truing.testing.waiting import eventually


def test_truings_own_kinds_are_served(sandbox):
    served = sandbox.kubectl("api-resources", "-o", "name").split()
    assert {kinds.crd(cls)["metadata"]["name"] for cls in kinds.KINDS} <= set(served)


def test_the_main_cluster_and_the_environment_list_the_listening_brokers(sandbox):
    status = json.loads(sandbox.kubectl("get", "rivvencluster", "main", "-o", "json"))["status"]
    assert status["brokerEndpoints"] == sandbox.env["TRUING_BROKERS"].split(",") == sandbox.broker_addresses
    assert len(set(sandbox.broker_addresses)) == 3
    for address in sandbox.broker_addresses:
        socket.create_connection(tuple(address.split(":"))).close()


def test_an_account_has_only_the_rights_that_are_bound_to_it(sandbox, namespace):
    user = f"ann@{namespace}"
    env = {"KUBECONFIG": str(sandbox.kubeconfig_for(user, namespace=namespace))}
    assert "Forbidden" in sandbox.run("kubectl", "get", "configmaps", env=env, check=False).stderr
    sandbox.kubectl("-n", namespace, "create", "role", "reader", "--verb=list", "--resource=configmaps")
    sandbox.kubectl("-n", namespace, "create", "rolebinding", "reader", "--role=reader", f"--user={user}")
    eventually(lambda: sandbox.run("kubectl", "get", "configmaps", env=env, check=False).returncode == 0)
    assert "Forbidden" in sandbox.run("kubectl", "get", "configmaps", "-A", env=env, check=False).stderr


def test_deleted_namespaces_and_the_objects_of_deleted_owners_go_away(sandbox, namespace):
    group = f"{namespace}.example"
    sandbox.install_crds([widget_crd(group)])
    doomed = sandbox.new_namespace("Test_With[an odd name]" * 4)
    sandbox.kubectl("delete", "namespace", doomed, "--wait=false")
    kind = {"apiVersion": f"{group}/v1", "kind": "Widget"}
    create = "-n", namespace, "create", "-f", "-", "-o", "jsonpath={.metadata.uid}"
    uid = sandbox.kubectl(*create, input=json.dumps(kind | {"metadata": {"name": "owner"}}))
    owned = {"name": "owned", "ownerReferences": [kind | {"name": "owner", "uid": uid}]}
    sandbox.kubectl(*create, input=json.dumps(kind | {"metadata": owned}))
    sandbox.kubectl("-n", namespace, "delete", f"widgets.{group}", "owner")
    eventually(lambda: not sandbox.kubectl("-n", namespace, "get", f"widgets.{group}", "-o", "name"))
    sandbox.kubectl("wait", "--for=delete", f"namespace/{doomed}", "--timeout=60s")


def test_a_new_or_changed_schema_is_published_when_install_crds_returns(sandbox, namespace):
    group = f"{namespace}.example"
    for field in ("firstField", "secondField"):
        sandbox.install_crds([widget_crd(group, **{field: "string"})])
        assert field in sandbox.kubectl("get", "--raw", f"/openapi/v3/apis/{group}/v1")


def test_a_crd_may_hold_any_character(sandbox, namespace):
    crd, text = widget_crd(f"{namespace}.example"), "\U0001f680 \u00e9 \u2028 \x85"
    crd["metadata"]["annotations"] = {"note": text}
    sandbox.install_crds([crd])
    stored = json.loads(sandbox.kubectl("get", "crd", crd["metadata"]["name"], "-o", "json"))
    assert stored["metadata"]["annotations"] == {"note": text}


def test_a_crd_that_the_server_refuses_is_named_with_the_reason(sandbox):
    with pytest.raises(SandboxError, match=r"CRD widgets\.refused\.example: .*422.*Unsupported value: \"colour\""):
        sandbox.install_crds([widget_crd("refused.example", shade="colour")])


def test_a_failed_command_raises_with_its_output(sandbox):
    with pytest.raises(subprocess.CalledProcessError, match=r"status 3:\nfrom stdin\nand stderr") as failure:
        sandbox.run("sh", "-c", "cat; echo and stderr >&2; exit 3", input="from stdin\n")
    assert failure.value.returncode == 3


def test_a_command_that_overruns_is_ended(sandbox):
    with pytest.raises(subprocess.TimeoutExpired):
        sandbox.run("sleep", "600", timeout=0.1)


def test_python_on_the_path_is_this_python(sandbox):
    for name in ("python", "python3"):
        assert sandbox.run(name, "-c", "import sys; print(sys.prefix)").stdout.strip() == sys.prefix


async def test_the_documented_test_passes(sandbox, namespace, kube):
    exec(blocks("docs/tasks/test.md", "python")[0], page := {})
    await page["test_a_config_map_is_stored"](sandbox, namespace, kube)


PROGRAM = """
import sys
import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider

class Provider(ResourceProvider):
    def create(self, props):
        return CreateResult("id", {"prefix": sys.prefix})

class Where(Resource):
    pass

pulumi.export("program", sys.prefix)
pulumi.export("provider", Where(Provider(), "where", {"prefix": None}).prefix)
"""


def test_pulumi_uses_this_python_without_pip_and_leaves_the_users_home_alone(sandbox, tmp_path):
    home, project, shadow = (tmp_path / name for name in ("home", "project", "shadow"))
    for folder in (home, project, shadow):
        folder.mkdir()
    (shadow / "pip.py").write_text("raise SystemExit('No module named pip')")
    (project / "Pulumi.yaml").write_text("name: which-python\nruntime: python\n")
    (project / "__main__.py").write_text(PROGRAM)
    options = {"cwd": project, "env": {"HOME": str(home), "PYTHONPATH": str(shadow)}}

    sandbox.run("pulumi", "stack", "init", "dev", **options)
    update = sandbox.run("pulumi", "up", "--yes", "--skip-preview", **options)
    outputs = json.loads(sandbox.run("pulumi", "stack", "output", "--json", **options).stdout)
    sandbox.run("kubectl", "get", "namespaces", **options)

    assert {name: Path(path) for name, path in outputs.items()} == dict.fromkeys(outputs, Path(sys.prefix))
    assert set(outputs) == {"program", "provider"}
    assert "warning" not in update.stdout + update.stderr
    assert list(home.iterdir()) == []
