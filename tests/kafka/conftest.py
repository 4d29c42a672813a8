import pytest

from tests.kafka.shared import shared_kafka, unique
from truing.brokers import BrokerAccess, ClusterClients


@pytest.fixture
def kafka(request):
    return shared_kafka(request.config)


@pytest.fixture
def name():
    return unique()


@pytest.fixture
async def clients():
    async with ClusterClients(timeout=60) as pool:
        yield pool


@pytest.fixture
def client(kafka, clients):
    return clients.get(BrokerAccess(kafka.brokers))
