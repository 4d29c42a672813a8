"""Reads CustomResourceDefinitions from files."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from truing.kube.resource import Json
from truing.testing.errors import SandboxError

CrdSource = str | os.PathLike[str] | Json

_SUFFIXES = (".yaml", ".yml", ".json")
_MAX_FILE_BYTES = 64 << 20
_MAX_VALUES = 1_000_000  # more than fits in a request to the API server; YAML aliases can multiply without end
_MAX_DEPTH = 200


class _Loader(yaml.SafeLoader):
    """Keeps dates and `=` as the text that Kubernetes takes them for."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def own_crds() -> list[Json]:
    from truing import kinds

    return [kinds.crd(cls) for cls in kinds.KINDS]


def read_crds(sources: CrdSource | Iterable[CrdSource]) -> list[Json]:
    """The CRDs in these folders, files and objects. Other objects in a file, such as a Kustomization, are skipped."""
    found: dict[str, tuple[str, Json]] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike | dict) else sources:
        if isinstance(source, dict):
            crds = [("an object", crd) for crd in _crds_in(source, "an object")]
            if not crds:
                raise SandboxError(f"an object of kind {source.get('kind')!r} is not a CustomResourceDefinition")
        else:
            crds = [(str(f), crd) for f in _files(Path(source)) for each in _parse(f) for crd in _crds_in(each, str(f))]
            if not crds:
                raise SandboxError(f"{source} holds no CustomResourceDefinition in a .yaml, .yml or .json file")
        for origin, crd in crds:
            name = crd["metadata"]["name"]
            first_origin, first = found.setdefault(name, (origin, crd))
            if first != crd:
                raise SandboxError(f"the CRD {name} is defined in two ways, in {first_origin} and in {origin}")
    return [crd for _, crd in found.values()]


def _files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        return sorted(file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES and not file.is_dir())
    except OSError as error:
        raise SandboxError(f"cannot read CRDs from {path}: {error.strerror}") from None


def _parse(file: Path) -> list[object]:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {_MAX_FILE_BYTES >> 20} MiB")
        # Both parsers take the encoding from a byte order mark.
        if file.suffix.lower() == ".json":
            return [json.loads(content)]
        return list(yaml.load_all(content, _Loader))
    except OSError as error:
        problem = error.strerror
    except RecursionError:
        problem = "it is nested too deeply"
    except yaml.MarkedYAMLError as error:
        problem = f"line {error.problem_mark.line + 1}: {error.problem}" if error.problem_mark else error.problem
    except (ValueError, yaml.YAMLError) as error:
        problem = str(error).splitlines()[0]
    raise SandboxError(f"cannot read CRDs from {file}: {problem}")


def _crds_in(document: object, origin: str) -> Iterator[Json]:
    if not isinstance(document, dict):
        return
    items = document.get("items")
    for item in items if isinstance(items, list) else [document]:
        if isinstance(item, dict) and item.get("kind") == "CustomResourceDefinition":
            _check(item, origin)
            yield item


def _check(crd: Json, origin: str) -> None:
    metadata = crd.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    if not name or not isinstance(name, str):
        raise SandboxError(f"a CRD in {origin} has no metadata.name")
    pending: list[tuple[object, int]] = [(crd, 0)]
    count = 0
    while pending:
        value, depth = pending.pop()
        if isinstance(value, (dict, list, tuple)):
            count += len(value)
            pending.extend((child, depth + 1) for child in (value.values() if isinstance(value, dict) else value))
        elif not isinstance(value, (str, int, float, type(None))):
            raise SandboxError(f"the CRD {name} in {origin} holds a {type(value).__name__}, which JSON cannot carry")
        if count > _MAX_VALUES or depth > _MAX_DEPTH:
            raise SandboxError(f"the CRD {name} in {origin} has over {_MAX_VALUES:,} values or {_MAX_DEPTH} levels")
    if crd.get("apiVersion") != "apiextensions.k8s.io/v1":
        raise SandboxError(f"the CRD {name} in {origin} must have apiVersion apiextensions.k8s.io/v1")
