"""`truing preview` and `drift`, for each topic of a set and on each front."""

import json

import pytest

from pulumi_truing.automation import Plan
from tests.provider.objects import live, with_message
from tests.provider.pulumi_project import Project

PROGRAM = """
here = dict(namespace=NS, cluster_ref={{"name": "main", "namespace": "default"}}, wait=False)
TopicSet("all", topics={topics}, **here)
{more}
"""


@pytest.mark.either_front
def test_each_topic_has_its_own_entry_in_a_preview_and_in_drift(sandbox, namespace, tmp_path, front):
    project = Project(sandbox, tmp_path / "project", namespace, front=front)

    def truing(*arguments, exits):
        result = sandbox.run("truing", *arguments, cwd=project.folder, check=False)
        assert result.returncode == exits, result.stdout + result.stderr
        return result.stdout

    def entries(report):
        return {each.name.partition("/")[2]: (each.operation, each.risk) for each in Plan.from_json(report).entries}

    def write(topics, more=""):
        return project.write(PROGRAM.format(topics=topics, more=more))

    gone = 'TopicSet("gone", topics={"lost": {}}, **here)'
    write({"grows": {}, "shrinks": {}, "moves": {}, "same": {}, namespace: {}}, gone).up()
    with_message(sandbox, namespace)
    topics = {"grows": {"partitions": 6}, "shrinks": {"partitions": 1}, "same": {}, "new": {}, "bad": {"partitions": 0}}
    write(topics, 'Topic("moves", **here)')
    found = entries(truing("preview", "--format=json", exits=2))
    assert found.pop("moves")[1] == "safe"
    assert {name: risk for name, (_, risk) in found.items()} == {
        "grows": "caution",
        "shrinks": "refused",
        "new": "safe",
        "bad": "refused",
        namespace: "refused",
        "lost": "data-loss",
    }

    write({"grows": {"partitions": 6}, "shrinks": {}, "same": {}, namespace: {}}, f'Topic("moves", **here)\n{gone}')
    project.up()
    assert live(sandbox, namespace, "rivventopic", "grows")["spec"]["partitions"] == 6

    edit = json.dumps({"spec": {"partitions": 4}})
    for name in ("same", "moves"):
        sandbox.kubectl("patch", "rivventopic", name, "-n", namespace, "--type=merge", "-p", edit)
    drift = entries(truing("drift", "--format=json", exits=0))
    assert drift == {"same": ("update", "caution"), "moves": ("update", "caution")}
