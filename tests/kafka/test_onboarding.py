"""Users by the real Pulumi CLI, on three real brokers that deny by default, and judged by real clients."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from tests.docs_code import blocks
from tests.kafka.shared import ON_ONE_WORKER, unique
from tests.provider.pulumi_project import FRONTS, Project
from truing.testing.java import Maven, java
from truing.testing.kafka_jars import VERSION, kafka_jars
from truing.testing.waiting import eventually

pytestmark = ON_ONE_WORKER

PASSWORD = "billing-secret"


@pytest.fixture
def project_on(sandbox, name, tmp_path):
    return lambda front, **env: Project(sandbox, tmp_path / "project", name, front=FRONTS[front], env=env)


def client_properties(closed, user):
    example = blocks("docs/tasks/connect.md", "properties")[0]
    servers = f"bootstrap.servers={closed.settings(user)['bootstrap.servers']}\n"
    text = servers + example.partition("\n")[2].replace("SASL_SSL", "SASL_PLAINTEXT")
    return text.replace("deployer", user).replace("its-password", f"{user}-secret")


@contextlib.contextmanager
def streams_application(closed, folder, source, sink):
    fetch = ["org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"]
    fetch += [f"-Dartifact=org.apache.kafka:kafka-streams:{VERSION}", f"-DoutputDirectory={folder}"]
    Maven().run(*fetch, cwd=folder)
    settings = ["application.id=billing-app", "processing.guarantee=exactly_once_v2", f"state.dir={folder}"]
    (file := folder / "streams.properties").write_text("\n".join([client_properties(closed, "billing"), *settings]))
    argv = [java(compiler=True), "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    argv += ["-cp", f"{kafka_jars()}/*:{folder}/*", Path(__file__).with_name("Counting.java"), file, source, sink]
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as process:
        yield process
    assert process.returncode == 0


def error_of(work):
    from confluent_kafka import KafkaException

    with pytest.raises(KafkaException) as raised:
        work()
    return raised.value.args[0].name()


def test_one_up_of_the_manuals_program_lets_a_service_work_and_do_nothing_else(closed, project_on, name, tmp_path):
    from confluent_kafka import Consumer, Producer
    from confluent_kafka.admin import AdminClient, NewTopic

    closed.create(name)
    closed.grant(f"{name}-theirs", "User:billing", "READ")
    project = project_on("dynamic", TRUING_KAFKA_PROPERTIES=client_properties(closed, "admin"))
    project.pulumi("config", "set", "--secret", "billing", PASSWORD)
    assert "warning" not in project.write(blocks("docs/tasks/users.md", "python")[0]).up()
    assert "-secret" not in project.state_text()
    closed.produce("orders")

    def reading(group, topic):
        consumer = Consumer(closed.settings("billing") | {"group.id": group, "auto.offset.reset": "earliest"})
        consumer.subscribe([topic])
        return contextlib.closing(consumer)

    assert closed.produce("invoices.eu", user="billing") == set()
    with reading("billing", "orders") as consumer:
        assert consumer.poll(60).value() == b"message"
        producer = Producer(closed.settings("billing", None, "SCRAM-SHA-512") | {"transactional.id": "billing-tx-1"})
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce("invoices.eu", b"in a transaction")
        producer.send_offsets_to_transaction(
            consumer.position(consumer.assignment()), consumer.consumer_group_metadata()
        )
        producer.commit_transaction(60)
    with streams_application(closed, tmp_path, "orders", "invoices.eu") as streams:
        eventually(lambda: streams.poll() or b"counted" in closed.messages("invoices.eu"), timeout=120)
    assert sorted(closed.messages("invoices.eu")) == [b"counted", b"in a transaction", b"message"]
    assert len(closed.messages("billing-app-counts-changelog")) == 1

    admin, on_topic = AdminClient(closed.settings("billing")), "TOPIC_AUTHORIZATION_FAILED"
    assert closed.produce("orders", user="billing") == closed.produce(name, user="billing") == {on_topic}
    for group, topic, error in (
        ("billing", "invoices.eu", on_topic),
        ("other", "orders", "GROUP_AUTHORIZATION_FAILED"),
    ):
        with reading(group, topic) as consumer:
            assert consumer.poll(60).error().name() == error
    stranger = Producer(closed.settings("billing") | {"transactional.id": "other"})
    assert error_of(lambda: stranger.init_transactions(60)) == "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"
    assert error_of(admin.create_topics([NewTopic("invoices.us")])["invoices.us"].result) == on_topic
    assert error_of(admin.delete_topics(["orders"])["orders"].result) == on_topic

    project.destroy(env={"TRUING_ALLOW_DATA_LOSS": "orders,invoices.eu"})
    assert (closed.grants_of("User:billing"), closed.mechanisms("billing")) == ({f"READ TOPIC {name}-theirs"}, set())


def test_the_report_tells_who_gains_and_loses_and_what_is_copied(closed, project_on, name):
    from pulumi_truing.report import text

    program = """
        readers = [{{"principal": f"User:CN={{NS}}-{{n}}", "operations": ["Describe"]}} for n in range({})]
        orders = BrokerTopic("orders", name=NS, acls=readers, acl_ownership="shared", replication_factor={})
        {}
    """.format
    users = """KafkaUser("svc", name=NS, password="p", groups=[NS], consumes=[orders], produces=[orders.name, "a"])
        KafkaUser("rest", name=NS + "-rest", groups=["g"], quota={"producer_byte_rate": 5})
        BrokerTopic("audit", name=NS + "-a", acls=[{"principal": "User:CN=rep", "operations": ["Write"]}])"""
    project = project_on("native")
    project.pulumi("config", "set", "truing:brokers", ",".join(closed.brokers))
    project.write(program(12, 1, users)).up()
    closed.produce(name, [0] * 100)

    users = """KafkaUser("svc", name=NS, password="p", groups=[NS], produces=["audit"])
        KafkaUser("moved", name=NS, produces=["a"])
        BrokerTopic("audit", name=NS + "-a")
        KafkaUser("rep", principal="User:CN=rep", produces=[NS + "-a"])
        KafkaUser("all", principal="User:*", consumes=[NS + "x"])"""
    with closed.consuming(name, name):
        plan = project.write(program(13, 3, users)).truing("preview", "--fail-on=access-loss", exits=2)
    entries, told = {each.resource: each for each in plan.entries}, text(plan).replace(name, "N")
    assert {key for key, each in entries.items() if each.risk != "caution"} == {"moved", "audit", "rep"}, told
    for words in (
        "User:CN=N-12 gains Describe.",
        "The brokers copy 2 new replicas, about ",
        "consumes: removed N. It may no longer read there.",
        "User:N loses Read, Write on the topic N. It gains Write on the topic audit. ⚠ It may be reading now, in the "
        "group N. ⚠ It may be writing now: the last message there is dated 20",
        "User:N-rest loses Read on the group g. No group of its is reading there now.",
        "It removes 1 of its ACLs and its quota.",
        "Everyone gains Read on the topic Nx.",
    ):
        assert words in told
    assert "CN=N-11" not in told and "A principal loses" not in told and ",kafka:" not in told
    assert 0 < entries["orders"].impact.moving_bytes < 20_000

    project.truing("up", project.approve(plan))
    assert closed.grants_of(f"User:{name}") == {f"READ GROUP {name}", "WRITE TOPIC a", "WRITE TOPIC audit"}
    closed.revoke(f"User:{name}", "READ")
    closed.grant("aud", f"User:{name}", "WRITE", "DENY", "PREFIXED")
    (entry,) = (plan := project.truing("drift")).entries
    assert "'Deny Write on topic aud*" in text(plan)
    assert (entry.resource, [each.path for each in entry.changes]) == ("svc", ["groups"])
    closed.revoke("User:*")


def test_a_deletion_names_share_groups_and_what_is_unread(closed, project_on, name):
    from confluent_kafka import ShareConsumer

    project = project_on("dynamic", TRUING_KAFKA=",".join(closed.brokers))
    project.write("BrokerTopic(NS, allow_data_loss=True)").up()
    closed.commit(behind := unique("behind"), name, {0: 0})
    consumer = ShareConsumer(closed.settings() | {"group.id": (sharing := unique("share"))})
    with contextlib.closing(consumer):
        consumer.subscribe([name])
        eventually(lambda: closed.produce(name) or consumer.poll(0.5))
        (entry,) = project.write("").truing("preview", "--fail-on=unread", exits=2).entries
    assert (entry.impact.active_groups, entry.impact.last_write is not None) == ((sharing,), True)
    assert [(each.group, each.messages) for each in entry.impact.unread] == [(behind, entry.impact.messages)]
    assert "share groups" in entry.impact.unchecked[0]
