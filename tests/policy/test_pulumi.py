"""The example pack, run by the real Pulumi CLI over programs for real Kafka."""

import pytest

from pulumi_truing.report import text
from tests.docs_code import ROOT, blocks
from tests.kafka.shared import ON_ONE_WORKER, shared_kafka, unique
from tests.provider.pulumi_project import FRONTS, Project

pytestmark = ON_ONE_WORKER
PACK = f"--policy-pack={ROOT / 'examples' / 'policy-pack'}"


@pytest.mark.parametrize("front", FRONTS.values(), ids=list(FRONTS))
@pytest.mark.either_front
def test_a_violation_is_a_refusal_in_the_report_and_stops_a_plain_up(sandbox, request, tmp_path, front):
    kafka, name = shared_kafka(request.config), f"a.{unique()}"
    project = Project(sandbox, tmp_path / "project", name, front=front, env={"TRUING_KAFKA": ",".join(kafka.brokers)})
    (config := tmp_path / "policy.json").write_text(
        blocks("docs/tasks/policies.md", "json")[0].replace("billing/*", f"{project.name}/*").replace("billing.", "a.")
    )
    options = PACK, f"--policy-pack-config={config}"
    topics = 'TopicSet("set", defaults={"partitions": 1}, topics={f"{NS}.ok": {}, f"{NS}.state": %s})\n'
    project.write(topics % "{}").up()

    project.write(
        topics % "{}"
        + 'BrokerTopic("TEST_tmp", partitions=51, replication_factor=1, config={"retention.ms": "-1"})\n'
        + 'KafkaUser(NS, password="hunter2-hunter2", produces=[f"{NS}.ok"])'
    )
    plan = project.truing("up", *options, exits=2)
    assert (plan.verdict, plan.errors) == ("refused", ())
    entries = {each.name: each for each in plan.entries}
    assert {key: each.risk == "refused" for key, each in entries.items()} == {
        "TEST_tmp": True,
        f"{name}.state": True,
        name: False,
    }
    told = entries["TEST_tmp"]
    assert "    - Policy partitions: partitions is 51, and must be at most 50.\n" in text(plan)
    assert all(f"Policy {each}: " in told.reason for each in ("topic-names", "prefixes", "partitions"))
    assert "must be at most 50" in told.reason and "retention_ms is unlimited" in told.warnings[-1]
    assert entries[f"{name}.state"].reason.startswith(
        "It does not change, but breaks a policy as it is. Policy compacted"
    )
    assert "Policy producers-have-quotas: it writes, and has no quota." in entries[name].warnings

    late = 'BrokerTopic(f"{NS}.late", partitions=BrokerTopic(f"{NS}.first").uid.apply(lambda _: 51))'
    project.write(topics % '{"config": {"cleanup_policy": "compact"}}' + late)
    assert "partitions is 51, and must be at most 50" in project.up(*options, fails=True)
    assert kafka.overrides(f"{name}.late") is kafka.overrides("TEST_tmp") is None

    config.write_text('{"partition": {"max": 5}}')
    assert "names a policy that the pack lacks" in project.truing("preview", *options, exits=1).errors[0]
