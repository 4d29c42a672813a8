import inspect
import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from codegen.files import ROOT, generated, stale, write
from codegen.markdown import escaped
from pulumi_truing._generated import resources
from truing.kinds import KINDS, crd
from truing.kinds.descriptions import records_in
from truing.kinds.shape import shape_of
from truing.kinds.spelling import in_python
from truing.testing.programs import program
from truing_cli.main import main
from truing_provider.registry import RESOURCE_TYPES

BODIES = [field for kind in KINDS for field in shape_of(kind).fields if field.name != "metadata"]
TOP_FIELDS = [*BODIES, *(field for each in RESOURCE_TYPES.values() for field in each.output_fields)]


def schema():
    return json.loads((ROOT / "schema.json").read_text())


def test_the_generated_files_are_current():
    assert stale(generated()) == [], "run `python -m codegen`"


def test_an_edited_missing_or_left_over_file_is_stale_until_regenerated(tmp_path):
    write({"schema.json": "old", "deploy/crds/gone.yaml": "", "deploy/crds/same.yaml": ""}, tmp_path)
    files = {"schema.json": "new", "deploy/crds/added.yaml": "", "deploy/crds/same.yaml": ""}
    assert write(files, tmp_path) == ["deploy/crds/added.yaml", "deploy/crds/gone.yaml", "schema.json"]
    assert stale(files, tmp_path) == []


def test_every_kind_in_the_package_is_listed_for_generation():
    sources = "".join(path.read_text() for path in (ROOT / "sdk/truing/kinds").glob("*.py"))
    declared = re.findall(r"^@kind\(.*?^class (\w+)", sources, re.DOTALL | re.MULTILINE)
    assert sorted(declared) == sorted(kind.__name__ for kind in KINDS)


def test_every_field_has_a_doc_line():
    fields = [*TOP_FIELDS, *(field for record in records_in(TOP_FIELDS) for field in record.fields)]
    assert [field.name for field in fields if not field.doc.endswith(".")] == []


def test_every_check_that_no_crd_makes_is_in_the_reference():
    fields = [field for record in records_in(BODIES) for field in record.fields]
    shapes = [shape for field in fields for shape in (field.shape, getattr(field.shape, "item", field.shape))]
    messages = {rule.message for shape in shapes for rule in shape.constraints.rules if not rule.cel}
    pages = "".join(path.read_text() for path in (ROOT / "docs/reference/resources").iterdir()).lower()
    assert messages
    assert [message for message in messages if escaped(in_python(message)).lower() not in pages] == []


@pytest.mark.server
def test_pulumi_accepts_the_package_schema(tmp_path):
    env = {**os.environ, "PULUMI_HOME": str(tmp_path), "PULUMI_SKIP_UPDATE_CHECK": "true"}
    command = [program("pulumi"), "schema", "check", ROOT / "schema.json"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_schema_defines_exactly_the_types_that_it_refers_to():
    assert set(re.findall(r'"\$ref": "#/types/(.*?)"', json.dumps(schema()))) == set(schema()["types"])


def test_the_schema_gives_64_bit_numbers_room_and_marks_secrets():
    types = schema()["types"]
    assert types["truing:index:TopicConfig"]["properties"]["retentionMs"]["type"] == "number"
    assert schema()["resources"]["truing:index:Topic"]["inputProperties"]["partitions"]["type"] == "integer"
    assert types["truing:index:BrokerAuth"]["properties"]["password"]["secret"] is True


def test_the_commands_print_the_generated_files():
    assert json.loads(CliRunner().invoke(main, ["schema"]).output) == schema()
    assert list(yaml.safe_load_all(CliRunner().invoke(main, ["crds"]).output)) == [crd(kind) for kind in KINDS]
    one = CliRunner().invoke(main, ["crds", "rivventopic"]).output
    assert yaml.safe_load(one) == yaml.safe_load((ROOT / "deploy/crds/rivventopics.yaml").read_text())
    wrong = CliRunner().invoke(main, ["crds", "Topics"])
    assert (wrong.exit_code, "rivventopic" in wrong.output.lower()) == (1, True)


@pytest.mark.parametrize("name", RESOURCE_TYPES)
def test_each_input_is_a_documented_keyword(name):
    init = inspect.unwrap(getattr(resources, RESOURCE_TYPES[name].name).__init__)
    keywords = {key for key, each in inspect.signature(init).parameters.items() if each.kind is each.KEYWORD_ONLY}
    assert keywords == {field.name for field in RESOURCE_TYPES[name].input_fields}
    assert all(f":param {keyword}: " in init.__doc__ for keyword in keywords)


def test_importing_the_models_loads_nothing_heavy():
    code = "import sys, truing_provider.registry, truing.kinds.changes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"yaml", "aiohttp", "kubernetes"}.isdisjoint(loaded)


PROGRAM = """\
import pulumi
from pulumi_truing import BrokerTopic, GitBranch, GitTarget, KubeProvider, Topic, TopicConfigArgs, WatchRule

branch = GitBranch("main", git_provider_ref="repo", branch="main",
    allowed_git_targets=[{"consumer_namespaces": {"from_": "Names", "names": ["shop"]}}])
target = GitTarget("live", git_branch_ref=branch, kube_provider_ref=KubeProvider("here", in_cluster={}), path=".")
orders = Topic("orders", namespace="shop", cluster_ref="main", partitions=12,
    config={"retention_ms": 604_800_000, "cleanup_policy": "compact"})
audit = BrokerTopic("audit", brokers=["127.0.0.1:9092"], partitions=3)
rule = WatchRule("topics", namespace="shop", git_target_ref=target,
    rules=[{"api_groups": ["rivven.hupe1980.github.io"], "resources": ["rivventopics"]}])
kept: pulumi.Output[int] = orders.config.apply(lambda config: config.retention_ms)
Topic("copy", cluster_ref={"name": "main"}, partitions=audit.partitions, config=TopicConfigArgs(retention_ms=kept))
"""
MISTAKES = {
    'Topic("a", cluster_ref="main", config={"retension_ms": 1})': "config",
    'Topic("a", cluster_ref="main", config=TopicConfigArgs(retension_ms=1))': 'did you mean "retention_ms"',
    'Topic("a", cluster_ref="main", partitons=1)': 'did you mean "partitions"',
    'Topic("a", cluster_ref="main", config={"cleanup_policy": "shred"})': "config",
    'Topic("a")': "cluster_ref",
    'WatchRule("a", git_target_ref=target, rules=[{"resources": ["a"], "api_group": ["a"]}])': "List item 0",
    'WatchRule("a", git_target_ref=branch, rules=[{"resources": ["a"]}])': "git_target_ref",
    "orders.config.apply(lambda config: config.retension_ms)": 'maybe "retention_ms"',
}


@pytest.mark.slow
def test_mypy_accepts_a_right_program_and_rejects_each_mistake(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM + "\n".join(MISTAKES) + "\n")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = re.findall(r"program\.py:(\d+): error: (.*)", output)
    expected = dict(enumerate(MISTAKES.values(), start=PROGRAM.count("\n") + 1))
    assert {int(line) for line, _ in errors} == set(expected), output
    for number, words in expected.items():
        assert any(words in message for line, message in errors if int(line) == number), output
