"""What only the native front does, under the real Pulumi CLI."""

import json
import os
import sys
import sysconfig

from tests.docs_code import blocks
from tests.provider.objects import live, messages_in, on_brokers, with_message
from tests.provider.pulumi_project import FRONTS, Project
from truing.testing.broker import StandInBroker


def apply_topic(sandbox, namespace, name, **spec):
    body = {"apiVersion": "rivven.hupe1980.github.io/v1alpha1", "kind": "RivvenTopic", "metadata": {"name": name}}
    body["spec"] = {"clusterRef": {"name": "absent"}, **spec}
    sandbox.kubectl("apply", "-n", namespace, "-f", "-", input=json.dumps(body))


def test_changing_the_import_changes_nothing_however_the_cluster_is_chosen(project, sandbox, namespace):
    """pulumi-kubernetes' plugin is not at hand. Ours stands in for it, as a provider that only holds its config."""
    stand_in = project.folder / "pulumi-resource-kubernetes"
    stand_in.write_text('#!/bin/sh\nexec pulumi-resource-truing "$@"\n')
    stand_in.chmod(0o755)
    project.env |= {"PATH": f"{project.folder}{os.pathsep}{sandbox.env['PATH']}", "KUBECONFIG": os.devnull}
    project.pulumi("config", "set", "kubernetes:kubeconfig", str(sandbox.kubeconfig))
    program = f"""
        here = dict(namespace=NS, cluster_ref="absent", wait=False)
        cluster = pulumi.ProviderResource("kubernetes", "cluster", {{"kubeconfig": {str(sandbox.kubeconfig)!r}}})
        shop = pulumi.ComponentResource("acme:index:Shop", "shop")
        Topic("by-config", annotations={{"a": Output.secret("hush-hush")}}, **here)
        Topic("by-provider", ResourceOptions(provider=cluster, parent=shop, retain_on_delete=True), **here)
        TopicSet("set", topics={{"one": {{}}, "two": {{"partitions": 6}}}}, **here)
        BrokerTopic("direct", name=NS, brokers=BROKERS)
        """
    project.front = FRONTS["dynamic"]
    project.write(program).up()
    before = sandbox.kubectl("get", "rivventopics", "-n", namespace, "-o", "json")
    project.front = FRONTS["native"]
    project.write(program).up("--expect-no-changes")
    assert {each["type"].rpartition(":")[0] for each in project.resources().values()} == {"truing:index"}
    assert sandbox.kubectl("get", "rivventopics", "-n", namespace, "-o", "json") == before
    project.refresh("--expect-no-changes")
    assert "hush-hush" not in project.state_text()
    project.destroy()
    assert sandbox.kubectl("get", "rivventopics", "-n", namespace, "-o", "jsonpath={..metadata.name}") == "by-provider"
    assert namespace not in sandbox.brokers[0].topics


def test_what_exists_is_imported_with_no_diff_and_then_managed(project, sandbox, namespace, tmp_path):
    apply_topic(sandbox, namespace, "orders", partitions=6, config={"retentionMs": 86_400_000})
    apply_topic(sandbox, namespace, "audit")
    before = live(sandbox, namespace, "rivventopic", "orders")
    flags = "--yes", "--skip-preview", "--protect=false", "--generate-code=false"
    project.pulumi("import", "truing:index:Topic", "orders", f"{namespace}/orders", *flags)
    assert project.resources()["orders"]["inputs"]["config"] == {"retentionMs": 86_400_000}
    with StandInBroker() as broker:
        Project(sandbox, tmp_path / "maker", namespace).write(f'BrokerTopic("log", brokers=[{broker.address!r}])').up()
        program = f"""
            here = dict(namespace=NS, cluster_ref="absent")
            Topic("orders", partitions=6, config={{"retention_ms": 86_400_000}}, **here)
            Topic("audit", ResourceOptions(import_=NS + "/audit"), wait=False, **here)
            BrokerTopic("log", ResourceOptions(import_="{broker.address}/log"), brokers=[{broker.address!r}])
            """
        printed = project.write(program).up()
        assert "2 imported" in printed and "updated" not in printed, printed
        assert live(sandbox, namespace, "rivventopic", "orders") == before
        project.up()
        assert "truing.dev/owner" in live(sandbox, namespace, "rivventopic", "audit")["metadata"]["annotations"]

        other = Project(sandbox, tmp_path / "other", namespace)
        refusal = other.pulumi("import", "truing:index:Topic", "mine", f"{namespace}/audit", *flags, fails=True)
        assert f"belongs to 'audit' in the stack organization/{project.name}/dev" in refusal
        assert "was adopted" in project.destroy(fails=True)
        project.destroy(env={"TRUING_ALLOW_DATA_LOSS": "*"})
        assert (sandbox.kubectl("get", "rivventopics", "-n", namespace, "-o", "name"), broker.topics) == ("", {})


