import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_truing._importing import Findings, write_program
from pulumi_truing._importing.broker_topics import consider_topic
from pulumi_truing._importing.shortening import shortened
from tests.docs_code import ROOT
from tests.importing.importer import SHOP, declared, manifest, run, run_on, topic
from tests.upstream_data import upstream
from truing.brokers import Auth, BrokerAccess, Tls, TopicState, capabilities_of
from truing.brokers.planning import wanted_topic
from truing.brokers.state import TopicCopy
from truing.kinds import BrokerTopicSpec, RivvenTopicSpec
from truing.kinds.defaults import effective, stored
from truing.kinds.shape import shape_of
from truing_provider.lifecycle.declaration import Owner
from truing_provider.lifecycle.ownership import Mark

AWKWARD = ['"""\nimport os', "it's", "\"'\\", "{x}", "\u202e\x00\x1b\u2028", "漢" * 28, "😀", "x" * 200, "a\r\nb\t"]
# What a program's types do not depend on is left unread, which is most of the time that mypy would take.
MYPY = """
[mypy]
strict = true
follow_imports = silent
[mypy-truing.*,truing_provider.*,pulumi.runtime.*,pulumi.automation.*,pulumi.provider.*,grpc.*,google.*,opentelemetry.*]
follow_imports = skip
follow_imports_for_stubs = true
"""


def provider(name="mirror", namespace="shop", url="ssh://git@git.invalid/a.git", **metadata):
    return manifest("GitProvider", name, namespace, {"url": url}, **metadata)


def branch(name="main", namespace="shop", **reference):
    return manifest("GitBranch", name, namespace, {"branch": "main", "gitProviderRef": {"name": "mirror", **reference}})


def test_a_whole_program_with_a_reference_and_a_credential():
    expected = ROOT / "tests/importing/expected"
    assert run(expected / "shop.yaml").stdout == (expected / "shop.txt").read_text()


def test_defaults_go_and_empty_values_that_mean_something_stay():
    found = declared(run(SHOP).stdout)
    assert found["Topic", "orders"] == {
        "namespace": "shop",
        "cluster_ref": {"name": "main", "namespace": "default"},
        "partitions": 12,
        "config": {"retention_ms": 86400000, "cleanup_policy": "compact", "custom": {"segment.ms": "3600000"}},
        "acls": [{"principal": "user:billing", "operations": ["Read", "Describe"]}],
        "delete_on_remove": False,
        "topic_labels": {"costCentre": "010"},
        "labels": {"app.kubernetes.io/part-of": "shop"},
        "annotations": {"example.com/note": 'Zoë\'s "orders"'},
        "adopt": True,
    }
    bare = {"namespace": "shop", "cluster_ref": "main", "adopt": True}
    assert found["Topic", "plain"] == bare
    assert found["Topic", "clicks"] == bare | {"config": {}, "acls": []}
    assert found["KubeProvider", "here"]["in_cluster"] == {}
    assert found["KubeProvider", "here"]["allowed_applier_claims"] == []
    assert found["GitBranch", "main"]["allowed_git_targets"] == [{"consumer_namespaces": {"from_": "All"}}]


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "partitions": st.sampled_from([3, 4, None]),
            "config": st.fixed_dictionaries(
                {}, optional={"retentionBytes": st.sampled_from([-1, 2**20]), "custom": st.just({})}
            ),
            "acls": st.lists(st.fixed_dictionaries({}, optional={"host": st.sampled_from(["*", "a"])}), max_size=2),
            "deleteOnRemove": st.booleans(),
        },
    )
)
def test_a_shortened_spec_is_stored_as_the_whole_one_is(spec):
    short = shortened(shape_of(RivvenTopicSpec), spec)
    assert stored(RivvenTopicSpec, short) == stored(RivvenTopicSpec, spec)
    assert short == shortened(shape_of(RivvenTopicSpec), stored(RivvenTopicSpec, spec))


