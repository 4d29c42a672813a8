"""Says which of a topic's settings its kind of broker will not take, or will not act on."""

from truing.brokers import Capabilities, capabilities_of
from truing.brokers.planning import Unenforced, rejected, spec_model, unenforced, wanted_topic
from truing.kinds.defaults import effective
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.lifecycle.alike import once_for_alike
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.driver import Remark
from truing_provider.lifecycle.property_paths import value_at

_CONDITIONS = {"config": "ConfigApplied", "acls": "ACLsApplied", "replicationFactor": "ReplicationApplied"}


def capabilities_for(declared: Declaration) -> Capabilities | None:
    """None while no address is known, and so neither is the kind of broker."""
    if (brokers := declared.inputs.get("brokers")) is None:
        return capabilities_of()
    known = [each for each in brokers if not holds_unknown(each)] if isinstance(brokers, list | tuple) else []
    return capabilities_of(known) if known else None


def may_be_kafka(declared: Declaration) -> bool:
    """It may be asked before the inputs are validated."""
    brokers = declared.inputs.get("brokers")
    is_text = isinstance(brokers, list) and all(isinstance(each, str) for each in brokers)
    return not (is_text and brokers) or capabilities_of(brokers).inherits


@once_for_alike
def effective_spec(declared: Declaration) -> Json:
    """With the defaults that are ours to give on its kind of broker."""
    capabilities = None if declared.type.kind else capabilities_for(declared)
    return effective(spec_model(capabilities) if capabilities else declared.type.spec, declared.spec)


def review(declared: Declaration) -> list[Problem | Remark]:
    capabilities = capabilities_for(declared)
    if capabilities and (problems := rejected(wanted_topic(declared.name, effective_spec(declared)), capabilities)):
        return [*problems]
    told = [
        f"{declared.field(each.path)}={declared.show(each.path, value_at(declared.spec, each.path))}: {each.reason}"
        if each.path != ("acls",)
        else f"acls: {each.reason}"
        for each in _unenforced(declared)
    ]
    return [Remark(f"not enforced: {'; '.join(dict.fromkeys(told))}")] if told else []


def conditions(declared: Declaration) -> list[Json]:
    """A false condition for each part of the spec that was given and has no effect."""
    reasons: dict[str, list[str]] = {}
    for each in _unenforced(declared):
        reasons.setdefault(_CONDITIONS[each.path[0]], []).append(f"{declared.field(each.path)}: {each.reason}")
    return [
        {"type": name, "status": "False", "reason": "NotEnforced", "message": "; ".join(told)}
        for name, told in reasons.items()
    ]


@once_for_alike
def _unenforced(declared: Declaration) -> list[Unenforced]:
    capabilities = capabilities_for(declared)
    found = unenforced(declared.spec, capabilities) if capabilities else []
    if declared.is_wholly_secret(("config", "custom")):  # a reason may name one of its keys
        vague = "the brokers do not act on it"
        return [Unenforced(each.path, vague) if each.path[0] == "config" else each for each in found]
    return found
