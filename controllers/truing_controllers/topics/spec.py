"""Reads a RivvenTopic's spec: what is wrong with it, what it asks for, and what of that was chosen by its author."""

from truing.brokers import capabilities_of
from truing.brokers.planning import WantedTopic, rejected, wanted_topic
from truing.kinds import RivvenTopicSpec
from truing.kinds.defaults import effective
from truing.kinds.validation import validate
from truing.kube import Json

_DEFAULT_CONFIG: Json = effective(RivvenTopicSpec, {})["config"]


def wanted_by(topic: Json) -> WantedTopic:
    return wanted_topic(topic["metadata"]["name"], effective(RivvenTopicSpec, topic["spec"]))


def problems_of(topic: Json) -> list[str]:
    """What the model or the brokers would refuse. Upstream's CRD lets some of it through."""
    found = validate(RivvenTopicSpec, topic.get("spec") or {})
    # A field that only a later CRD has must not stop the topic.
    found = [each for each in found if each.cause != "unknown-key"] or rejected(wanted_by(topic), capabilities_of())
    return [each.describe(python_names=False) for each in found]


def as_given(spec: Json) -> Json:
    """Without the settings at their default, which the API server fills in whether or not anyone asked for them."""
    config = {name: value for name, value in spec.get("config", {}).items() if _DEFAULT_CONFIG.get(name) != value}
    return {**spec, "config": config}
