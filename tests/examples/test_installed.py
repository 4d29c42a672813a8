"""The package as a user gets it: built, and installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.docs_code import ROOT, blocks

pytestmark = pytest.mark.xdist_group("installed")


def run(*argv, **options):
    result = subprocess.run(list(map(str, argv)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}", cwd=ROOT)
    [built] = folder.glob("*.whl")
    return built


def test_the_wheel_is_typed_and_asks_pulumi_for_no_download(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    for package in ("pulumi_truing", "truing", "truing_cli", "truing_controllers", "truing_provider"):
        assert f"{package}/py.typed" in names
    assert "pulumi_truing/pulumi-plugin.json" in names


@pytest.mark.server
def test_the_installed_wheel_runs_the_demo(wheel, tmp_path):
    environment = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps", wheel)
    # The dependencies are borrowed, so that the test needs no network. The checkout is not: its .pth is not read.
    site = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    (tmp_path / site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import truing; print(truing.__file__)", cwd=tmp_path).startswith(site)

    path = os.pathsep.join([os.defpath, str(Path(shutil.which("git")).parent)])
    printed = run(
        environment / "bin" / "truing", "demo", cwd=tmp_path, env=os.environ | {"PATH": path, "COLUMNS": "120"}
    )
    for observed in (
        "billing read 30 of them",
        "Kafka answered TOPIC_AUTHORIZATION_FAILED",
        "Of those, billing has yet to read 66.",
        "error: Truing: BrokerTopic 'orders': config.retention_ms would go from",
        "Resources: + 4 created",
        "read back 'hello'",
        "- partitions: 3 + partitions: 6",
        "partitions would go from 6 to 2",
        "The brokers now list 0 topics",
    ):
        assert observed in words(printed)
    assert words(blocks("README.md", "text")[0]) in words(printed)
    assert "$PATH" not in printed
    assert len(printed.splitlines()) <= 100


def words(text):
    """Wherever the lines break, and whenever the last message was written."""
    return re.sub(r"[\d-]{10} [\d:]{8} UTC", "TIME", " ".join(text.split()))
