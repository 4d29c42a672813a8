"""Says which of a topic's settings its kind of broker will not act on."""

from truing.brokers import Capabilities, capabilities_of
from truing.brokers.planning import rejected, unenforced, wanted_topic
from truing.kinds.defaults import effective
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.property_paths import value_at
from truing_provider.lifecycle.run import Run

_CONDITIONS = {"config": "ConfigApplied", "acls": "ACLsApplied", "replicationFactor": "ReplicationApplied"}


def capabilities_for(declared: Declaration) -> Capabilities:
    brokers = declared.inputs.get("brokers")
    return capabilities_of(None if holds_unknown(brokers) else brokers)


def refused_settings(declared: Declaration) -> list[Problem]:
    wanted = wanted_topic(declared.name, effective(declared.type.spec, declared.spec))
    return rejected(wanted, capabilities_for(declared))


def warn_of_unenforced(run: Run, declared: Declaration) -> None:
    told = [
        f"{declared.field(each.path)}={declared.show(each.path, value_at(declared.spec, each.path))}: {each.reason}"
        if each.path != ("acls",)
        else f"acls: {each.reason}"
        for each in unenforced(declared.spec, capabilities_for(declared))
    ]
    if told:
        run.warn(declared, f"not enforced: {'; '.join(told)}")


def support_conditions(declared: Declaration) -> list[Json]:
    """A false condition for each part of the spec that was given and has no effect."""
    reasons: dict[str, list[str]] = {}
    for each in unenforced(declared.spec, capabilities_for(declared)):
        reasons.setdefault(_CONDITIONS[each.path[0]], []).append(f"{declared.field(each.path)}: {each.reason}")
    return [
        {"type": name, "status": "False", "reason": "NotEnforced", "message": "; ".join(told)}
        for name, told in reasons.items()
    ]
