"""The models against a real API server, under upstream's CRDs and under ours."""

import asyncio
import random

import yaml

from tests.kinds.specs import FULL, MINIMAL, OMIT, SELECTOR, edited, places, spec_class
from tests.upstream_data import upstream
from truing.kinds import (
    KINDS,
    GitBranch,
    GitProvider,
    GitTarget,
    KubeProvider,
    RivvenCluster,
    RivvenTopic,
    WatchRule,
    crd,
    from_json,
    resource_of,
    to_json,
)
from truing.kinds.changes import changes
from truing.kinds.defaults import stored
from truing.kinds.validation import validate
from truing.kube import Client, Connection, Invalid
from truing.testing import Sandbox

MUTATIONS_PER_KIND = 50
NAMESPACES = ["*", "a", "A", "a\n", "-a", "a.b", "", "a" * 63, "a" * 64, "{consumer.namespace}", "{consumer.name}"]
DURATIONS = [
    "0s",
    "24h",
    "24h1ns",
    "23h60m",
    "1.5h",
    "1\u00b5s",
    "1\u03bcs",
    "5",
    "1d",
    "5s\n",
    "\u0665s",
    "9" * 30 + "h",
]
BRANCHES = [
    *("*", "a b", "a\vb", "a\u00a0b", "a\n", "a~", "a[", "a\\", "a..b", "a@{b", "/a", "a/", "a//b", "{", "a}", "{x}"),
    *("{consumer.name}", "{consumer.namespace}/{consumer.name}", "a{consumer.namespace}", "{consumer.namespace}a"),
    *("{{consumer.namespace}}", "{consumer.namespace}{consumer.namespace}", "\u00e9" * 255, "a" * 256),
]
CONSUMERS = [
    *({"from": source} for source in ("Same", "All", "Names", "Selector", "same")),
    *({"from": "Names", "names": names} for names in ([], ["a", "a"], [f"n{n}" for n in range(65)])),
    *({"from": "Selector", "selector": s} for s in ({}, {"matchLabels": {}}, {"matchExpressions": []}, SELECTOR)),
    {"from": "Same", "names": ["a"]},
    {"from": "All", "selector": SELECTOR},
]
TABLE = [
    (RivvenTopic, "config", [{}, None, {"retentionMs": -1}, {"cleanupPolicy": "compact,delete"}]),
    (RivvenTopic, "clusterRef.name", NAMESPACES),
    (RivvenTopic, "partitions", [3.0, 3.5, True, "3"]),
    (RivvenTopic, "acls", [[], [{"principal": "*", "operations": ["All"]}]]),
    (WatchRule, "rules.0.sourceNamespace", NAMESPACES),
    (WatchRule, "rules.0.resources", [[], [""], ["pods/log"], ["*"], ["a\n"]]),
    (WatchRule, "rules.0.operations", [["CREATE"]]),
    (GitTarget, "commit.window.maxDuration", DURATIONS),
    (GitTarget, "commit.window", [{}, {"idleTimeout": "60s"}, {"idleTimeout": "61s"}, {"maxDuration": "4s"}]),
    (GitTarget, "commit.message", [{"eventTemplate": "a"}, {"groupTemplate": ""}]),
    (GitTarget, "encryption", [{}, {"age": {"recipients": {}}}]),
    (GitTarget, "applierClaimRef", [OMIT]),
    *((GitTarget, name, ["main"]) for name in ("branch", "parentBranch")),
    *((GitTarget, name, [{"name": "a"}]) for name in ("gitProviderRef", "clusterProviderRef", "providerRef")),
    (GitBranch, "allowedGitTargets", [[], OMIT]),
    (GitBranch, "allowedGitTargets.0.consumerNamespaces", CONSUMERS),
    (GitBranch, "allowedGitTargets.0.consumerNamespaces.names.0", NAMESPACES),
    (GitProvider, "allowedGitBranches.0.branchPatterns.0", BRANCHES),
    (KubeProvider, "allowedGitTargets.0.sourceNamespaces.0", NAMESPACES),
    (KubeProvider, "allowedGitTargets.0.clusterResources.0", ["*", "a.b", "*.b", "a..b", "a" * 317, "a" * 318]),
    (KubeProvider, "allowedGitTargets.0", [{"consumerNamespaces": {"from": "All"}}]),
    (KubeProvider, "client.qps", [2**31 - 1, 2**31]),
    (KubeProvider, "inCluster", [{}]),
    (KubeProvider, "secretRef", [OMIT]),
]
ODD_VALUES = [OMIT, OMIT, OMIT, "", "a", "A/b", "*", 0, -1, 7, 2**40, True, [], ["a"], {}, {"a": "b"}]


