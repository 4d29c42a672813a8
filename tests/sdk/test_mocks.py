"""The mocks that are shipped, and a user's own."""

import socket
import subprocess
import sys

import pulumi
import pulumi_kubernetes as kubernetes
import pytest
from pulumi import Output, ResourceOptions
from pulumi.output import Unknown

from pulumi_truing import BrokerTopic, Topic, native
from pulumi_truing.testing import Mocks
from tests.docs_code import example_code
from tests.sdk.mocked import Recorder, run_under
from truing_provider.registry import RESOURCE_TYPES

RIVVEN, KAFKA = ["127.0.0.1:1"], ["kafka://127.0.0.1:2"]


@pytest.fixture(autouse=True)
def _no_connections(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the mocks opened a connection"))


def one_of_each(front):
    grant = {"consumer_namespaces": {"from_": "Same"}, "branch_patterns": ["main"]}
    repo = front.GitProvider("repo", url="https://git.example.com/state.git", allowed_git_branches=[grant])
    branch = front.GitBranch("main", git_provider_ref=repo, branch="main")
    source = front.KubeProvider("source", in_cluster={})
    target = front.GitTarget("target", git_branch_ref=branch, kube_provider_ref=source, path="live")
    return [
        repo,
        branch,
        source,
        target,
        front.WatchRule("rule", git_target_ref=target, rules=[{"resources": ["configmaps"]}]),
        front.ClusterWatchRule("all", git_target_ref=target, rules=[{"resources": ["namespaces"]}]),
        front.Topic("orders", cluster_ref="main"),
        front.BrokerTopic("audit", brokers=RIVVEN),
        front.KafkaUser("billing", brokers=KAFKA, password="secret", consumes=["audit"], groups=["billing"]),
        front.TopicSet("many", cluster_ref="main", topics={"a": {}, "b": {"partitions": 2}}),
    ]


def test_every_type_is_filled_in_and_ready(front):
    def program():
        return {
            type(each).__name__: {
                "id": each.id,
                **{key: getattr(each, key, None) for key in ("name", "namespace", "status", "git_target_ref")},
            }
            for each in one_of_each(front)
        }

    found = run_under(Mocks(namespace="shop"), program)
    assert found.keys() == {each.name for each in RESOURCE_TYPES.values() if each.module == "index"}
    assert [found["Topic"][key] for key in ("id", "name", "namespace")] == ["shop/orders", "orders", "shop"]
    assert found["WatchRule"]["git_target_ref"] == {"name": "target"}
    assert found["ClusterWatchRule"]["git_target_ref"] == {"name": "target", "namespace": "shop"}
    assert found.pop("TopicSet")["status"]["topic_count"] == 2
    assert {each["status"]["conditions"][0]["status"] for each in found.values()} == {"True"}


@pytest.mark.parametrize("preview", [False, True])
@pytest.mark.parametrize("mocks", [Mocks, Recorder])
def test_names_namespaces_and_defaults_are_there_under_any_mocks(front, mocks, preview):
    def program():
        provider = (native if front is native else kubernetes).Provider("prod", namespace="prod")
        plain = front.Topic("orders", cluster_ref="main")
        placed = front.Topic("placed", ResourceOptions(provider=provider), cluster_ref="main", name="other")
        audit = front.BrokerTopic("audit", brokers=RIVVEN)
        return plain.name, plain.namespace, plain.config.retention_ms, placed.name, placed.namespace, audit.name

    assert run_under(mocks(), lambda: list(program()), preview=preview) == [
        "orders", "default", 604_800_000, "other", "prod", "audit",
    ]  # fmt: skip


REFUSED = {
    "Topic 't': partitions.* 0": lambda front: front.Topic("t", cluster_ref="m", partitions=0),
    "did you mean `retention_ms`": lambda front: front.BrokerTopic("t", brokers=KAFKA, config={"retension_ms": 1}),
    "TopicSet 's', topic 'b': partitions": lambda front: front.TopicSet(
        "s", brokers=RIVVEN, topics={"a": {}, "b": {"partitions": -1}}
    ),
    "WatchRule 'r': rules": lambda front: front.WatchRule("r", git_target_ref="t", rules=[]),
    "must be in this resource's own": lambda front: front.GitBranch(
        "b",
        branch="main",
        git_provider_ref=front.GitProvider(
            "p", url="https://git.example.com/a.git", secret_ref=kubernetes.core.v1.Secret("s", metadata=ELSEWHERE)
        ),
    ),
    "custom_timeouts.create is 'soon'": lambda front: front.Topic(
        "t", ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="soon")), cluster_ref="m"
    ),
    # None of these is known to the SDK before the resources are sent.
    "Topic '.' and Topic '.' declare the same": lambda front: [
        front.Topic(each, name="t", namespace=each, cluster_ref={"name": "m", "namespace": "infra"}) for each in "ab"
    ],
    "'t'.* declare the same": lambda front: [
        front.TopicSet("s", brokers=RIVVEN, topics={"t": {}}),
        BrokerTopic("t", brokers=["127.0.0.1:3", *RIVVEN], name=Output.from_input("t")),
    ],
}
ELSEWHERE = {"name": "login", "namespace": "other"}


@pytest.mark.parametrize("message", REFUSED)
def test_what_the_provider_refuses_fails_with_its_message(front, message):
    with pytest.raises(pulumi.RunError, match=message):
        run_under(Mocks(), lambda: REFUSED[message](front))


