"""Tells the engine which properties differ. It prints their values itself, from state and inputs, and hides secrets."""

from pulumi.runtime.proto.provider_pb2 import DiffResponse, PropertyDiff

from truing.kinds.paths import Path
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Decision
from truing_provider.lifecycle.property_paths import covers, value_at, written
from truing_provider.lifecycle.wide_maps import holds_wide

# The engine prints each one, and a set has thousands.
MOST_PROPERTIES = 1000


def response(decision: Decision, declared: Declaration, recorded: Recorded, *, unpacks: bool) -> DiffResponse:
    if not decision.differs:
        return DiffResponse(changes=DiffResponse.DIFF_NONE)
    old, blamed = recorded.declared, decision.replacing
    replacing = {change.path: bool(blamed) and change.replaces for change in decision.changes}
    if blamed and not any(replacing.values()):  # a set, for the sake of the members that leave it
        replacing |= {each.path: True for each in decision.changes if each.new is None and len(each.path) == 2}
    if decision.state_only:
        before, after = old.settings, declared.settings
        named = {path[0] for path in replacing}
        replacing |= {(key,): False for key in {*before, *after} - named if before.get(key) != after.get(key)}
    secrets = (*declared.options.secrets, *old.options.secrets)
    # The engine looks up old values in the outputs, unless told otherwise, and finds none inside text.
    as_text = {key for each in (old, declared) for key, value in each.inputs.items() if unpacks and holds_wide(value)}
    details: dict[str, PropertyDiff] = {}
    for path, replaces in sorted(replacing.items(), key=lambda item: item[1]):
        path = _outside(secrets, path)
        kind = "UPDATE"
        if (had := value_at(old.inputs, path) is not None) != (value_at(declared.inputs, path) is not None):
            kind = "DELETE" if had else "ADD"
        if replaces or len(details) < MOST_PROPERTIES:
            named_kind = PropertyDiff.Kind.Value(f"{kind}_REPLACE" if replaces else kind)
            details[written(path)] = PropertyDiff(kind=named_kind, inputDiff=path[0] in as_text)
    if recorded.failure and decision.operation:
        details["failure"] = PropertyDiff(kind=PropertyDiff.DELETE)
    return DiffResponse(
        changes=DiffResponse.DIFF_SOME,
        diffs=sorted({str(path[0]) for path in replacing}),
        replaces=blamed,
        deleteBeforeReplace=decision.delete_first,
        detailedDiff=details,
        hasDetailedDiff=True,
    )


def _outside(secrets: tuple[Path, ...], path: Path) -> Path:
    """The keys inside a secret are secret too."""
    return min((secret for secret in secrets if covers(secret, path)), key=len, default=path)
