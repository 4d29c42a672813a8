"""The typed resources, their argument classes and their output classes.

The resource classes hold only signatures and docs, and hand over through `super()`. So another front offers them
without a copy, as `class Topic(resources.Topic, OtherBase)` with `OtherBase` a subclass of `Resource`.
"""

import json
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from truing.kinds.descriptions import records_in, summary_of
from truing.kinds.shape import Field, ListOf, MapOf, OneOf, Record, Scalar, Shape, shape_of
from truing.kinds.spelling import in_python, to_snake
from truing_provider.catalog.plugin import FUNCTIONS
from truing_provider.registry import RESOURCE_TYPES, ResourceType

# ruff removes the ones that a module does not use.
_IMPORTS = """
from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Required, TypedDict

import pulumi
from pulumi import Input
"""
_RESOURCE_FOR_KIND = {each.kind.__name__: each.name for each in RESOURCE_TYPES.values() if each.kind}
_FIRST_PARTY = "--config=lint.isort.known-first-party=['pulumi_truing']"


def modules() -> dict[str, str]:
    """Each module's source, by its path in `pulumi_truing`."""
    resources = list(RESOURCE_TYPES.values())
    inputs = _by_name(records_in(field for each in resources for field in each.input_fields))
    results = [shape_of(each.result) for each in FUNCTIONS.values()]
    fields = [field for each in resources for field in each.output_fields]
    outputs = _by_name(list({*results, *records_in([*fields, *(f for result in results for f in result.fields)])}))
    arguments = [f"{record.cls.__name__}{suffix}" for record in inputs for suffix in ("Args", "ArgsDict")]
    return {
        "__init__.py": _package(list(RESOURCE_TYPES), arguments),
        "native/__init__.py": _native_package(resources, arguments),
        "_generated/__init__.py": "",
        "_generated/resources.py": _module(
            "The resources.",
            "from pulumi_truing._generated import outputs\n"
            f"from pulumi_truing._generated.inputs import {', '.join(arguments)}\n"
            "from pulumi_truing._resource import Resource",
            [_resource(each) for each in resources],
        ),
        "_generated/inputs.py": _module(
            "What a nested field takes: an `Args` class, or a dict with the same keys.",
            "from pulumi_truing._values import Args\n\nif TYPE_CHECKING:\n"
            f"    from pulumi_truing._generated.resources import {', '.join(RESOURCE_TYPES)}",
            [text for record in inputs for text in (_args(record), _args_dict(record))],
        ),
        "_generated/outputs.py": _module(
            "The values of nested outputs: dicts whose keys are also attributes.",
            "from pulumi_truing._values import Record",
            [_output(record) for record in outputs],
        ),
    }


def formatted(source: str, root: Path) -> str:
    for action in (["check", "--fix-only", "--unsafe-fixes", "--select=F401,I,RUF022,TC005"], ["format"]):
        command = [sys.executable, "-m", "ruff", *action, _FIRST_PARTY, "--quiet", "--stdin-filename=generated.py"]
        source = subprocess.run(
            command, input=source, stdout=subprocess.PIPE, encoding="utf-8", check=True, cwd=root
        ).stdout
    return source


def _by_name(records: list[Record]) -> list[Record]:
    names = [record.cls.__name__ for record in records]
    if clashes := sorted({name for name in names if names.count(name) > 1}):
        raise SystemExit(f"several models are named {', '.join(clashes)}; the SDK has one namespace, so rename one")
    return sorted(records, key=lambda record: record.cls.__name__)


def _package(resources: list[str], arguments: list[str]) -> str:
    return (
        '"""Typed Pulumi resources for broker topics and watch rules."""\n\n'
        "from pulumi_truing._generated import outputs\n"
        f"from pulumi_truing._generated.inputs import {', '.join(arguments)}\n"
        f"from pulumi_truing._generated.resources import {', '.join(resources)}\n\n"
        f"__all__ = {json.dumps([*resources, *arguments, 'outputs'])}\n"
    )


def _native_package(resources: list[ResourceType], arguments: list[str]) -> str:
    functions = [f"{to_snake(each.name)}{suffix}" for each in FUNCTIONS.values() for suffix in ("", "_output")]
    names = [*(each.name for each in resources), *arguments, *functions, "Provider", "outputs"]
    return (
        '"""The resources of `pulumi_truing` on the native plugin, with its provider and functions."""\n\n'
        "from pulumi_truing._generated import outputs, resources as _resources\n"
        f"from pulumi_truing._generated.inputs import {', '.join(arguments)}\n"
        f"from pulumi_truing.native._functions import {', '.join(functions)}\n"
        "from pulumi_truing.native._provider import Provider\n"
        "from pulumi_truing.native._resource import NativeResource as _NativeResource\n\n"
        f"__all__ = {json.dumps(names)}\n\n"
    ) + "".join(
        f"class {each.name}(_resources.{each.name}, _NativeResource):\n{_docstring(1, each.doc)}\n"
        for each in resources
    )


def _module(doc: str, imports: str, classes: list[str]) -> str:
    return f'"""{doc}"""\n{_IMPORTS}\n{imports}\n\n\n' + "\n\n".join(classes)