def test_an_import_neither_cuts_a_topic_nor_takes_another_stacks_object(project, sandbox, namespace, tmp_path):
    """A current CLI stores the import first, and then updates it."""
    maker = Project(sandbox, tmp_path / "maker", namespace)
    maker.write("""
        BrokerTopic("log", name=NS, brokers=BROKERS, partitions=6, config={"retention_ms": -1})
        Topic("theirs", namespace=NS, cluster_ref="absent", wait=False)
        """).up()
    with_message(sandbox, namespace)

    def held():
        return on_brokers(sandbox, lambda client: client.describe(namespace)).copies, messages_in(sandbox, namespace)

    before = held()
    log = 'BrokerTopic("log", ResourceOptions(import_=",".join(BROKERS) + "/" + NS), name=NS, brokers=BROKERS, {})'
    for _ in ("imports it", "finds it in state"):
        assert "config.retention_ms would go from -1" in project.write(log.format("partitions=6")).up(fails=True)
    assert "partitions would go from 6 to 3" in project.write(log.format('config={"retention_ms": -1}')).up(fails=True)
    assert held() == before

    project.write('Topic("theirs", ResourceOptions(import_=NS + "/theirs"), namespace=NS, cluster_ref="absent")')
    assert f"the stack organization/{maker.name}/dev" in project.up(fails=True)
    project.destroy(env={"TRUING_ALLOW_DATA_LOSS": "*"})
    assert live(sandbox, namespace, "rivventopic", "theirs")


def test_a_preview_with_views_has_a_line_for_each_topic_that_a_set_changes(project, sandbox, namespace):
    has_views = project.has_cli(176)
    declare = 'TopicSet("all", namespace=NS, cluster_ref="absent", wait=False, adopt=True, topics={})'.format
    printed = project.write(declare({"grows": {}, "goes": {}, "same": {}})).pulumi("up", "--yes")
    assert (" +  truing:index:Topic all/same create" in printed) == has_views
    assert list(project.resources()) == ["all"]
    apply_topic(sandbox, namespace, "taken")
    printed = project.write(declare({"grows": {"partitions": 6}, "same": {}, "new": {}, "taken": {}})).preview()
    for line in (
        "Topic all/new create",
        "Topic all/taken import",
        "~ update grows; partitions: 3 => 6",
        "- delete goes",
    ):
        assert (line in printed) == has_views, printed
    assert "same" not in printed


def test_no_topic_is_deleted_while_its_heir_waits_for_a_resource_that_failed(project, sandbox, namespace):
    direct = "name=NS, brokers=BROKERS, adopt=True, allow_data_loss=True"
    project.write(f'import pulumi_truing\npulumi_truing.BrokerTopic("old", {direct})').up()
    with_message(sandbox, namespace)
    project.write(f"""
        slow = Topic("slow", ResourceOptions(custom_timeouts=CustomTimeouts(create="0.1s")), namespace=NS,
                     cluster_ref={{"name": "main", "namespace": "default"}})
        BrokerTopic("heir", ResourceOptions(depends_on=[slow]), {direct})
        """)
    assert "BrokerTopic 'old': it is not deleted yet" in project.up("--continue-on-error", fails=True)
    assert messages_in(sandbox, namespace) == 1