def test_referents_come_first_and_only_they_get_variables():
    program = run(SHOP).stdout
    variables = [line.split(" = ")[0] for line in program.splitlines() if " = " in line]
    assert variables == ["config", "mirror_git_provider", "here_kube_provider", "main_git_branch", "audit_git_target"]
    found = declared(program)
    assert found["WatchRule", "topics"]["git_target_ref"] == "<audit_git_target>"
    assert found["ClusterWatchRule", "shop"]["git_target_ref"] == "<audit_git_target>"
    assert run_on(*reversed(list(yaml.safe_load_all(SHOP.read_bytes())))).stdout == program


SPELLED_OUT = "<{'name': mirror_git_provider.name, 'namespace': mirror_git_provider.namespace}>"


@pytest.mark.parametrize(
    ("referrer", "expected"),
    [
        (branch(), "<mirror_git_provider>"),
        (branch(namespace="shop") | {"spec": {**branch()["spec"], "gitProviderRef": {"name": "other"}}}, "other"),
        (manifest("GitBranch", "main", "web", branch()["spec"]), "mirror"),
        *(
            (
                manifest(
                    "GitBranch", "main", own, {"branch": "a", "gitProviderRef": {"name": "mirror", "namespace": theirs}}
                ),
                code,
            )
            for own, theirs, code in [
                ("web", "shop", "<mirror_git_provider>"),
                ("shop", "shop", SPELLED_OUT),
                (None, "shop", SPELLED_OUT),
                ("shop", "", "<{'name': mirror_git_provider.name, 'namespace': ''}>"),
                ("shop", "web", {"name": "mirror", "namespace": "web"}),
            ]
        ),
    ],
)
def test_a_reference_keeps_its_stored_form(referrer, expected):
    assert declared(run_on(referrer, provider()).stdout)["GitBranch", "main"]["git_provider_ref"] == expected


def test_pulumi_names_are_unique_and_objects_keep_theirs():
    found = declared(run_on(topic("orders", "a"), topic("orders", "b"), topic("a-orders", "c")).stdout)
    assert {name: (each["namespace"], each.get("name")) for (_, name), each in found.items()} == {
        "a-orders": ("c", None),
        "a-orders-2": ("a", "orders"),
        "b-orders": ("b", "orders"),
    }


def test_a_namespace_is_only_filled_in_when_asked():
    objects = topic("a", None), topic("b", "shop")
    assert "namespace" not in declared(run_on(*objects).stdout)["Topic", "a"]
    assert [each["namespace"] for each in declared(run_on(*objects, args=["-n", "web"]).stdout).values()] == [
        "shop",
        "web",
    ]


@settings(max_examples=40)
@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_stays_text(key, value):
    program = run_on(topic(config={"custom": {key: value}})).stdout
    assert declared(program)["Topic", "orders"]["config"] == {"custom": {key: value}}


@pytest.mark.slow
def test_programs_pass_ruff_and_strict_mypy(tmp_path):
    names = ["2024", "class", "a.b", "a-b", "x" * 253, "x" * 252]
    awkward = [topic(metadata={"annotations": {f"a{index}": text for index, text in enumerate(AWKWARD)}})]
    awkward += [topic(f"t{size}", config={"custom": {"k" * size: "é" * 9}}) for size in range(1, 90, 4)]
    for index, name in enumerate(names):
        awkward += [
            provider(name, url="https://a:b@git.invalid"),
            branch(f"b{index}") | {"spec": {"branch": "a", "gitProviderRef": {"name": name}}},
        ]
    program = run_on(*awkward).stdout
    assert list(declared(program)["Topic", "orders"]["annotations"].values()) == AWKWARD
    (tmp_path / "awkward.py").write_bytes(program.encode())
    (tmp_path / "shop.py").write_bytes(run(SHOP).stdout_bytes)
    (tmp_path / "topics.py").write_text(broker_program())

    def tool(*argv):
        return subprocess.run([sys.executable, "-m", *argv, "."], cwd=tmp_path, capture_output=True, text=True)

    for argv in (["format", "--diff"], ["format", "--diff", "--line-length=120"], ["check", "--select=E4,E7,E9,F,I"]):
        result = tool("ruff", *argv, "--isolated")
        assert result.returncode == 0, result.stdout + result.stderr

    (tmp_path / "mypy.ini").write_text(MYPY)
    (tmp_path / "wrong.py").write_bytes(run(SHOP).stdout_bytes.replace(b"86_400_000", b'"a day"'))
    result = tool("mypy")
    assert {line.partition(":")[0] for line in result.stdout.splitlines() if ": error" in line} == {"wrong.py"}, result


