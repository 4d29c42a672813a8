"""What can be told of the workflows without their service. `test_gitea` runs Gitea's."""

import itertools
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
JOBS = ("preview", "apply", "drift")


def workflow(service, job):
    return yaml.safe_load((FOLDER / service / f"{job}.yml").read_text())


def lint(*paths):
    newer_than_actionlint = 'unexpected key "queue" for "concurrency"'
    argv = [program("actionlint"), "-ignore", newer_than_actionlint, *paths]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def test_actionlint_accepts_the_github_workflows_and_would_notice_a_mistake(tmp_path):
    result = lint(*(FOLDER / "github" / f"{job}.yml" for job in JOBS))
    assert result.returncode == 0, result.stdout + result.stderr
    broken = tmp_path / "preview.yml"
    broken.write_text((FOLDER / "github" / "preview.yml").read_text().replace("runner.temp", "runner.tmp"))
    assert "tmp" in lint(broken).stdout


def test_a_preview_runs_on_every_pull_request_so_that_it_can_be_required():
    on = True  # as YAML 1.1 reads that key
    assert workflow("github", "preview")[on] == {"pull_request": None, "merge_group": None}
    assert workflow("gitea", "preview")[on] == {"pull_request": None}
    assert workflow("gitlab", "gitlab-ci")["preview"]["rules"] == [
        {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}
    ]


@pytest.mark.parametrize("job", JOBS)
def test_github_and_gitlab_run_the_steps_that_are_tested_on_gitea(job):
    def shell_steps(service):
        return [step for step in workflow(service, job)["jobs"][job]["steps"] if "run" in step]

    token = "GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}"
    as_gitea = yaml.safe_dump(shell_steps("github")).replace("GITHUB_TOKEN: ${{ github.token }}", token)
    as_gitea = as_gitea.replace("--comment github", "--comment gitea")
    assert yaml.safe_load(as_gitea) == shell_steps("gitea")
    comment = "" if job == "drift" else " --comment gitlab"  # GitLab has no summary
    command = shell_steps("gitea")[-1]["run"].replace(" --comment gitea", comment)
    assert workflow("gitlab", "gitlab-ci")[job]["script"][-1] == command


def commands():
    texts = [path.read_text() for path in sorted(FOLDER.rglob("*.yml"))]
    texts += blocks("docs/tasks/pull-requests.md", "sh")
    return [found for text in texts for found in re.findall(r"(?m)^(?:.*run: |\s*- |\w+=\S+ )?truing ([^>#\n]*)", text)]


@pytest.mark.parametrize("command", commands())
def test_each_command_in_the_workflows_and_the_manual_is_one_that_exists(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, *arguments = shlex.split(command)
    for option, value in itertools.pairwise(arguments):
        if option in ("-C", "--policy-pack"):
            (tmp_path / value).mkdir(parents=True, exist_ok=True)
        elif option == "--approved":
            (tmp_path / value).touch()
    with main.get_command(click.Context(main), name).make_context(name, arguments) as context:
        assert context.params["form"] in ("text", "markdown", "json")


@pytest.mark.parametrize("job", JOBS)
def test_only_the_job_that_applies_gets_the_logins_that_may_write(job):
    secrets = set(re.findall(r"secrets\.(\w+_(?:KAFKA|KUBECONFIG))", (FOLDER / "github" / f"{job}.yml").read_text()))
    prefix = "APPLY" if job == "apply" else "READ_ONLY"
    assert secrets == {f"{prefix}_KAFKA", f"{prefix}_KUBECONFIG"}
