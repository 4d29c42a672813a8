"""A live object, in the terms of the resource that declares it."""

import functools
from collections.abc import Iterable

import attrs

from truing.kinds import crd
from truing.kinds.changes import Change
from truing.kinds.defaults import effective
from truing.kube import Json
from truing_provider.lifecycle import differences
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.kubernetes.cluster import Cluster
from truing_provider.lifecycle.kubernetes.served_schema import pruned, without_foreign_defaults
from truing_provider.lifecycle.kubernetes.topic_data import partitions_to_keep


async def observed(cluster: Cluster, recorded: Recorded, live: Json) -> Recorded:
    """The record, corrected by what is live."""
    present = await _inputs_of(cluster, recorded.declared, live)
    return attrs.evolve(recorded, declared=differences.as_seen(recorded.declared, present), status=live.get("status"))


async def compare(
    cluster: Cluster, declared: Declaration, recorded: Recorded | None, live: Json
) -> tuple[Declaration, list[Change]]:
    """What to write over `live`, given `ignore_changes`, and what writing it changes."""
    present = await _inputs_of(cluster, declared, live, [recorded.declared] if recorded else [])
    declared = declared.ignoring_changes_from(present)
    changes = differences.between(present, declared)
    if declared.type.name == "Topic" and any(change.path == ("partitions",) for change in changes):
        # Only the brokers' count cannot fall, and the spec's may differ from it.
        kept = partitions_to_keep(live, last_run_failed=bool(recorded and recorded.failure))
        wanted = effective(declared.type.spec, declared.spec)["partitions"]
        changes = differences.between(present | {"partitions": kept or wanted}, declared)
    return declared, changes


async def _inputs_of(cluster: Cluster, declared: Declaration, live: Json, earlier: Iterable[Declaration] = ()) -> Json:
    """The inputs that would declare `live` as it is. Labels and annotations that were never ours are left out."""
    spec, own = live.get("spec", {}), _own_schema(declared.type.kind)
    if any(pruned(own, spec)):
        spec = without_foreign_defaults(await cluster.spec_schema(declared.type.resource) or {}, own, spec)
    inputs: Json = spec | declared.settings
    for key in ("labels", "annotations"):
        given = [each.inputs.get(key) for each in (declared, *earlier)]
        if ours := {name for each in given if isinstance(each, dict) for name in each}:
            inputs[key] = {name: value for name, value in live["metadata"].get(key, {}).items() if name in ours}
        else:
            inputs.pop(key, None)
    return inputs


@functools.cache
def _own_schema(kind: type) -> Json:
    schema: Json = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return schema
