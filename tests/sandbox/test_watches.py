import contextlib

import pytest

from truing.kube import CONFIG_MAPS


@pytest.mark.parametrize(
    "query", [{}, {"allowWatchBookmarks": True}, {"allowWatchBookmarks": True, "resourceVersion": 0}]
)
async def test_a_watch_needs_no_resource_version_after_other_kinds_have_changed(sandbox, kube, namespace, query):
    await kube.create(CONFIG_MAPS, {"metadata": {"name": "first", "namespace": namespace}})
    sandbox.new_namespace()
    async with contextlib.aclosing(kube.watch(CONFIG_MAPS.path(namespace), **query)) as events:
        event = await anext(events)
    assert (event.type, event.object["metadata"].get("name")) == ("ADDED", "first")
