"""Transforms, inherited options and aliases, which only the real engine shows."""

import json
import re

import pytest

from tests.docs_code import example_code
from tests.provider.objects import live
from tests.provider.pulumi_project import Project
from truing.testing.broker import StandInBroker

SHAPED = """
    def shape(args):
        if args.type_.endswith(("truing:Topic", "truing:index:Topic")) and args.name == "shaped":
            assert args.opts.ignore_changes == ["labels.old"]
            args.opts.ignore_changes = ["annotations"]
            kept = {key: args.props[key] for key in ("name", "wait")}
            added = {"cluster_ref": "other", "partitions": PARTITIONS, "topic_labels": {"key": Output.secret("hush-1")}}
            return pulumi.ResourceTransformResult(kept | added, args.opts)
        if args.name == "shaped-login":
            login = {"auth": {"username": "shop", "password": "hush-2"}}
            return pulumi.ResourceTransformResult({**args.props, **login}, args.opts)

    def team(kind):
        def prefix(args):
            if args.custom:
                return pulumi.ResourceTransformResult({**args.props, "name": f"{kind}-{args.name}"}, args.opts)

        opts = ResourceOptions(transforms=[prefix], retain_on_delete=True)
        return ResourceOptions(parent=pulumi.ComponentResource(f"acme:index:{kind}", kind, opts=opts))

    for kind in ("north", "south"):
        child = Topic("orders", team(kind), cluster_ref="main", wait=False)
        pulumi.export(kind, child.name)
    pulumi.runtime.register_resource_transform(shape)
    shaped = Topic("shaped", ResourceOptions(ignore_changes=["labels.old"]), name="shaped", cluster_ref="x", wait=False)
    pulumi.export("partitions", shaped.partitions)
    BrokerTopic("shaped-login", name=NS + "-login", brokers=[LOGIN])
    """
BEFORE = """
    old = ResourceOptions(parent=pulumi.ComponentResource("acme:index:Shop", NS + "-old"))
    Topic(NS + "-old-child", old, cluster_ref="main", wait=False)
    TopicSet("objects", old, cluster_ref="main", wait=False, topics={"a": {}})
    BrokerTopic(NS + "-audit", brokers=BROKERS)
    TopicSet("direct", brokers=BROKERS, topics={NS + "-b": {}})
    """
AFTER = """
    def was(parent=None, **alias):
        return ResourceOptions(parent=parent, aliases=[pulumi.Alias(**alias)] if ALIASED else None)

    new = pulumi.ComponentResource("acme:index:Shop", NS + "-new", opts=was(name=NS + "-old"))
    child = Topic(NS + "-new-child", ResourceOptions(parent=new), cluster_ref="main", wait=False)
    left = ResourceOptions(aliases=[pulumi.Alias(name="objects", parent=new)] if ALIASED else None)
    TopicSet("left", left, cluster_ref="main", wait=False, topics={"a": {}})
    joined = ResourceOptions(parent=new, aliases=[pulumi.Alias(name=NS + "-audit", parent=None)] if ALIASED else None)
    audit = BrokerTopic("joined", joined, brokers=BROKERS)
    TopicSet("renamed", was(name="direct"), brokers=BROKERS, topics={NS + "-b": {}})
    pulumi.export("names", [child.name, audit.name])
    """


@pytest.fixture
def project(sandbox, namespace, tmp_path, front):
    project = Project(sandbox, tmp_path / "project", namespace, front=front.__name__)
    (project.folder / "Pulumi.yaml").write_text(
        f"name: {project.name}\nruntime: python\nconfig:\n  kubernetes:namespace: {{value: {namespace}}}\n"
    )
    return project


@pytest.fixture
def login_broker():
    with StandInBroker(users={"shop": "hush-2"}) as broker:
        yield broker


def test_transforms_components_and_aliases(project, sandbox, namespace, login_broker):
    def write(rest, partitions=4, aliased=False):
        constants = f"    PARTITIONS, ALIASED, LOGIN = {partitions}, {aliased}, {login_broker.address!r}\n"
        return project.write(constants + rest + SHAPED)

    def topic(name):
        return live(sandbox, namespace, "rivventopic", name)

    def objects():
        return [(each["metadata"]["uid"], each["spec"]) for each in map(topic, (f"{namespace}-old-child", "a"))]

    write(BEFORE).up()
    assert project.outputs() == {"north": "north-orders", "south": "south-orders", "partitions": 4}
    shaped = topic("shaped")  # in the namespace of the stack's config, which the transform dropped with all else
    assert shaped["spec"]["clusterRef"] == {"name": "other"}
    assert "topicLabels" in shaped["metadata"]["annotations"]["truing.dev/secret-fields"]
    assert json.loads(project.resources()["shaped"]["outputs"]["__truing"])["ignoreChanges"] == ["annotations"]
    assert "hush" not in project.state_text()
    is_retained = project.resources()["orders"].get("retainOnDelete", False)
    assert is_retained or not project.has_cli(277)  # an older CLI may not pass it on
    assert ("truing.dev/releasable" in topic("north-orders")["metadata"]["annotations"]) == is_retained

    before = objects()
    printed = write(AFTER, aliased=True).up()
    assert re.search(r"Resources:\s+~ 4 updated\s+\d+ unchanged", printed), printed
    assert objects() == before
    assert project.outputs()["names"] == [f"{namespace}-old-child", f"{namespace}-audit"]
    assert {f"{namespace}-audit", f"{namespace}-b"} <= sandbox.brokers[0].topics.keys()
    assert json.loads(topic("a")["metadata"]["annotations"]["truing.dev/owner"])["name"] == "left"

    # With the aliases gone, and after a refresh, only the transform's edit is a change, and it is guarded.
    plan = write(AFTER, partitions=2).preview("--refresh", fails=True)
    assert "Topic 'shaped': partitions would go from 4 to 2" in plan
    assert "name would go" not in plan and "to update" not in plan, plan


MISPLACED = """
from pulumi_truing import native

def misplace(args):
    args.opts.provider = provider
    return pulumi.ResourceTransformResult(args.props, args.opts)

provider = native.Provider("other")
Topic("misplaced", ResourceOptions(transforms=[misplace], depends_on=[sales]), cluster_ref="main", wait=False)
"""


def test_the_example_of_idioms_and_a_provider_that_no_transform_can_give(sandbox, namespace, tmp_path):
    project = Project(sandbox, tmp_path / "project", namespace)
    page = example_code("idioms/__main__.py").replace('\nTopic("sales"', '\nsales = Topic("sales"')
    printed = project.write(page.replace("wait=False", "wait=False, namespace=NS") + MISPLACED).up(fails=True)
    assert "Topic 'misplaced': a transform cannot give it a truing provider" in printed
    assert live(sandbox, namespace, "rivventopic", "sales")["metadata"]["labels"] == {"team": "shop"}
    assert project.resources()["sales"]["protect"]
