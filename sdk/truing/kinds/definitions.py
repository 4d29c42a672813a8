"""A kind's CustomResourceDefinition."""

import copy
from collections.abc import Iterable

from truing.kinds.constraints import Rule
from truing.kinds.declaration import Column, ModelError, kind_options, resource_of
from truing.kinds.shape import NO_DEFAULT, Field, ListOf, MapOf, OneOf, Record, Scalar, Shape, shape_of
from truing.kube.resource import Json

_TYPES: dict[type, str] = {str: "string", int: "integer", bool: "boolean", float: "number"}
_PRESERVE = "x-kubernetes-preserve-unknown-fields"
_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_CEL_KEYWORDS = {
    *("as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in", "let"),
    *("loop", "namespace", "null", "package", "return", "true", "var", "void", "while"),
}


def crd(cls: type) -> Json:
    """The CRD that serves a class made with `kind`."""
    resource, options, record = resource_of(cls), kind_options(cls), shape_of(cls)
    assert options is not None
    body = [field for field in record.fields if field.json_name not in ("apiVersion", "kind", "metadata")]
    schema = {"description": record.doc, **_record(record, body, in_list=False)}
    envelope = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    schema["properties"] = {**envelope, **schema.get("properties", {})}
    columns = [
        _present(name=column.name, type=column.type, jsonPath=column.json_path, priority=1 if column.wide else None)
        for column in (*options.columns, _AGE)
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{resource.plural}.{resource.group}"},
        "spec": {
            "group": resource.group,
            "names": _present(
                kind=resource.kind,
                listKind=f"{resource.kind}List",
                plural=resource.plural,
                singular=resource.kind.lower(),
                shortNames=list(options.short_names),
                categories=list(options.categories),
            ),
            "scope": "Namespaced" if resource.namespaced else "Cluster",
            "versions": [
                _present(
                    name=resource.version,
                    served=True,
                    storage=True,
                    subresources={"status": {}} if "status" in record.by_json_name else None,
                    additionalPrinterColumns=columns,
                    schema={"openAPIV3Schema": _present(**schema)},
                )
            ],
        },
    }


def crds_yaml(kinds: Iterable[type]) -> str:
    import yaml

    return yaml.safe_dump_all(map(crd, kinds), sort_keys=False, width=120, allow_unicode=True, explicit_start=True)


def _present(**entries: object) -> Json:
    return {key: value for key, value in entries.items() if value not in (None, "", [], {})}


def _schema(shape: Shape, *, in_list: bool) -> Json:
    bounds = shape.constraints
    schema: Json
    match shape:
        case Record():
            return _record(shape, shape.fields, in_list=in_list)
        case Scalar():
            schema = _present(
                type=_TYPES[shape.type],
                format=bounds.format,
                enum=list(bounds.enum),
                minimum=bounds.minimum,
                maximum=bounds.maximum,
                minLength=bounds.min_length,
                maxLength=bounds.max_length,
                pattern=bounds.pattern,
            )
        case ListOf():
            items = _schema(shape.item, in_list=in_list or not bounds.keyed_by)
            schema = _present(type="array", minItems=bounds.min_items, maxItems=bounds.max_items, items=items)
            if bounds.keyed_by:
                schema |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(bounds.keyed_by)}
            elif bounds.unique:
                schema["x-kubernetes-list-type"] = "set"
        case MapOf():
            schema = _present(type="object", minProperties=bounds.min_items, maxProperties=bounds.max_items)
            values = _schema(shape.value, in_list=in_list)
            schema |= values if values == {_PRESERVE: True} else {"additionalProperties": values}
        case OneOf() if {option.type for option in shape.options} == {int, str}:
            schema = {"x-kubernetes-int-or-string": True}
        case _:
            schema = {_PRESERVE: True}
    return schema | _validations(bounds.rules, [])


def _record(record: Record, fields: Iterable[Field], *, in_list: bool) -> Json:
    properties, required, transitions = {}, [], []
    for field in fields:
        properties[field.json_name] = _present(description=field.doc) | _schema(field.shape, in_list=in_list)
        if field.default is not NO_DEFAULT:
            properties[field.json_name]["default"] = copy.deepcopy(field.default)
        if field.required:
            required.append(field.json_name)
        if field.immutable and in_list:
            raise ModelError(f"{record.cls.__name__}.{field.name} cannot be immutable in a list that has no keyed_by")
        if field.immutable:
            transitions.append({"rule": _unchanged(field), "message": f"{field.json_name} cannot change once created"})
    for retired in record.retired:
        if retired.type:
            message = f"is retired: {retired.instead}"
            properties[retired.json_name] = {
                "description": f"Retired: {retired.instead}.",
                "type": retired.type,
                **({_PRESERVE: True} if retired.type == "object" else {}),
                **_validations([Rule(message, lambda _: False, "false")], []),
            }
    schema = _present(type="object", required=required, properties=properties)
    if record.preserve_unknown:
        schema[_PRESERVE] = True
    if record.atomic:
        schema["x-kubernetes-map-type"] = "atomic"
    return schema | _validations(record.constraints.rules, transitions)


def _unchanged(field: Field) -> str:
    name = f"__{field.json_name}__" if field.json_name in _CEL_KEYWORDS else field.json_name
    equal = f"self.{name} == oldSelf.{name}"
    return equal if field.required else f"has(self.{name}) ? has(oldSelf.{name}) && {equal} : !has(oldSelf.{name})"


def _validations(rules: Iterable[Rule], transitions: list[dict[str, str]]) -> Json:
    checks = [
        {"rule": rule.cel, "message": " ".join([*rule.reads[:1], rule.message]).replace("`", "")}
        for rule in rules
        if rule.cel
    ]
    return {"x-kubernetes-validations": checks + transitions} if checks or transitions else {}