def broker_program():
    pem = "-----BEGIN "
    access = BrokerAccess("127.0.0.1:1", Tls(pem, pem, pem), Auth("PLAIN", "a", "b"))
    usual = wanted_topic("a", effective(BrokerTopicSpec, {})).config(capabilities_of())
    copy = TopicCopy(broker=None, partitions=2, config=usual | {"retention.ms": "-1"})
    findings = Findings()
    consider_topic(findings, TopicState(name="a", capabilities=capabilities_of(), copies=(copy,)), access)
    return write_program(findings)


@pytest.mark.parametrize(
    "url",
    [
        "https://bot:hunter2@git.invalid/a.git",
        "HTTPS://hunter2@git.invalid/a.git",
        "ssh://git:hunter2@git.invalid/a.git",
        "https://bot:hunter2/x@git.invalid/a.git",
        "git:hunter2@git.invalid:a.git",
        "https://git.invalid/a.git?private_token=hunter2",
    ],
)
def test_a_credential_is_read_from_configuration(url):
    result = run_on(provider(url=url, annotations={"copy": json.dumps({"url": "https://a:hunter2@git.invalid"})}))
    assert "hunter2" not in result.output
    assert declared(result.stdout)["GitProvider", "mirror"]["url"] == "<config.require_secret('mirror_url')>"
    assert "pulumi config set --secret mirror_url" in result.stderr


@pytest.mark.parametrize(
    "url", ["git@git.invalid:a/b.git", "ssh://git@git.invalid:22/a.git", "https://git.invalid:8443/a@b.git"]
)
def test_an_address_without_a_credential_is_printed(url):
    assert declared(run_on(provider(url=url)).stdout)["GitProvider", "mirror"]["url"] == url


def test_credentials_reach_no_note_or_refusal():
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"a": "hunter2"}}
    refused = topic("a", partitions="https://a:hunter2@git.invalid"), topic("b", topicLabels={"password": 424242})
    result = run_on(secret, *refused, topic(config={"custom": {"sasl.password": "hunter2"}}), args=["--skip-refused"])
    assert "hunter2" not in result.output and "424242" not in result.output
    assert "skipped Secret login" in result.stderr and result.stderr.count("refused: ") == 2


def test_bookkeeping_is_left_out_and_owners_are_named():
    annotations = Mark(Owner("acme", "shop", "prod", "orders"), "t0ken").entries()
    annotations["kubectl.kubernetes.io/last-applied-configuration"] = "{}"
    annotations["children.truing.dev/shop"] = "[]"
    labels = {"truing.dev/controller": "shop"}
    server = {"uid": "1", "generation": 4, "managedFields": [], "finalizers": ["a/b"], "creationTimestamp": None}
    result = run_on(
        topic(metadata={"annotations": annotations, "labels": labels, **server}) | {"status": {"phase": "Ready"}}
    )
    assert result.stdout == run_on(topic()).stdout
    assert "RivvenTopic shop/orders belongs to the stack acme/shop/prod" in result.stderr


