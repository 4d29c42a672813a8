import pytest

from tests.provider.engine import Stack, declare
from tests.provider.objects import Objects
from tests.provider.pulumi_project import FRONTS, Project
from truing.brokers import BrokerAccess, connect
from truing.testing.broker import StandInBroker


@pytest.fixture(autouse=True)
def _no_overrides(monkeypatch):
    for name in ("TRUING_ALLOW_DATA_LOSS", "TRUING_DELETE_UNREACHABLE", "TRUING_KUBECONFIG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=FRONTS)
def front(request):
    return FRONTS[request.param]


@pytest.fixture
def project(sandbox, namespace, tmp_path):
    return Project(sandbox, tmp_path / "project", namespace)


@pytest.fixture
def stack(sandbox):
    return Stack("dev", sandbox.kubeconfig)


@pytest.fixture
def other_stack(sandbox):
    return Stack("prod", sandbox.kubeconfig)


@pytest.fixture
def objects(kube, namespace):
    return Objects(kube, namespace)


@pytest.fixture
def topic(namespace):
    """Declares a Topic on the sandbox's cluster, named after the test's namespace so that no two tests share it."""

    def declared(pulumi_name="orders", **inputs):
        usual = {"name": namespace, "namespace": namespace, "wait": False}
        return declare(
            "Topic", pulumi_name, **usual | {"clusterRef": {"name": "main", "namespace": "default"}} | inputs
        )

    return declared


@pytest.fixture
async def sandbox_brokers(sandbox):
    client = connect(BrokerAccess(sandbox.broker_addresses))
    yield client
    await client.close()


@pytest.fixture
def brokers():
    """Two stand-in brokers of the test's own, which it may stop."""
    with StandInBroker() as first, StandInBroker() as second:
        yield [first, second]
