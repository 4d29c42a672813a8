"""`truing operator`, without a cluster."""

import re
import shlex
import tomllib

import attrs
import pytest
import yaml
from click.testing import CliRunner

from tests.docs_code import ROOT, blocks
from truing.reconcile.election.shards import MAX_SHARDS
from truing_cli.commands import operator
from truing_cli.main import main
from truing_controllers import running, topics, watch_rules
from truing_controllers.catalog import CONTROLLERS


def invoke(*arguments):
    return CliRunner().invoke(main, ["operator", *arguments], catch_exceptions=False)


def printed(*arguments):
    result = invoke("--print-manifests", *arguments)
    assert result.exit_code == 0, result.output
    return list(yaml.safe_load_all(result.stdout))


@pytest.fixture
def built(monkeypatch):
    """What the command would run, for these arguments."""
    calls = []

    class Unstarted:
        def __init__(self, controllers, **options):
            calls.append({"controllers": controllers, **options})

        def main(self, argv, *, tune):
            pass

    def build(*arguments):
        result = invoke(*arguments)
        assert result.exit_code == 0, result.output
        return calls.pop()

    monkeypatch.setattr(running, "build_operator", Unstarted)
    monkeypatch.setattr(running, "runnable_controllers", lambda: list(CONTROLLERS))
    monkeypatch.setattr("truing.reconcile.configure_logging", lambda *_: None)
    return build


def test_by_default_it_resyncs_after_120_s_retries_after_30_and_permits_nothing(built):
    options = built()
    assert (options["topic_settings"].resync, options["topic_settings"].retry) == (120, 30)
    assert options["watch_rule_settings"] == watch_rules.Settings()
    assert (options["namespaces"], options["address"], options["leader_elect"]) == ((), None, False)
    assert tuple(CONTROLLERS) == operator._CONTROLLERS


def test_every_interval_and_permission_reaches_its_setting(built, tmp_path):
    (hosts := tmp_path / "known_hosts").write_text("a host key")
    intervals = [option.opts[0] for option in operator.command.params if option.metavar == "SECONDS"]
    options = built(
        "--shards=3",
        *(f"{flag}=7.5" for flag in intervals),
        *("--in-cluster-kube-providers=a/b,c/d", "--allow-file-remotes", "--allow-http-credentials"),
        *(f"--default-known-hosts={hosts}", f"--work-folder={tmp_path}", "-n", "a,b", "-n", "a"),
    )
    rules = options["watch_rule_settings"]
    assert options["topic_settings"] == topics.Settings(resync=7.5, retry=7.5, broker_timeout=7.5)
    assert (options["shards"], options["lease_duration"]) == (3, 7.5)
    assert 4 + list(attrs.asdict(rules).values()).count(7.5) == len(intervals)
    assert (rules.in_cluster_kube_providers, rules.default_known_hosts) == ({"a/b", "c/d"}, "a host key")
    assert (rules.allow_file_remotes, rules.allow_http_credentials, rules.work_folder) == (True, True, tmp_path)
    assert options["namespaces"] == ("a", "b")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--controllers=topic", "'topic' is not one of topics, watch-rules"),
        ("--namespaces=", "not the name of a namespace"),
        ("--namespaces=a,../b", "not the name of a namespace"),
        ("--lease-namespace=a", "needs --leader-elect"),
        ("--lease-duration=5", "needs --leader-elect or --shards"),
        ("--shards=0", "1<=x<=64"),
        (f"--shards={MAX_SHARDS + 1}", f"1<=x<={MAX_SHARDS}"),
        ("--image=a", "needs --print-manifests"),
        ("--allow-secret-writes", "needs --print-manifests"),
        ("--topic-resync=0", "--topic-resync"),
        ("--topic-retry=nan", "--topic-retry"),
        ("--git-timeout=inf", "--git-timeout"),
        ("--in-cluster-kube-providers=here", "namespace/name"),
        ("--controllers=topics --metrics-address=8080", "host:port"),
        ("--print-manifests --work-folder=/a", "edit the Deployment"),
        ("--check", "no-kubeconfig"),
    ],
)
def test_a_mistake_is_named_and_nothing_runs(arguments, words, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setattr("truing.reconcile.configure_logging", lambda *_: None)
    result = invoke(*arguments.split())
    assert (result.exit_code, words in result.output) == (1, True), result.output


def test_deploy_holds_what_the_command_prints():
    def stored(name):
        return list(yaml.safe_load_all((ROOT / "deploy" / name).read_text()))

    assert printed() == stored("operator.yaml")
    with_mirror = printed("--in-cluster-kube-providers=default/here")
    assert with_mirror[:-1] == stored("operator.yaml")[:-1] + stored("optional/mirror-rbac.yaml")
    assert not re.search(r"'\*'|- delete|- escalate|- bind|- impersonate", (ROOT / "deploy/operator.yaml").read_text())


def test_topics_in_chosen_namespaces_need_no_cluster_role_and_the_deployment_runs_with_those_options(built):
    objects = printed("--controllers=topics", "-n", "shop,bank", "--topic-resync=60", "--no-events", "--image=mine:1")
    assert {each["kind"] for each in objects} == {"Namespace", "ServiceAccount", "Role", "RoleBinding", "Deployment"}
    (container,) = objects[-1]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["args"][0]) == ("mine:1", "operator")
    options = built(*container["args"][1:])
    assert (options["controllers"], options["namespaces"]) == (("topics",), ("shop", "bank"))
    assert (options["topic_settings"].resync, options["events"], options["leader_elect"]) == (60, False, True)
    assert options["address"] == f":{container['ports'][0]['containerPort']}"


