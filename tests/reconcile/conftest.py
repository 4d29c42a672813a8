import asyncio

import pytest

from tests.reconcile.tap import Tap
from tests.reconcile.widgets import Namespace, Widget
from truing.kinds import crd
from truing.kube import Client, Connection
from truing.reconcile import Operator


@pytest.fixture(scope="session")
def widget_crd(sandbox):
    sandbox.install_crds([crd(Widget)])


@pytest.fixture
def here(kube, namespace, widget_crd):
    return Namespace(kube, namespace)


@pytest.fixture
async def tap(sandbox):
    tap = Tap(Connection.load(sandbox.kubeconfig))
    before = asyncio.all_tasks()
    yield tap
    await tap.inner.close()
    leaked = {task for task in asyncio.all_tasks() - before - {asyncio.current_task()} if "truing" in repr(task)}
    assert not leaked


@pytest.fixture
async def client(sandbox, tap):
    """The client of the code under test."""
    async with Client(Connection.load(sandbox.kubeconfig), transport=tap) as client:
        yield client


@pytest.fixture
def operate(client, here):
    return lambda *controllers, **options: Operator(
        *controllers, **{"client": client, "namespaces": here.name} | options
    )
