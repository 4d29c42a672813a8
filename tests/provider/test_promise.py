"""Ordinary edits that could lose messages or give a false green, under our operator and the real Pulumi CLI."""

import json

import pytest

from tests.provider.objects import declare_cluster, live, messages_in, on_brokers, patch, with_message
from tests.provider.pulumi_project import Project
from truing.testing import Sandbox
from truing.testing.waiting import eventually

pytestmark = pytest.mark.xdist_group("promise")
HERE = 'namespace=NS, cluster_ref={"name": "main", "namespace": "default"}'


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as running:
        running.kubectl("annotate", "rivvencluster", "main", "truing.dev/adopt-from=*")
        yield running


@pytest.fixture
def project(sandbox, namespace, tmp_path, front):
    return Project(sandbox, tmp_path / "project", namespace, front=front)


@pytest.mark.either_front
def test_a_topic_is_counted_where_it_is_and_its_reference_can_be_put_back(project, sandbox, namespace):
    program = f"Topic(NS, {HERE})"
    project.write(program).up()
    with_message(sandbox, namespace)
    patch(sandbox, namespace, "rivventopic", namespace, {"spec": {"clusterRef": {"name": "elsewhere"}}})
    assert "holds 1 message" in project.write("").up(fails=True)

    project.write(program).up("--refresh")
    assert live(sandbox, namespace, "rivventopic", namespace)["spec"]["clusterRef"]["name"] == "main"
    assert messages_in(sandbox, namespace) == 1


@pytest.mark.either_front
def test_the_topic_behind_a_new_object_needs_adopt_and_is_judged_as_an_update(project, sandbox, namespace):
    def topic(more):
        return f'Topic(NS, {HERE}, config={{"cleanup_policy": "compact"}}, {more})'

    with_message(sandbox, namespace)
    assert "Pass adopt=True" in project.write(topic("")).up(fails=True)
    (entry,) = project.write(topic("adopt=True")).truing("up", exits=2).entries
    assert entry.operation == "adopt" and 'accept_loss=["config.cleanup_policy=compact"]' in entry.reason
    assert live(sandbox, namespace, "rivventopic", namespace) is None

    project.write(topic('adopt=True, accept_loss=["config.cleanup_policy=compact"]')).up()
    assert (
        on_brokers(sandbox, lambda client: client.describe(namespace)).copies[0].config["cleanup.policy"] == "compact"
    )


@pytest.mark.either_front
def test_a_topic_passes_between_types_and_addresses_though_its_loss_is_allowed(project, sandbox, namespace):
    free = "name=NS, adopt=True, allow_data_loss=True"
    project.write(f'Topic("object", {HERE}, {free})').up()
    with_message(sandbox, namespace)
    for program in (
        f'BrokerTopic("direct", brokers=BROKERS, {free})',
        f'BrokerTopic("respelt", brokers=[each.replace("127.0.0.1", "localhost") for each in BROKERS], {free})',
        f'Topic("object", {HERE}, {free})',
    ):
        project.write(program).up()
        assert messages_in(sandbox, namespace) == 1
    project.destroy()
    assert namespace not in sandbox.brokers[0].topics


@pytest.mark.either_front
def test_a_forced_replace_of_a_set_deletes_messages_only_by_name(project, sandbox, namespace):
    program = f'TopicSet("all", {HERE}, allow_data_loss=True, topics={{%s}})'
    project.write(program % 'NS: {}, NS + "-b": {}').up()
    with_message(sandbox, namespace)
    forced = "--replace", "**::all"
    assert "does not count in this run" in project.write(program % 'NS + "-b": {}').up(*forced, fails=True)
    assert messages_in(sandbox, namespace) == 1
    project.up(env={"TRUING_ALLOW_DATA_LOSS": namespace})
    assert namespace not in sandbox.brokers[0].topics
    assert f"{namespace}-b" in sandbox.brokers[0].topics


@pytest.mark.either_front
def test_messages_that_arrive_after_a_delete_has_timed_out_are_kept(project, sandbox, namespace):
    program = f'Topic(NS, ResourceOptions(custom_timeouts=CustomTimeouts(delete="1s")), {HERE})'
    project.write(program).up()
    sandbox.operator.stop()
    try:
        assert "still there 1 s after its deletion began" in project.write("").up(fails=True)
        with_message(sandbox, namespace)
    finally:
        sandbox.operator.start()
    eventually(lambda: live(sandbox, namespace, "rivventopic", namespace) is None)
    project.write(program).truing("up")
    assert live(sandbox, namespace, "rivventopic", namespace)["status"]["phase"] == "Ready"
    assert messages_in(sandbox, namespace) == 1


