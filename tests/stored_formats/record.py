"""python -m tests.stored_formats.record NAME: keeps what the installed release stores, under releases/NAME.

Run it when a stored format changes. The earlier folders stay, and are never edited.
"""

import json
import sys
from pathlib import Path

from tests.stored_formats.scene import Scene
from truing.testing import Sandbox

RELEASES = Path(__file__).with_name("releases")
FRONTS = {"dynamic": "pulumi_truing", "native": "pulumi_truing.native"}

_PROGRAM = """\
import os

import pulumi
from pulumi import ResourceOptions
from {front} import *

rivven, kafka = [os.environ["TRUING_BROKERS"]], [os.environ["TRUING_KAFKA"]]

orders = Topic("orders", ResourceOptions(protect=True), cluster_ref="main", partitions=12, labels={"team": "shop"})
retained = Topic("retained", ResourceOptions(retain_on_delete=True), cluster_ref="main")
ignoring = Topic("ignoring", ResourceOptions(ignore_changes=["partitions"]), cluster_ref="main", partitions=2)
adopted = Topic("adopted", cluster_ref="main", adopt=True)
scratch = Topic("scratch", cluster_ref="main", allow_data_loss=True, config={"cleanup_policy": "compact"})
staying = Topic("staying", cluster_ref="main", delete_on_remove=False)
tenants = TopicSet("tenants", cluster_ref="main", defaults={"partitions": 2}, topics={"a": {}, "b": {"partitions": 4}})

BrokerTopic("audit", brokers=rivven, topic_labels={"key": pulumi.Output.secret("hush")})
BrokerTopic("legacy", brokers=rivven, adopt=True, config={"custom": {"segment.ms": "3600000"}})
TopicSet("direct", brokers=rivven, topics={"c": {"allow_data_loss": True}, "d": {"delete_on_remove": False}})
BrokerTopic("clicks", brokers=kafka, config={"retention_ms": -1, "custom": {"min.compaction.lag.ms": "60000"}})
TopicSet("events", brokers=kafka, defaults={"partitions": 2}, topics={"views": {}, "likes": {}})

grant = {"consumer_namespaces": {"from_": "Same"}, "branch_patterns": ["main"]}
repository = GitProvider("repository", url=os.environ["GIT_URL"], allowed_git_branches=[grant])
branch = GitBranch("main", git_provider_ref=repository, branch="main")
target = GitTarget("live", git_branch_ref=branch, kube_provider_ref=KubeProvider("here", in_cluster={}), path="live")
last = ResourceOptions(depends_on=[orders, retained, ignoring, adopted, scratch, staying, tenants])
WatchRule("topics", last, git_target_ref=target, rules=[{"resources": ["rivventopics"]}])
"""
# For a report with an update, a loss of data, a refusal, deletions and their impact.
_EDITS = {
    "partitions=12": "partitions=24",
    '"retention_ms": -1': '"retention_ms": 1',
    '"b": {"partitions": 4}': '"b": {"partitions": 1}',
    '"c": {"allow_data_loss": True}, ': "",
    'BrokerTopic("audit"': '# BrokerTopic("audit"',
    '["rivventopics"]': '["configmaps"]',
}
_EXISTING = {
    "apiVersion": "rivven.hupe1980.github.io/v1alpha1",
    "kind": "RivvenTopic",
    "metadata": {"name": "adopted"},
    "spec": {"clusterRef": {"name": "main"}},
}
_FILLED = {"rivven": ("orders", "scratch", "audit", "c"), "kafka": ("clicks",)}


def _record(scene, program, kept):
    def keep(name, data):
        text = json.dumps(data, indent=1) + "\n"
        for word, value in particulars.items():
            text = text.replace(value, word)
        (kept / name).write_text(text.replace(str(scene.folder), ""))

    def report(command):
        plan = json.loads(scene.attempt("truing", command, "--format", "json").stdout)
        return plan | {"warnings": [each for each in plan["warnings"] if "pulumi-resource-truing" not in each]}

    scene.sandbox.kubectl("create", "-f", "-", input=json.dumps(_EXISTING))
    scene.put_topic("rivven", "legacy", config={"segment.ms": "3600000"})
    plan = report("preview")
    scene.run("pulumi", "up", "--yes", "--skip-preview")
    for brokers, names in _FILLED.items():
        for name in names * 2:
            scene.on(brokers, lambda client, name=name: client.publish(name, b"message"))

    particulars = scene.particulars()
    kept.mkdir(parents=True)
    (kept / "program.txt").write_text(program)
    keep("plan.json", plan)
    keep("state.json", _state(scene))
    keep("objects.json", scene.objects())
    keep("topics.json", scene.topics())
    (kept / "mirror.fast-export").write_text(scene.git("fast-export", "main"))

    edited = program
    for old, new in _EDITS.items():
        edited = edited.replace(old, new)
    scene.write(edited)
    keep("plan-of-edits.json", report("preview"))

    scene.write(program)
    scene.sandbox.kubectl("patch", "rivventopic", "staying", "--type=merge", '--patch={"spec": {"partitions": 5}}')
    scene.put_topic("kafka", "clicks", partitions=0, config={"retention.ms": "86400000"})
    scene.put_topic("kafka", "undeclared")
    scene.on("rivven", lambda client: client.delete("legacy"))
    keep("plan-of-drift.json", report("drift"))


def _state(scene):
    """Without the paths of the machine."""
    state = json.loads(scene.run("pulumi", "stack", "export"))
    for resource in state["deployment"]["resources"]:
        resource.pop("sourcePosition", None)
        resource.pop("stackTrace", None)
    state["deployment"]["manifest"].pop("plugins", None)
    return state


if __name__ == "__main__":
    for name, front in FRONTS.items():
        with Sandbox(kafka=1) as running:
            text = _PROGRAM.replace("{front}", front)
            _record(Scene(running, running.directory / name, text), text, RELEASES / sys.argv[1] / name)
