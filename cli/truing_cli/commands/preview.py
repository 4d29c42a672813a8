from pathlib import Path

import click

from truing_cli import reports
from truing_cli.stacks import open_stack


@click.command("preview")
@reports.stack_options
@reports.refresh_option
@reports.review_options
def command(
    directory: Path, stack: str | None, form: str, refresh: bool, fail_on: str | None, comment: reports.Service | None
) -> None:
    """Report what `up` would do, and what that means for the data.

    Exits with 0 when done, 1 on an error, and 2 if a change is refused or --fail-on is met.
    """
    opened = open_stack(directory, stack)
    from pulumi_truing import automation

    reports.conclude(automation.preview(opened, refresh=refresh), form, fail_on, comment)
