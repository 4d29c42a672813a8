import pytest

from tests.plugins.gadgets import Bench, Gadget
from tests.reconcile.conftest import client, tap  # noqa: F401
from truing.kinds import crd


@pytest.fixture(scope="session")
def gadget_crd(sandbox):
    sandbox.install_crds([crd(Gadget)])


@pytest.fixture
def here(kube, namespace, gadget_crd, client):  # noqa: F811
    return Bench(kube, namespace, client)
