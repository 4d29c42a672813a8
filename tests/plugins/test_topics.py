"""The topic controller with steps, under the Roles that `truing operator --print-manifests` prints."""

import contextlib
import json
import subprocess

import pytest
import yaml
from click.testing import CliRunner

from tests.docs_code import ROOT, blocks
from tests.plugins.gadgets import FOLDER, LIMITS, step
from tests.provider.engine import Stack, declare
from tests.reconcile.widgets import Namespace, condition
from tests.topics.conftest import either_sandbox, new_broker, upstream_sandbox, world  # noqa: F401
from tests.topics.world import NEVER, on_our_crds
from truing.brokers.ownership import TOPICS
from truing.errors import TruingError
from truing.kube import CONFIG_MAPS, Client, Forbidden
from truing.kube.managers import OWNER
from truing.reconcile import Key, Operator
from truing.testing.waiting import async_eventually
from truing_cli.main import main
from truing_controllers.topic_plugins.steps import TopicSteps
from truing_controllers.topics import Settings, TopicController
from truing_provider.drivers.objects import waiting

EXAMPLE = ROOT / "examples/plugins/steps.yaml"


def truing_operator(*arguments):
    return CliRunner().invoke(main, ["operator", *map(str, arguments)])


@pytest.fixture
async def shop(world):  # noqa: F811
    printed = truing_operator("--print-manifests", "--controllers=topics", "-n", world.here, "--steps", EXAMPLE)
    for each in yaml.safe_load_all(printed.stdout):
        if each["metadata"]["name"] == "truing-operator-steps" and "Role" in each["kind"]:
            each |= {"subjects": [{"kind": "User", "name": world.here}]} if "subjects" in each else {}
            await world.kube.create(await world.kube.resource_for(each["apiVersion"], each["kind"]), each)
    async with Client(world.connection) as client:

        async def granted():
            with contextlib.suppress(Forbidden):
                return await client.list(CONFIG_MAPS, namespace=world.here)

        await async_eventually(granted)
    world.objects = Namespace(world.kube, world.here)
    return world


@contextlib.asynccontextmanager
async def operating(shop, *steps):
    """`operating(shop, None)` has no steps file."""
    given = None if steps == (None,) else TopicSteps({"steps": list(steps)}, folder=FOLDER, limits=LIMITS)
    topics = TopicController(Settings(resync=NEVER, retry=NEVER, broker_timeout=60), given)
    async with Client(shop.connection) as client:
        operator = Operator(client=client, namespaces=shop.here, shutdown_grace=1)
        topics.install(operator)
        async with operator:
            yield topics.controller


async def test_the_built_ins_and_status_watching_work_under_either_crd(shop):
    steps = yaml.safe_load(blocks("docs/tasks/plugins.md", "yaml")[0])["steps"]
    async with operating(shop, *steps, step("test.watching", {"names": ["orders"]})):
        acls = [{"principal": "user:ada", "operations": ["Read"]}]
        orders, audit = await shop.declare(partitions=4, acls=acls), await shop.declare("audit")
        await shop.reaches(orders, "Ready")
        assert await shop.on_brokers(name="orders-dlq") == [1, 1, 1]  # Ready has waited for it
        await shop.reaches(audit, "Ready")
        assert await shop.objects.names(TOPICS) == ["audit", "orders", "orders-dlq"]
        dead_letters = await shop.read(Key(shop.here, "orders-dlq"))
        assert dead_letters["spec"]["acls"][0]["principal"] == "user:ada"
        assert dead_letters["metadata"]["labels"]["team"] == "platform"
        details = (await shop.objects.find("orders-connection", CONFIG_MAPS))["data"]
        assert set(details.pop("BROKERS").split(",")) == {broker.address for broker in shop.brokers}
        assert details == {"TOPIC": "orders", "PARTITIONS": "4", "DEAD_LETTER_TOPIC": "orders-dlq"}

        await shop.objects.patch("orders", {"metadata": {"labels": {"team": "shop"}}}, TOPICS)
        await shop.objects.until(lambda raw: raw["metadata"]["labels"]["team"] == "shop", "orders-dlq", TOPICS)
        await shop.cluster(brokers=shop.brokers[:1])
        only = shop.brokers[0].address
        await shop.objects.until(lambda raw: raw["data"]["BROKERS"] == only, "orders-connection", CONFIG_MAPS)

        def reports_the_details(raw):
            return [each["name"] for each in json.loads(raw["data"]["status.json"])["objects"]] == ["orders-connection"]

        await shop.objects.until(reports_the_details, "orders.rivventopic.status", CONFIG_MAPS)
        await shop.objects.until(lambda raw: condition(raw, "ObjectsHealthy").get("status") == "True", "orders", TOPICS)


