"""Finds what files describe: the objects in manifests, and a Kafka cluster in Strimzi's or in Terraform's state."""

import io
import os
import pathlib
import shlex
from collections.abc import Iterable
from typing import BinaryIO

import attrs

from pulumi_truing._importing import kustomizations, strimzi, terraform
from pulumi_truing._importing.broker_topics import consider_estate
from pulumi_truing._importing.estate import Estate
from pulumi_truing._importing.findings import CannotImport, Findings
from pulumi_truing._importing.kinds import Kinds
from pulumi_truing._importing.objects import consider, title
from truing.brokers import BrokerAccess
from truing.kube.manifests import MAX_FILE_BYTES, Manifest, ManifestError, manifest_files, read_stream
from truing.printing import escaped
from truing.saved_text import UnreadableFile, decode_saved, read_limited

_STDIN = "<stdin>"
_HEAD_BYTES = 1 << 16
_NOT_STATE = f"Terraform's configuration does not say what its variables and modules come to. {terraform.WAY_TO_STATE}"
_AS_OBJECTS = (
    "Strimzi's KafkaTopics are declared as objects, which Strimzi goes on managing. "
    "To move them to Truing as BrokerTopics, pass --only brokers"
)
_FROM_STRIMZI = (
    "Strimzi's objects are declared as what they make on the brokers. Deleting such an object deletes that, "
    "so follow the steps for Strimzi in Truing's docs/tasks/import.md"
)
_NO_BROKERS = "the program takes its brokers from the stack's config truing:brokers, or from TRUING_KAFKA"


@attrs.frozen(kw_only=True)
class KafkaChoice:
    """What becomes of the Kafka cluster that the files describe."""

    access: BrokerAccess | None = None  # None leaves the brokers to the stack
    cluster: str | None = None  # which one, where they describe several
    strimzi_kinds: tuple[str, ...] = (strimzi.USER,)  # those that are declared on the brokers, and not as objects
    only: str | None = None  # `kubernetes` or `brokers`


def find_in_files(
    findings: Findings, sources: Iterable[str], stdin: BinaryIO, namespace: str | None, kafka: KafkaChoice
) -> None:
    """Each source is a file, a folder or `-`. `namespace` is for the objects that name none."""
    files = [file for source in dict.fromkeys(sources) for file in _files_in(findings, source)]
    changed = kustomizations.changing_kustomizations(filter(None, files))
    for file in files:
        if file is None:
            _consider_all(findings, _STDIN, _read(stdin, _STDIN), namespace, kafka)
        elif file.name not in kustomizations.NAMES:
            manifests = _read(file, str(file))
            if (changers := changed.get(kustomizations.real(file))) and any(
                _is_importable(findings.kinds, each) for each in manifests
            ):
                findings.refuse(_changed_by(file, changers))
            else:
                _consider_all(findings, str(file), manifests, namespace, kafka)
    if findings.estates:
        before = len(findings.found)
        consider_estate(findings, _one_estate(findings, kafka.cluster), kafka.access)
        if len(findings.found) > before and kafka.access is None:
            findings.note(_NO_BROKERS)


def _files_in(findings: Findings, source: str) -> list[pathlib.Path | None]:
    """None is standard input. State is not sought below a folder, where that of other workspaces is."""
    if source == "-":
        return [None]
    if source.lower().endswith(terraform.SOURCE_SUFFIXES):
        raise CannotImport(escaped(f"{source}: {_NOT_STATE}"))
    path = pathlib.Path(source)
    found = [*manifest_files(path, recursive=True)]
    if found != [path]:
        found = [each for each in found if not each.name.endswith((*terraform.SOURCE_SUFFIXES, ".tfvars.json"))]
        states = sorted(path.glob(f"*{terraform.STATE_SUFFIX}"))
        if not states and any(each.name.endswith(terraform.SOURCE_SUFFIXES) for each in path.iterdir()):
            if not found:
                raise CannotImport(escaped(f"{source}: {_NOT_STATE}"))
            findings.note(f"skipped Terraform's files in {source}. {terraform.WAY_TO_STATE}")
        found += states
    if not found:
        findings.note(f"{source} holds no .yaml, .yml or .json file")
    return [*found]


