import re
import shlex
import subprocess

import click
import pytest
import yaml

from tests.docs_code import ROOT, blocks
from truing.testing.programs import program
from truing_cli.main import main

FOLDER = ROOT / "examples" / "workflows"


def lint(*paths):
    return subprocess.run([program("actionlint"), *paths], capture_output=True, text=True, check=False)


def test_actionlint_accepts_the_github_workflows_and_would_notice_a_mistake(tmp_path):
    result = lint(FOLDER / "github" / "preview.yml", FOLDER / "github" / "drift.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    broken = tmp_path / "preview.yml"
    broken.write_text((FOLDER / "github" / "preview.yml").read_text().replace("matrix.stack", "matrix.stak"))
    assert "stak" in lint(broken).stdout


def commands():
    texts = [path.read_text() for path in sorted(FOLDER.rglob("*.yml"))]
    assert all(yaml.safe_load(text) for text in texts)
    texts += blocks("docs/pull-requests.md", "sh")
    return [found for text in texts for found in re.findall(r"(?m)^(?:.*run: |\s*- )?truing ([^>#\n]*)", text)]


@pytest.mark.parametrize("command", commands())
def test_each_command_in_the_workflows_and_the_manual_is_one_that_exists(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "infra").mkdir()
    (tmp_path / "report.json").touch()
    name, *arguments = shlex.split(command)
    with main.get_command(click.Context(main), name).make_context(name, arguments) as context:
        assert context.params["form"] in ("text", "markdown", "json")
