import os

import pytest

from tests.provider.conftest import _no_overrides, objects, sandbox_brokers, stack, topic
from tests.provider.pulumi_project import Project

__all__ = ["_no_overrides", "objects", "sandbox_brokers", "stack", "topic"]


@pytest.fixture(autouse=True)
def _outside_any_ci(monkeypatch):
    """So that no test can comment on the pull request that runs it."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GITLAB_", "GH_", "CI_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def project(sandbox, namespace, tmp_path):
    return Project(sandbox, tmp_path / "project", namespace)


@pytest.fixture
def in_sandbox(sandbox, monkeypatch):
    """Points this process, and so the Automation API, at the sandbox."""
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
