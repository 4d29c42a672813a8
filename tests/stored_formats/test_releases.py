"""What earlier releases stored, opened by today's code."""

import asyncio
import json

import pytest

from pulumi_truing.automation import Plan
from tests.provider.objects import fill
from tests.stored_formats.record import RELEASES, Scene
from truing.brokers import BrokerAccess, connect
from truing.errors import TruingError
from truing.testing import Sandbox
from truing_provider.lifecycle import stored
from truing_provider.lifecycle.declaration import ClusterChoice

pytestmark = pytest.mark.xdist_group("stored-formats")
each_release = pytest.mark.parametrize("kept", sorted(RELEASES.glob("*/*")), ids=lambda path: "-".join(path.parts[-2:]))


@pytest.fixture(scope="module")
def operated():
    with Sandbox() as running:
        yield running


def filled_in(path, particulars):
    text = path.read_text()
    for word, value in particulars.items():
        text = text.replace(word, value)
    return text


@each_release
def test_state_objects_and_mirror_open_with_no_diff(operated, tmp_path, kept):
    scene = Scene(operated, tmp_path, (kept / "program.txt").read_text())
    in_mirror = "-c", "user.name=Truing", "-c", "user.email=truing@example.com", "--work-tree", kept / "mirror"
    scene.git(*in_mirror, "add", "--all")
    scene.git(*in_mirror, "commit", "--message", "As it was mirrored")
    head = scene.git("rev-parse", "main")
    items = json.loads(filled_in(kept / "objects.json", scene.particulars()))
    operated.kubectl("create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    operated.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "rivventopics,watchrules", "--all")
    assert scene.git("rev-parse", "main") == head

    _create_broker_topic(operated, "audit")
    scene.run("pulumi", "stack", "import", input=filled_in(kept / "state.json", scene.particulars()))
    scene.run("pulumi", "preview", "--refresh", "--expect-no-changes")
    scene.run("pulumi", "destroy", "--yes", "--skip-preview")
    assert (scene.objects(), operated.brokers[0].topics) == ([], {})


@each_release
def test_a_plan_is_read_and_written_back_whole(kept):
    text = (kept / "plan.json").read_text()
    assert json.loads(Plan.from_json(text).to_json()) == json.loads(text)


def test_state_from_a_later_release_is_refused():
    with pytest.raises(TruingError, match="written by a newer pulumi-truing"):
        stored.from_state({stored.NOTES: stored.packed({"format": stored.FORMAT + 1})}, ClusterChoice())


def _create_broker_topic(sandbox, name):
    async def create():
        client = connect(BrokerAccess(sandbox.broker_addresses))
        await fill(client, name, messages=0)
        await client.close()

    asyncio.run(create())
