"""The entry point. Subcommands load on use, so that each pays only for its own imports."""

import importlib
import pkgutil

import click

from truing.errors import TruingError
from truing_cli import commands, extras


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                return command
        return None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except TruingError as error:
            raise click.ClickException(str(error)) from None
        except click.UsageError as error:
            error.show()
            ctx.exit(1)  # click's own 2 is kept for a refused change
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in extras.MODULES["operator"]:
                raise
            raise click.ClickException(str(extras.missing("operator"))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pulumi-truing")
def main() -> None:
    """Kafka topics, their users and Kubernetes objects in Pulumi, with a report of what each change does to data."""
