"""What the SDK sends to the engine, seen through Pulumi's mocks.

pulumi-kubernetes is the real Python package here, but its plugin is played by the mocks.
"""

import json
import subprocess
import sys

import pulumi
import pulumi_kubernetes as kubernetes
import pytest
from pulumi.runtime import rpc

from pulumi_truing import BrokerTopic, ClusterWatchRule, GitBranch, GitProvider, Topic, TopicAclArgs, WatchRule, native
from tests.sdk.mocked import sent_by
from truing_provider.secrecy import SIGNATURE

URL = "https://git.example.com/state.git"


def secret(value):
    return rpc.wrap_rpc_secret(value)


def test_arguments_are_respelled_but_map_keys_are_not():
    def program():
        acl = TopicAclArgs(principal="user:shop", operations=("Read",), permission_type="Deny")
        config = pulumi.Output.from_input({"retention_ms": 3_600_000, "segment_bytes": None, "custom": {"a_b": "c"}})
        Topic("orders", cluster_ref="main", acls=[acl], config=config, topic_labels={"team_name": "shop"})

    sent = sent_by(program)["orders"]
    assert sent["clusterRef"] == {"name": "main"}
    assert sent["acls"] == [{"principal": "user:shop", "operations": ["Read"], "permissionType": "Deny"}]
    assert sent["config"] == {"retentionMs": 3_600_000, "custom": {"a_b": "c"}}
    assert sent["topicLabels"] == {"team_name": "shop"}
    assert "__cluster" not in sent


def test_the_provider_is_told_the_owner_the_options_and_what_is_secret():
    def program():
        parent = pulumi.ComponentResource("acme:index:Shop", "shop")
        options = pulumi.ResourceOptions(
            parent=parent,
            retain_on_delete=True,
            ignore_changes=["partitions"],
            custom_timeouts=pulumi.CustomTimeouts(create="1m"),
        )
        labels = pulumi.Output.from_input("x").apply(lambda _: {"deep": pulumi.Output.secret("hush")})
        BrokerTopic("audit", options, brokers=["a:1"], auth={"username": "u", "password": "p"}, topic_labels=labels)

    sent = sent_by(program)["audit"]
    assert json.loads(sent["__truing"]) == {
        "type": "BrokerTopic",
        "owner": ["shop", "dev", "audit", "acme:index:Shop"],
        "organization": "acme",
        "timeouts": {"create": "1m"},
        "ignoreChanges": ["partitions"],
        "retainOnDelete": True,
        "secrets": [["auth", "password"], ["topicLabels"]],
    }


@pytest.mark.parametrize("preview", [False, True])
@pytest.mark.parametrize("how", ["provider", "providers", "parent"])
def test_the_cluster_comes_from_a_kubernetes_provider_before_config(how, preview):
    def program():
        provider = kubernetes.Provider("prod", kubeconfig="text", namespace="shop")
        parent = pulumi.ComponentResource("acme:index:Shop", "shop", opts=pulumi.ResourceOptions(providers=[provider]))
        options = {how: {"provider": provider, "providers": [provider], "parent": parent}[how]}
        Topic("orders", pulumi.ResourceOptions(**options), cluster_ref="main")

    sent = sent_by(program, preview=preview, config={"kubernetes:context": "not-this"})
    assert sent["orders"]["__cluster"] == secret({"kubeconfig": "text", "namespace": "shop"})


def test_the_cluster_comes_from_config_where_there_is_no_provider():
    config = {"kubernetes:context": "staging", "kubernetes:namespace": "shop"}
    sent = sent_by(lambda: Topic("orders", cluster_ref="main"), config=config)
    assert sent["orders"]["__cluster"] == {"context": "staging", "namespace": "shop"}


