"""What the real CLI stores of a topic and of a wide set, and what a program and a preview still get from that."""

import json

import pytest

from tests.kafka.shared import ON_ONE_WORKER
from tests.provider.pulumi_project import FRONTS, Project
from truing_provider.lifecycle.wide_maps import WIDE

pytestmark = ON_ONE_WORKER

PROGRAM = f"""
    on = {{"brokers": os.environ["KAFKA"].split(",")[:1]}}
    BrokerTopic("orders", name=NS, **on, partitions=3, replication_factor=1)
    topics = {{f"{{NS}}-{{n}}": {{}} for n in range({WIDE})}} | {{f"{{NS}}-last": {{"partitions": %d}}}}
    wide = TopicSet("wide", **on, defaults={{"partitions": 1, "replication_factor": 1}}, topics=topics)
    pulumi.export("entry", wide.topics.apply(lambda found: [len(found), found[f"{{NS}}-last"].partitions]))
    pulumi.export("layout", wide.status.apply(lambda found: [it.partition for it in found.partitions[f"{{NS}}-last"]]))
"""


@pytest.mark.parametrize("front", FRONTS.values(), ids=list(FRONTS))
@pytest.mark.either_front
def test_state_is_small_and_the_outputs_are_whole(sandbox, kafka, name, tmp_path, front):
    project = Project(sandbox, tmp_path, name, front=front, env={"KAFKA": ",".join(kafka.brokers)})
    project.write(PROGRAM % 2).up()
    assert project.outputs() == {"entry": [WIDE + 1, 2], "layout": [0, 1]}
    topic, wide = (project.resources()[each] for each in ("orders", "wide"))
    assert len(json.dumps(topic, separators=(",", ":"))) <= 2000
    assert topic["sourcePosition"].startswith("project:///__main__.py#")
    stored = wide["outputs"]
    for each in (stored["topics"], stored["status"]["partitions"], stored["__members"]["uids"]):
        assert len(json.loads(each)) == WIDE + 1
    shown = project.write(PROGRAM % 5).preview("--diff")
    assert f"~ {name}-last" in shown and "~ partitions: 2 => 5" in shown
