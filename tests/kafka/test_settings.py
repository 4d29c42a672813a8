"""The judgements of topic settings, against what a real broker describes."""

from tests.kafka.shared import ON_ONE_WORKER
from truing.brokers.kafka.settings import THROTTLES
from truing.brokers.planning import inherited_settings
from truing.kinds.inheriting_topic import inheriting_changes
from truing.kinds.topic_settings import KAFKA_SETTINGS

pytestmark = ON_ONE_WORKER

NOT_DESCRIBED = {
    "internal.segment.bytes",
    "message.downconversion.enable",
    "message.format.version",
    "message.timestamp.difference.max.ms",
}


async def test_each_setting_that_kafka_describes_has_a_judgement(kafka, client, name):
    kafka.create(name)
    described = (await client.describe(name)).inherited.keys() | set(THROTTLES)
    assert described == KAFKA_SETTINGS - NOT_DESCRIBED


async def test_the_value_behind_each_override_is_the_one_that_a_topic_inherits(kafka, client, name):
    kafka.create(name)
    inherited = (await client.describe(name)).inherited
    own = {key: value for key, value in inherited.items() if not key.startswith("remote.")}
    kafka.create(f"{name}-pinned", config=own)
    assert (await client.describe(f"{name}-pinned")).inherited == inherited


async def test_removing_a_key_is_judged_against_the_clusters_value(kafka, client, name):
    custom = {"min.compaction.lag.ms": "60000", "delete.retention.ms": "1000"}
    kafka.create(name, config=custom)
    found = inheriting_changes({"config": {"custom": custom}}, {}, inherited_settings(await client.describe(name)))
    assert {change.path[-1]: (change.new, change.risk) for change in found} == {
        "min.compaction.lag.ms": ("0", "data-loss"),
        "delete.retention.ms": ("86400000", "safe"),
    }
