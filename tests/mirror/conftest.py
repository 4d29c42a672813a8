import pytest

from tests.mirror.bench import Bench
from tests.mirror.git_servers import HttpServer, Origin, SshServer


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origin.git")


@pytest.fixture
def https(tmp_path):
    server = HttpServer(tmp_path)
    yield server
    server.close()


@pytest.fixture(scope="session")
def sshd():
    server = SshServer()
    yield server
    server.close()


@pytest.fixture
async def mirror(tmp_path, origin):
    """A writer for `origin`, fed by hand in place of a cluster."""
    bench = Bench(tmp_path / "work", origin)
    yield bench
    await bench.stop()
