import pytest

from tests.provider.accounts import account
from tests.provider.engine import Stack, declare
from tests.provider.objects import TOPICS
from truing.errors import TruingError
from truing.kinds.unknown import UNKNOWN
from truing.kube import Client, Resource
from truing.testing.waiting import async_eventually
from truing_provider.lifecycle.declaration import ClusterChoice

POLICIES = Resource(
    "admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False
)
BINDINGS = Resource(
    POLICIES.group, "v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", False
)


async def test_preview_sends_only_reads_and_dry_runs(stack, topic, objects, namespace, monkeypatch):
    await stack.up(topic(), topic("doomed", name="doomed"))
    await objects.edit({"spec": {"topicLabels": {"by": "hand"}}})
    before = (await objects.kube.list(TOPICS, namespace=namespace)).items
    write, dry_runs = Client._write, []

    async def watched(client, method, path, body, content_type, dry_run, *rest):
        dry_runs.append(dry_run)
        return await write(client, method, path, body, content_type, dry_run, *rest)

    monkeypatch.setattr(Client, "_write", watched)
    operations = await stack.preview(topic(partitions=6), topic("new", name="new"))
    assert operations == {"orders": "update", "new": "create", "doomed": "delete"}
    assert dry_runs == [True, True]
    assert (await objects.kube.list(TOPICS, namespace=namespace)).items == before


async def test_what_the_server_would_refuse_fails_at_preview(stack, topic, kube, namespace):
    await stack.up(topic())
    rule = {"apiGroups": [TOPICS.group], "apiVersions": ["*"], "operations": ["*"], "resources": [TOPICS.plural]}
    only_here = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    limit = {"expression": "object.spec.replicationFactor < 3", "message": "replicationFactor is at most 2 here"}
    policy = {"matchConstraints": {"resourceRules": [rule], "namespaceSelector": only_here}, "validations": [limit]}
    await kube.create(POLICIES, {"metadata": {"name": namespace}, "spec": policy})
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    await kube.create(BINDINGS, {"metadata": {"name": namespace}, "spec": binding})

    async def refusals():
        found = []
        update, create = topic(replicationFactor=3), topic("new", name="new", replicationFactor=3)
        replace = topic(replicationFactor=3, partitions=1, allowDataLoss=True)
        for program in ([update], [topic(), create], [replace]):
            try:
                await stack.preview(*program)
            except TruingError as error:
                found.append(str(error))
        return len(found) == 3 and found

    for refusal in await async_eventually(refusals):
        assert "would refuse it" in refusal
        assert "replicationFactor is at most 2 here" in refusal
    await kube.delete(BINDINGS, namespace)
    await kube.delete(POLICIES, namespace)


@pytest.mark.parametrize(
    "field", ["name", "namespace", "clusterRef", "partitions", "config", "labels", "annotations", "acls"]
)
async def test_an_unknown_value_fails_nothing_and_is_never_printed(stack, topic, field):
    await stack.up(topic(partitions=12))
    program = topic(**{"partitions": 12, field: UNKNOWN}), topic("new", **{"name": "new", field: UNKNOWN})
    assert await stack.preview(*program) == {"orders": "update", "new": "create"}
    assert not any("<unknown>" in each for each in stack.warnings)


async def test_a_cluster_that_the_same_up_creates_passes_preview(stack):
    stack.cluster = ClusterChoice(kubeconfig=UNKNOWN)
    assert await stack.preview(declare("Topic", "orders", clusterRef={"name": "main"})) == {"orders": "create"}


async def test_a_missing_namespace_passes_preview_and_fails_up(stack, topic):
    assert await stack.preview(topic(namespace="not-yet")) == {"orders": "create"}
    with pytest.raises(TruingError, match="Topic 'orders': the namespace 'not-yet' does not exist"):
        await stack.up(topic(namespace="not-yet"))


async def test_every_mistake_is_named_with_its_value(stack, topic):
    with pytest.raises(TruingError) as failure:
        await stack.preview(topic(partitions=3.5, config={"retention_sm": 1, "cleanupPolicy": "shred"}))
    lines = str(failure.value).splitlines()
    assert len(lines) == 3
    assert all(line.startswith("Topic 'orders': ") for line in lines)
    for part in ("partitions", "3.5", "retention_ms", "config.cleanup_policy", "shred"):
        assert part in str(failure.value)


async def test_a_read_only_account_can_preview(sandbox, stack, topic, namespace):
    await stack.up(topic())
    stack.cluster = ClusterChoice(kubeconfig=await account(sandbox, namespace, ["get", "list", "watch"]))
    assert await stack.preview(topic(partitions=6), topic("new", name="new")) == {"orders": "update", "new": "create"}
    assert any("not checked by a dry run" in each for each in stack.warnings)
    with pytest.raises(TruingError, match="from 3 to 1"):
        await stack.preview(topic(partitions=1))


async def test_with_no_kubeconfig_preview_validates_locally_and_says_so(topic, tmp_path):
    stack = Stack("dev", tmp_path / "absent")
    assert await stack.preview(topic(), topic("new", name="new")) == {"orders": "create", "new": "create"}
    [warning] = stack.warnings
    assert "could not be checked against the cluster" in warning