def test_an_ambient_kubeconfig_that_the_provider_copied_is_not_stored(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/somewhere/config")

    def program():
        Topic(
            "orders", pulumi.ResourceOptions(provider=kubernetes.Provider("prod", context="prod")), cluster_ref="main"
        )

    assert sent_by(program)["orders"]["__cluster"] == {"context": "prod"}


def test_a_reference_may_be_a_resource_of_ours_or_of_pulumi_kubernetes():
    def program():
        login = kubernetes.core.v1.Secret("login", metadata={"name": "repo-login", "namespace": "shop"})
        cluster = kubernetes.apiextensions.CustomResource(
            "cluster",
            "rivven.hupe1980.github.io/v1alpha1",
            "RivvenCluster",
            metadata={"name": "big", "namespace": "infra"},
        )
        repo = GitProvider("repo", namespace="shop", url=URL, secret_ref=login)
        GitBranch("main", git_provider_ref=repo, branch="main")
        Topic("orders", cluster_ref=cluster)

    sent = sent_by(program)
    assert sent["repo"]["secretRef"] == {"name": "repo-login", "__namespace": "shop"}
    assert sent["main"]["gitProviderRef"] == {"name": "repo", "__namespace": "shop"}
    assert sent["orders"]["clusterRef"] == {"name": "big", "__namespace": "infra"}


@pytest.mark.parametrize("preview", [False, True])
def test_outputs_have_their_types_and_their_defaults(preview):
    seen = []

    def program():
        topic = Topic("orders", cluster_ref="main", partitions=6, config={"cleanup_policy": "compact"})
        outputs = topic.partitions, topic.replication_factor, topic.acls, topic.config, topic.config.retention_ms
        pulumi.Output.all(*outputs).apply(seen.extend)
        with pytest.raises(AttributeError, match="no output 'partitons'"):
            _ = topic.partitons

    sent_by(program, preview=preview)
    partitions, replication_factor, acls, config, retention_ms = seen
    assert (repr(partitions), replication_factor, acls, repr(retention_ms)) == ("6", 1, [], "604800000")
    assert config["cleanup_policy"] == "compact"


def _holding_itself():
    nested = {}
    nested["again"] = nested
    return nested


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (
            lambda: Topic("t", cluster_ref="m", config={"retention_bytes": 2**63 - 1}),
            "Topic 't': config.retention_bytes is 9223372036854775807, beyond",
        ),
        (lambda: Topic("t", cluster_ref="m", config={"retention_bytes": 2**53 + 1}), "is 9007199254740993, beyond"),
        (lambda: Topic("t", cluster_ref="m", partitions=pulumi.Output.secret(2**60)), "partitions is beyond"),
        (
            lambda: Topic("t", cluster_ref="m", labels=pulumi.Output.secret({"hush": b"a"})),
            r'labels\["\[secret\]"\] is of type bytes',
        ),
        (lambda: Topic("t", cluster_ref="m", labels=pulumi.Output.from_input({"a": b"a"})), "labels.a is of type"),
        (lambda: Topic("t", cluster_ref="m", partitions=float("nan")), "partitions is nan"),
        (lambda: Topic("t", cluster_ref="m", labels={"a": rpc.UNKNOWN}), "labels.a is 04da6b54-.* Pulumi reserves"),
        (lambda: Topic("t", cluster_ref="m", labels={SIGNATURE: "a"}), "labels has the key 4dabf181.* Pulumi reserves"),
        (lambda: Topic("t"), "Topic 't': cluster_ref is required"),
        (lambda: Topic("t", cluster_ref="m", brokers=[]), "brokers is not one of its arguments"),
        (lambda: Topic("t", "main", cluster_ref="m"), "all else by keyword"),
        (lambda: TopicAclArgs(principle="a", operations=[]), "TopicAclArgs: principle .* did you mean principal"),
        (lambda: Topic("t", cluster_ref="m", config={"retention_ms": 1, "retentionMs": 2}), "given twice"),
        (lambda: Topic("t", cluster_ref="m", labels={1: "a"}), "labels has the key 1"),
        (lambda: Topic("t", cluster_ref="m", labels=_holding_itself()), "labels is nested more than 32 deep"),
        (
            lambda: Topic("t", pulumi.ResourceOptions(replace_on_changes=["labels"]), cluster_ref="m"),
            "ignores replace_on",
        ),
        (lambda: BrokerTopic("t", brokers={"a:1"}), "brokers is of type set"),
        (
            lambda: WatchRule("r", git_target_ref=GitProvider("p", url=URL), rules=[]),
            "must be a GitTarget, but is the GitProvider 'p'",
        ),
        (
            lambda: GitProvider(
                "p", url=URL, secret_ref=pulumi.CustomResource("aws:secretsmanager/secret:Secret", "s")
            ),
            "secret_ref must be a Secret, but is the aws:secretsmanager/secret:Secret 's'",
        ),
        (
            lambda: WatchRule("r", git_target_ref=pulumi.ComponentResource("acme:index:GitTarget", "t"), rules=[]),
            "must be a GitTarget, but is the acme:index:GitTarget 't'",
        ),
        (lambda: native.Provider("p", kube_config="a"), "Provider 'p': kube_config .* did you mean kubeconfig"),
        (lambda: native.get_topic("t", namespase="a"), "get_topic 't': namespase .* did you mean namespace"),
        (lambda: native.list_topics_output(labels="a"), "list_topics_output: labels is not one of its arguments"),
        (
            lambda: ClusterWatchRule("r", namespace="a", git_target_ref="t", rules=[]),
            "namespace is not one of its arguments",
        ),
        (lambda: Topic("t", pulumi.ResourceOptions(import_="a/t"), cluster_ref="m"), "Pass adopt=True"),
        (
            lambda: Topic("t", pulumi.ResourceOptions(provider=kubernetes.Provider("p", cluster="b")), cluster_ref="m"),
            "cluster setting is not supported",
        ),
    ],
)
def test_a_mistake_is_a_run_error_that_names_the_field(program, message):
    with pytest.raises(pulumi.RunError, match=message):
        sent_by(lambda: program())


def test_a_program_imports_neither_the_clients_nor_pulumi_kubernetes():
    heavy = "aiohttp", "kubernetes", "pulumi_kubernetes", "cattrs", "prometheus_client", "rattler"
    code = f"import sys, pulumi_truing; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
