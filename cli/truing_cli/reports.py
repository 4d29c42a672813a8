"""What `preview`, `drift` and `up` share: their options, printing, posting and exit codes."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

if TYPE_CHECKING:
    from pulumi_truing.automation import Plan

Command = TypeVar("Command", bound=Callable[..., Any])
Service = Literal["github", "gitlab"]

FAILED, REFUSED = 1, 2


def stack_options(command: Command) -> Command:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    formats = click.Choice(["text", "markdown", "json"])
    command = click.option("--format", "form", type=formats, default="text", help="The report's form.")(command)
    command = click.option("-s", "--stack", metavar="NAME", help="The stack; by default the selected one.")(command)
    return click.option("-C", "--cwd", "directory", type=folder, default=".", help="Run as if in this folder.")(command)


def refresh_option(command: Command) -> Command:
    return click.option(
        "--no-refresh", "refresh", flag_value=False, default=True, help="Compare with state, and not with what is live."
    )(command)


def review_options(command: Command) -> Command:
    command = click.option(
        "--comment",
        type=click.Choice(["github", "gitlab"]),
        help="Also keep the report as a comment on the CI job's pull request, and as the job's summary.",
    )(command)
    return click.option(
        "--fail-on", type=click.Choice(["data-loss", "change"]), help="Exit with 2 if the report has any such entry."
    )(command)


def show(plan: "Plan", form: str, *, err: bool = False) -> None:
    from pulumi_truing import report

    if form == "text":
        terminal = (sys.stderr if err else sys.stdout).isatty()
        width = shutil.get_terminal_size().columns if terminal else None
        printed = report.text(plan, color=terminal and not os.environ.get("NO_COLOR"), width=width)
    else:
        printed = plan.to_json() if form == "json" else report.markdown(plan)
    click.echo(printed.encode(), nl=False, err=err)  # UTF-8, whatever a CI job's locale is


def conclude(plan: "Plan", form: str, fail_on: str | None, comment: Service | None) -> None:
    from pulumi_truing import report
    from pulumi_truing.automation import Risk

    show(plan, form)
    try:
        if comment and not report.post(plan, comment):
            click.echo("This job is not for a pull request, so no comment was posted.", err=True)
    except report.CommentError as error:
        click.echo(f"Warning: {error}", err=True)
    threshold = {None: Risk.REFUSED, "data-loss": Risk.DATA_LOSS, "change": Risk.SAFE}[fail_on]
    if not plan.complete:
        status, cause = FAILED, f"the {plan.command} did not finish"
    elif plan.entries and plan.risk >= threshold:
        status, cause = REFUSED, "a change is refused" if plan.risk is Risk.REFUSED else f"--fail-on {fail_on} is met"
    else:
        return
    if form != "text":  # that report usually goes to a file, and a failed job's log must tell why
        show(plan, "text", err=True)
    click.echo(f"Error: {cause}; see the report.", err=True)
    sys.exit(status)
