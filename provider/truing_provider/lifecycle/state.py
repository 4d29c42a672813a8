"""A resource's form in Pulumi state. It is a stored format: what an earlier release wrote must still open.

State is the inputs under their own keys (only there does the engine keep them secret), the outputs, and
under `__truing`, which Pulumi leaves out of its diffs, whatever else a later run needs. A set's notes on its members
are under `__members`, and the declared value of each input that has drifted under `__declared`, so that they can be
secret by themselves.

The fronts hand `__truing` to Pulumi as JSON text. Its cost, in time and in indented lines of state, is by the value.
For the same reason a set's wide maps are text, and the notes list those under `packed`.
"""

import base64
import json
from typing import Any

import attrs

from truing.errors import TruingError
from truing.kinds.paths import Path
from truing.kinds.validation import MAX_INTEGER
from truing.kube import Json
from truing_provider.lifecycle import wide_maps
from truing_provider.lifecycle.declaration import (
    DEFAULT_ORGANIZATION,
    ClusterChoice,
    Declaration,
    Options,
    Owner,
    Program,
    Recorded,
)
from truing_provider.registry import RESOURCE_TYPES, stored_type
from truing_provider.resource_type import ResourceType

NOTES = "__truing"
MEMBERS = "__members"
DECLARED = "__declared"
CLUSTER = "__cluster"  # the fields of `ClusterChoice`, where the program chose them
PROGRAM = "__program"  # a `Program` as JSON text, which only a check is told
FAILED_AT = "__failedAt"  # on the dynamic front: the time and text of `failure`, for that run's program to raise
PICKLE = "__provider"
# `truing_provider.dynamic.provider()`, in pickle's own notation: the same bytes on every Python and in every release.
PICKLED_PROVIDER = base64.b64encode(b"ctruing_provider.dynamic\nprovider\n(tR.").decode()
KIND = "kind"  # in the notes of a resource whose type is generated: the description of that
UNPACKS = "unpacks"  # in the notes that a program sends the native front: its SDK reads wide maps from text
FORMAT = 2  # 1 had the owner as a mapping, and no packed maps

_OUTPUTS = ("uid", "status", "failure")


def notes_of(resource_type: ResourceType, owner: Owner, options: Options) -> Json:
    """The dynamic front stores them twice for each resource, so they are terse."""
    named = {"type": resource_type.key, "owner": [owner.project, owner.stack, owner.name, *owner.parents]}
    return named | organization_noted(owner.organization) | options_noted(options) | kind_noted(resource_type)


def organization_noted(organization: str) -> Json:
    return {} if organization == DEFAULT_ORGANIZATION else {"organization": organization}


def owner_in(notes: Json) -> Owner:
    if isinstance(notes["owner"], dict):
        return Owner.from_json(notes["owner"])
    project, stack, name, *parents = notes["owner"]
    return Owner(notes.get("organization", DEFAULT_ORGANIZATION), project, stack, name, tuple(parents))


def kind_noted(resource_type: ResourceType) -> Json:
    """With this, a refresh and a destroy need neither the program nor the generated package."""
    return {KIND: resource_type.stored} if resource_type.stored else {}


def type_in(notes: Json) -> ResourceType:
    if notes.get("format", FORMAT) > FORMAT or not (KIND in notes or notes["type"] in RESOURCE_TYPES):
        raise TruingError("this stack was written by a newer pulumi-truing; upgrade the package")
    return stored_type(notes[KIND]) if KIND in notes else RESOURCE_TYPES[notes["type"]]


def packed(notes: Json) -> str:
    return json.dumps(notes, separators=(",", ":"))


def unpacked(notes: Json | str) -> Json:
    result: Json = json.loads(notes) if isinstance(notes, str) else notes
    return result


def program_from(text: str | None) -> Program:
    return Program(**json.loads(text or "{}"))


def options_noted(options: Options) -> Json:
    optional = {
        "timeouts": dict(options.timeouts),
        "ignoreChanges": list(options.ignore_changes),
        "retainOnDelete": options.retain_on_delete,
        "secrets": [list(path) for path in options.secrets],
    }
    return {key: value for key, value in optional.items() if value}


def options_from(notes: Json) -> Options:
    return Options(
        timeouts=notes.get("timeouts", {}),
        ignore_changes=tuple(notes.get("ignoreChanges", ())),
        retain_on_delete=notes.get("retainOnDelete", False),
        secrets=tuple(tuple(path) for path in notes.get("secrets", ())),
    )


def declaration_from(notes: Json, inputs: Json, cluster: ClusterChoice) -> Declaration:
    resource_type, owner, options = type_in(notes), owner_in(notes), options_from(notes)
    return Declaration(type=resource_type, owner=owner, inputs=inputs, options=options, cluster=cluster)


