"""The reference pages: one a resource."""

import json
from collections.abc import Iterator, Sequence

from codegen.markdown import escaped, page, table
from truing.kinds.descriptions import bounds_of, default_of, innermost, records_in
from truing.kinds.risk import worst_of
from truing.kinds.shape import Field, ListOf, MapOf, OneOf, Record, Scalar, Shape, shape_of
from truing.kinds.spelling import in_python, to_snake
from truing.kinds.validation import MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES
from truing_provider.generating.python_sdk import required_first
from truing_provider.registry import RESOURCE_TYPES
from truing_provider.resource_type import ResourceType


def pages() -> dict[str, str]:
    return {"README.md": _index(), **{_file(each): _page(each) for each in RESOURCE_TYPES.values()}}


def _file(resource: ResourceType) -> str:
    return f"{to_snake(resource.name).replace('_', '-')}.md"


def _index() -> str:
    rows = [[f"[{each.name}]({_file(each)})", _text(each.doc)] for each in RESOURCE_TYPES.values()]
    return f"""# Resources

{table(["Resource", "What it is"], rows)}
Every field takes an `Input`. A nested field takes its `…Args` class or a dict with the same keys. A reference also
takes a name, or the resource itself. Fields are listed as Python spells them; manifests use camelCase, and `from` for
`from_`.

A change that a page does not list under "Cost of a change" is `safe`.

## Limits

A spec holds at most {MAX_VALUES:,} values and {MAX_CHARACTERS:,} characters, nested at most {MAX_DEPTH} levels deep.
Whole numbers are smaller than 2^53 in magnitude. `3.0` counts as `3`, and `None` as omitted.
"""


def _page(resource: ResourceType) -> str:
    intro = _text(resource.doc)
    if resource.kind:
        served = resource.resource
        scope = "namespaced" if served.namespaced else "cluster-scoped"
        intro += f"\n\nIt is a {scope} `{served.kind}` of `{served.api_version}`."
    spec = shape_of(resource.spec)
    sections = [f"# {resource.name}\n\n{intro}\n", f"## Inputs\n\n{_inputs(resource.input_fields, spec)}"]
    for record in records_in(resource.input_fields):
        sections.append(f"### {record.cls.__name__}\n\n{_text(record.doc)}\n\n{_inputs(record.fields, record)}")
    sections.append(f"## Cost of a change\n\n{table(['Field', 'Risk', 'Why'], list(_costs(spec.fields, '')))}")
    outputs = shape_of(resource.outputs).fields
    sections.append(f"## Outputs\n\nEvery input is an output too.\n\n{_outputs(outputs)}")
    for record in records_in(outputs):
        sections.append(f"### {record.cls.__name__}\n\n{_text(record.doc)}\n\n{_outputs(record.fields)}")
    return page(*sections)


def _inputs(fields: Sequence[Field], record: Record) -> str:
    rows = [
        [f"`{field.name}`", _type(field.shape), _default(field), _text(f"{field.doc} {_limits(field)}".strip())]
        for field in required_first(fields)
    ]
    notes = [
        f"`{rule.reads[0]}` {rule.message}" if rule.reads else f"It {rule.message}" for rule in record.constraints.rules
    ]
    notes += [f"`{retired.json_name}` is retired: {retired.instead}" for retired in record.retired]
    listed = table(["Field", "Type", "Default", "Meaning"], rows) if rows else ""
    return listed + "\n" + "".join(f"- {_text(note)}.\n" for note in notes)


def _outputs(fields: Sequence[Field]) -> str:
    return table(["Field", "Type", "Meaning"], [[f"`{f.name}`", _type(f.shape), _text(f.doc)] for f in fields])


def _limits(field: Field) -> str:
    shape, item = field.shape, innermost(field.shape)
    shared = shape_of(shape.cls).constraints.rules if isinstance(shape, Record) else ()
    phrases = bounds_of(shape) + [rule.message for rule in shape.constraints.rules if rule not in shared]
    if item is not shape and not isinstance(item, Record):
        phrases += [f"each {rule.message}" for rule in item.constraints.rules]
    text = "; ".join(phrases + ["kept secret"] * field.secret)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _costs(fields: Sequence[Field], prefix: str) -> Iterator[list[str]]:
    for field in fields:
        name = f"`{prefix}{field.name}`"
        if field.immutable:
            yield [name, "replace", "It cannot change in place."]
        if keyed := [cost for cost in field.costs if cost.key]:
            yield [name, f"up to {worst_of(keyed)}", "Each key has [its own risk](../kafka-settings.md)."]
        for cost in (each for each in field.costs if not each.key):
            yield [name, cost.risk.value + (", replace" if cost.replaces else ""), _text(cost.reason)]
        if isinstance(field.shape, Record):
            yield from _costs(field.shape.fields, f"{prefix}{field.name}.")
        elif isinstance(field.shape, MapOf) and isinstance(field.shape.value, Record):
            yield from _costs(field.shape.value.fields, f"{prefix}{field.name}[*].")


def _default(field: Field) -> str:
    default = default_of(field)
    return "required" if field.required else "" if default is None else f"`{_python(default)}`"


def _python(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{to_snake(key)}": {_python(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _type(shape: Shape) -> str:
    match shape:
        case Record():
            return f"[{shape.cls.__name__}](#{shape.cls.__name__.lower()})"
        case ListOf():
            return f"list of {_type(shape.item)}"
        case MapOf():
            return f"map of {_type(shape.value)}"
        case OneOf():
            return " or ".join(map(_type, shape.options))
        case Scalar():
            return shape.type.__name__
    return "any"


def _text(text: str) -> str:
    return escaped(in_python(text))
