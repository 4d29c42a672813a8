"""Finds objects in manifests."""

import pathlib
import shlex
from collections.abc import Iterable
from typing import BinaryIO

from pulumi_truing._importing.findings import CannotImport, Findings
from pulumi_truing._importing.objects import consider
from truing.kube.manifests import Manifest, manifest_files, read_file, read_stream
from truing.printing import escaped

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def find_in_files(sources: Iterable[str], stdin: BinaryIO, namespace: str | None = None) -> Findings:
    """Each source is a file, a folder or `-`. `namespace` is for the objects that name none."""
    findings = Findings()
    files: list[pathlib.Path | None] = []  # None is standard input
    for source in dict.fromkeys(sources):
        if source == "-":
            files.append(None)
        elif found := manifest_files(pathlib.Path(source), recursive=True):
            files += found
        else:
            findings.note(f"{source} holds no .yaml, .yml or .json file")
    warnings = _kustomize_warnings(file.parent for file in files if file)
    try:
        for file in files:
            if file is None:
                _consider_all(findings, "<stdin>", read_stream(stdin, "<stdin>"), namespace)
            elif file.name not in _KUSTOMIZATIONS:
                _consider_all(findings, str(file), read_file(file), namespace)
    except CannotImport as error:  # such as a patch that looks like a second form of its object
        raise CannotImport("\n".join([str(error), *map(escaped, warnings)])) from None
    for warning in warnings:
        findings.note(warning)
    return findings


def _kustomize_warnings(folders: Iterable[pathlib.Path]) -> list[str]:
    """A program from the bare files would undo the patches, or look for the objects in another namespace."""
    return [
        f"{folder / name} is not applied, so the program lacks any namespace, labels or patches that it sets. "
        f"To import what it builds, run: kubectl kustomize {shlex.quote(str(folder))} | truing import -"
        for folder in dict.fromkeys(folders)
        for name in _KUSTOMIZATIONS
        if (folder / name).is_file()
    ]


def _consider_all(findings: Findings, source: str, manifests: list[Manifest], namespace: str | None) -> None:
    if not manifests:
        findings.note(f"{source} holds no objects")
    for document in {id(each.document): each.document for each in manifests}.values():
        for line, key in document.repeated_keys:
            advice = "; is a --- missing above it?" if key == "kind" else ""
            findings.note(
                f"{source}:{line}: {key[:100]} is given again, and as for kubectl the last one counts{advice}"
            )
    for manifest in manifests:
        _consider(findings, manifest, namespace)


def _consider(findings: Findings, manifest: Manifest, namespace: str | None) -> None:
    consider(findings, manifest.value, lambda path: f"{manifest.place(path)}: ", namespace)
