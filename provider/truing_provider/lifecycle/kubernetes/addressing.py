"""Works out an object's namespace, and the namespaces of the resources that it refers to."""

import attrs

from truing.kinds.shape import Record, shape_of
from truing.kinds.unknown import UNKNOWN
from truing.kinds.validation import Problem
from truing.kube import Json, KubeconfigError
from truing_provider.lifecycle.declaration import HIDDEN, Declaration
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.owner import MARK_ANNOTATIONS
from truing_provider.lifecycle.program import REFERENT_NAMESPACE
from truing_provider.lifecycle.property_paths import value_at


def complete(clusters: Clusters, declared: Declaration, old_inputs: Json) -> tuple[Declaration, list[Problem]]:
    inputs = dict(declared.inputs)
    if declared.type.resource.namespaced and not inputs.get("namespace"):
        inputs["namespace"] = _default_namespace(clusters, declared, old_inputs)
    problems = []
    for field in shape_of(declared.type.spec).fields:
        reference = inputs.get(field.json_name)
        if not isinstance(reference, dict) or REFERENT_NAMESPACE not in reference:
            continue
        reference = inputs[field.json_name] = dict(reference)
        theirs, ours = reference.pop(REFERENT_NAMESPACE), inputs.get("namespace")
        known = theirs is not UNKNOWN and ours is not UNKNOWN
        if known and theirs == ours:
            continue  # references compare as written, and upstream's examples leave their own namespace out
        if isinstance(field.shape, Record) and any(inner.name == "namespace" for inner in field.shape.fields):
            reference["namespace"] = theirs if known or ours is None else UNKNOWN
        elif known:
            shown = HIDDEN if declared.is_secret((field.json_name, REFERENT_NAMESPACE)) else repr(theirs)
            message = f"is in the namespace {shown}, but must be in this resource's own, {ours!r}"
            problems.append(Problem((field.json_name,), reference.get("name"), message))
    if isinstance(annotations := inputs.get("annotations"), dict):
        message = "is Truing's own mark of ownership; remove it"
        problems += [
            Problem(("annotations", key), annotations[key], message) for key in MARK_ANNOTATIONS if key in annotations
        ]
    return with_completed(declared, inputs), problems


def with_completed(declared: Declaration, inputs: Json) -> Declaration:
    """A referent's namespace that was secret stays so in the field that it was moved to."""
    moved = [(*path[:-1], "namespace") for path in declared.options.secrets if path[-1] == REFERENT_NAMESPACE]
    secrets = dict.fromkeys([*declared.options.secrets, *(path for path in moved if value_at(inputs, path))])
    return attrs.evolve(declared, inputs=inputs, options=attrs.evolve(declared.options, secrets=tuple(secrets)))


def _default_namespace(clusters: Clusters, declared: Declaration, old_inputs: Json) -> object:
    if declared.cluster.namespace:
        return declared.cluster.namespace
    if "namespace" in old_inputs:  # a context's namespace differs by machine and by the hour, and must move nothing
        return old_inputs["namespace"]
    if not declared.cluster.known:
        return UNKNOWN
    try:
        return clusters.chosen(declared.cluster).namespace
    except KubeconfigError:  # reported when the cluster is needed
        return "default"
