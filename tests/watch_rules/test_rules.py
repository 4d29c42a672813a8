"""Rules on a real API server, ending in real commits."""

import asyncio
import base64

from prometheus_client import generate_latest

from tests.mirror.decrypting import age_key, decrypt
from tests.watch_rules.world import ALL, MAPS, SAME, WITH_SECRETS
from truing.kinds import ClusterWatchRule, GitBranch, GitProvider, GitTarget, KubeProvider, WatchRule
from truing.kube import CONFIG_MAPS, CRDS, EVENTS, NAMESPACES, SECRETS, Client, Resource, Unreachable
from truing.testing.waiting import async_eventually

RED = {"objectSelector": {"matchLabels": {"team": "red"}}}
ROLES = Resource("rbac.authorization.k8s.io", "v1", "Role", "roles")
BINDINGS = Resource("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings")
ACCOUNTS = Resource("", "v1", "ServiceAccount", "serviceaccounts")


def runs(world, controller):
    samples = (sample for family in world.operator.registry.collect() for sample in family.samples)
    total = "controller_runtime_reconcile_total"
    return sum(each.value for each in samples if each.name == total and each.labels["controller"] == controller)


def rules_rest(world):
    value, labels = world.operator.registry.get_sample_value, {"controller": "watchrule"}
    waiting = value("workqueue_depth", labels | {"name": "watchrule"})
    return waiting == value("controller_runtime_active_workers", labels) == 0


async def test_each_link_is_ready_without_the_later_ones_and_a_ready_rule_is_mirrored(world, origin):
    await world.config_map("app", a="1")
    done = {"Ready": "True/Succeeded", "Reconciling": False, "Stalled": False}
    for kind, declare in [
        (GitProvider, world.provider),
        (GitBranch, world.branch),
        (KubeProvider, world.source),
        (GitTarget, world.target),
        (WatchRule, world.rule),
    ]:
        await declare()
        status = await world.until(kind, **done)
    assert origin.document(world.path("app"))["data"] == {"a": "1"}
    assert status["streams"] == {"summary": "1/1", "total": 1, "ready": 1, "replaying": 0, "blocked": 0}
    reasons = [
        status[type]["reason"]
        for type in ("GitTargetReady", "ResourcesResolved", "StreamsRunning", "SourceNamespaceAuthorized")
    ]
    assert reasons == ["Succeeded", "Succeeded", "AllStreamsReady", "SourceNamespaceAllowed"]

    await world.config_map("new")
    await world.delete(CONFIG_MAPS, "app")
    await world.holds("new")

    async def shows_the_commit():
        assert origin.head() in (await world.until(GitTarget, Pushed=True))["Pushed"]["message"]
        branch = await world.until(GitBranch)
        return (branch["remote"]["commit"], branch["gitTargetCount"]) == (origin.head(), 1)

    await async_eventually(shows_the_commit)


async def test_objects_may_come_in_any_order_and_transitions_make_events_and_metrics(world, kube):
    def metrics():
        lines = generate_latest(world.operator.registry).decode().splitlines()
        return [line for line in lines if line.startswith('gitopsreverser_resource_condition{kind="WatchRule"')]

    await world.rule()
    await world.stalls(WatchRule, "GitTargetNotFound")
    await world.target()
    await world.until(GitTarget, Stalled="True/ValidationFailed", Validated="False/GitBranchNotFound")
    await world.stalls(WatchRule, "SourceNamespaceNotAllowed")
    await world.branch()
    await world.stalls(GitBranch, "GitProviderNotFound")
    await world.until(GitTarget, Validated="False/KubeProviderNotFound")
    await world.source()
    await world.until(WatchRule, Reconciling="True/GitBranchNotReady", Stalled="False/Progressing")
    await world.provider()
    await world.until(WatchRule, Ready=True)

    async def events():
        listed = (await kube.list(EVENTS, namespace=world.namespace)).items
        seen = {(each["type"], each["reason"]) for each in listed if each["involvedObject"]["kind"] == "WatchRule"}
        return seen >= {("Warning", "GitTargetNotFound"), ("Normal", "Succeeded")}

    await async_eventually(events)
    assert len(metrics()) == 9
    await world.delete(WatchRule)
    await async_eventually(lambda: not metrics())


