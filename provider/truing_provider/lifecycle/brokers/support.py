"""Says which of a topic's settings its kind of broker will not act on."""

import attrs

from truing.brokers import Capabilities, TopicState, capabilities_of
from truing.brokers.planning import Unenforced, WantedTopic, rejected, spec_model, unenforced, wanted_topic
from truing.kinds.defaults import effective
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.property_paths import value_at
from truing_provider.lifecycle.run import Run

_CONDITIONS = {"config": "ConfigApplied", "acls": "ACLsApplied", "replicationFactor": "ReplicationApplied"}


def capabilities_for(declared: Declaration) -> Capabilities | None:
    """None while no address is known, and so neither is the kind of broker."""
    if (brokers := declared.inputs.get("brokers")) is None:
        return capabilities_of()
    known = [each for each in brokers if not holds_unknown(each)] if isinstance(brokers, list | tuple) else []
    return capabilities_of(known) if known else None


def effective_spec(declared: Declaration) -> Json:
    """With the defaults that are ours to give on its kind of broker."""
    capabilities = capabilities_for(declared)
    is_direct = capabilities and declared.type.kind is None
    return effective(spec_model(capabilities) if capabilities and is_direct else declared.type.spec, declared.spec)


def wanted_by(declared: Declaration, old: Declaration | None = None, state: TopicState | None = None) -> WantedTopic:
    """The ACLs that `old` declared go with their keyword."""
    wanted = wanted_topic(declared.name, effective_spec(declared))
    if old and state and "acls" not in declared.inputs and (earlier := wanted_by(old).acls):
        return attrs.evolve(wanted, acls=(state.acls or frozenset()) - earlier)
    return wanted


def refused_settings(declared: Declaration) -> list[Problem]:
    capabilities = capabilities_for(declared)
    return rejected(wanted_by(declared), capabilities) if capabilities else []


def _unenforced(declared: Declaration) -> list[Unenforced]:
    capabilities = capabilities_for(declared)
    found = unenforced(declared.spec, capabilities) if capabilities else []
    if declared.is_wholly_secret(("config", "custom")):  # a reason may name one of its keys
        vague = "the brokers do not act on it"
        return [Unenforced(each.path, vague) if each.path[0] == "config" else each for each in found]
    return found


def warn_of_unenforced(run: Run, declared: Declaration) -> None:
    told = [
        f"{declared.field(each.path)}={declared.show(each.path, value_at(declared.spec, each.path))}: {each.reason}"
        if each.path != ("acls",)
        else f"acls: {each.reason}"
        for each in _unenforced(declared)
    ]
    if told:
        run.warn(declared, f"not enforced: {'; '.join(dict.fromkeys(told))}")


def support_conditions(declared: Declaration) -> list[Json]:
    """A false condition for each part of the spec that was given and has no effect."""
    reasons: dict[str, list[str]] = {}
    for each in _unenforced(declared):
        reasons.setdefault(_CONDITIONS[each.path[0]], []).append(f"{declared.field(each.path)}: {each.reason}")
    return [
        {"type": name, "status": "False", "reason": "NotEnforced", "message": "; ".join(told)}
        for name, told in reasons.items()
    ]
