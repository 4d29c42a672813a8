"""Installs CustomResourceDefinitions, and waits until every view of the API has caught up."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from truing.errors import TruingError
from truing.kube import CRDS, Json
from truing.testing.admin import Admin
from truing.testing.errors import SandboxError
from truing.testing.waiting import eventually

_CRDS = CRDS.path()
_AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_SERVE_TIMEOUT = 120
_REPUBLISH_TIMEOUT = 5


def install_crds(admin: Admin, crds: Iterable[Json]) -> list[Json]:
    """Applies the CRDs, waits until discovery and /openapi/v3 list them, and returns them as stored."""
    stored = [_apply(admin, crd) for crd in crds]
    for crd in stored:
        try:
            eventually(partial(_is_served, admin, crd), _SERVE_TIMEOUT)
        except AssertionError:
            raise SandboxError(f"the CRD {crd['metadata']['name']} was not served in {_SERVE_TIMEOUT} s") from None
    return stored


def _apply(admin: Admin, crd: Json) -> Json:
    name = crd["metadata"]["name"]
    path = f"{_CRDS}/{quote(name, safe='')}"
    old = json.loads(admin.find(path) or "null")
    published = _published(admin, old) if old else None
    # A CRD saved from another cluster carries that cluster's UID and resourceVersion.
    metadata = {key: value for key, value in crd["metadata"].items() if key in ("name", "labels", "annotations")}
    try:
        new = admin.apply(path, crd | {"metadata": metadata})
    except TruingError as error:
        raise SandboxError(f"cannot install the CRD {name}: {error}") from None
    if old and _schemas(old) != _schemas(new):
        with suppress(AssertionError):  # not every change to a schema shows in the published one
            eventually(lambda: _published(admin, old) != published, _REPUBLISH_TIMEOUT)
    return new


def _schemas(crd: Json) -> list[Json]:
    return [version["schema"] for version in crd["spec"]["versions"]]


def _published(admin: Admin, crd: Json) -> list[bytes | None]:
    return [admin.find(f"/openapi/v3/apis/{crd['spec']['group']}/{version}") for version in _served_versions(crd)]


def _served_versions(crd: Json) -> list[str]:
    return [version["name"] for version in crd["spec"]["versions"] if version["served"]]


def _is_served(admin: Admin, crd: Json) -> bool:
    name = crd["metadata"]["name"]
    status = json.loads(admin.find(f"{_CRDS}/{name}") or "{}").get("status", {})
    conditions = {condition["type"]: condition for condition in status.get("conditions") or ()}
    if conditions.get("NamesAccepted", {}).get("status") == "False":
        raise SandboxError(f"cannot install the CRD {name}: {conditions['NamesAccepted'].get('message')}")
    group, plural = crd["spec"]["group"], crd["spec"]["names"]["plural"]
    return conditions.get("Established", {}).get("status") == "True" and all(
        _is_discovered(admin, group, version, plural) and _is_published(admin, f"apis/{group}/{version}", plural)
        for version in _served_versions(crd)
    )


def _is_discovered(admin: Admin, group: str, version: str, plural: str) -> bool:
    groups = json.loads(admin.find("/apis", accept=_AGGREGATED_DISCOVERY) or "{}").get("items", ())
    return any(
        (each["metadata"]["name"], served["version"], resource["resource"]) == (group, version, plural)
        for each in groups
        for served in each.get("versions", ())
        for resource in served.get("resources", ())
    )


def _is_published(admin: Admin, group_version: str, plural: str) -> bool:
    in_index = f'"{group_version}"'.encode() in (admin.find("/openapi/v3") or b"")
    return in_index and f'"/{group_version}/{plural}"'.encode() in (admin.find(f"/openapi/v3/{group_version}") or b"")
