"""python -m tests.stored_formats.public_names: adds the names that the docs show to codegen/public_names.txt.

A name that the docs show is a promise, and any other may change. So removing a line needs an upgrade step.
"""

import contextlib
import functools
import inspect
import pkgutil
import re
import typing

import click

from codegen.python_reference import PUBLIC_NAMES, public_names
from tests.docs_code import ROOT
from truing_cli.main import main

_PATH = r"(?<![\w./-])(?:pulumi_truing|truing)(?:\.\w+)*"
# These start like a module's path, and are an API group, a protobuf package, or the names of plugins.
_NOT_PYTHON = re.compile(r"truing\.(dev|plugin|connection|dead|metadata)\b")
# These tell of the project's own insides, are written from the list itself, or use an SDK that Pulumi generates.
_LEFT_OUT = (
    "docs/development.md",
    "docs/tasks/add-a-resource-type.md",
    "docs/reference/benchmarks.md",
    "docs/reference/python/",
    "examples/other-languages/",
)
_BOTH_FRONTS = " pulumi_truing pulumi_truing.native"
_MISSING = object()


def _pages():
    """The code on each page: an example whole, and of Markdown the fences, spans and headings."""
    examples = [path for suffix in ("md", "py", "sh", "yml") for path in ROOT.glob(f"examples/**/*.{suffix}")]
    for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *examples):
        name = path.relative_to(ROOT).as_posix()
        if name.startswith(_LEFT_OUT) or "node_modules" in name:
            continue
        text = path.read_text()
        if path.suffix == ".md":
            text = "\n".join(re.findall(r"^```.*?^```$|`[^`]+`|^#+ \w+$", text, re.DOTALL | re.MULTILINE))
        yield name, text + _BOTH_FRONTS * name.startswith("docs/reference/resources/")


def _named(code):
    """The full paths that the code imports or spells out."""
    paths = {path for path in re.findall(_PATH, code) if not _NOT_PYTHON.match(path)}
    for module, names in re.findall(rf"from ({_PATH}) import (\([^)]*\)|[\w, ]+)", code):
        paths |= {f"{module}.{name}" for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names)}
    return paths


@functools.cache
def _resolve(path):
    with contextlib.suppress(ImportError, AttributeError):
        return pkgutil.resolve_name(path)
    return _MISSING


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
    for base in thing.__mro__ if inspect.isclass(thing) else ():
        if "truing" in base.__module__:
            for name, member in vars(base).items():
                if not name.startswith("_") and (
                    inspect.isfunction(member) or isinstance(member, classmethod | property)
                ):
                    yield name


def _commands(command, path):
    yield path, {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _shown_in(code):
    """A bare word counts as a name of the modules that its page names, and as a member or argument of those names."""
    words, paths = set(re.findall(r"\w+", code)), _named(code)
    homes = {path.rpartition(".")[0] for path in paths if "." in path and not inspect.ismodule(_resolve(path))}
    for path in paths | homes:
        if inspect.ismodule(module := _resolve(path)):
            paths |= {f"{path}.{name}" for name in words.intersection(getattr(module, "__all__", ()))}
    for path in paths:
        thing = _resolve(path)
        if thing is not _MISSING and not inspect.ismodule(thing):
            yield path, _parameters(thing) & words
            for member in words.intersection(_members(thing)):
                yield f"{path}.{member}", _parameters(getattr(thing, member)) & words
    for command, flags in _commands(main, "truing"):
        if re.search(rf"\b{command}\b", code):
            yield command, flags & set(re.findall(r"(?<![\w-])--?\w[\w-]*", code))


def shown():
    """Each name and method that the docs show with its arguments, and each command with its flags."""
    found = {}
    for _, code in _pages():
        for name, parts in _shown_in(code):
            found.setdefault(name, set()).update(parts)
    return found


def shown_but_missing():
    return [(page, path) for page, code in _pages() for path in sorted(_named(code)) if _resolve(path) is _MISSING]


def offered(name):
    """The arguments or flags that a name has today; None if it is gone."""
    if (flags := dict(_commands(main, "truing")).get(name)) is not None or " " in name:
        return flags
    return None if (thing := _resolve(name)) is _MISSING else _parameters(thing)


if __name__ == "__main__":
    names = public_names()
    for name, parts in shown().items():
        names.setdefault(name, set()).update(parts)
    PUBLIC_NAMES.write_text("".join(f"{' '.join([f'{name}:', *sorted(names[name])])}\n" for name in sorted(names)))
