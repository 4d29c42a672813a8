"""The demo's first part: services are onboarded on Kafka, and an edit would drop what one has yet to read."""

import itertools
import secrets
import time

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import TopicAuthorizationFailedError

from truing.errors import TruingError
from truing.testing.kafka import KafkaCluster
from truing_cli.demo.stage import Stage

_PROGRAM = """\
import pulumi
from pulumi_truing import BrokerTopic, KafkaUser

DAY, secret = 86_400_000, pulumi.Config().require_secret
orders = BrokerTopic("orders", partitions=3, config={"retention_ms": 7 * DAY})
KafkaUser("checkout", password=secret("checkout"), produces=[orders])
KafkaUser("billing", password=secret("billing"), consumes=[orders],
          groups=["billing"])
"""
# Billing reads less than the old orders of one partition, so the report is the same whichever comes first.
_HOURS, _READ = 120, 30
_PATIENCE = 60


def play(stage: Stage, kafka: KafkaCluster) -> None:
    stage.open_project("shop", TRUING_KAFKA=",".join(kafka.addresses()))
    checkout, billing = (_login(stage, kafka, user) for user in ("checkout", "billing"))

    stage.scene("Onboard two services on a Kafka cluster that denies by default")
    stage.write_program(_PROGRAM)
    stage.run("pulumi up --yes --skip-preview")
    stage.say("Each service now logs in with its own password, using the kafka-python client.")
    stage.say(f"  checkout wrote {_produce(checkout, _HOURS)} orders, dated one for each hour of the last five days.")
    stage.say(f"  billing read {_consume(billing)} of them, committed its offsets, and stopped.")
    try:
        _produce(billing, 1)
    except TopicAuthorizationFailedError as error:
        stage.say(f"  billing tried to write one, and Kafka answered {error.message}.")
    else:
        raise TruingError("the demo stopped: billing could write to a topic that it may only read")

    stage.scene("A pull request shortens the retention. Its report says who loses what")
    stage.write_program(_PROGRAM.replace("7 * DAY", "1 * DAY"))
    stage.run("truing preview")

    stage.scene("If it is merged anyway, Pulumi refuses it until the program consents")
    stage.run("pulumi up --yes --skip-preview", fails_with="accept_loss")


def _login(stage: Stage, kafka: KafkaCluster, user: str) -> dict[str, object]:
    """Gives the stack a password for the user, and returns a client's settings."""
    password = secrets.token_hex(16)
    stage.quietly(f"pulumi config set --secret {user} {password}")
    return {
        "bootstrap_servers": [each.removeprefix("kafka://") for each in kafka.addresses("SASL_PLAINTEXT")],
        "security_protocol": "SASL_PLAINTEXT",
        "sasl_mechanism": "SCRAM-SHA-512",
        "sasl_plain_username": user,
        "sasl_plain_password": password,
    }


def _produce(login: dict[str, object], hours: int) -> int:
    """On the half hour, so that none crosses a day's age while the demo runs."""
    times = [int((time.time() - (hour - 0.5) * 3600) * 1000) for hour in range(hours, 0, -1)]
    with KafkaProducer(**login, enable_idempotence=False) as producer:
        sent = [producer.send("orders", b"an order", partition=n % 3, timestamp_ms=at) for n, at in enumerate(times)]
        return len([each.get(_PATIENCE) for each in sent])


def _consume(login: dict[str, object]) -> int:
    settings = {"auto_offset_reset": "earliest", "enable_auto_commit": False, "consumer_timeout_ms": _PATIENCE * 1000}
    with KafkaConsumer("orders", group_id="billing", **login, **settings) as consumer:
        read = list(itertools.islice(consumer, _READ))
        consumer.commit()
    return len(read)
