"""SDKs from Pulumi's own generators. The pinned CLI has those for Python and Java, and a language host for Python."""

import shutil
from importlib import metadata

from codegen.files import ROOT
from tests.provider.objects import live
from truing.testing.java import Maven
from truing.testing.programs import program

EXAMPLES = ROOT / "examples/other-languages"


def generate(project, language):
    cli = program("pulumi") if language == "java" else "pulumi"  # a current one has that generator in Java's host
    arguments = "package", "gen-sdk", ROOT / "schema.json", "--language", language, "--out", "sdk"
    project.sandbox.run(cli, *arguments, cwd=project.folder)
    return project.folder / "sdk" / language


def test_the_generated_python_sdk_drives_the_plugin(project, sandbox, namespace):
    sdk = generate(project, "python")
    # All that it needs of being installed is to read its own version.
    (record := sdk / "truing_sdk.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: truing_sdk\nVersion: {metadata.version('pulumi-truing')}\n")
    project.env["PYTHONPATH"] = str(sdk)
    shutil.copy(EXAMPLES / "python/__main__.py", project.folder)
    project.pulumi("config", "set-all", "--plaintext", f"truing:namespace={namespace}", "--plaintext", "wait=false")
    project.pulumi("up", "--yes")
    assert project.outputs() == {"partitions": 12, "retention_ms": 2_592_000_000}
    assert live(sandbox, namespace, "rivventopic", "south")["spec"]["partitions"] == 2

    project.up("--config", "tenants=north")
    assert live(sandbox, namespace, "rivventopic", "south") is None
    project.preview("--refresh", "--expect-no-changes")
    assert "partitions would go from 12 to 3" in project.preview("--config", "partitions=3", fails=True)
    project.destroy()
    assert sandbox.kubectl("get", "rivventopics", "-n", namespace, "-o", "name") == ""


def test_the_java_example_compiles_against_the_generated_sdk(project):
    generate(project, "java")
    for name in ("App.java", "pom.xml"):
        shutil.copy(EXAMPLES / "java" / name, project.folder)
    Maven(compiler=True).run("compile", cwd=project.folder)
    assert (project.folder / "target/classes/App.class").exists()
