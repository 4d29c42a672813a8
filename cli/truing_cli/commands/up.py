import sys
from pathlib import Path
from typing import BinaryIO

import click

from truing.errors import TruingError
from truing_cli import reports
from truing_cli.stacks import open_stack


@click.command("up")
@reports.stack_options
@reports.refresh_option
@click.option(
    "--approved",
    type=click.File("rb"),
    help="A report from `truing preview --format json`. Apply only if the changes are still those.",
)
def command(directory: Path, stack: str | None, form: str, refresh: bool, approved: BinaryIO | None) -> None:
    """Preview, print the report, and apply it without asking. Pulumi's progress goes to standard error.

    Exits with 0 when done, 1 on an error, and 2 if a change is refused or is not the approved one.
    """
    from pulumi_truing import automation

    try:
        reviewed = automation.Plan.from_json(approved.read(automation.Plan.MAX_BYTES + 1)) if approved else None
    except TruingError as error:
        raise TruingError(f"--approved: {error}") from None
    try:
        automation.up(
            open_stack(directory, stack),
            approved=reviewed,
            refresh=refresh,
            on_plan=lambda plan: reports.show(plan, form),
            on_output=lambda line: click.echo(line, err=True),
        )
    except (automation.Refused, automation.NotApproved) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(reports.REFUSED)