def _resource(resource: ResourceType) -> str:
    fields = required_first(resource.input_fields)
    resolved = ("name", "namespace") if resource.kind else ("name",)
    attributes = "".join(
        f"        {field.name}: pulumi.Output["
        f"{_output_type(field, 'outputs.', resolved=field.name in resolved)}]\n{_docstring(2, field.doc)}"
        for field in (*fields, *resource.output_fields[len(fields) :])
    )
    leading = {"resource_name": "The resource's name in Pulumi.", "opts": "Pulumi's options for the resource."}
    return (
        f'class {resource.name}(Resource, resource_type="{resource.name}"):\n{_docstring(1, resource.doc)}\n'
        # Pulumi would hold what the engine sends against these annotations, before we have converted it.
        f"    if TYPE_CHECKING:\n{attributes}\n"
        f"    def __init__(self, resource_name: str, opts: pulumi.ResourceOptions | None = None{_keywords(fields)})"
        f" -> None:\n{_docstring(2, resource.doc, leading | _parameter_docs(fields))}"
        f"        super().__init__(resource_name, {_values(fields)}, opts)\n"
    )


def _args(record: Record) -> str:
    fields = required_first(record.fields)
    return (
        f"class {record.cls.__name__}Args(Args):\n{_docstring(1, record.doc)}\n"
        f"    def __init__(self{_keywords(fields)}) -> None:\n"
        + (_docstring(2, record.doc, _parameter_docs(fields)) if fields else "")
        + f"        super().__init__({_values(fields)})\n"
    )


def _args_dict(record: Record) -> str:
    text = f"class {record.cls.__name__}ArgsDict(TypedDict, total=False):\n{_docstring(1, record.doc)}\n"
    for field in required_first(record.fields):
        annotation = f"Required[{_keyword_type(field)}]" if field.required else f"{_keyword_type(field)} | None"
        text += f"    {field.name}: {annotation}\n{_docstring(1, summary_of(field))}"
    return text


def _output(record: Record) -> str:
    hidden = [field.name for field in record.fields if hasattr(dict, field.name)]
    notes = "".join(f' Read `["{name}"]` by key, since a dict has a method of that name.' for name in hidden)
    text = f"class {record.cls.__name__}(Record):\n{_docstring(1, record.doc + notes)}\n"
    for field in record.fields:
        if field.name not in hidden:
            text += f"    {field.name}: {_output_type(field, '')}\n{_docstring(1, field.doc)}"
    return text


def required_first(fields: Sequence[Field]) -> list[Field]:
    return sorted(fields, key=lambda field: not field.required)


def _keywords(fields: Sequence[Field]) -> str:
    keywords = [f"{field.name}: {_keyword_type(field)}{'' if field.required else ' | None = None'}" for field in fields]
    return ", ".join(["", "*", *keywords]) if fields else ""


def _values(fields: Sequence[Field]) -> str:
    return "{" + ", ".join(f'"{field.name}": {field.name}' for field in fields) + "}"


def _parameter_docs(fields: Sequence[Field]) -> dict[str, str]:
    return {field.name: summary_of(field) for field in fields}


def _keyword_type(field: Field) -> str:
    if not field.refers_to:
        return _input_type(field.shape)
    # A kind that is not ours, such as a Secret, is a resource of pulumi-kubernetes.
    resource = _RESOURCE_FOR_KIND.get(field.refers_to, "pulumi.CustomResource")
    return f"Input[str | {_plain_input(field.shape)} | {resource}]"


def _input_type(shape: Shape) -> str:
    # Another resource's output is typed as any string, and is checked once it is known.
    is_word = isinstance(shape, Scalar) and shape.closed and shape.type is str
    return f"Input[{_plain_input(shape)}]" + (" | pulumi.Output[str]" if is_word else "")


def _plain_input(shape: Shape) -> str:
    match shape:
        case Record():
            return f"{shape.cls.__name__}Args | {shape.cls.__name__}ArgsDict"
        case ListOf():
            return f"Sequence[{_input_type(shape.item)}]"
        case MapOf():
            return f"Mapping[str, {_input_type(shape.value)}]"
    return _leaf(shape)


def _output_type(field: Field, module: str, *, resolved: bool = False) -> str:
    return _plain_output(field.shape, module) + (" | None" if field.nullable and not resolved else "")


def _plain_output(shape: Shape, module: str) -> str:
    match shape:
        case Record():
            return f"{module}{shape.cls.__name__}"
        case ListOf():
            return f"Sequence[{_plain_output(shape.item, module)}]"
        case MapOf():
            return f"Mapping[str, {_plain_output(shape.value, module)}]"
    return _leaf(shape)


def _leaf(shape: Shape) -> str:
    if isinstance(shape, OneOf):
        return " | ".join(map(_leaf, shape.options))
    if not isinstance(shape, Scalar):
        return "Any"
    return f"Literal{list(shape.constraints.enum)}" if shape.closed else shape.type.__name__


def _docstring(depth: int, summary: str, parameters: dict[str, str] | None = None) -> str:
    def wrapped(text: str, hanging: str = "") -> list[str]:
        text = in_python(text).replace("\\", "\\\\")
        return textwrap.wrap(text, 112 - 4 * depth, subsequent_indent=hanging, break_on_hyphens=False)

    lines = wrapped(summary)
    if parameters:
        lines += ["", *(line for name, doc in parameters.items() for line in wrapped(f":param {name}: {doc}", "    "))]
    body = "\n".join(lines) + ("\n" if len(lines) > 1 else "")
    return textwrap.indent(f'"""{body}"""\n', "    " * depth)