def _read(file: pathlib.Path | BinaryIO, source: str) -> list[Manifest]:
    try:
        content = read_limited(file, MAX_FILE_BYTES)
    except UnreadableFile as error:
        raise ManifestError(f"{source}: {error.problem}") from None
    head = decode_saved(content[:_HEAD_BYTES]).lstrip()
    if terraform.BLOCK.search(head):
        raise CannotImport(escaped(f"{source}: {_NOT_STATE}"))
    if not head and source.endswith(terraform.STATE_SUFFIX):
        raise CannotImport(escaped(f"{source}: it is empty, as after a move to a backend. {terraform.WAY_TO_STATE}"))
    try:
        return read_stream(io.BytesIO(content), source)
    except ManifestError as error:
        if head.startswith("{") and content.count(b"{") > content.count(b"}"):
            raise ManifestError(f"{error}. It ends before its brackets close, so it seems to be cut short") from None
        raise


def _one_estate(findings: Findings, chosen: str | None) -> Estate:
    """Put together, two clusters' topics would be created on whichever the stack leads to."""
    merged, known = Estate(), set()
    for told_by, estates in findings.estates.items():
        known |= (names := set(filter(None, estates)))
        if chosen is None and len(names) > 1:
            listed = ", ".join(sorted(names))
            raise CannotImport(
                escaped(f"by {told_by}, the files have several clusters; choose --cluster from {listed}")
            )
        for name, estate in estates.items():
            if chosen is None or name in ("", chosen):
                merged.add(estate)
            else:
                findings.note(f"left out the cluster {name}, with {estate}")
    if chosen is not None and chosen not in known:
        raise CannotImport(
            escaped(f"the files have no cluster {chosen}, but {', '.join(sorted(known)) or 'name none'}")
        )
    return merged


def _may_be_object(manifest: Manifest) -> bool:
    return isinstance(manifest.value, dict) and not manifest.value.keys().isdisjoint(("apiVersion", "kind"))


def _is_importable(kinds: Kinds, manifest: Manifest) -> bool:
    known = (strimzi.TOPIC, strimzi.USER, *(each.kind for each in kinds.types))
    return isinstance(manifest.value, dict) and manifest.value.get("kind") in known


def _changed_by(file: pathlib.Path, changers: list[pathlib.Path]) -> str:
    """A program from the bare file would undo the patches, or look for the objects in another namespace."""
    folders = (shlex.quote(os.path.relpath(each.parent)) for each in changers)
    commands = ", or: ".join(f"kubectl kustomize {folder} | truing import -" for folder in folders)
    return f"{file}: a kustomization changes it, so it is not what the cluster holds. Import what is built: {commands}"


def _consider_all(
    findings: Findings, source: str, manifests: list[Manifest], namespace: str | None, kafka: KafkaChoice
) -> None:
    if not manifests:
        findings.note(f"{source} holds no objects")
    for document in {id(each.document): each.document for each in manifests}.values():
        for line, doubt in document.doubts:
            findings.note(f"{source}:{line}: {doubt}")
    if len(manifests) > 1 and not any(_may_be_object(each) or terraform.is_state(each.value) for each in manifests):
        findings.note(f"skipped {source}: none of its {len(manifests):,} documents is a Kubernetes object")
        return
    for manifest in manifests:
        value, kind = manifest.value, strimzi.kind_of(manifest.value)
        if terraform.is_state(value) and kafka.only == "kubernetes":
            findings.note(f"skipped {source}: it is Terraform's state")
        elif terraform.is_state(value):
            terraform.read_state(findings, source, value)
        elif isinstance(value, dict) and value.keys() >= {"apiVersion", "items"} and "kind" not in value:
            findings.refuse(f"{manifest.place()}: the list has no kind, which comes last, so the file is cut short")
        elif kind and (meant := strimzi.meant_kind(kind)):
            findings.refuse(f"{manifest.place()}: {title(value)}: there is no such kind; did you mean {meant}?")
        elif kind == "" or kind in kafka.strimzi_kinds:
            findings.note_once(_FROM_STRIMZI)
            strimzi.read_object(findings, manifest, is_last=manifest is manifests[-1])
        elif kafka.only == "brokers" and isinstance(value, dict) and isinstance(value.get("kind"), str):
            findings.leave_out("object", "that --only brokers excludes", title(value))
        else:
            if kind == strimzi.TOPIC:
                findings.note_once(_AS_OBJECTS)
            _consider(findings, manifest, namespace)


def _consider(findings: Findings, manifest: Manifest, namespace: str | None) -> None:
    consider(findings, manifest.value, lambda path: f"{manifest.place(path)}: ", namespace)
