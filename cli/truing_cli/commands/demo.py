"""`truing demo`"""

import click

from truing_cli import extras


@click.command()
@click.option("--real-brokers", is_flag=True, help="Run rivvend in place of the stand-in brokers.")
def command(real_brokers: bool) -> None:
    """Show Truing's main job on a throw-away cluster."""
    extras.require_sandbox()
    from truing_cli.demo.story import tell

    tell(real_brokers=real_brokers)