@on_our_crds
async def test_dead_letters_outlast_a_failure_a_removed_step_and_their_owner(shop):
    dead_letters = Key(shop.here, "orders-dlq")
    retention = {"retentionMs": "${object.metadata.annotations.keep ?? 90000000 | int}"}
    async with operating(shop, step("truing.dead-letter", config=retention)):
        orders = await shop.declare()
        await shop.reaches(await shop.declare("by-hand-dlq"), "Ready")
        await shop.reaches(orders, "Ready")
        assert await shop.objects.names(TOPICS) == ["by-hand-dlq", "orders", "orders-dlq"]
        await shop.direct.publish("orders-dlq", b"undeliverable")
        await shop.objects.patch("orders", {"metadata": {"annotations": {"keep": "3600000"}}}, TOPICS)
        refused = await shop.reaches(orders, "Failed", "PluginConfigInvalid")
        assert "allowDataLoss" in refused["status"]["message"]
        assert (await shop.read(dead_letters))["spec"]["config"]["retentionMs"] == 90_000_000

    async with operating(shop, step(config={"start": "refuse"})):
        await shop.reaches(orders, "Error", "PluginFailed")
        await shop.edit(orders, partitions=5)
        await shop.brokers_come_to([5, 5, 5])  # the topic itself is still kept in line
    async with operating(shop, None):
        assert not condition(await shop.reaches(orders, "Ready"), "StepsApplied")
    assert "deletionTimestamp" not in (await shop.read(dead_letters))["metadata"]
    async with operating(shop):
        await shop.gone(dead_letters)
    async with operating(shop, step("truing.dead-letter")):
        stalled = await shop.reaches(orders, "Failed", "DerivedTopicStalled")  # Nothing says whose the topic is now.
        assert await shop.on_brokers("retention.ms", "orders-dlq") == ["90000000"] * 3
        shop.follow_advice(stalled)
        await shop.reaches(orders, "Ready")
        await shop.remove(orders)
        await shop.gone(dead_letters)
    assert [each.topic for each in shop.deletions] == ["orders"] * len(shop.brokers)
    assert await shop.messages("orders-dlq") == [b"undeliverable"]


@on_our_crds
async def test_a_declared_topic_that_goes_without_a_permit_keeps_its_dead_letters(shop):
    async with operating(shop, step("truing.dead-letter")):
        orders = await shop.declare(marks={OWNER: "a resource of some stack"})
        await shop.reaches(orders, "Ready")
        await shop.direct.publish("orders-dlq", b"undeliverable")
        await shop.remove(orders)
        await shop.gone(Key(shop.here, "orders-dlq"))
    assert (await shop.messages("orders-dlq"), shop.deletions) == ([b"undeliverable"], [])


@on_our_crds
async def test_any_plugins_topic_keeps_its_messages_and_its_owner_says_when_it_stalls(shop):
    spec = {"clusterRef": {"name": "main"}, "partitions": 2, "deleteOnRemove": True}
    derived = {"apiVersion": TOPICS.api_version, "kind": TOPICS.kind, "metadata": {"name": "extra"}, "spec": spec}
    await shop.make_by_hand("extra", partitions=3)
    async with operating(shop, step(match={"names": ["orders"]}, config={"derive": derived})):
        stalled = await shop.reaches(await shop.declare(), "Failed", "DerivedTopicStalled")
    assert "the derived topic extra is stalled" in stalled["status"]["message"]
    assert (await shop.read(Key(shop.here, "extra")))["spec"]["deleteOnRemove"] is False


