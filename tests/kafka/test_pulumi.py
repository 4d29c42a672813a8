"""The whole way: the real Pulumi CLI and `truing`'s reports, on real Kafka."""

import json
import time

import pytest

from tests.docs_code import blocks
from tests.kafka.shared import HOUR, ON_ONE_WORKER, PARTITIONS, REPLICAS, RETENTION_MS, unique
from tests.provider.pulumi_project import FRONTS, Project
from truing.testing.waiting import eventually

pytestmark = ON_ONE_WORKER


@pytest.fixture
def project_on(sandbox, kafka, name, tmp_path):
    env = {"KAFKA": ",".join(kafka.brokers)}
    return lambda front: Project(sandbox, tmp_path / "project", name, front=front, env=env)


def truing(project, *args):
    """The report as a plan, and as each of its texts."""
    from pulumi_truing.automation import Plan
    from pulumi_truing.report import markdown, text

    argv = ["truing", *args, "--stack=dev", "--format=json"]
    done = project.sandbox.run(*argv, cwd=project.folder, env=project.env, check=False)
    assert done.returncode in (0, 2), done.stdout + done.stderr
    plan = Plan.from_json(done.stdout)
    return plan, text(plan), markdown(plan)


@pytest.mark.parametrize("front", FRONTS.values(), ids=list(FRONTS))
@pytest.mark.either_front
def test_a_denied_principal_cannot_produce_until_up_changes_the_acl(kafka, project_on, name, front):
    program = """
        acls = [
            {"principal": "User:*", "operations": ["Write"]},
            {"principal": "User:%s", "operations": ["Write"], "permission_type": "Deny"},
        ]
        topic = BrokerTopic("orders", name=NS, brokers=os.environ["KAFKA"].split(","), acls=acls)
        TopicSet("more", brokers=os.environ["KAFKA"].split(","), topics={f"{NS}-more": {"acls": acls}})
        pulumi.export("seen", [topic.partitions, topic.replication_factor, topic.config.retention_ms])
        pulumi.export("replicas", topic.status.apply(lambda status: [each.replicas for each in status.partitions]))
    """
    project = project_on(front)
    project.write(program % "alice").up()
    assert project.outputs() == {"seen": [PARTITIONS, REPLICAS, RETENTION_MS], "replicas": kafka.layout(name)[1]}
    topics, denied = (name, f"{name}-more"), {"TOPIC_AUTHORIZATION_FAILED"}
    for each in topics:
        eventually(lambda each=each: kafka.produce(each, user="alice") == denied)
        assert kafka.produce(each, user="bob") == set()

    project.write(program % "bob").up()
    for each in topics:
        eventually(lambda each=each: kafka.produce(each, user="alice") == set())
        eventually(lambda each=each: kafka.produce(each, user="bob") == denied)


def test_the_report_counts_what_expires_and_drift_lists_what_is_undeclared(kafka, project_on, name):
    program = """
        on = {"brokers": os.environ["KAFKA"].split(","), "allow_data_loss": True}
        BrokerTopic("orders", name=NS, partitions=2, **on, %s)
        TopicSet("more", **on, defaults={"partitions": 1}, topics={f"{NS}-{key}": entry for key, entry in %s.items()})
    """
    guarded = {"acls": [{"principal": "User:alice", "operations": ["Read", "Write"]}]}
    project = project_on("pulumi_truing")
    project.write(program % ("", {"doomed": {}, "guarded": guarded})).up()

    now = int(time.time() * 1000)
    ages = {0: [50, 30, 25, 23, 1], 1: [48, 2]}
    for partition, hours in ages.items():
        assert not kafka.produce(name, [now - age * HOUR for age in hours], partition=partition)
    done, behind, active = unique("done"), unique("behind"), unique("active")
    kafka.commit(done, name, {0: 3, 1: 2})
    kafka.commit(behind, name, {0: 1, 1: 1})
    kafka.grant(f"{name}-guard", "User:alice", "READ", pattern="PREFIXED")

    project.write(program % (f'config={{"retention_ms": {24 * HOUR}}}', {"guarded": {"acls": []}}))
    with kafka.consuming(active, f"{name}-doomed"):
        plan, text, markdown = truing(project, "preview")
    impacts = {entry.name.removeprefix(name): entry.impact for entry in plan.entries}
    assert impacts[""].expiring == sum(age > 24 for hours in ages.values() for age in hours) == 4
    assert [(each.group, each.messages) for each in impacts[""].unread] == [(behind, 2)]
    assert impacts["-doomed"].active_groups == (active,)
    assert [(each.principal, each.operations) for each in impacts["-guarded"].losing_access] == [
        ("User:alice", ("Write",))
    ]
    for words in ("3 days → 1 day", "4 messages are past the new retention", f"{behind} has yet to read 2."):
        assert words in text
    assert "`User:alice` loses Write. No message is there." in markdown
    assert f"Consuming from it now: `{active}`" in markdown

    kafka.configure(name, "retention.ms", str(HOUR))
    kafka.create(stray := f"0-{name}")
    plan, text, markdown = truing(project, "drift")
    ((change,),) = (entry.changes for entry in plan.entries)
    assert (change.old, change.new, change.risk) == (RETENTION_MS, HOUR, "data-loss")
    (undeclared,) = plan.undeclared
    assert undeclared.cluster == kafka.cluster.cluster_id
    assert [each for each in undeclared.topics if name in each or each.startswith("_")] == [stray]
    assert stray in text
    assert stray in markdown
    assert json.loads(plan.to_json())["verdict"] == "data-loss"


def test_the_manuals_program_runs(kafka, project_on):
    project = project_on("pulumi_truing")
    project.env["TRUING_KAFKA"] = project.env["KAFKA"]
    project.write(blocks("docs/tasks/topics.md", "python")[0]).up()
    assert kafka.overrides("orders") == {"retention.ms": "86400000", "segment.ms": "3600000"}
    project.destroy()
    assert [kafka.overrides(each) for each in ("orders", "clicks", "views")] == [None] * 3


def test_the_native_front_imports_a_topic_and_a_user_by_their_ids(kafka, project_on, name):
    kafka.create(name, 2, config={"retention.ms": str(HOUR)})
    kafka.grant(f"{name}-out", f"User:{name}", "WRITE")
    program = f"""
        brokers = os.environ["KAFKA"].split(",")
        by_id = ResourceOptions(import_=f"{{os.environ['KAFKA']}}/{{NS}}")
        BrokerTopic("orders", by_id, name=NS, brokers=brokers, partitions=2, config={{"retention_ms": {HOUR}}})
        KafkaUser("svc", by_id, name=NS, brokers=brokers, produces=[NS + "-out"])
    """
    project = project_on("pulumi_truing.native").write(program)
    assert "2 imported" in project.up()
    assert kafka.overrides(name) == {"retention.ms": str(HOUR)}
    project.destroy(env={"TRUING_ALLOW_DATA_LOSS": name})
    assert (kafka.overrides(name), kafka.grants_of(f"User:{name}")) == (None, set())
