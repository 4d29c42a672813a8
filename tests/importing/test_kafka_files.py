"""Terraform's state and Strimzi's manifests, as people save them."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.docs_code import ROOT, blocks
from tests.importing.importer import declared, run
from tests.importing.kafka_files import (
    PASSWORD,
    as_stream,
    estate_of,
    strimzi_object,
    strimzi_objects,
    terraform_resources,
    terraform_state,
)
from truing.brokers.acls import Binding, Resource
from truing.brokers.teams import Team, tools_of
from truing_cli.commands.import_ import command

# OpenTofu 1.11.5 wrote these, with the provider Mongey/kafka, for a real broker. The registry's host is replaced.
STATE, SHOWN = (Path(__file__).with_name("opentofu") / name for name in ("terraform.tfstate", "show.json"))
ESTATE = estate_of(["shop", "billing"], 5, 30)
OBJECTS = list(strimzi_objects(ESTATE))


def from_state(*resources, args=(), **options):
    return run("-", *args, stdin=json.dumps(terraform_state(resources)), **options)


def tf_topic(name, **more):
    return "kafka_topic", {"name": name, "partitions": 1, "replication_factor": 1} | more


def test_real_state_gives_the_whole_program():
    results = [run(each, "--set") for each in (STATE, SHOWN, STATE.parent)]
    assert {each.stdout for each in results} == {(ROOT / "tests/importing/expected/terraform.txt").read_text()}
    for each in results:
        assert PASSWORD not in each.output
        assert (
            "left out 1 quota of a client id or an address, which Truing does not manage: client-id=batch"
            in each.stderr
        )
        assert "left out 1 resource of another provider: terraform_data (1)" in each.stderr
        assert "--passwords and set each in the stack's config: User:billing" in each.stderr


def test_passwords_come_from_the_stacks_config():
    result = run(STATE, "--passwords")
    user = declared(result.stdout)["KafkaUser", "billing"]
    assert (user["password"], user["mechanism"]) == ("<config.require_secret('billing_password')>", "SCRAM-SHA-512")
    assert "pulumi config set --secret billing_password" in result.stderr and PASSWORD not in result.output


SAVED = {
    "with a mark": lambda text: text.encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with no last line break": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=list(SAVED))
def test_both_sources_read_alike_however_they_were_saved(saved):
    state = terraform_state(terraform_resources(ESTATE))
    older = [each | {"apiVersion": "kafka.strimzi.io/v1beta2", "status": {"conditions": []}} for each in OBJECTS]
    texts = [
        json.dumps(state, indent=2),
        json.dumps(state, indent="\t", sort_keys=True),
        yaml.safe_dump_all(OBJECTS) + "---\n",
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": older[::-1]}),
        as_stream(OBJECTS * 2),
    ]
    (program,) = {run("-", "--only=brokers", "--passwords", stdin=saved(text)).stdout for text in texts}
    found = declared(program)
    assert found["KafkaUser", "shop.svc1"]["streams_app"] == "shop.app"
    assert found["KafkaUser", "shop-tls"]["principal"] == "User:CN=shop.tls"
    assert ("BrokerTopic", "shop.T_t1") in found


@pytest.mark.parametrize("file", [STATE, SHOWN])
def test_state_that_is_cut_short_anywhere_says_so(file):
    text = file.read_text().rstrip()
    for end in [*range(1, len(text), len(text) // 40), len(text) - 1]:
        error = run("-", stdin=text[:end], fails=True).stderr
        assert "cut short" in error and PASSWORD not in error, (end, error)


def test_manifests_that_are_cut_short_say_so():
    user = yaml.safe_dump(OBJECTS[-1], sort_keys=False)
    listed = yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS[:2]})
    cuts = [user[: user.index(words)] for words in ("Kafka", "metadata", "spec", "acls", "operations", "pic\n")]
    for text in (*(yaml.safe_dump(OBJECTS[0]) + "---\n" + each for each in cuts), listed[: listed.index("kind: List")]):
        assert "cut short" in run("-", "--set", stdin=text, fails=True).stderr, text


_ACL = next(each for each in terraform_resources(ESTATE) if each[0] == "kafka_acl")
UNUSABLE = {
    "main.tf": ("", "Give its state: terraform.tfstate"),
    "main.tf.json": ("{}", "terraform show -json"),
    "shown.txt": ('# kafka_topic.a:\nresource "kafka_topic" "a" {\n  name = "a"\n}\n', "Give its state"),
    "empty.tfstate": ("", "it is empty"),
    "old.tfstate": ('{"version": 3, "terraform_version": "0.11.14", "modules": []}', "of version 3"),
    "new.tfstate": ('{"version": 5, "lineage": "a", "resources": []}', "of version 5"),
    "new.json": ('{"format_version": "2.0", "values": {}}', "format_version is 2.0"),
    "plan.json": ('{"format_version": "1.2", "planned_values": {}}', "it is a plan"),
    "locked.tfstate": ('{"serial": 1, "lineage": "a", "encrypted_data": "a"}', "encrypted"),
    "backend.tfstate": ('{"version": 3, "backend": {"type": "s3"}}', "where Terraform keeps the state"),
    "schema.tfstate": (json.dumps(terraform_state([_ACL])).replace('a_version": 1', 'a_version": 2'), "version 2"),
    "v2.yaml": (json.dumps(OBJECTS[0] | {"apiVersion": "kafka.strimzi.io/v2"}), "of the version 'v2'"),
    "kind.yaml": (json.dumps(strimzi_object("Kafkauser", "a", {})), "did you mean KafkaUser?"),
    "typo.yaml": (json.dumps(strimzi_object("KafkaTopic", "a", {"replica": 3})), "unknown field `replica`"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(tmp_path, name):
    text, words = UNUSABLE[name]
    (tmp_path / name).write_text(text)
    error = run(tmp_path / name, "--set", fails=True).stderr
    assert name in error and words in error


def test_a_folder_of_terraforms_files_needs_its_state(tmp_path):
    (tmp_path / "main.tf").touch()
    assert "Give its state" in run(tmp_path, fails=True).stderr


def test_all_that_is_left_out_is_counted_and_named_and_stops_nothing():
    tools = ["a.app-store-changelog", "a.connect-offsets", "a.checkpoints.internal.x-repartition"]
    odd = [
        tf_topic("a.bad name"),
        tf_topic("a.twice"),
        tf_topic("a.twice", partitions=2),
        tf_topic("a.x", partitions="?"),
    ]
    grant = _ACL[1] | {"acl_principal": "User:a", "resource_type": "Topic", "resource_name": "a.kept"}
    grant |= {"acl_permission_type": "Allow"}
    acls = [grant, grant | {"acl_operation": "Any"}, grant | {"resource_name": "b.other"}]
    acls += [grant | {"resource_name": "b.other", "acl_principal": "User:b"}]
    resources = [*map(tf_topic, ["a.kept", "b.other", *tools]), *odd, *(("kafka_acl", each) for each in acls)]
    result = from_state(*resources, args=["--prefix", "a."])
    assert list(declared(result.stdout)) == [("BrokerTopic", "a.kept"), ("KafkaUser", "a")]
    for words in (
        "1 topic outside the prefixes: b.other",
        f"2 topics of Kafka Streams: {tools[0]}, {tools[2]}",
        "1 topic of Kafka Connect: a.connect-offsets",
        "1 topic that a BrokerTopic cannot declare: a.bad name (",
        "1 topic that the files give in more than one form: a.twice",
        "kafka_topic.r8 (Expected `int`, got `str`",
        "1 ACL that a KafkaUser cannot declare: 'Allow Any on topic a.kept",
        "1 ACL of its users on what is outside the prefixes: '",
        "1 ACL outside the prefixes: 1 of User:b",
        "declared on the brokers: 1 topic and 1 user, with 1 ACL",
    ):
        assert words in result.stderr
    assert list(declared(from_state(*resources, args=["--prefix", tools[0]]).stdout)) == [("BrokerTopic", tools[0])]


def test_tools_topics_are_told_from_names_that_only_look_alike():
    own = ["device.heartbeats", "heartbeats", "order-status", "app-config", "disconnect-status", "eu.orders"]
    assert tools_of(own) == {}
    workers = ["w-offsets", "w-configs", "w-status"]
    mirrored = ["eu.checkpoints.internal", "mm2-offset-syncs.eu.internal"]
    assert tools_of(own + workers + mirrored) == dict.fromkeys(workers, "Kafka Connect") | dict.fromkeys(
        [*mirrored, "heartbeats", "eu.orders"], "MirrorMaker"
    )


def test_each_acl_is_one_teams():
    teams = Team(("shop.",)), Team(("billing.",))
    assert {sum(team.has_acl(each) for team in teams) for each in ESTATE.bindings} == {1}


def test_a_set_has_a_default_only_where_every_topic_has_the_key():
    usual = {"retention.ms": "1000", "segment.ms": "5000"}
    topics = [tf_topic("a", config=usual), tf_topic("b", config=usual, replication_factor=-1)]
    topics += [tf_topic("c", partitions=9, config={"retention.ms": "2000"})]
    (found,) = declared(from_state(*topics, args=["--set", "--brokers", "127.0.0.1:1"]).stdout).values()
    assert found["defaults"] == {"partitions": 1, "config": {"retention_ms": 1000}}
    assert found["topics"] == {
        "a": {"replication_factor": 1, "config": {"custom": {"segment.ms": "5000"}}},
        "b": {"config": {"custom": {"segment.ms": "5000"}}},
        "c": {"partitions": 9, "replication_factor": 1, "config": {"retention_ms": 2000}},
    }
    assert found["brokers"] == "<kafka_brokers>"


def test_files_of_two_clusters_need_a_choice():
    manifests = as_stream(strimzi_object("KafkaTopic", each, {}, cluster=each) for each in ("dev", "prod"))
    states = as_stream(terraform_state([tf_topic(each)], alias=each) for each in ("dev", "prod"))
    for text in (manifests, states):
        assert "choose --cluster from dev, prod" in run("-", "--only=brokers", stdin=text, fails=True).stderr
        assert "no cluster test" in run("-", "--only=brokers", "--cluster=test", stdin=text, fails=True).stderr
        result = run("-", "--only=brokers", "--cluster=prod", stdin=text)
        assert (
            list(declared(result.stdout)) == [("BrokerTopic", "prod")] and "left out the cluster dev" in result.stderr
        )


def test_strimzis_topics_stay_objects_unless_an_option_moves_them():
    def types(*args):
        return {type_ for type_, _ in declared(run("-", *args, stdin=as_stream(OBJECTS)).stdout)}

    assert types() == {"KafkaTopic", "KafkaUser"}
    assert types("--only=kubernetes", "--prefix=shop.") == {"KafkaTopic"}
    assert types("--only=brokers") == types("--prefix=shop.") == {"BrokerTopic", "KafkaUser"}


def test_each_acl_that_a_declared_user_loses_is_spelt_out_and_prefixes_may_have_commas():
    grant = _ACL[1] | {"acl_principal": "User:shop-api", "acl_permission_type": "Allow", "acl_operation": "Read"}
    places = ("Topic", "shop.a"), ("Group", "shop-api")
    acls = [("kafka_acl", grant | {"resource_type": type_, "resource_name": name}) for type_, name in places]
    assert "'Allow Read on group shop-api" in from_state(*acls, args=["--prefix=shop."]).stderr
    assert "left out" not in from_state(*acls, args=["--prefix=shop.,shop-"]).stderr


@pytest.mark.parametrize(("pattern", "reaches"), [("bill*", True), ("*", True), ("bill", False), ("shop.*", False)])
def test_an_acl_reaches_a_team_by_a_shorter_prefix(pattern, reaches):
    assert Team(("billing.",)).is_reached_by(Binding("User:eve", Resource.written("Topic", pattern), "Read")) is reaches


def test_the_manuals_commands_import_one_teams_names():
    commands = re.findall(r"truing import (.*) >", blocks("docs/tasks/import.md", "sh")[0])
    from_terraform, from_strimzi, live = map(str.split, commands)
    assert '"billing.invoices"' in run(*from_terraform, stdin=SHOWN.read_text()).stdout
    program = run(*from_strimzi, stdin=as_stream(OBJECTS)).stdout
    assert ('"billing.t0"' in program, '"shop.t0"' in program) == (True, False)
    assert command.make_context("import", live).params["prefixes"] == ("billing.",)
