"""A WatchRule or a ClusterWatchRule: the objects that an edit of it starts and stops mirroring."""

import asyncio
import itertools
from collections.abc import Iterator

import attrs

from truing.errors import TruingError
from truing.kinds import GitTarget, KubeProvider, from_json, resource_of
from truing.kinds.changes import Risk
from truing.kinds.resource_rules import ResourceRule
from truing.kinds.rule_resolution import is_mirrored, resolve
from truing.kinds.unknown import holds_unknown
from truing.kube import Catalog, Client, Forbidden, Json, Resource, Selector
from truing_provider.drivers.objects.driver import Objects
from truing_provider.findings import Impact, Mirrored, Operation
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.driver import Decision, Stake

# No object's content is fetched, least of all a Secret's.
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_PAGE = 500
_MOST_OBJECTS = 50_000

Scope = tuple[str | None, str]  # a namespace, or None for all, and a label selector


class Rules(Objects):
    noun = "rule"

    async def stake(self, decision: Decision, *, impact: bool) -> Stake:
        declared, seen, deleting = decision.declared, decision.seen, decision.operation is Operation.DELETE
        reason = "The rule is deleted, so its objects are no longer mirrored; their files stay in Git." * deleting
        is_edited = decision.operation is Operation.CREATE or any(each.path == ("rules",) for each in decision.changes)
        if not impact or not (deleting or is_edited):
            return Stake(reason=reason)
        before, after = seen.inputs.get("rules", []) if seen else [], [] if deleting else declared.spec["rules"]
        if declared.is_secret(("rules",)):
            found = Impact(unchecked=("What it mirrors is not shown, for its rules are secret.",))
        elif not self.can_reach(declared) or holds_unknown([after, declared.spec["gitTargetRef"]]):
            found = Impact(unchecked=("What it mirrors could not be counted: some of its inputs are not known yet.",))
        else:
            found = await self._impact(declared, before, after)
        # A rule that newly selects Secrets deserves a look, though it only widens.
        return Stake(impact=found, reason=reason, risk=Risk.CAUTION if found.exposes_secrets else Risk.SAFE)

    async def _impact(self, declared: Declaration, before: list[Json], after: list[Json]) -> Impact:
        try:
            await self.locate(declared, None)  # which remembers a failure, so that each rule does not wait for it
        except TruingError as error:
            return Impact(unchecked=(declared.scrub(f"What it mirrors could not be counted: {error}"),))
        return await _impact(self.cluster(declared).client, declared, before, after)


async def _impact(client: Client, declared: Declaration, before: list[Json], after: list[Json]) -> Impact:
    try:
        catalog = await client.discover()
        old, new = (_selected(catalog, items, declared.inputs.get("namespace")) for items in (before, after))
        remote = await _remote_source(client, declared)
    except TruingError as error:
        return Impact(unchecked=(declared.scrub(f"What it mirrors could not be counted: {error}"),))
    unchecked = [f"The API {name} does not answer, so its kinds are left out." for name in catalog.failed]
    if remote:
        unchecked.append(f"Objects were not counted, for they are in the cluster of the KubeProvider {remote}.")

    async def count(resource: Resource) -> Mirrored:
        was, now = old.get(resource, set()), new.get(resource, set())
        kind = Mirrored(group=resource.group, kind=resource.kind, widens=_goes_beyond(now, was))
        if not remote:
            try:
                had, has = await _objects(client, resource, was), await _objects(client, resource, now)
                return attrs.evolve(kind, starts=len(has - had), stops=len(had - has))
            except TruingError as error:
                unchecked.append(f"{resource.kind} objects could not be counted: {error}")
        starts, stops = (None if differs else 0 for differs in (kind.widens, _goes_beyond(was, now)))
        return attrs.evolve(kind, starts=starts, stops=stops)

    changed = [resource for resource in old | new if old.get(resource) != new.get(resource)]
    counted = await asyncio.gather(*map(count, changed))
    mirrored = tuple(sorted(counted, key=lambda each: (each.group, each.kind)))
    return Impact(mirrored=mirrored, unchecked=tuple(declared.scrub(sorted(unchecked))))


def _selected(catalog: Catalog, items: list[Json], namespace: str | None) -> dict[Resource, set[Scope]]:
    """A rule with a namespace selects namespaced kinds, and one without selects the others."""
    selected: dict[Resource, set[Scope]] = {}
    for item in items:
        source = item.get("sourceNamespace") or namespace
        scope = None if source == "*" else source, str(Selector.of(item.get("objectSelector") or {}))
        for resource in _kinds(catalog, item, namespaced=namespace is not None):
            selected.setdefault(resource, set()).add(scope)
    return selected


def _goes_beyond(scopes: set[Scope], others: set[Scope]) -> bool:
    return any(others.isdisjoint(itertools.product((namespace, None), (labels, ""))) for namespace, labels in scopes)


def _kinds(catalog: Catalog, item: Json, *, namespaced: bool) -> Iterator[Resource]:
    """At their preferred versions, since an item that reads another version mirrors the same objects."""
    resources, _ = resolve(from_json(ResourceRule, item), catalog, namespaced=namespaced)
    matching = {(resource.group, resource.plural) for resource in resources}
    return (each.resource for each in catalog.preferred() if (each.resource.group, each.resource.plural) in matching)


async def _remote_source(client: Client, declared: Declaration) -> str | None:
    """The KubeProvider of the rule's target, if that reads another cluster. One that cannot be read counts as local."""
    found: Json | None = {"spec": declared.spec, "metadata": {"namespace": declared.inputs.get("namespace")}}
    for key, kind in (("gitTargetRef", GitTarget), ("kubeProviderRef", KubeProvider)):
        if not found or not (reference := found["spec"].get(key)):
            return None
        namespace = reference.get("namespace") or found["metadata"]["namespace"]
        try:
            found = await client.find(resource_of(kind), reference["name"], namespace=namespace)
        except Forbidden:
            return None
    return found["metadata"]["name"] if found and "secretRef" in found["spec"] else None


async def _objects(client: Client, resource: Resource, scopes: set[Scope]) -> set[str]:
    found: set[str] = set()
    for namespace, selector in scopes:
        query: Json = {"labelSelector": selector or None, "limit": _PAGE}
        while True:
            page = await client.request("GET", resource.path(namespace), query=query, accept=_METADATA_ONLY)
            listed = (item["metadata"] for item in page.get("items") or ())
            found.update(each["uid"] for each in listed if is_mirrored(resource.group, resource.kind, each["name"]))
            if len(found) > _MOST_OBJECTS:
                raise TruingError(f"there are more than {_MOST_OBJECTS:,}")
            if not (token := page["metadata"].get("continue")):
                break
            query["continue"] = token
    return found
