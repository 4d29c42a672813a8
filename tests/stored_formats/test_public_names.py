"""What is exported is kept. Renew the list with `python -m tests.stored_formats.test_public_names`, which only adds."""

import importlib
import inspect
import typing
from pathlib import Path

import click

from truing_cli.main import main

PINNED = Path(__file__).with_name("public_names.txt")
MODULES = (
    "pulumi_truing",
    "pulumi_truing.automation",
    "pulumi_truing.native",
    "pulumi_truing.report",
    "truing.brokers",
    "truing.kinds",
    "truing.kube",
    "truing.plugins",
    "truing.plugins.host",
    "truing.reconcile",
    "truing.testing",
    "truing.testing.faults",
)


def _parameters(thing):
    """With the keys of `**options: Unpack[...]`."""
    try:
        parameters = inspect.signature(thing).parameters
    except (TypeError, ValueError):
        return set()
    names = parameters.keys() - {"self"}
    for each in parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            (options,) = typing.get_args(each.annotation)
            names |= (typing.get_origin(options) or options).__annotations__.keys()
    return names


def _members(thing):
    """The public methods and properties that a class has from this project."""
    for base in reversed(thing.__mro__) if inspect.isclass(thing) else ():
        if "truing" in base.__module__:
            for name, member in vars(base).items():
                if not name.startswith("_") and (
                    inspect.isfunction(member) or isinstance(member, classmethod | property)
                ):
                    yield name, _parameters(getattr(thing, name))


def _commands(command, path):
    yield path, {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def surface():
    """Each name and method with its parameters, and each command with its flags."""
    found = dict(_commands(main, "truing"))
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = _parameters(thing)
            found |= {f"{path}.{member}": parameters for member, parameters in _members(thing)}
    return found


def pinned():
    lines = (line.partition(":") for line in PINNED.read_text().splitlines())
    return {name: set(parts.split()) for name, _, parts in lines}


def test_no_public_name_argument_or_flag_is_gone_and_none_is_added_unnoticed():
    assert surface() == pinned()


if __name__ == "__main__":
    old, new = pinned(), surface()
    merged = {name: old.get(name, set()) | new.get(name, set()) for name in {*old, *new}}
    PINNED.write_text("".join(f"{' '.join([f'{name}:', *sorted(merged[name])])}\n" for name in sorted(merged)))