def to_state(recorded: Recorded, *, unpacks: bool = True) -> Json:
    """Unless the program's SDK `unpacks`, the outputs that it can see have the shape that the schema gives them."""
    declared = recorded.declared
    outputs = {"uid": recorded.uid, "status": declared.scrub(recorded.status), "failure": recorded.failure}
    outputs[MEMBERS] = recorded.members
    if (intended := recorded.intended) is not None:
        keys = sorted(key for key in {*intended, *declared.inputs} if intended.get(key) != declared.inputs.get(key))
        outputs[DECLARED] = packed({key: intended.get(key) for key in keys})
    exact: list[Path] = []
    state: Json = carried(declared.inputs | {key: value for key, value in outputs.items() if value}, exact)
    facts: Json = {"token": recorded.token, "cluster": recorded.cluster, "exact": [list(path) for path in exact]}
    facts |= {"imported": recorded.imported, "defaulted": recorded.defaulted}
    notes = {"format": FORMAT} | notes_of(declared.type, declared.owner, declared.options)
    if recorded.adopted or declared.adopts:
        notes["adopted"] = recorded.adopted
    if declared.type.member:
        spared = [*secrets_in_state(recorded), *((key,) for key in state if key != MEMBERS and not unpacks)]
        as_text: list[Path] = []
        state = wide_maps.pack(state, spared, as_text)
        facts |= {"packed": sorted(map(list, as_text))}
    return state | {NOTES: notes | {key: value for key, value in facts.items() if value}}


def needs_unpacking(state: Json) -> bool:
    """Whether an output that a program can see is text in place of a map."""
    return any(path[0] != MEMBERS for path in unpacked(state[NOTES]).get("packed", ()))


def secrets_in_state(recorded: Recorded) -> tuple[Path, ...]:
    declared, apart = recorded.declared, (recorded.members or {}).get("apart", {})
    secrets = [*declared.options.secrets, *((MEMBERS, "apart", name) for name in apart if apart[name]["secrets"])]
    if declared.options.secrets:
        secrets.append((DECLARED,))
    if not declared.can_scrub_all:
        secrets.append(("status",))
    if any(len(path) == 1 and path[0] in declared.spec for path in declared.options.secrets):
        secrets.append((MEMBERS,))  # its keys may be those of the secret
    return tuple(secrets)


def cluster_choice(own: Json, config: Json) -> ClusterChoice:
    """From what a program chose for a resource, and the config of its provider.

    A context of one kubeconfig means nothing in another, so the two are taken from the same place.
    """
    source = own if own.keys() & {"kubeconfig", "context"} else config | own
    return ClusterChoice(**{key: source.get(key) or None for key in attrs.fields_dict(ClusterChoice)})


def recorded_from(state: Json, config: Json) -> Recorded:
    """From the state that either front wrote."""
    return from_state(state, cluster_choice(state.get(CLUSTER, {}), config))


def from_state(state: Json, cluster: ClusterChoice) -> Recorded:
    notes = unpacked(state[NOTES])
    state = wide_maps.unpack(state, notes.get("packed", ()))
    for *parents, last in notes.get("exact", ()):
        holder = state
        for step in parents:
            holder = holder[step]
        holder[last] = int(holder[last])
    inputs = {key: value for key, value in state.items() if key not in _OUTPUTS and not key.startswith("__")}
    declared = attrs.evolve(declaration_from(notes, inputs, cluster), from_state=True)
    intended = inputs | unpacked(state[DECLARED]) if DECLARED in state else None
    return Recorded(
        declared=declared,
        intended=intended and {key: value for key, value in intended.items() if value is not None},
        adopted=notes.get("adopted", bool(declared.adopts or notes.get("imported"))),  # unnoted, it may have been
        token=notes.get("token"),
        cluster=notes.get("cluster"),
        imported=notes.get("imported", False),
        defaulted=tuple((tuple(path), added) for path, added in notes.get("defaulted", ())),
        members=state.get(MEMBERS),
        **{key: state.get(key) for key in _OUTPUTS},
    )


def carried(data: Any, exact: list[Path], path: Path = ()) -> Any:
    """`data` as Pulumi's floats can carry it: an integer too large for them becomes text, and is noted in `exact`."""
    if isinstance(data, dict):
        return {key: carried(value, exact, (*path, key)) for key, value in data.items()}
    if isinstance(data, list):
        return [carried(item, exact, (*path, index)) for index, item in enumerate(data)]
    if isinstance(data, int) and abs(data) > MAX_INTEGER:
        exact.append(path)
        return str(data)
    return data
