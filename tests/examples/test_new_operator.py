"""`truing new`, and the example that grew from it. Each project's own tests start a sandbox of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.docs_code import ROOT, blocks
from truing_cli.main import main
from truing_cli.scaffold import Names, files_for

EXAMPLE = ROOT / "examples/cronjobs"


def run(script, cwd):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.server
def test_a_new_project_passes_its_own_tests_and_ruff_and_has_manifests(tmp_path):
    printed = run(blocks("docs/tasks/ship-an-operator.md", "sh")[0] + "ruff check --exclude widgets_sdk\n", tmp_path)
    assert "3 passed" in printed
    assert "name: widgets.shop.example.com" in printed


@pytest.mark.server
def test_the_cronjobs_example_passes_its_own_tests():
    assert "6 passed" in run("pytest -p no:cacheprovider", EXAMPLE)


@pytest.mark.server
def test_a_new_project_runs_by_hand_as_its_readme_says(tmp_path):
    run("truing new widgets", tmp_path)
    _, by_hand, generating, _ = blocks(tmp_path / "widgets/README.md", "sh")
    (tmp_path / "by-hand.sh").write_text(generating + by_hand)
    printed = run("truing sandbox run --no-operator --brokers 0 -- bash -e ../by-hand.sh", tmp_path / "widgets")
    assert printed.split()[-4:-1] == ["example", "Example", "True"]


def test_the_example_has_the_files_that_new_writes():
    fresh = files_for(Names.of("cronjobs", kind="CronJob"))
    same = {name for name, text in fresh.items() if (EXAMPLE / name).read_text() == text}
    assert same == {".gitignore", "Dockerfile", "cronjobs/__init__.py", "cronjobs/__main__.py", "infra/Pulumi.yaml"}


@pytest.mark.parametrize(
    ("name", "kind", "plural"),
    [
        ("backup-policies", "BackupPolicy", "backuppolicies"),
        ("redis_operator", "Redis", "redises"),
        ("gateways", "Gateway", "gateways"),
    ],
)
def test_the_kind_follows_from_the_name(name, kind, plural):
    assert (Names.of(name).kind, Names.of(name).plural) == (kind, plural)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["My_Shop"], "'My_Shop' cannot name an operator"),
        (["json"], "would clash"),
        (["shop", "--kind", 'A"; import os'], "cannot name a kind"),
        (["shop", "--kind", "Context"], "uses the name Context"),
        (["shop", "--kind", "Provider"], "a Pulumi resource cannot be named"),
        (["shop", "--group", "shop"], "cannot be an API group"),
        (["taken"], "is not an empty folder"),
    ],
)
def test_a_project_that_cannot_work_is_refused_and_nothing_is_written(arguments, cause, tmp_path, monkeypatch):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/README.md").write_text("mine")
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["new", *arguments])
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "README.md"]