async def test_objects_enter_and_leave_a_selector_and_a_broken_selector_stops_the_stream(world):
    await world.chain()
    await world.config_map("leaves", {"team": "red"})
    await world.config_map("enters")
    await world.rule(MAPS | RED)
    await world.holds("leaves")
    await world.config_map("leaves", {"team": "blue"})
    await world.config_map("enters", {"team": "red"})
    await world.holds("enters")

    await world.rule(MAPS | {"objectSelector": {"matchExpressions": [{"key": "team", "operator": "Near"}]}})
    await world.until(WatchRule, Stalled="True/InvalidObjectSelector", StreamsRunning="False/InvalidObjectSelector")
    await world.config_map("late", {"team": "red"})
    await world.apply(ACCOUNTS, "marker")
    await world.rule({"resources": ["serviceaccounts"]}, name="other")
    await world.holds("enters", "marker")


async def test_a_revoked_grant_stops_the_stream_also_across_a_restart_and_a_new_one_needs_no_edit(world, sandbox, kube):
    other = sandbox.new_namespace()
    trusted = {"consumerNamespaces": {"from": "Selector", "selector": {"matchLabels": {"trusted": "yes"}}}}
    grants = [SAME | {"sourceNamespaces": ["{consumer.namespace}"]}, trusted | {"sourceNamespaces": [other]}]

    async def trust(value):
        await kube.patch(NAMESPACES, world.namespace, {"metadata": {"labels": {"trusted": value}}})

    await trust("yes")
    await world.chain(source={"allowedGitTargets": grants}, prune={"mode": "Always"})
    await world.config_map("before", namespace=other)
    await world.rule(MAPS | {"sourceNamespace": other})
    await world.rule(name="own")
    await world.holds("before")

    await trust("no")
    await world.until(WatchRule, Stalled=True, SourceNamespaceAuthorized="False/SourceNamespaceNotAllowed")
    await world.config_map("after", namespace=other)
    await world.config_map("marker")
    await world.holds("before", "marker")
    await world.stop()
    await world.config_map("second-marker")
    await world.start()
    await world.holds("before", "marker", "second-marker")

    await trust("yes")
    await world.holds("before", "after", "marker", "second-marker")


async def test_each_rule_of_a_deleted_target_stalls_in_one_run_and_goes_on_when_it_is_back(world):
    await world.chain()
    names = [None, "second", "third"]
    for name in names:
        await world.rule(name=name)
        await world.until(WatchRule, name, Ready=True)
    await async_eventually(lambda: rules_rest(world))

    def stalls():
        labels = {"controller": "watchrule", "outcome": "Stalled", "reason": "GitTargetNotFound"}
        return world.operator.registry.get_sample_value("truing_reconcile_errors_total", labels) or 0

    before = stalls()
    await world.delete(GitTarget)
    for name in names:
        await world.stalls(WatchRule, "GitTargetNotFound", name)
    await async_eventually(lambda: rules_rest(world))
    assert stalls() - before == len(names)
    await world.target()
    for name in names:
        await world.until(WatchRule, name, Ready=True)


async def test_a_change_wakes_only_the_rules_that_it_affects_and_a_settled_rule_rests(world, kube):
    await world.chain()
    for number in range(6):
        await world.rule(name=f"rule-{number}")
    for number in range(6):
        await world.until(WatchRule, f"rule-{number}", Ready=True)
    await async_eventually(lambda: rules_rest(world))
    before = runs(world, "watchrule")
    await kube.patch(NAMESPACES, world.namespace, {"metadata": {"labels": {"a": "b"}}})
    await world.patch(KubeProvider, allowedGitTargets=[ALL | {"sourceNamespaces": [world.namespace]}])
    await world.patch(GitTarget, commit={"window": {"maxDuration": "2m"}})
    await world.config_map("app")
    await world.holds("app")
    await world.until(GitTarget, Pushed="True/Succeeded")
    assert runs(world, "watchrule") == before

    await world.patch(KubeProvider, allowedGitTargets=[])
    await world.stalls(WatchRule, "SourceNamespaceNotAllowed", "rule-5")


