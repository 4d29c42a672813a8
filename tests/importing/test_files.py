import io
import json
import shlex
import subprocess

import pytest
import yaml

from tests.importing.importer import SHOP, declared, run, topic
from truing.kube.manifests import MAX_FILE_BYTES, ManifestError, read_stream
from truing.testing.programs import program

TEXT = SHOP.read_text(encoding="utf-8")
OBJECTS = list(yaml.safe_load_all(TEXT))
SAVED = {
    "bom and crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-be"),
    "joined files": b"".join(f"---\n{part}".encode("utf-8-sig") for part in TEXT.split("---\n")),
    "empty documents": ("---\n# none\n---\n" + TEXT + "---\n...\n").encode(),
    "anchors": TEXT.replace("    name: audit\n    namespace: shop", "    name: audit\n    namespace: *n")
    .replace("  name: shop\n", "  name: &n shop\n")
    .encode(),
    "a list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(),
    "flow style": yaml.safe_dump_all(OBJECTS, default_flow_style=True).encode(),
    "json with tabs": json.dumps({"kind": "List", "items": OBJECTS}, indent="\t").encode("utf-16"),
    "json lines": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "json documents": "\n---\n".join(map(json.dumps, OBJECTS)).encode(),
    "a json array": json.dumps(OBJECTS).encode(),
    "whole floats": TEXT.replace("86400000", "8.64e+07").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_program_however_it_was_saved(way):
    assert run("-", stdin=SAVED[way]).stdout == run(SHOP).stdout


def test_a_folder_is_read_to_any_depth_but_for_hidden_files(tmp_path):
    for name in ("a.yaml", "sub/b.YML", "sub/deep/c.json", ".git/d.yaml", "._e.yaml", "f.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(topic((tmp_path / name).stem)))
    assert [name for _, name in declared(run(tmp_path).stdout)] == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["kustomization.yaml", "kustomization.yml", "Kustomization"])
def test_a_kustomization_is_pointed_out_with_a_command_that_imports_what_it_builds(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "my app").mkdir()
    (folder / "orders.yaml").write_text(json.dumps(topic(namespace="shop")))
    (folder / name).write_text("resources: [orders.yaml]\nnamespace: prod\n")
    for source in ("my app", "my app/orders.yaml"):
        (note,) = run(source).stderr.splitlines()
        assert f"my app/{name} is not applied" in note
    building, importing = note.partition("run: ")[2].split(" | ")
    built = subprocess.run([program("kubectl"), *shlex.split(building)[1:]], capture_output=True, check=True).stdout
    assert declared(run(*importing.split()[2:], stdin=built).stdout)["Topic", "orders"]["namespace"] == "prod"

    (folder / "patch.yaml").write_text(json.dumps(topic(namespace="shop", partitions=9)))
    assert building in run("my app", fails=True).stderr


def test_the_items_of_a_typed_list_take_its_kind():
    item = {key: topic()[key] for key in ("metadata", "spec")}
    listing = {"apiVersion": topic()["apiVersion"], "kind": "RivvenTopicList", "items": [item]}
    assert list(declared(run("-", stdin=json.dumps(listing)).stdout)) == [("Topic", "orders")]


DIALECT = """\
apiVersion: example.com/v1
kind: Sample
metadata: {name: sample, labels: {a: b}}
words: [on, Off, y, N, yes, yEs, TRUE, ~, Null, nil, "on", 'no', =, <<]
numbers: [010, 08, 0o17, 0x1F, 0b11, 1_000, +5, -010, 1e3, 1.0, 1.50, .5, 1., 12e03, 0, -0, 1e999, 0x, _1, 1__0, 09.5]
texts: [2024-01-02, 2024-01-02T03:04:05Z, 2024-1-2 3:04:05, 1:30, 190:20:30, 1.2.3, 1,000, -, .]
tagged: [!!str 010, !!int "010", !!float 1, !!binary aGk=, !other 5, !!bool yes, !!timestamp 2024-01-02]
keys: {on: a, 010: b, 1.5: c, 2024-01-02: d, "<<": e}
base: &base {a: 1, b: 2}
more: &more {b: 3, c: 4}
merged: {<<: [*base, *more], c: 5}
merged-last: {a: 0, <<: *base}
repeated: {a: {x: 1}, a: {z: 2}}
block: |
  010
folded: >-
  on
empty:
"""


