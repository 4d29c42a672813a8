"""Finds objects in manifests."""

import pathlib
from collections.abc import Iterable
from typing import BinaryIO

from pulumi_truing._importing.findings import Findings
from pulumi_truing._importing.objects import consider
from truing.kube.manifests import Manifest, manifest_files, read_file, read_stream


def find_in_files(sources: Iterable[str], stdin: BinaryIO, namespace: str | None = None) -> Findings:
    """Each source is a file, a folder or `-`. `namespace` is for the objects that name none."""
    findings = Findings()
    for source in dict.fromkeys(sources):
        if source == "-":
            _consider_all(findings, "<stdin>", read_stream(stdin, "<stdin>"), namespace)
            continue
        if not (files := manifest_files(pathlib.Path(source), recursive=True)):
            findings.note(f"{source} holds no .yaml, .yml or .json file")
        for file in files:
            _consider_all(findings, str(file), read_file(file), namespace)
    return findings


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
