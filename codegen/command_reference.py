"""The reference of the `truing` command, from its help texts."""

import inspect
from collections.abc import Iterator

import click

from codegen.markdown import escaped, page, table
from truing_cli.main import main


def commands_page() -> str:
    intro = "# Commands\n\nEach command also prints this with `--help`."
    return page(intro, *(_section(each) for each in _leaves(click.Context(main, info_name="truing"))))


def _leaves(context: click.Context) -> Iterator[click.Context]:
    if not isinstance(group := context.command, click.Group):
        yield context
        return
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command is not None
        yield from _leaves(click.Context(command, context, name))


def _section(context: click.Context) -> str:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    options = (each for each in command.params if isinstance(each, click.Option))
    records = filter(None, (each.get_help_record(context) for each in options))
    rows = [["`" + flags.replace("|", "\\|") + "`", escaped(" ".join(text.split()))] for flags, text in records]
    return page(
        f"## {context.command_path}\n\n`{usage}`",
        *map(_paragraph, inspect.cleandoc(command.help or "").split("\n\n")),
        table(["Option", "Meaning"], rows) if rows else "",
    )


def _paragraph(text: str) -> str:
    """click leaves the lines of one that starts with \\b as they are."""
    return f"```sh{text[1:]}\n```" if text.startswith("\b") else escaped(text)
