"""Every generated file, and how the checkout differs from them."""

import json
from pathlib import Path

from codegen import kafka_reference, python_sdk, resource_reference
from truing.kinds import KINDS, resource_of
from truing.kinds.definitions import crds_yaml
from truing_controllers import manifests
from truing_provider.package_schema import package_schema_text

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Generated from the models by `python -m codegen`. Do not edit."
PAGE_NOTICE = "<!-- Generated from the source by `python -m codegen`. Do not edit. -->"
_WHOLLY_GENERATED = ("deploy/crds/*.yaml", "docs/reference/*/*.md", "sdk/pulumi_truing/_generated/*.py")


def generated() -> dict[str, str]:
    """Each file's text, by its path in the checkout."""
    return from_models() | from_sdk()


def from_sdk() -> dict[str, str]:
    """These import `pulumi_truing`, which may fail while its own generated files are stale."""
    from codegen import command_reference, python_reference
    from pulumi_truing.automation import Plan, Report

    schemas = {"docs/report.schema.json": Plan.json_schema(), "docs/stacks-report.schema.json": Report.json_schema()}
    pages = {f"python/{name}": text for name, text in python_reference.pages().items()}
    pages["commands.md"] = command_reference.commands_page()
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()} | _in_reference(pages)


def from_models() -> dict[str, str]:
    files = {"schema.json": package_schema_text()}
    for kind in KINDS:
        files[f"deploy/crds/{resource_of(kind).plural}.yaml"] = f"# {NOTICE}\n{crds_yaml([kind])}"
    for name, objects in (("operator", manifests.manifests()), ("optional/mirror-rbac", manifests.mirror_grant())):
        files[f"deploy/{name}.yaml"] = f"# {NOTICE.replace(' from the models', '')}\n{manifests.as_yaml(objects)}"
    pages = {f"resources/{name}": text for name, text in resource_reference.pages().items()}
    files |= _in_reference(pages | {"kafka-settings.md": kafka_reference.settings_page()})
    for name, text in python_sdk.modules().items():
        files[f"sdk/pulumi_truing/{name}"] = python_sdk.formatted(f"# {NOTICE}\n{text}", ROOT)
    return files


def _in_reference(pages: dict[str, str]) -> dict[str, str]:
    return {f"docs/reference/{name}": f"{PAGE_NOTICE}\n\n{text}" for name, text in pages.items()}


def stale(files: dict[str, str], root: Path = ROOT) -> list[str]:
    """The paths that are missing, differ, or are left over from a kind that has gone."""
    found = {path.relative_to(root).as_posix() for pattern in _WHOLLY_GENERATED for path in root.glob(pattern)}
    folders = {Path(name).parent for name in files}  # the others are written in a later pass
    found = {name for name in found if Path(name).parent in folders}
    differing = {name for name, text in files.items() if _text_of(root / name) != text}
    return sorted(differing | (found - files.keys()))


def write(files: dict[str, str], root: Path = ROOT) -> list[str]:
    names = stale(files, root)
    for name in names:
        if name in files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(files[name], encoding="utf-8", newline="\n")
        else:
            (root / name).unlink()
    return names


def _text_of(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.exists() else None
