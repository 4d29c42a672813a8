"""How a plugin names kinds and labels, and how they go on the wire."""

from collections.abc import Mapping
from typing import Any

from truing.kinds import from_json, resource_of
from truing.kube import Resource, Selector
from truing.plugins import wire
from truing.plugins.v1 import plugin_pb2 as pb

Kind = type | Resource
Labels = Selector | str | Mapping[str, str]


def kind_message(kind: Kind) -> pb.Kind:
    resource = kind if isinstance(kind, Resource) else resource_of(kind)
    return pb.Kind(api_version=resource.api_version, kind=resource.kind)


def selector_text(labels: Labels) -> str:
    if isinstance(labels, Selector):
        return str(labels)
    return str(Selector.parse(labels) if isinstance(labels, str) else Selector.of({"matchLabels": labels}))


def read(kind: Kind, data: bytes) -> Any:
    """An instance for a model class, and a mapping for a Resource."""
    raw = wire.decode(data)
    return raw if isinstance(kind, Resource) else from_json(kind, raw)
