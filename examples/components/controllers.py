"""No event is mapped to an object here: each reconciler reads what it needs, and that is what wakes it."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from truing.kube import CONFIG_MAPS, SECRETS, Json
from truing.reconcile import Context, Controller, Index, Key, Progressing, Stalled, Stop, generation_changed

from .kinds import BACKENDS, GROUP, Backend, Component, Skill

SKILL_FILES = f"{GROUP}/skill-file-paths"
SERVES_THE_STACK = {"Gateway", "VectorStore", "GraphStore", "Observability"}


def dependencies(component: Component) -> Iterator[tuple[str, Key]]:
    for each in component.spec.dependencies:
        if not each.api_version or each.api_version.rpartition("/")[0] == GROUP:
            yield each.kind, Key(each.namespace or component.metadata.namespace, each.name)


def stack_served(component: Component) -> Iterator[Key]:
    if component.spec.category in SERVES_THE_STACK:
        yield Key(component.metadata.namespace, component.spec.stack)


BY_DEPENDENCY = Index(Component, dependencies)
BY_STACK_SERVED = Index(Component, stack_served)


async def render_component(component: Component, ctx: Context) -> None:
    stack = await ctx.lookup(BY_STACK_SERVED, Key(ctx.key.namespace, component.spec.stack), when=generation_changed)
    config = {f"{each.spec.category}.{each.metadata.name}": each.spec.url for each in stack if Key.of(each) != ctx.key}
    mounted: list[Json] = []
    for kind, key in dependencies(component):
        if kind == "Skill":
            mounted.append(await skill_files(ctx, key))
        elif kind in BACKENDS:
            backend = await ctx.get(BACKENDS[kind], key.name, namespace=key.namespace, when=generation_changed)
            if backend is None:
                raise Stop(Stalled("DependencyNotFound", f"there is no {kind} {key}"))
            config[f"{kind}.{key.namespace}.{key.name}"] = backend.spec.url
            mounted.append(await credential_versions(ctx, backend))
    # A Pod's environment is fixed for its life. On a Pod template, this hash would replace the Pods.
    rollout_hash = hashlib.sha256(json.dumps([config, mounted], sort_keys=True).encode()).hexdigest()[:16]
    await ctx.apply_children([config_map(f"{ctx.key.name}-config", config, {f"{GROUP}/rollout-hash": rollout_hash})])
    ctx.set_status(rollout_hash=rollout_hash)


async def skill_files(ctx: Context, skill: Key) -> Json:
    """Reads the ConfigMap that is mounted and not the Skill, whose edits reach the ConfigMap only later."""
    found = await ctx.get(CONFIG_MAPS, skill.name, namespace=skill.namespace)
    if found is None or SKILL_FILES not in found["metadata"].get("annotations", {}):
        raise Stop(Progressing("SkillNotReady", f"the Skill {skill} has no files yet"))
    return dict(found.get("data", {}))


async def credential_versions(ctx: Context, backend: Backend) -> Json:
    """Versions and not values, since a weak credential could be guessed from its hash."""
    auth, versions = backend.spec.auth, {}
    for ref in filter(None, (auth.api_key, *auth.headers.values())):
        secret = await ctx.get(SECRETS, ref.name, namespace=backend.metadata.namespace, watch="name")
        if secret is None or ref.key not in secret.get("data", {}):
            raise Stop(Stalled("CredentialNotFound", f"there is no key {ref.key} in a Secret {ref.name}"))
        versions[ref.name] = secret["metadata"]["resourceVersion"]
    return versions


async def report_usage(obj: Backend | Skill, ctx: Context) -> None:
    users = await ctx.lookup(BY_DEPENDENCY, (type(obj).__name__, ctx.key), when=generation_changed)
    ctx.set_status(used_by=[str(Key.of(each)) for each in users] or None)


async def render_skill(skill: Skill, ctx: Context) -> None:
    await report_usage(skill, ctx)
    await ctx.apply_children([config_map(ctx.key.name, skill.spec.files, {SKILL_FILES: ",".join(skill.spec.files)})])


def config_map(name: str, data: dict[str, str], annotations: dict[str, str]) -> Json:
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def controllers() -> list[Controller[Any]]:
    return [
        Controller(Component, render_component, owns=[CONFIG_MAPS]),
        Controller(Skill, render_skill, owns=[CONFIG_MAPS]),
        *(Controller(kind, report_usage) for kind in BACKENDS.values()),
    ]
