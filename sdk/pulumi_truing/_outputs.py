"""Gives a resource's outputs their defaults, their Python names and their types."""

import importlib
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import pulumi
from pulumi.output import contains_unknowns

from pulumi_truing import _values
from truing.kinds.defaults import complete
from truing.kinds.shape import Field, ListOf, MapOf, Record

# For each of a BrokerTopic's inputs that Kafka has its own default for, where its status holds the value.
INHERITED_OUTPUTS = {
    "partitions": "currentPartitions",
    "replication_factor": "currentReplicationFactor",
    "config": "inheritedConfig",
}


def typed_output(
    raw: pulumi.Output[Any], model: type, field: Field, package: str, *, omitted: bool
) -> pulumi.Output[Any]:
    """State leaves out what the program left out, so the default is filled in here."""

    async def value() -> Any:
        found = await raw.future(with_unknowns=True)
        if contains_unknowns(found):
            return None
        filled = complete(model, {} if found is None else {field.json_name: _unpacked(field.shape, found)})
        return typed(field.shape, filled.get(field.json_name), package)

    async def is_known() -> bool:
        # At preview Pulumi takes an absent output for an unknown one.
        found = await raw.future(with_unknowns=True)
        return (omitted or await raw.is_known()) if found is None else not contains_unknowns(found)

    return pulumi.Output(raw.resources(), value(), is_known(), raw.is_secret())


def _unpacked(shape: object, value: Any) -> Any:
    """State holds a set's wide maps as text."""
    if isinstance(shape, Record) and isinstance(value, dict):
        fields = shape.by_json_name
        return {key: _unpacked(fields[key].shape, item) if key in fields else item for key, item in value.items()}
    return json.loads(value) if isinstance(shape, MapOf) and isinstance(value, str) else value


def or_default(raw: pulumi.Output[Any], default: Callable[[], Awaitable[Any]]) -> pulumi.Output[Any]:
    async def value() -> Any:
        found = await raw.future(with_unknowns=True)
        return await default() if found is None else found

    async def is_known() -> bool:
        return True

    return pulumi.Output(raw.resources(), value(), is_known(), raw.is_secret())


def unless_inherited(
    usual: pulumi.Output[Any],
    raw: pulumi.Output[Any],
    field: Field,
    outputs: Mapping[str, pulumi.Output[Any]],
    *,
    omitted: bool,
) -> pulumi.Output[Any]:
    """Where topics inherit, what the program left out is what the brokers reported, and not known before."""
    from truing.brokers import capabilities_of
    from truing.kinds.inheriting_topic import InheritingTopicSpec

    if not omitted and field.name != "config":
        return usual

    def with_status(given: Any, status: Any) -> Any:
        live = (status or {}).get(INHERITED_OUTPUTS[field.name])
        if field.name != "config":
            return typed(field.shape, live)
        spec = complete(InheritingTopicSpec, {"config": {**(live or {}), **(given or {})}})
        return typed(field.shape, spec["config"])

    def on(brokers: list[str]) -> pulumi.Output[Any]:
        if not capabilities_of(brokers).inherits:
            return usual
        return pulumi.Output.all(None if omitted else raw, outputs["status"]).apply(lambda both: with_status(*both))

    return outputs["brokers"].apply(on)


def typed(shape: object, value: Any, package: str = "pulumi_truing._generated") -> Any:
    """`package` has the module with the classes of its records."""
    if isinstance(shape, Record) and isinstance(value, dict):
        record: type[_values.Record] = getattr(importlib.import_module(f"{package}.outputs"), shape.cls.__name__)
        present = [field for field in shape.fields if field.json_name in value]
        others = {key: item for key, item in value.items() if shape.preserve_unknown and key not in shape.by_json_name}
        known = {field.name: typed(field.shape, value[field.json_name], package) for field in present}
        return record(typed(None, others) | known)
    if isinstance(value, list):
        return [typed(shape.item if isinstance(shape, ListOf) else None, item, package) for item in value]
    if isinstance(value, dict):
        inner = shape.value if isinstance(shape, MapOf) else None
        return {key: typed(inner, item, package) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value
