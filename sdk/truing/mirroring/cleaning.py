"""Turns a live object into a manifest: what the cluster added goes, and everything else stays."""

from collections.abc import Callable

from truing.kube import Json

_APPLIER_PREFIXES = ("kustomize.toolkit.fluxcd.io/", "applyset.kubernetes.io/")
_BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
_ADDED = {
    "labels": ((*_APPLIER_PREFIXES, "kro.run/"), frozenset({"kubernetes.io/metadata.name"})),
    "annotations": (
        (
            *_APPLIER_PREFIXES,
            "kubectl.kubernetes.io/",
            "deployment.kubernetes.io/",
            "control-plane.alpha.kubernetes.io/",
            "autoscaling.alpha.kubernetes.io/",
        ),
        frozenset(
            {
                "argocd.argoproj.io/tracking-id",
                "argocd.argoproj.io/installation-id",
                "kcp.io/cluster",
                "deprecated.daemonset.template.generation",
                "pv.kubernetes.io/bind-completed",
                _BOUND_BY_CONTROLLER,
                "volume.beta.kubernetes.io/storage-provisioner",
                "volume.kubernetes.io/selected-node",
                "volume.kubernetes.io/storage-provisioner",
            }
        ),
    ),
}
_NOT_CONTENT = frozenset({"apiVersion", "kind", "metadata", "status"})


def clean(obj: Json, *, with_namespace: bool = True) -> Json:
    """Shares what is unchanged with `obj`, which it never alters."""
    manifest = {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}
    manifest["metadata"] = _metadata(obj["metadata"], with_namespace)
    manifest.update((key, value) for key, value in obj.items() if key not in _NOT_CONTENT)
    if obj["apiVersion"] == "v1" and "spec" in obj and (unassign := _ASSIGNED.get(obj["kind"])):
        manifest["spec"] = unassign(obj)
        if not manifest["spec"]:
            del manifest["spec"]
    return manifest


def _metadata(live: Json, with_namespace: bool) -> Json:
    """No owner references: where their UIDs are unknown, the garbage collector deletes the restored object.

    No finalizers: a controller adds its own again, and one whose controller is absent blocks deletion for ever.
    """
    names = ("name", "generateName", "namespace") if with_namespace else ("name", "generateName")
    metadata = {key: live[key] for key in names if live.get(key)}
    for field, (prefixes, keys) in _ADDED.items():
        entries = live.get(field) or {}
        if kept := {key: value for key, value in entries.items() if key not in keys and not key.startswith(prefixes)}:
            metadata[field] = kept
    return metadata


def _without(spec: Json, *assigned: str, **defaults: object) -> Json:
    return {key: value for key, value in spec.items() if key not in assigned and (key, value) not in defaults.items()}


def _service(obj: Json) -> Json:
    spec, assigned = obj["spec"], ["clusterIPs", "healthCheckNodePort"]
    if spec.get("clusterIP") != "None":  # None is the user's word for a headless Service
        assigned.append("clusterIP")
    if spec.get("ipFamilyPolicy", "SingleStack") == "SingleStack":
        assigned.append("ipFamilies")
    return _without(spec, *assigned, ipFamilyPolicy="SingleStack", internalTrafficPolicy="Cluster")


def _claim(obj: Json) -> Json:
    """A volume that the user named stays, or the restored claim would get a new and empty one."""
    assigned = ["volumeName"] if _BOUND_BY_CONTROLLER in (obj["metadata"].get("annotations") or {}) else []
    return _without(obj["spec"], *assigned, volumeMode="Filesystem")


def _volume(obj: Json) -> Json:
    spec: Json = obj["spec"]
    return spec | {"claimRef": _without(spec["claimRef"], "uid", "resourceVersion")} if "claimRef" in spec else spec


_ASSIGNED: dict[str, Callable[[Json], Json]] = {
    "Namespace": lambda obj: _without(obj["spec"], finalizers=["kubernetes"]),
    "PersistentVolume": _volume,
    "PersistentVolumeClaim": _claim,
    "Service": _service,
}