def test_one_name_in_two_places_is_no_conflict_and_neither_is_a_second_run(front):
    def program():
        for each in "ab":
            shop = pulumi.ComponentResource(
                f"acme:index:{each}", each, opts=ResourceOptions(providers=[kubernetes.Provider(each, context=each)])
            )
            front.Topic("orders", ResourceOptions(parent=shop), cluster_ref="main")
            front.BrokerTopic("orders", ResourceOptions(parent=shop), brokers=RIVVEN if each == "a" else KAFKA)

    run_under(mocks := Mocks(), program)
    run_under(mocks, program)


def test_a_secret_stays_secret_and_out_of_messages(front):
    def program():
        auth = {"username": "shop", "password": "hunter2"}
        topic = front.BrokerTopic("t", brokers=KAFKA, auth=auth, partitions=4)
        return [Output.from_input(each.is_secret()) for each in (topic.auth, topic.partitions, topic.status)]

    assert run_under(Mocks(), program) == [True, False, False]
    with pytest.raises(pulumi.RunError, match="labels") as raised:
        run_under(Mocks(), lambda: front.Topic("t", cluster_ref="m", labels={"a": Output.secret("hunter 2")}))
    assert "hunter" not in str(raised.value)


def test_a_preview_checks_what_is_known_and_creates_nothing(front):
    def program(**more):
        first = front.Topic("first", cluster_ref="main")
        return front.Topic("second", cluster_ref="main", labels={"after": first.uid}, **more).uid

    mocks = Mocks()
    assert isinstance(run_under(mocks, program, preview=True), Unknown | None)
    assert run_under(mocks, lambda: native.list_topics().names) == []
    with pytest.raises(pulumi.RunError, match="partitions"):
        run_under(mocks, lambda: program(partitions=0), preview=True)


def test_functions_and_reads_find_what_exists_and_what_was_created():
    mocks = Mocks()
    mocks.existing(Topic, "legacy", cluster_ref="main", partitions=7, labels={"team": "old"})
    mocks.existing(native.BrokerTopic, "audit", brokers=KAFKA, partitions=5, config={"retention_ms": 86_400_000})

    def program():
        created = Topic("orders", cluster_ref="main", partitions=9)
        imported = native.Topic("legacy", ResourceOptions(import_="default/legacy"), cluster_ref="main", partitions=7)
        return [
            native.get_topic_output(created.name).apply(lambda it: [it.partitions, it.ready, it.stack]),
            native.list_topics(label_selector="team=old").names,
            native.get_topic("audit", brokers=KAFKA).config.retention_ms,
            native.BrokerTopic.get("read", f"{KAFKA[0]}/audit").partitions,
            imported.status.current_partitions,
        ]

    assert run_under(mocks, program) == [[9, True, "acme/shop/dev"], ["legacy"], 86_400_000, 5, 7]
    for message, mistake in {
        "there is no RivvenTopic default/absent": lambda: native.get_topic("absent"),
        "there is no Topic 'default/absent'": lambda: native.Topic.get("read", "default/absent"),
        "listTopics: namespace": lambda: native.list_topics(namespace="Not a label"),
        "Provider 'p': namespace": lambda: native.Provider("p", namespace="Not a label"),
        "partitions": lambda: mocks.existing(Topic, "bad", cluster_ref="main", partitions=0),
        "leave out auth": lambda: mocks.existing(BrokerTopic, "bad", brokers=KAFKA, auth={}),
    }.items():
        with pytest.raises(pulumi.RunError, match=message):
            run_under(mocks, mistake)


def test_adopting_what_exists_is_guarded(front):
    def adopt(**keywords):
        mocks = Mocks()
        mocks.existing(BrokerTopic, "audit", brokers=KAFKA, partitions=5, config={"retention_ms": -1})
        return run_under(mocks, lambda: front.BrokerTopic("audit", brokers=KAFKA, **keywords).partitions)

    assert adopt(adopt=True, config={"retention_ms": -1}) == 5
    for message, keywords in {
        "Pass adopt=True": {},
        "from 5 to 2": {"adopt": True, "partitions": 2},
        "accept_loss": {"adopt": True, "config": {"retention_ms": 3_600_000}},
    }.items():
        with pytest.raises(pulumi.RunError, match=message):
            adopt(**keywords)


def test_warnings_are_kept_and_other_providers_go_to_the_users_mocks():
    def program():
        BrokerTopic("audit", brokers=RIVVEN, config={"retention_ms": 3_600_000})
        pulumi.CustomResource("cloud:index:Bucket", "bucket", {"size": 1})
        return pulumi.runtime.invoke("cloud:index:getZone", {}).value

    assert run_under(mocks := Mocks(others := Recorder()), program) == {"asked": "cloud:index:getZone"}
    assert others.inputs == {"bucket": {"size": 1}}
    assert [each.partition(": config")[0] for each in mocks.warnings] == ["BrokerTopic 'audit': not enforced"]
    with pytest.raises(pulumi.RunError, match=r"Mocks\(others="):
        run_under(Mocks(), program)


def test_the_example_of_unit_tests(tmp_path):
    for name in ("shop.py", "test_shop.py"):
        (tmp_path / name).write_text(example_code(f"unit-tests/{name}"))
    command = [sys.executable, "-m", "pytest", "--quiet", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "5 passed" in done.stdout, done.stderr) == (0, True, ""), done.stdout
