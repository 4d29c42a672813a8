import pytest

from tests.mirror.conftest import https, origin, sshd
from tests.watch_rules.world import World

__all__ = ["https", "origin", "sshd"]


@pytest.fixture
async def world(kube, namespace, origin, tmp_path):
    """The controllers, running in this process for one namespace of the shared sandbox."""
    made = World(kube, namespace, origin)
    await made.start(tmp_path / "work")
    yield made
    await made.stop()
    await made.remove_cluster_rules()