def schema_of(definition):
    return definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def upstream_folders():
    return [upstream("rivven/crds"), upstream("gitops-reverser/current/crds")]


def upstream_crds():
    loaded = [yaml.safe_load(file.read_text()) for folder in upstream_folders() for file in folder.iterdir()]
    return {definition["spec"]["names"]["kind"]: definition for definition in loaded}


def edges(schema, value):
    """Values on each side of the bounds that a CRD states."""
    yield from schema.get("enum", ())
    for key, step in (("minimum", -1), ("maximum", 1)):
        if key in schema:
            yield from (schema[key], schema[key] + step)
    for key, step, unit in (("minLength", -1, "a"), ("maxLength", 1, "a"), ("minItems", -1, 0), ("maxItems", 1, 0)):
        if key in schema:
            yield from ((unit or value[:1]) * count for count in (schema[key], schema[key] + step))


def cases(definitions):
    yield from (*FULL.items(), *MINIMAL.items())
    yield KubeProvider, {"inCluster": {}, "client": {}}
    for kind, path, values in TABLE:
        yield from ((kind, edited(FULL[kind], path, value)) for value in values)
    chance = random.Random(2)
    for kind, spec in FULL.items():
        for path, value in places(spec):
            schema = schema_of(definitions[kind.__name__])["properties"]["spec"]
            for step in path:
                schema = schema.get("items") or schema.get("additionalProperties") or schema["properties"][step]
            yield from ((kind, edited(spec, path, edge)) for edge in [*edges(schema, value), OMIT])
        for _ in range(MUTATIONS_PER_KIND):
            mutant = spec
            for _ in range(chance.randint(1, 2)):
                mutant = edited(mutant, chance.choice(list(places(mutant)))[0], chance.choice(ODD_VALUES))
            yield kind, mutant


def manifest(kind, namespace, spec, name="subject"):
    resource = resource_of(kind)
    metadata = {"name": name, **({"namespace": namespace} if resource.namespaced else {})}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}


async def disagreements_on_creates(client, namespace, definitions):
    found, verdicts = [], []
    slots = asyncio.Semaphore(8)

    async def compare(kind, spec):
        problems = [problem for problem in validate(spec_class(kind), spec) if problem.cause != "beyond-crd"]
        try:
            async with slots:
                answer = await client.create(resource_of(kind), manifest(kind, namespace, spec), dry_run=True)
        except Invalid as error:
            verdicts.append(False)
            if not problems:
                found.append(f"only the server refuses {spec}: {error}")
            return
        verdicts.append(True)
        if problems:
            found.append(f"only the model refuses: {kind.__name__} {problems[0].describe()}")
        elif answer["spec"] != stored(spec_class(kind), spec):
            found.append(f"{spec} is stored as {answer['spec']}")

    await asyncio.gather(*(compare(kind, spec) for kind, spec in cases(definitions)))
    assert min(verdicts.count(True), verdicts.count(False)) > 300
    return found


def transitions(kind):
    yield from ((MINIMAL[kind], FULL[kind]), (FULL[kind], MINIMAL[kind]))
    for key, value in FULL[kind].items():
        yield MINIMAL[kind], {**MINIMAL[kind], key: value}
    for path, value in places(FULL[kind]):
        if len(path) <= 2:
            for other in (OMIT, "other") if isinstance(value, str) else (OMIT,):
                yield FULL[kind], edited(FULL[kind], path, other)