def test_yaml_means_what_it_means_to_kubectl(tmp_path):
    (tmp_path / "kubeconfig").write_text("{}")
    argv = [program("kubectl"), "label", "--local", "--kubeconfig", tmp_path / "kubeconfig", "-f-", "a=b", "-ojson"]
    theirs = subprocess.run(argv, input=DIALECT, capture_output=True, text=True)
    assert theirs.returncode == 0, theirs.stderr
    (ours,) = read_stream(io.BytesIO(DIALECT.encode()), "sample")
    assert json.dumps(ours.value, sort_keys=True, indent=1) == json.dumps(
        json.loads(theirs.stdout), sort_keys=True, indent=1
    )


def test_a_repeated_key_is_pointed_out():
    result = run("-", stdin=TEXT.replace("  partitions: 12\n", "  partitions: 12\n  partitions: 6\n"))
    assert declared(result.stdout)["Topic", "orders"]["partitions"] == 6
    assert f"<stdin>:{line_of('partitions: 12') + 1}: partitions is given again" in result.stderr


def line_of(text):
    return TEXT[: TEXT.index(text)].count("\n") + 1


def test_a_refused_field_gets_its_file_and_line(tmp_path):
    (tmp_path / "a.yaml").write_bytes(TEXT.replace("permissionType", "permission").encode())
    refusal = f"a.yaml:{line_of('permissionType')}: RivvenTopic shop/orders: spec.acls[0].permission is not a known"
    assert refusal in run(tmp_path, fails=True).stderr


def growing(template):
    return b"l0: &l0 {a: x}\n" + b"".join(template % (n + 1, n + 1, b"*l%d," % n * 9) for n in range(12))


BROKEN = {
    "line 2: mapping values are not allowed": b"a: 1\nb: hunter2: d\n",
    "line 2: .*has a tab": b"a:\n\tb: 1\n",
    "line 3: .* that starts on line 1": b'a: "hunter2\nb: 1\nc: 2\n',
    "line 3: Expecting ',' delimiter": b'{\n"a": "hunter2"\n"b": 1}',
    "line 2: it is neither UTF-8 nor UTF-16": b"a: 1\nb: Zo\xeb\n",
    "line 2: YAML does not allow the character U.001B": b"a: 1\nb: \x1b\n",
    "line 3: an alias must come after": b"a: &a 1\n---\nb: *a\n",
    "line 1: a key must be text; if this is a template": b"a: {{ hunter2 }}\n",
    "line 1: << takes a mapping": b"<<: 1\n",
    "line 1: a value does not fit its tag": b"a: !!int hunter2\n",
    "line 2: a number is too large, or NaN": b'{"NaN": 1.5,\n"a": NaN}',
    "line 3: a number is too large": b'{"a":\n[\n' + b"9" * 5000 + b"]}",
    "line 2: .*line 1 has a no-break space": "a:\xa0b\nc: d\n".encode(),
    "line 1: .*has a Markdown fence": b"```yaml\na: b\n```\n",
    "line 3: .*line 1 has a comment": b'// note\n{\n"a": 1}',
    "line 1: it is nested too deeply": b"a: " + b"[" * 100_000,
    "line 1: it is nested too deeply: the": b'{"a":' * 100_000,
    "line 1: it is nested too deeply: the limit": b'{"a":' * 201 + b"1" + b"}" * 201,
    "line 201: it is nested too deeply": b"l0: &l0 a\n"
    + b"".join(b"l%d: &l%d [*l%d]\n" % (n + 1, n + 1, n) for n in range(300)),
    "line 7: it holds more than 1,000,000 values": growing(b"l%d: &l%d [%s]\n"),
    "line 7: it holds more than": growing(b"l%d: &l%d {<<: [%s]}\n"),
    "line 1: it holds more than": b'{"a": [' + b"0," * 1_000_000 + b"0]}",
    "line 2: its aliases expand to more than 32 MiB": b"a: &a " + b"x" * 2**20 + b"\nb: [" + b"*a," * 40 + b"]",
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_gets_its_name_and_line(message):
    with pytest.raises(ManifestError, match=rf"^a\.yaml: {message}") as raised:
        read_stream(io.BytesIO(BROKEN[message]), "a.yaml")
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_too_large_missing_or_empty_is_named(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "big.yaml: it is larger than 32 MiB" in run(tmp_path / "big.yaml", fails=True).stderr
    assert "absent.yaml: No such file" in run(SHOP, tmp_path / "absent.yaml", fails=True).stderr
    assert run("-", stdin="# none\n", fails=True).stderr.splitlines() == [
        "note: <stdin> holds no objects",
        "Error: found nothing to import",
    ]