async def test_files_outlive_their_rule_target_and_branch(world):
    await world.chain(prune={"mode": "Always"})
    await world.config_map("app")
    await world.rule()
    await world.until(WatchRule, Ready=True)
    await world.delete(WatchRule)
    await world.delete(GitTarget)
    await world.delete(GitBranch)

    async def is_gone():
        return await world.get(GitBranch) is None

    await async_eventually(is_gone)
    assert world.names() == {"app"}


async def test_rules_and_targets_share_one_watch(world, monkeypatch):
    listed, original = [], Client.pages
    monkeypatch.setattr(
        Client, "pages", lambda client, kind, **more: listed.append(kind) or original(client, kind, **more)
    )
    await world.chain()
    await world.target("copy", path="copy")
    await world.config_map("app")
    for name, target in (("a", "live"), ("b", "live"), ("c", "copy")):
        await world.rule(name=name, target=target)
        await world.until(WatchRule, name, Ready=True)
    assert listed.count(CONFIG_MAPS) == 1

    await world.delete(WatchRule, "a")
    await world.config_map("new")
    await world.holds("app", "new")
    await world.holds("app", "new", folder="copy")


async def test_new_streams_wait_for_the_rules_to_settle_but_not_past_the_limit(world):
    await world.start(settle_quiet=600, settle_limit=1)
    await world.chain()
    await world.until(GitTarget, Ready=True)
    started = asyncio.get_running_loop().time()
    await world.rule()
    await world.until(WatchRule, Ready=True)
    assert asyncio.get_running_loop().time() - started >= 1


async def test_a_rule_without_types_says_so_and_follows_its_crd_coming_and_going(world, kube):
    group = f"{world.namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Gadget", "plural": "gadgets"},
        "versions": [version],
    }
    await world.start(discovery_interval=600)
    await world.chain()
    await world.rule({"apiGroups": [group], "resources": ["gadgets"]})
    empty = {"ResourcesResolved": True, "StreamsRunning": "False/NoResolvedTypes", "Reconciling": True}
    assert "'gadgets' is not served" in (await world.until(WatchRule, **empty))["Ready"]["message"]

    await kube.create(CRDS, {"metadata": {"name": f"gadgets.{group}"}, "spec": spec})
    await world.until(WatchRule, Ready=True)
    await world.apply(Resource(group, "v1", "Gadget", "gadgets"), "one", size=3)
    await world.holds("one")
    await kube.delete(CRDS, f"gadgets.{group}")
    await world.until(WatchRule, **empty)
    await world.holds()


async def test_a_cluster_rule_needs_its_types_granted(world):
    await world.chain()
    own = {"objectSelector": {"matchLabels": {"kubernetes.io/metadata.name": world.namespace}}}
    await world.cluster_rule({"resources": ["namespaces"]} | own)
    await world.stalls(ClusterWatchRule, "ClusterResourceNotAllowed", world.namespace)
    await world.patch(KubeProvider, allowedGitTargets=[])
    await world.stalls(ClusterWatchRule, "GitTargetNamespaceNotAuthorized", world.namespace)
    await world.patch(KubeProvider, allowedGitTargets=[SAME | {"clusterResources": ["namespaces"]}])
    await world.until(ClusterWatchRule, world.namespace, Ready=True)
    assert set(world.origin.files()) == {f"live/_cluster/namespaces/{world.namespace}.yaml"}


