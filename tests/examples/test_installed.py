"""The package as a user gets it: built, and installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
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
        "orders: published a message, and read back 'hello, orders'",
        "partitions would go from 6 to 2",
        "The brokers list 0 topics",
        "-  partitions: 3",
        "+  partitions: 6",
    ):
        assert observed in printed
    [report] = blocks("README.md", "text")
    assert textwrap.indent(report, "  ") in printed
    assert "$PATH" not in printed
