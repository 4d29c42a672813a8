"""How a plugin names kinds, and how they go on the wire."""

from typing import Any

from truing.kinds import from_json, resource_of
from truing.kube import Resource
from truing.plugins import wire
from truing.plugins.v1 import plugin_pb2 as pb

Kind = type | Resource


def kind_message(kind: Kind) -> pb.Kind:
    resource = kind if isinstance(kind, Resource) else resource_of(kind)
    return pb.Kind(api_version=resource.api_version, kind=resource.kind)


def read(kind: Kind, data: bytes) -> Any:
    """An instance for a model class, and a mapping for a Resource."""
    raw = wire.decode(data)
    return raw if isinstance(kind, Resource) else from_json(kind, raw)
