"""What must change on the brokers. Pure, and the same for preview, `up`, drift and the controller."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from truing.brokers.capabilities import Capabilities, ConfigKey
from truing.brokers.permissions import acl_entries, acls_of
from truing.brokers.state import Acl, TopicState
from truing.brokers.steps import Create, SetAcls, SetConfig, SetPartitions, SetReplication, Step, TopicPlan
from truing.kinds.broker_topic import BrokerTopicSpec
from truing.kinds.inheriting_topic import InheritingTopicSpec
from truing.kinds.suggestions import meant
from truing.kinds.topic_settings import DISCARDING_SETTINGS, KAFKA_SETTINGS
from truing.kinds.validation import Problem
from truing.kube.resource import Json

__all__ = [
    "TopicPlan",
    "Unenforced",
    "WantedTopic",
    "inherited_settings",
    "observed_spec",
    "plan_topic",
    "rejected",
    "spec_model",
    "typed_config",
    "unenforced",
    "wanted_topic",
]

# A change to these is judged for data loss by its typed field, so `custom` is no way round that.
_TYPED_ONLY = frozenset({"retentionMs", "retentionBytes", "segmentBytes", "cleanupPolicy"})


@attrs.frozen(kw_only=True)
class WantedTopic:
    name: str
    partitions: int
    """0 leaves the count to the cluster, as for `replication_factor`."""
    replication_factor: int = 0
    fields: Mapping[str, str] = attrs.field(factory=dict)
    """The typed settings, by their name in the spec's `config`."""
    custom: Mapping[str, str] = attrs.field(factory=dict)
    acls: frozenset[Acl] | None = None
    """None leaves the topic's ACLs to others."""
    complete: bool = True
    """False when a preview does not know some values yet. Those are left out (a count is then 0) and not planned."""

    def config(self, capabilities: Capabilities) -> dict[str, str]:
        """The settings under the broker's keys, spelt as it reads them back. `custom` wins over a typed field."""
        typed = {name: value for field, value in self.fields.items() if (name := capabilities.key_of(field))}
        typed = {name: capabilities.config_keys[name].spellings.get(value, value) for name, value in typed.items()}
        return {name: capabilities.canonical(name, value) for name, value in {**typed, **self.custom}.items()}


@attrs.frozen
class Unenforced:
    """A setting that was given and will have no effect."""

    path: tuple[str, ...]
    reason: str


def spec_model(capabilities: Capabilities) -> type:
    """The model that says what a BrokerTopic's omitted fields mean on this kind of broker."""
    return InheritingTopicSpec if capabilities.inherits else BrokerTopicSpec


def wanted_topic(name: str, spec: Json) -> WantedTopic:
    """Reads a topic's spec, with its defaults already applied. What is still left out is the cluster's to choose."""
    config = _mapping(spec.get("config"))
    acls = spec.get("acls")
    return WantedTopic(
        name=name,
        partitions=_count(spec.get("partitions")),
        replication_factor=_count(spec.get("replicationFactor")),
        fields=_texts(config),
        custom=_texts(_mapping(config.get("custom"))),
        acls=acls_of(acls) if acls is not None and _known(acls) else None,
        complete=all(_known(spec.get(field)) for field in ("partitions", "replicationFactor", "config", "acls")),
    )


def plan_topic(wanted: WantedTopic, state: TopicState | None, capabilities: Capabilities) -> TopicPlan:
    """The steps from `state` (None: the topic is nowhere) to `wanted`."""
    steps = tuple(_steps(wanted, state, capabilities))
    refusals = [f"{'.'.join(map(str, problem.path))}: {problem.message}" for problem in rejected(wanted, capabilities)]
    if too_many := [step for step in steps if isinstance(step, SetPartitions) and step.wanted < step.current]:
        held = ", ".join(f"{step.current} partitions on {step.broker or 'the cluster'}" for step in too_many)
        refusals.append(
            f"topic {wanted.name!r} has {held}, and cannot shrink to {wanted.partitions}: "
            f"set partitions to {max(step.current for step in too_many)} or more, or delete and re-create the topic"
        )
    for step in steps:
        if isinstance(step, SetReplication) and (tool := capabilities.reassigning_tool):
            refusals.append(
                f"topic {wanted.name!r} has a replication factor of {step.current}, and Truing does not change it to "
                f"{step.wanted}, for that copies or drops whole partitions. Keep replication_factor={step.current}, "
                f"or move the replicas with {tool} first; once that is done, the new value applies"
            )
    if capabilities.acls and wanted.acls is not None and state and state.acls is None:
        refusals.append("acls: the cluster has no authorizer, or does not let us read ACLs (Describe on the cluster)")
    return TopicPlan(name=wanted.name, steps=steps, refusal="; ".join(refusals) or None)


