"""Reads a RivvenTopic's spec: what is wrong with it, what it asks for, and what of that was chosen by its author."""

import functools

import attrs
import msgspec

from truing.brokers import capabilities_of
from truing.brokers.planning import WantedTopic, rejected, wanted_topic
from truing.kinds import RivvenTopicSpec
from truing.kinds.defaults import effective
from truing.kinds.validation import validate
from truing.kube import Json

_DEFAULT_CONFIG: Json = effective(RivvenTopicSpec, {})["config"]
_REMEMBERED_SPECS = 128


def wanted_by(topic: Json) -> WantedTopic:
    """Only for a topic without problems."""
    wanted, _ = _read(msgspec.json.encode(topic["spec"]))
    assert wanted
    return attrs.evolve(wanted, name=topic["metadata"]["name"])


def problems_of(topic: Json) -> tuple[str, ...]:
    """What the model or the brokers would refuse. Upstream's CRD lets some of it through."""
    return _read(msgspec.json.encode(topic.get("spec") or {}))[1]


@functools.lru_cache(_REMEMBERED_SPECS)
def _read(encoded: bytes) -> tuple[WantedTopic | None, tuple[str, ...]]:
    """A run asks several times, and many topics share a spec. Every name that Kubernetes allows, Rivven does too."""
    spec, wanted = msgspec.json.decode(encoded), None
    # A field that only a later CRD has must not stop the topic.
    found = [each for each in validate(RivvenTopicSpec, spec) if each.cause != "unknown-key"]
    if not found:
        wanted = wanted_topic("unnamed", effective(RivvenTopicSpec, spec))
        found = rejected(wanted, capabilities_of())
    return wanted, tuple(each.describe(python_names=False) for each in found)


def as_given(spec: Json) -> Json:
    """Without the settings at their default, which the API server fills in whether or not anyone asked for them."""
    config = {name: value for name, value in spec.get("config", {}).items() if _DEFAULT_CONFIG.get(name) != value}
    return {**spec, "config": config}
