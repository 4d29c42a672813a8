from pathlib import Path

import click

from truing_cli import reports
from truing_cli.stacks import open_stack


@click.command("drift")
@reports.stack_options
@reports.review_options
def command(
    directory: Path, stack: str | None, form: str, fail_on: str | None, comment: reports.Service | None
) -> None:
    """Report what is not as it was declared, or does not work, and change nothing.

    Exits with 0 when done, 1 on an error, and 2 if --fail-on is met.
    """
    opened = open_stack(directory, stack)
    from pulumi_truing import automation

    reports.conclude(automation.drift(opened), form, fail_on, comment)