def _steps(wanted: WantedTopic, state: TopicState | None, capabilities: Capabilities) -> Iterator[Step]:
    config = wanted.config(capabilities)
    factor = wanted.replication_factor if capabilities.replication else 1
    for broker in state.missing_on if state else (None,):
        yield Create(broker=broker, partitions=wanted.partitions, config=config, replication_factor=factor)
    for copy in state.copies if state else ():
        if wanted.partitions not in (0, copy.partitions):
            yield SetPartitions(broker=copy.broker, current=copy.partitions, wanted=wanted.partitions)
        held = {key: copy.config[key] for key in copy.overridden} if capabilities.inherits else copy.config
        changes: dict[str, str | None] = {key: value for key, value in config.items() if held.get(key) != value}
        if wanted.complete:
            changes.update(dict.fromkeys(sorted(copy.overridden - config.keys())))
        if changes:
            yield SetConfig(broker=copy.broker, changes=changes)
    if capabilities.replication and state and state.replication_factor and factor not in (0, state.replication_factor):
        yield SetReplication(current=state.replication_factor, wanted=factor)
    if capabilities.acls and wanted.acls is not None:
        if state is None:
            yield SetAcls(add=wanted.acls, remove=None)
        elif state.acls is not None and wanted.acls != state.acls:
            yield SetAcls(add=wanted.acls - state.acls, remove=state.acls - wanted.acls)


def rejected(wanted: WantedTopic, capabilities: Capabilities) -> list[Problem]:
    """What the broker would refuse. It keeps the entries that come before a bad one, so this is checked first."""
    problems = []
    if isinstance(wanted.name, str) and (message := capabilities.name_problem(wanted.name)):
        problems.append(Problem(path=("name",), value=wanted.name, message=message))
    for field, value in wanted.fields.items():
        if (name := capabilities.key_of(field)) and (message := _value_problem(name, value, capabilities)):
            problems.append(Problem(path=("config", field), value=value, message=message))
    for name, value in wanted.custom.items():
        if message := _key_problem(name, capabilities) or _value_problem(name, value, capabilities):
            problems.append(Problem(path=("config", "custom", name), value=value, message=message))
    for principal in sorted({acl.principal for acl in wanted.acls or ()}):
        if message := capabilities.principal_problem(principal):
            problems.append(Problem(path=("acls",), value=principal, message=message))
    return problems


def _key_problem(name: str, capabilities: Capabilities) -> str | None:
    if key := capabilities.config_keys.get(name):
        return f"has a field of its own: set config.{key.field} instead" if key.field in _TYPED_ONLY else None
    if capabilities.other_config_keys:
        return None
    if name in KAFKA_SETTINGS:
        return f"is one of Kafka's settings, and {capabilities.kind} has no such setting; remove it"
    nearest = meant(name, capabilities.config_keys, risky=DISCARDING_SETTINGS)
    advice = f"did you mean {nearest}?" if nearest else f"it has {', '.join(sorted(capabilities.config_keys))}"
    return f"is not a setting that {capabilities.kind} has; {advice}"


def _value_problem(name: str, value: str, capabilities: Capabilities) -> str | None:
    try:
        if name in capabilities.config_keys:
            capabilities.config_keys[name].canonical(value)
    except ValueError as error:
        return str(error)
    return None