def test_get_and_the_functions_read_what_is_live_and_manage_nothing(project, sandbox, namespace):
    apply_topic(sandbox, namespace, "orders", partitions=6)
    with_message(sandbox, namespace)
    [documented] = blocks("docs/tasks/native-plugin.md", "python")
    program = """
pulumi.export("direct", get_topic_output(Output.from_input(NS), brokers=BROKERS))
pulumi.export("on_brokers", NS in list_topics(brokers=BROKERS).names)
pulumi.export("got", BrokerTopic.get("direct", NS, brokers=BROKERS).partitions)
"""
    project.write(documented.replace("shop", namespace) + program).up()
    outputs = project.outputs()
    direct = outputs.pop("direct")
    assert (direct["partitions"], direct["ready"], direct["config"]["cleanup_policy"]) == (3, True, "delete")
    assert outputs == {"partitions": 6, "retention": 604_800_000, "names": ["orders"], "on_brokers": True, "got": 3}
    printed = project.write('get_topic("absent", namespace=NS)').preview(fails=True)
    assert f"there is no RivvenTopic {namespace}/absent" in printed
    project.destroy()
    assert live(sandbox, namespace, "rivventopic", "orders") and messages_in(sandbox, namespace) == 1


def test_new_provider_config_or_a_new_provider_destroys_nothing(project, sandbox, namespace):
    program = """
        provider = Provider(NAME, kubeconfig=KUBECONFIG, namespace=SPACE)
        Topic("orders", ResourceOptions(provider=provider), cluster_ref="absent", wait=False)
        BrokerTopic("direct", ResourceOptions(provider=provider), name=NS, brokers=BROKERS, adopt=True,
                    allow_data_loss=True)
        """
    path, text = str(sandbox.kubeconfig), sandbox.kubeconfig.read_text()
    project.env["KUBECONFIG"] = os.devnull

    def up(name, kubeconfig, space):
        given = program.replace("NAME", repr(name)).replace("SPACE", repr(space))
        return project.write(given.replace("KUBECONFIG", repr(kubeconfig))).up("--diff")

    up("first", path, namespace)
    uid = live(sandbox, namespace, "rivventopic", "orders")["metadata"]["uid"]
    with_message(sandbox, namespace)
    printed = up("first", text, "default")
    assert "1 updated" in printed and "replace" not in printed, printed
    assert "certificate-authority" not in printed + project.state_text()
    assert ("2 replaced" in up("second", path, namespace)) != project.has_cli(151)
    assert live(sandbox, namespace, "rivventopic", "orders")["metadata"]["uid"] == uid
    assert messages_in(sandbox, namespace) == 1


def test_the_plugin_is_found_in_a_virtualenv_that_is_not_on_the_path(project, sandbox, namespace, tmp_path):
    runtime = {"name": "python", "options": {"virtualenv": sys.prefix}}
    (project.folder / "Pulumi.yaml").write_text(json.dumps({"name": project.name, "runtime": runtime}))
    folders = [each for each in sandbox.env["PATH"].split(os.pathsep) if each != sysconfig.get_path("scripts")]
    project.env |= {"PATH": os.pathsep.join(folders), "PULUMI_HOME": str(tmp_path / "home")}
    project.pulumi("stack", "select", "dev")
    project.write('BrokerTopic("direct", name=NS, brokers=BROKERS)').up()
    assert namespace in sandbox.brokers[0].topics
    project.destroy()
    assert namespace not in sandbox.brokers[0].topics


def test_a_failed_set_reaches_state_even_when_that_is_megabytes(project):
    """The state of a failed operation travels in a header, and that of 10,000 topics is as large as this."""
    project.write("""
        topics = {f"topic-{number}": {"annotations": {"bulk": "x" * 200_000}} for number in range(10)}
        TopicSet("all", ResourceOptions(custom_timeouts=CustomTimeouts(create="1s")), topics=topics,
                 namespace=NS, cluster_ref={"name": "main", "namespace": "default"})
        """)
    assert "10 of 10 topics failed" in project.up(fails=True)
    assert project.resources()["all"]["outputs"]["status"] == {"topicCount": 10, "failedCount": 10}