async def disagreements_on_updates(client, namespace):
    found, refusals = [], 0
    # Rules change in place, and a topic's replacements are for the controller to refuse.
    for kind in (GitTarget, GitBranch, GitProvider, KubeProvider, WatchRule):
        resource, cls, live = resource_of(kind), spec_class(kind), {}
        for old, new in transitions(kind):
            if validate(cls, new):
                continue
            name = "full" if old is FULL[kind] else "minimal"
            if name not in live:
                live[name] = await client.create(resource, manifest(kind, namespace, old, name))
            try:
                await client.replace(resource, {**live[name], "spec": new}, dry_run=True)
                refused = False
            except Invalid:
                refused = True
            refusals += refused
            if refused != any(change.replaces for change in changes(cls, old, new, namespace=namespace)):
                found.append(f"{old} to {new}: refused is {refused}")
    assert refusals > 20
    return found


async def test_the_models_accept_store_and_replace_as_upstreams_crds_do():
    definitions = upstream_crds()
    with Sandbox(brokers=0, crds=upstream_folders(), operator=False) as theirs:
        async with Client(Connection.load(theirs.kubeconfig)) as client:
            assert await disagreements_on_creates(client, "default", definitions) == []
            assert await disagreements_on_updates(client, "default") == []


async def test_the_models_accept_store_and_replace_as_our_crds_do(kube, namespace):
    assert await disagreements_on_creates(kube, namespace, {kind.__name__: crd(kind) for kind in KINDS}) == []
    assert await disagreements_on_updates(kube, namespace) == []


def missing_from(ours, theirs, path):
    for key in ("items", "additionalProperties"):
        if key in theirs:
            yield from missing_from(ours.get(key, {}), theirs[key], path)
    if ours.get("type") != theirs.get("type"):
        yield path
    for name, schema in theirs.get("properties", {}).items():
        if name in ours.get("properties", {}):
            yield from missing_from(ours["properties"][name], schema, f"{path}.{name}")
        elif not ours.get("x-kubernetes-preserve-unknown-fields"):
            yield f"{path}.{name}"


def test_no_spec_or_status_field_of_upstreams_is_missing():
    theirs = upstream_crds()
    assert set(theirs) == {kind.__name__ for kind in KINDS}
    for kind in KINDS:
        ours, other = crd(kind), theirs[kind.__name__]
        assert list(missing_from(schema_of(ours), schema_of(other), kind.__name__)) == []
        assert (ours["metadata"]["name"], ours["spec"]["scope"]) == (other["metadata"]["name"], other["spec"]["scope"])


async def test_our_topic_crd_leaves_a_shrink_and_a_move_for_the_controller_to_refuse(kube, namespace):
    resource = resource_of(RivvenTopic)
    await kube.create(resource, manifest(RivvenTopic, namespace, FULL[RivvenTopic]))
    edit = {"spec": {"partitions": 1, "clusterRef": {"name": "other"}}}
    spec = from_json(RivvenTopic, await kube.patch(resource, "subject", edit, namespace=namespace)).spec
    assert (spec.partitions, spec.cluster_ref.name) == (1, "other")


async def test_our_cluster_crd_keeps_broker_endpoints_and_what_we_do_not_model(kube, namespace):
    resource = resource_of(RivvenCluster)
    spec = {"replicas": 2, "storage": {"size": "5Gi"}, "tls": {"enabled": True, "certSecretName": "a"}}
    status = {"phase": "Provisioning", "brokerEndpoints": ["127.0.0.1:1"], "leader": "n1"}
    await kube.create(resource, manifest(RivvenCluster, namespace, spec))
    live = await kube.patch(resource, "subject", {"status": status}, namespace=namespace, subresource="status")
    assert (live["spec"], live["status"]) == (spec, status)
    assert to_json(from_json(RivvenCluster, live))["status"]["brokerEndpoints"] == ["127.0.0.1:1"]
