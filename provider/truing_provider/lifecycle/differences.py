"""What differs between a declaration and what there is."""

import attrs

from truing.brokers.access import normalised
from truing.kinds.changes import Change, Risk, changes
from truing.kinds.inheriting_topic import inheriting_changes
from truing.kinds.paths import Verbatim
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.lifecycle.brokers.support import capabilities_for
from truing_provider.lifecycle.data_guard import holds_data
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.property_paths import taking_all


@attrs.frozen(kw_only=True)
class Diff:
    changes: list[Change]
    replace_keys: list[str] = attrs.field(factory=list)  # the top-level inputs that force a replace
    delete_first: bool = False
    reapply: bool = False  # though no input changed: the last run failed, or the mark must be written again
    state_only: bool = False  # credentials, settings or options differ

    @property
    def any(self) -> bool:
        return bool(self.changes) or self.reapply or self.state_only


def between(present: Json, declared: Declaration) -> list[Change]:
    """The changes that applying `declared` makes to a thing that has the `present` inputs."""
    old = declared.with_inputs(present)
    found = [] if old.spec == declared.spec else _spec_changes(old, declared)
    for key in ("name", "namespace"):
        if (before := present.get(key)) != (after := declared.inputs.get(key)):
            risk = Risk.DATA_LOSS if holds_data(declared) else Risk.CAUTION
            found.append(_change((key,), before, after, risk, f"Another {key} means another object.", replaces=True))
    for key in ("labels", "annotations"):
        before, after = present.get(key) or {}, declared.inputs.get(key) or {}
        if not isinstance(after, dict):
            found.append(_change((key,), before, after, Risk.SAFE, "Only the object's metadata changes."))
            continue
        for name in sorted({*before, *after}):
            if (was := before.get(name)) != (now := after.get(name)):
                found.append(_change((key, Verbatim(name)), was, now, Risk.SAFE, "Only the object's metadata changes."))
    before, after = present.get("brokers"), declared.inputs.get("brokers")
    if before != after and (holds_unknown(after) or set(normalised(before or ())) != set(normalised(after or ()))):
        found.append(_change(("brokers",), before, after, Risk.SAFE, "The topic is kept on the brokers now listed."))
    # What is unknown may yet turn out unchanged, so it is judged at `up`, when it is known.
    return [attrs.evolve(change, replaces=False) if holds_unknown(change.new) else change for change in found]


def _spec_changes(old: Declaration, declared: Declaration) -> list[Change]:
    if declared.type.name == "BrokerTopic":
        capabilities = capabilities_for(declared) or capabilities_for(old)
        if capabilities and capabilities.inherits:
            return inheriting_changes(old.spec, declared.spec, declared.inherited)
    namespace = declared.namespace if isinstance(declared.namespace, str) else None
    return changes(declared.type.spec, old.spec, declared.spec, namespace=namespace)


def as_seen(declared: Declaration, present: Json) -> Declaration:
    """`declared`, written as it was, but with the `present` value wherever the two mean different things."""
    paths = [change.path for change in between(present, declared)]
    return declared.with_inputs(taking_all(declared.inputs, present, paths)) if paths else declared


def settings_differ(declared: Declaration, old: Declaration) -> bool:
    if (declared.owner, declared.options, declared.cluster) != (old.owner, old.options, old.cluster):
        return True
    return declared.settings != old.settings and bool(changes(declared.type.settings, old.settings, declared.settings))


def _change(
    path: tuple[str, ...], old: object, new: object, risk: Risk, reason: str, *, replaces: bool = False
) -> Change:
    return Change(path=path, old=old, new=new, risk=risk, reason=reason, replaces=replaces)