def rights(objects, kind):
    return {
        (each["metadata"].get("namespace"), resource, verb)
        for each in objects
        if each["kind"] == kind
        for rule in each["rules"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def test_with_namespaces_nothing_that_has_a_namespace_is_granted_outside_them(tmp_path):
    (steps := tmp_path / "steps.yaml").write_text("steps: []")
    everything = ("--in-cluster-kube-providers=shop/here", "--allow-secret-writes", f"--steps={steps}")
    objects = printed("-n", "shop,bank", *everything)
    unscoped = {"clusterwatchrules", "clusterwatchrules/status", "namespaces", "customresourcedefinitions"}
    assert {resource for _, resource, _ in rights(objects, "ClusterRole")} == unscoped
    outside = {(where, resource) for where, resource, _ in rights(objects, "Role") if where not in ("shop", "bank")}
    assert outside == {("default", "events"), ("truing-system", "leases")}


@pytest.mark.parametrize(("arguments", "kind"), [((), "ClusterRole"), (("-n", "shop"), "Role")])
def test_secrets_may_be_written_only_when_that_is_asked_for(arguments, kind):
    def on_secrets(*more):
        return {verb for _, resource, verb in rights(printed(*arguments, *more), kind) if resource == "secrets"}

    assert on_secrets() == {"get", "list", "watch"}
    assert on_secrets("--allow-secret-writes") - on_secrets() == {"create", "patch"}


def test_with_shards_the_deployment_has_a_replica_for_each_and_the_roles_stay_the_same(built):
    objects = printed("--shards=3", "--lease-duration=30")
    assert objects[:-1] == printed()[:-1]
    assert objects[-1]["spec"]["replicas"] == 3
    options = built(*objects[-1]["spec"]["template"]["spec"]["containers"][0]["args"][1:])
    assert (options["shards"], options["lease_duration"]) == (3, 30)


def test_the_manuals_commands_parse():
    lines = blocks("docs/tasks/operator.md", "sh")[0].splitlines()
    commands = [shlex.split(line.partition("|")[0])[2:] for line in lines if line.startswith("truing operator --print")]
    assert commands
    for arguments in commands:
        assert printed(*arguments)[-1]["kind"] == "Deployment"


def test_the_dockerfile_copies_what_the_wheel_needs_and_runs_as_the_deployments_user():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {path for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.MULTILINE) for path in line.split()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {"pyproject.toml", project["project"]["readme"], *(each.split("/")[0] for each in packages)} <= copied
    assert copied == set(re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / path).exists() for path in copied)
    assert f"USER {printed()[-1]['spec']['template']['spec']['securityContext']['runAsUser']}:" in dockerfile
