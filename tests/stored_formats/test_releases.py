"""What earlier releases stored, opened by today's code through its commands and public names."""

import json

import pytest

from pulumi_truing import report
from pulumi_truing.automation import Plan
from tests.stored_formats.record import FRONTS, RELEASES
from tests.stored_formats.restoring import filled_in, restore
from tests.stored_formats.scene import Scene
from truing.testing import Sandbox
from truing.testing.waiting import eventually

# What the programs keep with `retain_on_delete`, and with `delete_on_remove=False`.
KEPT_OBJECTS = {"retained"}
KEPT_TOPICS = {"retained", "staying", "d"}


def _id(path):
    return "-".join(path.relative_to(RELEASES).parts)


@pytest.fixture(params=sorted(RELEASES.glob("*/*")), ids=_id)
def kept(request):
    return request.param


@pytest.fixture
def scene(kept, tmp_path):
    program = (kept / "program.txt").read_text()
    has_kafka = "TRUING_KAFKA" in program
    with Sandbox(kafka=int(has_kafka)) as running:
        yield Scene(running, tmp_path, program)


def _declared(objects):
    """What only the provider writes."""
    return [(each["spec"], each["metadata"].get("labels"), each["metadata"]["annotations"]) for each in objects]


def _managers(objects):
    def by_name(each):
        return {(entry["manager"], entry["operation"], entry.get("subresource")): entry["fieldsV1"] for entry in each}

    return [by_name(each["metadata"]["managedFields"]) for each in objects]


def _await_first_pass(scene, topic):
    """Restored objects say Ready already. A commit of a new topic shows that this operator has done its work."""
    probe = {"apiVersion": topic["apiVersion"], "kind": topic["kind"], "metadata": {"name": "probe"}}
    probe["spec"] = {"clusterRef": {"name": "main"}}
    scene.sandbox.kubectl("create", "-f", "-", input=json.dumps(probe))
    scene.sandbox.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "rivventopics,watchrules", "--all")
    eventually(lambda: "probe" in scene.git("ls-tree", "-r", "main"))
    scene.sandbox.kubectl("delete", "rivventopic", "probe")
    eventually(lambda: "probe" not in scene.git("ls-tree", "-r", "main"))


def test_state_objects_and_mirror_open_with_no_diff(scene, kept):
    restore(scene, kept)
    recorded, topics = json.loads(filled_in(scene, kept / "objects.json")), scene.topics()
    if "status" in recorded[0]:
        assert [each["status"] for each in scene.objects()] == [each["status"] for each in recorded]
        assert _managers(scene.objects()) == _managers(recorded)
    head = scene.git("rev-parse", "main").strip()

    scene.sandbox.operator.start()
    _await_first_pass(scene, recorded[0])
    touched = scene.git("log", "--format=", "--name-only", f"{head}..main").split()
    assert {path.rpartition("/")[2] for path in touched if "/.truing/" not in path} == {"probe.yaml"}

    scene.run("pulumi", "preview", "--expect-no-changes")
    if "status" in recorded[0]:  # the fuller scenes
        scene.run("pulumi", "preview", "--refresh", "--expect-no-changes")
    for command in ("preview", "drift"):
        plan = Plan.from_json(scene.run("truing", command, "--format", "json"))
        assert (plan.verdict, plan.entries, plan.unchecked) == ("no-changes", (), ())
    assert _declared(scene.objects()) == _declared(recorded)
    now = scene.topics()
    assert all(now[brokers][name] == topic for brokers, held in topics.items() for name, topic in held.items())

    scene.run("pulumi", "state", "unprotect", "--all", "--yes")
    scene.run("pulumi", "destroy", "--yes", "--skip-preview", env={"TRUING_ALLOW_DATA_LOSS": "*"})
    assert {each["metadata"]["name"] for each in scene.objects()} == KEPT_OBJECTS & now["rivven"].keys()
    assert {name for held in scene.topics().values() for name in held} == KEPT_TOPICS & now["rivven"].keys()


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/*/plan*.json")), ids=_id)
def test_a_report_is_read_shown_and_written_back_whole(path):
    plan = Plan.from_json(path.read_text())
    assert json.loads(plan.to_json()) == json.loads(path.read_text())
    shown = report.text(plan, width=200)
    assert all(entry.name in shown for entry in plan.entries)
    assert report.markdown(plan)


@pytest.mark.parametrize("front", FRONTS)
def test_state_from_a_later_release_is_refused(sandbox, tmp_path, front):
    kept = RELEASES / "0.1.0" / front
    scene = Scene(sandbox, tmp_path, (kept / "program.txt").read_text())
    state = (kept / "state.json").read_text().replace(r"\"format\":1,", r"\"format\":1000,")
    scene.run("pulumi", "stack", "import", input=state)
    refused = scene.attempt("pulumi", "refresh", "--preview-only")
    assert refused.returncode != 0
    assert "written by a newer pulumi-truing" in refused.stdout + refused.stderr