async def test_a_list_that_is_forbidden_stalls_its_rule_and_prunes_nothing(world, sandbox, origin):
    stale = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: stale, namespace: {world.namespace}}}}}"
    origin.commit({"live/stale.yaml": stale})
    await world.secret("login", {"value": sandbox.kubeconfig_for(world.namespace).read_text()})
    await world.chain(source={"secretRef": {"name": "login"}}, prune={"mode": "Always"})
    await world.rule()
    status = await world.until(WatchRule, Stalled="True/WatchNotPermitted")
    assert (status["streams"]["blocked"], status["streams"]["pendingSample"]) == (1, ["configmaps"])
    assert world.names() == {"stale"}

    await world.apply(ROLES, "read", rules=[MAPS | {"verbs": ["get", "list", "watch"]}])
    role = {"apiGroup": ROLES.group, "kind": "Role", "name": "read"}
    await world.apply(BINDINGS, "read", roleRef=role, subjects=[{"kind": "User", "name": world.namespace}])
    await world.until(WatchRule, Ready=True)
    assert world.names() == set()


async def test_a_list_that_breaks_off_prunes_nothing(world, monkeypatch):
    async def first_page_only(client, kind, **options):
        async for page in pages(client, kind, **options | {"page_size": 1}):
            yield page
            if kind == CONFIG_MAPS:
                raise Unreachable("the connection broke")

    await world.chain(prune={"mode": "Always"})
    for name in "abc":
        await world.config_map(name)
    await world.rule()
    await world.holds(*"abc")
    pages = Client.pages
    monkeypatch.setattr(Client, "pages", first_page_only)
    await world.start()
    assert "the connection broke" in await world.stalls(WatchRule, "WatchError")
    monkeypatch.undo()
    await world.until(WatchRule, Ready=True)
    assert len(world.origin.messages()) == 1


async def test_without_a_grant_or_encryption_a_rule_says_that_secrets_are_not_written(world, origin):
    await world.chain()
    await world.secret("login", {"password": "hunter2"})
    await world.config_map("app")
    await world.rule({"apiGroups": [""], "resources": ["*"]}, name="wide")
    await world.rule({"resources": ["secrets"]})
    assert "must name `secrets`" in await world.stalls(WatchRule, "SecretsNotGranted")
    await world.until(WatchRule, "wide", Ready=True, SecretsMirrored="False/SecretsNotGranted")
    await world.source(**WITH_SECRETS)
    await world.stalls(WatchRule, "EncryptionNotConfigured")
    status = await world.until(WatchRule, "wide", Ready=True, SecretsMirrored="False/EncryptionNotConfigured")
    assert "Secrets are not written" in status["Ready"]["message"]
    assert world.names() == {"app"}

    key, recipient = age_key()
    await world.patch(
        GitTarget, encryption={"provider": "sops", "age": {"enabled": True, "recipients": {"publicKeys": [recipient]}}}
    )
    assert "SecretsMirrored" not in await world.until(WatchRule, Ready=True)
    assert decrypt(origin.files()[world.path("login.sops", "secrets")], key)["data"] == {"password": "aHVudGVyMg=="}

    await world.stop()
    await world.config_map("marker")
    await world.start()
    await async_eventually(lambda: "marker" in world.names())
    await world.until(GitTarget, Ready=True, StreamsRunning=True)
    assert len(origin.git("log", "--oneline", "--", world.path("login.sops", "secrets")).splitlines()) == 1


async def test_an_age_key_is_generated_only_when_that_is_asked_for(world, origin):
    def encryption(**recipients):
        return {"provider": "sops", "secretRef": {"name": "keys"}, "age": {"enabled": True, "recipients": recipients}}

    await world.chain(encryption=encryption(extractFromSecret=True))
    await world.rule({"resources": ["secrets"]})
    await world.until(GitTarget, Stalled="True/EncryptionNotConfigured", EncryptionConfigured="False/MissingSecret")
    await world.secret("keys", {"note": "mine"})
    await world.until(GitTarget, EncryptionConfigured="False/SecretCreateDisabled")
    await world.stalls(WatchRule, "EncryptionNotConfigured")
    assert origin.head() is None

    await world.patch(GitTarget, encryption=encryption(generateWhenMissing=True))
    await world.until(WatchRule, Ready=True)
    data = (await world.get(SECRETS, "keys"))["data"]
    key = base64.b64decode(data["identity.agekey"]).decode()
    assert decrypt(origin.files()[world.path("keys.sops", "secrets")], key)["data"] == data
    assert data["note"] == "bWluZQ=="