@on_our_crds
async def test_a_label_edit_that_makes_a_step_fail_fails_the_up_also_on_a_derived_topic(shop):
    def topic(**labels):
        return declare("Topic", "orders", namespace=shop.here, clusterRef={"name": "main"}, labels=labels)

    passed_on = {"labels": {"size": '${object.metadata.labels.passed ?? "1"}'}}
    sized = step(config={"count": "${object.metadata.labels.size ?? 1 | int}"})
    stack = Stack("dev", shop.sandbox.kubeconfig)
    async with operating(shop, step("truing.dead-letter"), step("truing.metadata", config=passed_on), sized):
        await stack.up(topic(size="1"))
        for labels, words in [({"size": "many"}, "PluginConfigInvalid"), ({"passed": "many"}, "DerivedTopicStalled")]:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(TruingError, match=words):
                patch.setattr(waiting, "STALL_SECONDS", 0.1)
                await stack.up(topic(**labels))
            await stack.up(topic(size="2"))


@on_our_crds
async def test_the_command_shows_a_dry_run_and_then_runs_the_steps(shop, tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter2"}}
    steps = [step("truing.dead-letter"), step(match={"names": ["orders"]}, config={"derive": secret})]
    (file := tmp_path / "steps.yaml").write_text(yaml.safe_dump({"steps": steps}))
    argv = ["truing", "operator", "--controllers=topics", "-n", shop.here, "--steps", file, "--plugin-folder", FOLDER]
    orders = await shop.declare()
    before = await shop.read(orders)

    shown = shop.sandbox.run(*argv, "--dry-run").stdout
    assert shown.startswith(f"{orders}: truing.dead-letter, test.scripted\n  create RivvenTopic orders-dlq\n")
    assert "deleteOnRemove: false" in shown and "password: '[secret]'" in shown and "aHVudGVyMg" not in shown
    assert await shop.read(orders) == before and await shop.objects.names(TOPICS) == ["orders"]

    operator = shop.sandbox.spawn(*argv, stderr=subprocess.PIPE)
    try:
        await shop.reaches(orders, "Ready")
        assert await shop.on_brokers(name="orders-dlq") == [1, 1, 1]
        operator.terminate()
        log = [json.loads(line) for line in operator.communicate(timeout=60)[1].splitlines()]
    finally:
        operator.stop()
    assert operator.returncode == 0 and {"truing.dead-letter", "test.scripted"} <= {each.get("plugin") for each in log}

    file.write_text(yaml.safe_dump({"steps": [step("truing.dead-letter", {"names": ["*-dlq"]}, config={"sufix": 1})]}))
    failed = shop.sandbox.run(*argv, "--dry-run", check=False)
    assert failed.returncode == 1 and "orders-dlq: PluginConfigInvalid: plugin truing.dead-letter" in failed.stdout
    assert "  delete RivvenTopic orders-dlq (its messages stay on the brokers)" in failed.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--dry-run"], "--dry-run needs --steps"),
        (["--plugin-folder", "x"], "--plugin-folder needs --steps"),
        (["--steps", EXAMPLE, "--show-config"], "--show-config needs --dry-run"),
        (["--steps", EXAMPLE, "--controllers=watch-rules"], "--steps needs the topics controller"),
        (["--steps", EXAMPLE, "--dry-run", "--print-manifests"], "only one of"),
        (["--steps", "absent.yaml"], "cannot read absent.yaml"),
        (["--steps", ROOT / "pyproject.toml", "--print-manifests"], "not valid YAML"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_cluster_is_asked(arguments, words, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    result = truing_operator(*arguments)
    assert result.exit_code == 1 and words in result.stderr


def test_the_manifests_mount_the_steps_and_restart_the_pods_when_they_change(tmp_path):
    def printed(text):
        (file := tmp_path / "steps.yaml").write_text(text)
        result = truing_operator("--print-manifests", "--steps", file, "--plugin-folder", "/opt/plugins")
        return {each["kind"]: each for each in yaml.safe_load_all(result.stdout)}

    objects = printed(EXAMPLE.read_text())
    pod = objects["Deployment"]["spec"]["template"]
    (container,), volume = pod["spec"]["containers"], pod["spec"]["volumes"][-1]
    mount = next(each["mountPath"] for each in container["volumeMounts"] if each["name"] == volume["name"])
    assert {f"--steps={mount}/steps.yaml", "--plugin-folder=/opt/plugins"} <= set(container["args"])
    assert volume["secret"]["secretName"] == objects["Secret"]["metadata"]["name"]
    assert objects["Secret"]["stringData"] == {"steps.yaml": EXAMPLE.read_text()}
    assert printed("steps: []")["Deployment"]["spec"]["template"]["metadata"] != pod["metadata"]
