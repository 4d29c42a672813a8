import os

import pytest

from truing.testing.programs import programs
from truing.testing.sandbox import PROGRAMS


@pytest.fixture
def private_env(tmp_path):
    """An environment whose temporary files and background state are in `tmp_path`."""
    programs(*PROGRAMS)
    (tmp_path / "tmp").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "tmp"), "XDG_STATE_HOME": str(tmp_path / "state")}