def unenforced(spec: Json, capabilities: Capabilities) -> list[Unenforced]:
    """The fields of a spec, as it was given, that this kind of broker cannot apply, or stores and ignores."""
    kind = capabilities.kind
    found = []
    if spec.get("acls") not in (None, []) and not capabilities.acls:
        found.append(Unenforced(("acls",), f"{kind} has no way to set ACLs, so access is not restricted"))
    if (user := capabilities.user_type) and spec.get("acls") and _known(spec["acls"]):
        types = {entry["principal"].partition(":")[0] for entry in spec["acls"]}
        if any(each != user and each.lower() == user.lower() for each in types):
            found.append(Unenforced(("acls",), f"{kind} matches a login only to a principal that starts with {user}:"))
    if _count(spec.get("replicationFactor")) > 1 and not capabilities.replication:
        found.append(Unenforced(("replicationFactor",), f"{kind} has no way to set a topic's replication"))

    def check(path: tuple[str, ...], name: str, value: object) -> None:
        key = capabilities.config_keys.get(name)
        if key and not key.enforced and capabilities.canonical(name, _text(value) or "") not in key.true_anyway:
            found.append(Unenforced(path, f"{kind} stores {name} but does not enforce it"))

    config = _mapping(spec.get("config"))
    custom = _mapping(config.get("custom"))
    for field, value in config.items():
        if field == "custom" or value is None:
            continue
        if (name := capabilities.key_of(field)) is None:
            found.append(Unenforced(("config", field), f"{kind} has no such setting"))
        elif name in custom:
            found.append(Unenforced(("config", field), f"the custom key {name} overrides it"))
        else:
            check(("config", field), name, value)
    for name, value in custom.items():
        check(("config", "custom", name), name, value)
    return found


def observed_spec(state: TopicState, spec: Json) -> Json:
    """`spec` with what the brokers hold put in its place.

    Where brokers disagree, a value that differs from `spec` is shown, so one stray broker is never hidden. Brokers
    that lack the topic are in `state.missing_on`, not here.
    """
    capabilities = state.capabilities
    live = dict(spec)
    lowest = min(copy.partitions for copy in state.copies)
    if "partitions" in spec or not capabilities.inherits:
        live["partitions"] = state.partitions if state.partitions > _count(spec.get("partitions")) else lowest
    if state.replication_factor is not None and ("replicationFactor" in spec or not capabilities.inherits):
        live["replicationFactor"] = state.replication_factor
    if state.acls is not None and "acls" in spec and state.acls != wanted_topic(state.name, live).acls:
        live["acls"] = acl_entries(state.acls)

    config = dict(_mapping(spec.get("config")))
    custom = dict(_mapping(config.get("custom")))
    wanted = wanted_topic(state.name, spec).config(capabilities)
    for name in dict.fromkeys([*(name for copy in state.copies for name in copy.config), *custom]):
        field = key.field if (key := capabilities.config_keys.get(name)) else None
        is_given = name in custom or field in config
        held = [
            copy.config[name]
            for copy in state.copies
            if name in (copy.config if is_given and not capabilities.inherits else copy.overridden)
        ]
        if capabilities.inherits and not held:
            custom.pop(name, None)
            config.pop(field or "", None)
        elif (value := next((each for each in held if each != wanted.get(name)), None)) is None:
            continue
        elif name not in custom and key and field and (typed := _field_value(key, value)) is not None:
            config[field] = typed
        else:
            custom[name] = value
    if custom or "custom" in config:
        config["custom"] = custom
    if config or "config" in live:
        live["config"] = config
    return live


def typed_config(config: Mapping[str, str], capabilities: Capabilities) -> Json:
    """Those of a broker's settings that have a field, as the spec's `config` writes them."""
    keys = {name: key for name, key in capabilities.config_keys.items() if name in config}
    typed = {key.field: _field_value(key, config[name]) for name, key in keys.items() if key.field}
    return {field: value for field, value in typed.items() if value is not None}


def inherited_settings(state: TopicState) -> Json:
    """What the topic has for each setting that it leaves out, as a spec's `config`, for `inheriting_changes`."""
    # Without its custom key, a setting that has a field falls back on that field, which may not be the inherited value.
    custom = {name: value for name, value in state.inherited.items() if name not in state.capabilities.config_keys}
    return typed_config(state.inherited, state.capabilities) | ({"custom": custom} if custom else {})


def _field_value(key: ConfigKey, value: str) -> int | str | None:
    """None if the field would give these words another meaning."""
    if value in key.spellings:
        return None
    value = next((ours for ours, theirs in key.spellings.items() if theirs == value), value)
    if value.removeprefix("-").isdecimal():
        return int(value)
    return "delete,compact" if value == "compact,delete" else value  # The CRD knows only this order.


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _count(value: object) -> int:
    return int(value) if isinstance(value, int | float) else 0


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else None


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: text for name, value in values.items() if (text := _text(value)) is not None}


def _known(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(map(_known, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_known, value))
    return value is None or isinstance(value, str | int | float)
