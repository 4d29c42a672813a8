import json
import re
import shlex
import shutil
import subprocess

import click
import pytest
import yaml

from tests.docs_code import ROOT, blocks
from tests.provider.pulumi_project import Project
from tests.report.forge import Forge
from truing.testing.programs import program
from truing.testing.waiting import eventually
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


def run_github_job(sandbox, name, repository, job, secrets):
    """The workflow's shell steps, with the expressions that it uses filled in."""
    values = {f"secrets.{key}": value for key, value in secrets.items()} | {
        "secrets.PULUMI_ACCESS_TOKEN": "",
        "vars.PULUMI_BACKEND_URL": sandbox.env["PULUMI_BACKEND_URL"],
        "github.token": job["GITHUB_TOKEN"],
        "runner.temp": str(repository),
        "matrix.stack": "dev",
    }
    # The workflow must pass these on itself.
    runner = dict.fromkeys(("GITHUB_TOKEN", "KUBECONFIG", "PULUMI_BACKEND_URL", "PULUMI_CONFIG_PASSPHRASE"), "")
    for step in yaml.safe_load((FOLDER / "github" / f"{name}.yml").read_text())["jobs"][name]["steps"]:
        if "run" in step and not step["run"].startswith("pip install"):
            env = {key: re.sub(r"\$\{\{ (\S+) }}", lambda m: values[m[1]], text) for key, text in step["env"].items()}
            env = job | runner | {"RUNNER_TEMP": str(repository)} | env
            sandbox.run("bash", "-ec", step["run"], cwd=repository, env=env)


def test_the_check_is_set_up_as_the_manual_says_and_keeps_one_comment(sandbox, namespace, tmp_path):
    project = Project(sandbox, tmp_path / "infra", namespace)
    declare = 'Topic("orders", namespace=NS, cluster_ref="main", partitions={}, wait=False)'.format
    project.write(declare(3)).up()
    shutil.copytree(FOLDER, tmp_path / "examples" / "workflows")
    sandbox.run("bash", "-ec", blocks("docs/pull-requests.md", "sh")[1], cwd=tmp_path)
    reader = {"KUBECONFIG": str(tmp_path / "read-only.kubeconfig")}

    def may(*question):
        return sandbox.run("kubectl", "auth", "can-i", *question, env=reader, check=False).stdout == "yes\n"

    eventually(lambda: may("list", "rivventopics"))
    assert not may("patch", "rivventopics") and not may("get", "secrets")
    kubeconfig = (tmp_path / "read-only.kubeconfig").read_text()
    assert [each["name"] for each in yaml.safe_load(kubeconfig)["users"]] == ["truing-preview"]

    secrets = {"READ_ONLY_KUBECONFIG": kubeconfig, "PULUMI_CONFIG_PASSPHRASE": sandbox.env["PULUMI_CONFIG_PASSPHRASE"]}
    with Forge("github") as github, Forge("gitlab") as gitlab:
        for partitions in (6, 9):
            project.write(declare(partitions))
            run_github_job(sandbox, "preview", tmp_path, github.job(tmp_path), secrets)
            (body,) = github.bodies
            assert f"3 → {partitions}" in body
        assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "caution"

        nightly = {key: value for key, value in github.job(tmp_path).items() if key != "GITHUB_EVENT_PATH"}
        run_github_job(sandbox, "drift", tmp_path, nightly, secrets)
        assert "No drift" in (tmp_path / "summary.md").read_text()

        pipeline = yaml.safe_load((FOLDER / "gitlab" / "gitlab-ci.yml").read_text())
        script = "\n".join(pipeline["preview"]["script"] + pipeline["drift"]["script"])
        sandbox.run("bash", "-ec", script, cwd=tmp_path, env=gitlab.job(tmp_path) | reader | {"STACK": "dev"})
        (body,) = gitlab.bodies
        assert "3 → 9" in body
