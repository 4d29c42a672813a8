"""The reference of the Python API: the docstrings of the names in public_names.txt, with the arguments listed there."""

import enum
import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from codegen.markdown import page
from truing_provider.registry import RESOURCE_TYPES

PUBLIC_NAMES = Path(__file__).with_name("public_names.txt")

# Each page's modules.
_PAGES = {
    "automation": ("pulumi_truing.automation", "pulumi_truing.automation.many", "pulumi_truing.report"),
    "brokers": ("truing.brokers",),
    "kinds": ("truing.kinds",),
    "kube": ("truing.kube",),
    "mocks": ("pulumi_truing.testing",),
    "native": ("pulumi_truing.native",),
    "plugins": ("truing.plugins", "truing.plugins.host"),
    "policy": ("pulumi_truing.policy",),
    "reconcile": ("truing.reconcile", "truing.errors"),
    "testing": ("truing.testing", "truing.testing.faults"),
}
_MODULES = sorted((module for modules in _PAGES.values() for module in modules), key=len, reverse=True)


def public_names() -> dict[str, set[str]]:
    """Each name with its public arguments, and each command with its flags."""
    lines = (line.partition(":") for line in PUBLIC_NAMES.read_text().splitlines())
    return {name: set(parts.split()) for name, _, parts in lines}


def pages() -> dict[str, str]:
    names = public_names()
    return {
        f"{file}.md": page(*(text for module in modules for text in _sections(module, names)))
        for file, modules in _PAGES.items()
    }


def _sections(module: str, names: dict[str, set[str]]) -> Iterator[str]:
    yield f"# {module}\n\n{inspect.getdoc(pkgutil.resolve_name(module))}"
    for name in sorted(names, key=lambda name: name.lower().split(".")):
        home = next((each for each in _MODULES if name.startswith(f"{each}.")), None)
        if home != module or _is_described_elsewhere(name):
            continue
        owner, _, member = name.rpartition(".")
        if owner not in names:
            yield _entry("##", name.removeprefix(f"{module}."), pkgutil.resolve_name(name), names[name])
        elif member in vars(cls := pkgutil.resolve_name(owner)) or not _inherits_from_public(cls, member, names):
            yield _entry("###", f"{cls.__name__}.{member}", getattr(cls, member), names[name])


def _is_described_elsewhere(name: str) -> bool:
    """A resource has a page of its own, and Kubernetes documents the built-in kinds."""
    module, _, rest = name.removesuffix(".get").rpartition(".")
    return module == "truing.kinds.builtin" or (module == "pulumi_truing.native" and rest in RESOURCE_TYPES)


def _inherits_from_public(cls: type, member: str, names: dict[str, set[str]]) -> bool:
    return any(name.endswith(f".{base.__name__}.{member}") for base in cls.__mro__[1:] for name in names)


def _entry(level: str, title: str, thing: object, arguments: set[str]) -> str:
    heading = f"{level} `{title}`"
    if not (inspect.isclass(thing) or inspect.isroutine(thing) or isinstance(thing, property)):
        return heading
    return page(heading, _shape(title, thing, arguments), inspect.cleandoc(thing.__doc__ or ""))


def _shape(title: str, thing: object, arguments: set[str]) -> str:
    if inspect.isclass(thing) and issubclass(thing, enum.Enum):
        return f"One of {', '.join(f'`{each.name}`' for each in thing)}."
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        fields = ", ".join(f"`{each}`" for each in sorted(arguments))
        return f"A subclass of `{thing.__bases__[0].__name__}`{f', with {fields}' if fields else ''}."
    if not callable(thing) or (inspect.isclass(thing) and not arguments):
        return ""
    awaited = "await " * inspect.iscoroutinefunction(thing)
    return f"`{awaited}{title.rpartition('.')[2]}({', '.join(_parameters(inspect.signature(thing), arguments))})`"


def _parameters(signature: inspect.Signature, public: set[str]) -> list[str]:
    """Those that are public or required. The public keys of `**options` stand in its place."""
    positional, named = [], []
    for each in signature.parameters.values():
        if each.kind is each.VAR_KEYWORD:
            named += [f"{key}=..." for key in sorted(public - signature.parameters.keys())] or [f"**{each.name}"]
        elif each.kind is each.VAR_POSITIONAL:
            positional.append(f"*{each.name}")
        elif each.name in public or (each.default is each.empty and each.name != "self"):
            (named if each.kind is each.KEYWORD_ONLY else positional).append(each.name + _default(each))
    needs_star = named and not any(each.startswith("*") for each in (*positional, named[0]))
    return [*positional, *["*"] * bool(needs_star), *named]


def _default(parameter: inspect.Parameter) -> str:
    if (default := parameter.default) is parameter.empty:
        return ""
    return f"={default!r}" if default == () or type(default) in (type(None), bool, int, float, str) else "=..."