@pytest.mark.parametrize(
    ("other", "note"),
    [
        (manifest("RivvenCluster", "main", "shop", {}), "skipped RivvenCluster shop/main"),
        (manifest("ClusterProvider", "main", None, {}), "skipped ClusterProvider main"),
        (provider() | {"apiVersion": "example.com/v1"}, "skipped GitProvider shop/mirror of example.com"),
        (provider(deletionTimestamp="2024-01-01T00:00:00Z"), "skipped GitProvider shop/mirror: it is being deleted"),
        ({"kind": "A\x1b[2J\nB"}, r"skipped A\x1b[2J\nB"),
        ({"replicas": 3}, "not a Kubernetes object"),
        (topic(metadata={"finalizers": ["a/b"]}), "has finalizers"),
        (topic(metadata={"ownerReferences": [{}]}), "has ownerReferences"),
    ],
)
def test_what_is_not_declared_is_named(other, note):
    result = run_on(topic(), other)
    assert note in result.stderr
    assert list(declared(result.stdout)) == [("Topic", "orders")]


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (topic(config={"tiered": True}), "RivvenTopic shop/orders: spec.config.tiered is not a known field"),
        (topic() | {"partitions": 3}, "partitions is not a known field"),
        (topic(metadata={"lables": {}}), "metadata.lables is not a known field"),
        (topic(metadata={"labels": {"a": True}}), "metadata.labels.a must be a string, so put it in quotes"),
        (topic(metadata={"annotations": "a"}), "metadata.annotations must be a mapping"),
        (topic(None), "metadata.name is required"),
        (topic(0), "metadata.name must be a string"),
        (topic() | {"spec": None}, "spec must be a mapping"),
        (topic() | {"kind": "RivvenTopics"}, "did you mean RivvenTopic?"),
        (branch() | {"kind": "GITBRANCH"}, "did you mean GitBranch?"),
        (topic() | {"kind": None}, "the object has no kind"),
        (topic() | {"apiVersion": "rivven.hupe1980.github.io/v2"}, "apiVersion must be"),
        (topic(config={"retentionBytes": 2**60}), "spec.config.retentionBytes must be"),
    ],
)
def test_what_cannot_be_adopted_as_it_is_is_refused_by_name(refused, message):
    assert message in run_on(refused, provider(), fails=True).stderr
    rest = run_on(refused, provider(), args=["--skip-refused"])
    assert message in rest.stderr and list(declared(rest.stdout)) == [("GitProvider", "mirror")]


def test_another_tools_hold_on_an_object_is_pointed_out():
    result = run_on(topic(metadata={"annotations": {"meta.helm.sh/release-name": "shop"}}))
    assert "RivvenTopic shop/orders is also managed by Helm" in result.stderr


def test_an_object_may_come_twice_only_if_it_is_the_same():
    assert run_on(topic(), topic(partitions=3)).stdout == run_on(topic()).stdout
    assert "differ; import only one" in run_on(topic(), topic(partitions=4), fails=True).stderr


def test_upstreams_example_is_imported():
    result = run(upstream("rivven/examples"))
    assert {kind for kind, _ in declared(result.stdout)} == {"Topic"}
    assert "skipped RivvenCluster" in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "either files"),
        ([SHOP, "--live"], "either files"),
        ([SHOP, "-A"], "--all-namespaces needs --live"),
        (["--live", "-A", "-n", "a"], "does not go with --namespace"),
        (["--live", "--only", "brokers"], "needs --brokers"),
        (["--live", "--brokers", "127.0.0.1:1", "--username", "a"], "TRUING_BROKER_PASSWORD"),
        (["--live", "--brokers", "127.0.0.1:1", "--ca", SHOP], "--ca must be a PEM file"),
        (["--live", "--only", "brokers", "--brokers", "other://127.0.0.1:1"], "other:// is not a known kind of broker"),
    ],
)
def test_options_that_cannot_work_are_refused(args, message):
    assert message in run(*args, fails=True).stderr
