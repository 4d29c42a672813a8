"""The first tutorial, and a topic's life as the manual tells it, by the real Pulumi CLI on real Kafka."""

from pulumi_truing.testing import Mocks
from tests.docs_code import blocks
from tests.kafka.shared import ON_ONE_WORKER, unique
from tests.provider.pulumi_project import Project
from tests.sdk.mocked import run_under

pytestmark = ON_ONE_WORKER

TUTORIAL = "docs/tutorial/first-stack.md"


def test_the_readmes_program_is_valid():
    config = {"shop:billing": "its-password", "truing:brokers": "kafka://kafka-1:9092"}
    names = {}
    run_under(mocks := Mocks(), lambda: exec(blocks("README.md", "python")[0], names), config=config)
    assert ("orders" in names, mocks.warnings) == (True, [])


def test_the_tutorial_shows_the_unread_messages_and_applies_with_consent(sandbox, kafka, tmp_path):
    topic, user = unique("orders"), unique("billing")

    def ours(text):
        return text.replace('"orders"', f'"{topic}"').replace("billing", user).replace("name: shop", f"name: {topic}")

    for file, code in zip(("__main__.py", "service.py"), blocks(TUTORIAL, "python"), strict=True):
        (tmp_path / file).write_text(ours(code))
    env = {"TRUING_KAFKA": kafka.brokers[0], "TRUING_KAFKA_SASL": kafka.cluster.addresses("SASL_PLAINTEXT")[0]}
    _installing, *steps = blocks(TUTORIAL, "sh")
    _, reported, _ = (sandbox.run("bash", "-ec", ours(each), cwd=tmp_path, env=env).stdout for each in steps)
    reported = reported.replace(f"{topic}/", "shop/").replace(topic, "orders").replace(user, "billing")
    assert blocks(TUTORIAL, "text")[0] in reported, reported
    assert kafka.overrides(topic) == {"retention.ms": "86400000"}


def test_a_topic_keeps_its_message_until_it_is_retired_with_consent(sandbox, kafka, name, tmp_path):
    env = {"TRUING_KAFKA": ",".join(kafka.brokers)}
    old, new = (Project(sandbox, tmp_path / each, name, env=env) for each in ("old", "new"))
    programs = [each.replace('"orders"', "NS") for each in blocks("docs/tasks/rename-and-retire.md", "python")]
    *within_the_stack, adopting = programs
    old.write("BrokerTopic(NS, partitions=3)").up()
    kafka.produce(name)
    for program in (*within_the_stack, ""):
        old.write(program).up()
    new.write(adopting).up()
    assert "To delete it with its data" in new.write("").up(fails=True)
    assert kafka.messages(name) == [b"message"]
    new.up(env={"TRUING_ALLOW_DATA_LOSS": name})
    assert kafka.overrides(name) is None
