"""The rarer edits of a transform, and of a name, on the engine's messages alone."""

import asyncio
import json

import pytest
from pulumi.runtime import rpc
from pulumi.runtime.proto import provider_pb2, resource_pb2

from pulumi_truing._transforms import Sent, _settle
from truing_provider.mocked.places import World
from truing_provider.mocked.provider import _front, _MockedLifecycle
from truing_provider.native import wire
from truing_provider.registry import RESOURCE_TYPES
from truing_provider.secrecy import SIGNATURE

NATIVE_PROVIDER = "urn:pulumi:dev::shop::pulumi:providers:truing::prod::id"


async def settled(type_name, props, *, dynamic=False, **options):
    program = json.dumps({"problems": [], "foreign": False})
    hidden = {"__program": asyncio.sleep(0, program), "__truing": asyncio.sleep(0, "{}")}
    hidden |= {"__provider": "pickle"} if dynamic else {}
    sent = Sent(
        subject="It",
        type=RESOURCE_TYPES[type_name],
        hidden=hidden,
        has_own_provider=False,
        refusal=lambda imports, _: "no import" if imports else None,
    )
    struct = wire.encode(dict.fromkeys(hidden, "{}") | props)
    await _settle(sent, struct, options := resource_pb2.TransformResourceOptions(**options))
    return wire.decode(struct)[0], options


async def test_a_native_provider_from_a_transform_comes_before_the_stacks_config():
    props, options = await settled("Topic", {"__cluster": {"context": "dev"}}, provider=NATIVE_PROVIDER)
    assert ("__cluster" in props, options.provider) == (False, NATIVE_PROVIDER)


async def test_an_option_that_cannot_be_honoured_never_reaches_the_engine():
    props, options = await settled("TopicSet", {}, delete_before_replace=True, protect=True, **{"import": "a"})
    assert json.loads(props["__program"]) == {"problems": ["It: no import"], "foreign": False, "protected": True}
    assert [field.name for field, _ in options.ListFields()] == ["protect"]


async def test_secrets_and_spellings_are_found_inside_outputs_sets_and_lists():
    def output(value, **more):
        return {SIGNATURE: rpc._special_output_value_sig, "value": value, **more}

    entry = {"config": {"retention_ms": output(1, secret=True)}, "acls": [{"principal": rpc.wrap_rpc_secret("a")}]}
    props, _ = await settled("TopicSet", {"topics": output({"a_b": entry})}, dynamic=True)
    assert json.loads(props["__truing"])["secrets"] == [
        ["topics", "a_b", "acls", 0, "principal"],
        ["topics", "a_b", "config", "retentionMs"],
    ]


@pytest.mark.parametrize(
    ("olds", "news", "name"),
    [
        ({"__defaults": ["name"]}, {}, "before"),
        ({"__truing": json.dumps({"owner": ["shop", "dev", "before"]})}, {}, "before"),  # from the dynamic front
        ({}, {"__defaults": ["name"]}, "before"),  # from a release that noted nothing, and now with an alias
        ({}, {}, "after"),  # the program has dropped its `name`
        ({"__defaults": ["name"]}, {"name": "given"}, "given"),
    ],
)
async def test_only_a_name_that_was_filled_in_is_kept_and_also_for_a_replacement(olds, news, name):
    front, place = _front(_MockedLifecycle(World("default"), [])), {"brokers": ["127.0.0.1:1"]}
    request = provider_pb2.CheckRequest(
        urn="urn:pulumi:dev::shop::truing:index:BrokerTopic::after",
        olds=wire.encode(place | olds | {"name": "before"}),
        news=wire.encode(place | news),
    )
    first = await front.Check(request)
    request.ClearField("olds")
    assert [each.inputs["name"] for each in (first, await front.Check(request))] == [name, name]
