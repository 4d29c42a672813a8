"""The code in the page on plugins, and in the examples that it links to."""

import json
from unittest.mock import ANY

from tests.docs_code import blocks, example_code
from tests.plugins.gadgets import GADGETS, owned_by, pipeline_of, step
from tests.plugins.test_status import health
from truing.kinds import RivvenCluster, resource_of
from truing.kube import CONFIG_MAPS
from truing.reconcile import Operator

(QUOTA,) = blocks("docs/tasks/plugins.md", "python")
SETTINGS, OWN_CONTROLLER = example_code("plugins/acme.settings.py"), example_code("sdk/own_steps.py")


async def test_the_two_plugins_do_what_the_page_says(here, tmp_path):
    (tmp_path / "acme.quota.py").write_text(QUOTA)
    (tmp_path / "acme.settings.py").write_text(SETTINGS)
    steps = step("acme.quota", tag="platform", config={"team": "shop"}), step("acme.settings")
    async with here.operating(pipeline_of(*steps, folder=tmp_path), status_field="watched"):
        await here.config_map("base")
        owner = await here.gadget(partitions=6)
        assert await here.data("g") == {"limit": "12", "checkedBy": "platform"}
        await here.config_map("quotas", shop="4")
        assert "team shop may have 4 partitions" in await here.ready("PluginFailed")

        await here.delete("g", CONFIG_MAPS)
        await here.create(CONFIG_MAPS, "orders", owned_by(owner), data={"extends": "base"})
        await here.until(lambda raw: '"base"' in json.dumps(raw["status"].get("watched")), "g", GADGETS)
        _, report = await health(here, "ObjectsHealthy")
    assert report["objects"][-1] == {
        "plugin": "acme.settings",
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": here.name,
        "name": "base",
        "parent": {"kind": "ConfigMap", "name": "orders"},
        "createdAt": ANY,
        "conditions": [{"name": "Quiet", "state": "Healthy"}],
    }


async def test_the_controller_with_steps_runs(here, tmp_path, monkeypatch):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "steps.yaml").write_text("steps: []")
    monkeypatch.chdir(tmp_path)
    exec(OWN_CONTROLLER, page := {"__name__": "page"})
    await here.create(resource_of(RivvenCluster), "main", spec={"replicas": 1})
    async with Operator(
        *page["controllers"], services=[page["pipeline"].serve], client=here.client, namespaces=here.name
    ):
        assert await here.data("main") == {}
