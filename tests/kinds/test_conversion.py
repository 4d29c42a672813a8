import enum
from typing import Any

import attrs
import pytest

from tests.kinds.specs import FULL, MINIMAL, spec_class
from truing.kinds import (
    Condition,
    GitTargetSpec,
    KubeProviderSpec,
    ModelError,
    ObjectMeta,
    ParseError,
    RivvenTopic,
    crd,
    field,
    from_json,
    kind,
    model,
    resource_of,
    to_json,
)
from truing.kinds.defaults import stored
from truing.kinds.shape import shape_of
from truing.kube import Invalid


@pytest.mark.parametrize("cls", FULL)
def test_a_stored_spec_survives_the_round_trip_exactly(cls):
    for spec in (FULL[cls], MINIMAL[cls]):
        data = stored(spec_class(cls), spec)
        assert to_json(from_json(spec_class(cls), data)) == data


def test_an_empty_list_stays_empty_and_an_omitted_one_stays_omitted():
    spec = from_json(KubeProviderSpec, {"inCluster": {}, "allowedGitTargets": []})
    assert (spec.allowed_git_targets, len(spec.allowed_applier_claims)) == ((), 1)
    assert to_json(spec)["allowedGitTargets"] == []
    assert to_json(ObjectMeta(name="a")) == {"name": "a"}
    assert to_json(ObjectMeta(finalizers=(), labels={})) == {"finalizers": [], "labels": {}}


def test_what_upstreams_operator_writes_is_read_with_every_default_in_place():
    topic = from_json(
        RivvenTopic,
        {
            "metadata": {"name": "a", "labels": None, "managedFields": []},
            "spec": {"clusterRef": {"name": "main"}, "partitions": 6.0, "future": 1},
            "status": {"conditions": [{"type": "ACLsApplied", "status": "N/A"}], "partitionInfo": None},
        },
    )
    assert (topic.spec.partitions, topic.spec.config.retention_ms, topic.metadata.labels) == (6, 604_800_000, {})
    assert topic.status.conditions == (Condition(type="ACLsApplied", status="N/A"),)
    target = from_json(GitTargetSpec, {"gitBranchRef": {"name": "a"}, "kubeProviderRef": {"name": "a"}, "path": "."})
    assert (target.prune.mode, target.commit.window.idle_timeout, target.suspend) == ("OnEvent", "5s", False)


def test_a_default_map_cannot_be_changed_for_every_other_object():
    with pytest.raises(TypeError, match="make a copy"):
        ObjectMeta().labels["a"] = "b"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "spec.clusterRef is required"),
        ("a", "spec must be a mapping"),
        ({"clusterRef": {"name": 1}}, "spec.clusterRef.name must be a string"),
        ({"clusterRef": {"name": "a"}, "partitions": True}, "spec.partitions must be a whole number"),
        ({"clusterRef": {"name": "a"}, "acls": "abc"}, "spec.acls must be a list"),
    ],
)
def test_a_parse_error_names_the_field(spec, cause):
    with pytest.raises(ParseError, match=f"^cannot read a RivvenTopic: {cause}$"):
        from_json(RivvenTopic, {"metadata": {}, "spec": spec})


class Colour(enum.Enum):
    RED = "red"


@attrs.frozen
class Part:
    part_name: str
    weight: float = 1.5
    tags: list[str] = attrs.Factory(list)


@model()
class WidgetSpec:
    namespace: str | None = field(default=None, immutable=True)
    port: int | str = 80
    colour: Colour = Colour.RED
    parts: tuple[Part, ...] = ()
    extra: dict[str, Any] = field(factory=dict)


@kind("kinds.example.com", "v1", "widgets")
class Widget:
    metadata: ObjectMeta
    spec: WidgetSpec


async def test_a_users_own_kind_is_served_defaulted_and_guarded(sandbox, kube, namespace):
    sandbox.install_crds([crd(Widget)])
    spec = WidgetSpec(namespace="a", port="http", parts=(Part("cog", 2, ["x"]),), extra={"any": {"thing": [1]}})
    widget = Widget(metadata=ObjectMeta(name="one", namespace=namespace), spec=spec)
    assert from_json(Widget, await kube.create(resource_of(Widget), to_json(widget))).spec == spec
    with pytest.raises(Invalid, match="namespace cannot change"):
        await kube.patch(resource_of(Widget), "one", {"spec": {"namespace": None}}, namespace=namespace)


@model()
class Tree:
    branches: "tuple[Tree, ...]" = ()


@model()
class Odd:
    members: set[str]


@pytest.mark.parametrize(
    ("use", "cls", "cause"),
    [
        (shape_of, Tree, "Tree contains itself"),
        (shape_of, Odd, "Odd.members has the type set"),
        (shape_of, dict, "is not a model"),
        (crd, WidgetSpec, "is not a kind"),
    ],
)
def test_a_class_that_cannot_be_a_model_is_told_why(use, cls, cause):
    with pytest.raises(ModelError, match=cause):
        use(cls)
