"""The RivvenCluster `default/main`, through which topics find a sandbox's brokers."""

from collections.abc import Sequence

from truing.kube.resource import Json
from truing.testing.admin import Admin
from truing.testing.errors import SandboxError

_GROUP = "rivven.hupe1980.github.io"


def declare_main_cluster(admin: Admin, crds: Sequence[Json], addresses: Sequence[str]) -> None:
    """Writes the object and its status, if RivvenCluster is among these stored CRDs."""
    crd = next((crd for crd in crds if crd["metadata"]["name"] == f"rivvenclusters.{_GROUP}"), None)
    if crd is None:
        return
    version = next(version for version in crd["spec"]["versions"] if version["storage"])
    api_version = f"{_GROUP}/{version['name']}"
    path = f"/apis/{api_version}/namespaces/default/rivvenclusters/main"
    spec = {"replicas": max(len(addresses), 1)}  # the CRD allows no fewer
    try:
        cluster = admin.apply(
            path, {"apiVersion": api_version, "kind": "RivvenCluster", "metadata": {"name": "main"}, "spec": spec}
        )
        status = {
            "phase": "Running" if addresses else "Pending",
            "observedGeneration": cluster["metadata"]["generation"],
            "readyReplicas": len(addresses),
            "brokerEndpoints": list(addresses),
            "endpoints": {"client": ",".join(addresses)},  # upstream's CRD prunes brokerEndpoints
        }
        admin.merge(f"{path}/status" if "status" in version.get("subresources", {}) else path, {"status": status})
    except SandboxError as error:
        raise SandboxError(f"cannot create the RivvenCluster default/main under the given CRD: {error}") from None