@pytest.mark.either_front
def test_deleting_its_namespace_keeps_a_topics_messages(project, sandbox, namespace):
    project.write(f"Topic(NS, ResourceOptions(protect=True), {HERE})").up()
    with_message(sandbox, namespace)
    sandbox.kubectl("delete", "namespace", namespace, "--timeout=120s")
    assert messages_in(sandbox, namespace) == 1


@pytest.mark.either_front
def test_what_does_not_work_is_drift_and_no_green(project, sandbox, namespace):
    declare_cluster(sandbox, namespace, "own", sandbox.broker_addresses)
    # Or the later tests could not adopt on these brokers.
    sandbox.kubectl("annotate", "rivvencluster", "own", "-n", namespace, "truing.dev/adopt-from=*")
    project.write('Topic(NS, namespace=NS, cluster_ref="own")').up()
    on_brokers(sandbox, lambda client: client.delete(namespace))
    project.truing("up")
    assert namespace in sandbox.brokers[0].topics

    with_message(sandbox, namespace)
    sandbox.kubectl("delete", "rivventopic", namespace, "-n", namespace)
    (gone,) = project.truing("drift").entries
    assert (gone.operation, gone.risk, "is still there" in gone.reason) == ("delete", "caution", True)
    project.up("--refresh")
    assert (live(sandbox, namespace, "rivventopic", namespace)["status"]["phase"], messages_in(sandbox, namespace)) == (
        "Ready",
        1,
    )

    sandbox.kubectl("delete", "rivvencluster", "own", "-n", namespace)
    eventually(lambda: live(sandbox, namespace, "rivventopic", namespace)["status"]["phase"] == "Pending")
    assert "ClusterNotFound" in project.truing("drift").entries[0].reason
    assert "there is no such RivvenCluster" in project.up("--refresh", fails=True)


@pytest.mark.either_front
def test_drift_does_not_say_that_a_topic_survives_unless_its_brokers_do(project, sandbox, namespace):
    declare_cluster(sandbox, namespace, "silent", ["127.0.0.1:1"])
    project.write('Topic(NS, namespace=NS, cluster_ref="silent", adopt=True, wait=False)').up()
    sandbox.kubectl("delete", "rivventopic", namespace, "-n", namespace)
    (gone,) = project.truing("drift").entries
    sandbox.kubectl("delete", "rivvencluster", "silent", "-n", namespace)  # or later adoptions would ask it
    assert (gone.risk, gone.reason) == ("data-loss", "It was deleted outside Pulumi.")


@pytest.mark.either_front
def test_what_the_operator_is_bound_to_refuse_is_refused_at_preview(project, sandbox, namespace):
    other = sandbox.new_namespace()
    claimant = {"metadata": {"name": namespace}, "spec": {"clusterRef": {"name": "main", "namespace": "default"}}}
    typed = {"apiVersion": "rivven.hupe1980.github.io/v1alpha1", "kind": "RivvenTopic", **claimant}
    sandbox.kubectl("create", "-n", other, "-f", "-", input=json.dumps(typed))
    sandbox.kubectl("wait", "-n", other, "--for=condition=Ready", "rivventopics", "--all")
    project.write(f"""
        Topic("misspelt", namespace=NS, cluster_ref="mian")
        Topic("claimed", name=NS, adopt=True, {HERE})
        Topic("format", name=NS + "-a", {HERE}, config={{"custom": {{"message.format.version": "3.0"}}}})
        Topic("tombstones", name=NS + "-b", {HERE}, config={{"custom": {{"delete.retention.ms": "1000"}}}})
        WatchRule("rule", namespace=NS, git_target_ref="lvie", rules=[{{"resources": ["configmaps"]}}])
        """)
    reasons = {
        each.resource: each.reason for each in project.truing("preview", exits=2).entries if each.risk == "refused"
    }
    assert "no such RivvenCluster" in reasons["misspelt"] and "no such GitTarget" in reasons["rule"]
    assert f"RivvenTopic {other}/{namespace} has claimed" in reasons["claimed"]
    assert "message.format.version" in reasons["format"] and "did you mean" not in reasons["tombstones"]
