import pytest

from tests.provider.conftest import _no_overrides, front, objects
from tests.provider.pulumi_project import FRONTS, Project

__all__ = ["_no_overrides", "front", "objects"]


@pytest.fixture
def project(sandbox, namespace, tmp_path):
    return Project(sandbox, tmp_path / "project", namespace, front=FRONTS["native"])
