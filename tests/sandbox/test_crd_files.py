import json

import pytest
import yaml

from tests.sandbox.widgets import widget_crd
from truing.testing import SandboxError
from truing.testing.crd_files import read_crds

A, B, C, D = (widget_crd(f"{letter}.example") for letter in "abcd")


def test_a_folder_gives_the_crds_of_all_its_files_and_documents(tmp_path):
    several = yaml.safe_dump_all([A, None, {"kind": "Kustomization"}, B])
    (tmp_path / "1.yaml").write_bytes(several.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "2.YML").write_bytes(yaml.safe_dump(C).encode("utf-16"))
    (tmp_path / "3.json").write_bytes(json.dumps({"kind": "List", "items": [D, A]}, indent="\t").encode("utf-8-sig"))
    (tmp_path / "README.md").write_text("not: [yaml")
    assert read_crds([tmp_path]) == [A, B, C, D]


def test_files_and_objects_are_sources_too(tmp_path):
    (file := tmp_path / "a.yaml").write_text(yaml.safe_dump(A))
    assert read_crds([str(file), B]) == [A, B]
    assert read_crds(file) == read_crds(A) == [A]


def test_dates_and_equals_signs_stay_text(tmp_path):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(A) + "enum: [2024-01-02, =]\n")
    assert read_crds([tmp_path])[0]["enum"] == ["2024-01-02", "="]


HEAD = b"kind: CustomResourceDefinition\nmetadata: {name: a}\n"
ALIASES = b"l0: &l0 [x]\n" + b"".join(b"l%d: &l%d [%s]\n" % (n + 1, n + 1, b"*l%d," % n * 9) for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", b"a: 1\nb: c: d\n", r"a\.yaml: line 2"),
        ("a.json", b"{", r"a\.json: .*line 1"),
        ("a.yaml", b"\xff\x00\x80", r"cannot read CRDs from .*a\.yaml"),
        ("a.yaml", b"[" * 600, "nested too deeply"),
        ("a.yaml", b"kind: ConfigMap", "holds no CustomResourceDefinition"),
        ("a.yaml", b"kind: CustomResourceDefinition", r"a\.yaml has no metadata\.name"),
        ("a.yaml", HEAD + b"apiVersion: apiextensions.k8s.io/v1beta1", "must have apiVersion"),
        ("a.yaml", HEAD + b"spec: .inf", "JSON cannot carry"),
        ("a.yaml", HEAD + b"spec: &loop [*loop]", "line 3: an alias must come after the end of its anchor"),
        ("a.yaml", HEAD + ALIASES, "1,000,000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SandboxError, match=message):
        read_crds([tmp_path])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SandboxError, match="absent: No such file"):
        read_crds([tmp_path / "absent"])


def test_two_definitions_of_one_crd_are_refused_with_both_files(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(A))
    (tmp_path / "new.json").write_text(json.dumps(widget_crd("a.example", size="integer")))
    with pytest.raises(SandboxError, match=r"two ways, in .*new\.json and in .*old\.json"):
        read_crds([tmp_path])
