"""Counts the objects that an edit of a rule starts and stops mirroring."""

import asyncio
import contextlib
import itertools

import attrs

from truing.errors import TruingError
from truing.kinds import GitTarget, from_json
from truing.kinds.resource_rules import ResourceRule
from truing.kinds.rule_resolution import resolve
from truing.kube import Catalog, Forbidden, Json, Resource, Selector
from truing.mirroring.collection import Collection, Identity
from truing_provider.drivers.mirror.driver import Neighbours, referred
from truing_provider.drivers.mirror.pruning import objects_in
from truing_provider.findings import Impact, Mirrored

Scope = tuple[str | None, Selector]  # a namespace, or None for all, and the labels


async def impact_of(around: Neighbours, before: list[Json], after: list[Json]) -> Impact:
    declared, client, source = around.declared, around.cluster.client, None
    catalog = await client.discover()
    old, new = (_selected(catalog, items, declared.inputs.get("namespace")) for items in (before, after))
    with contextlib.suppress(Forbidden):  # a source that cannot be read counts as local
        target = await around.planned(GitTarget, referred(around.own.spec.git_target_ref, around.own))
        source = await around.source_of(target) if target else None
    unchecked = [f"The API {name} does not answer, so its kinds are left out." for name in catalog.failed]
    if remote := source and source.spec.secret_ref and source.metadata.name:
        unchecked.append(f"Objects were not counted, for they are in the cluster of the KubeProvider {remote}.")

    async def objects(resource: Resource, scopes: set[Scope]) -> set[Identity]:
        return set().union(*[await objects_in(client, Collection(resource, *scope)) for scope in scopes])

    async def count(resource: Resource) -> Mirrored:
        was, now = old.get(resource, set()), new.get(resource, set())
        kind = Mirrored(group=resource.group, kind=resource.kind, widens=_goes_beyond(now, was))
        if not remote:
            try:
                had, has = await objects(resource, was), await objects(resource, now)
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
    """At the preferred versions, since an item that reads another version mirrors the same objects."""
    preferred = {(each.resource.group, each.resource.plural): each.resource for each in catalog.preferred()}
    selected: dict[Resource, set[Scope]] = {}
    for item in items:
        source = item.get("sourceNamespace") or namespace
        scope = None if source == "*" else source, Selector.of(item.get("objectSelector") or {})
        for resource in resolve(from_json(ResourceRule, item), catalog, namespaced=namespace is not None)[0]:
            selected.setdefault(preferred[resource.group, resource.plural], set()).add(scope)
    return selected


def _goes_beyond(scopes: set[Scope], others: set[Scope]) -> bool:
    wider = (itertools.product((namespace, None), (labels, Selector())) for namespace, labels in scopes)
    return any(map(others.isdisjoint, wider))
