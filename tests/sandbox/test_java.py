"""Which Java and Maven the sandbox runs."""

import shutil
import subprocess

import pytest
import trustme

from truing.testing import SandboxError
from truing.testing.java import Maven, java
from truing.testing.java_trust import trust_options
from truing.testing.programs import program

pytestmark = pytest.mark.server


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """The only folder on PATH. It has what Maven's script needs, and no Java."""
    for name in ("dirname", "expr", "ls", "tr", "uname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def shim(folder, version, status=0):
    told = f"    java.home = /its home\n    java.specification.version = {version}"
    (folder / "java").write_text(f"#!/bin/sh\necho '{told}' >&2\nexit {status}\n")
    (folder / "java").chmod(0o755)


@pytest.mark.parametrize("version", ["17", "25"])
def test_the_machines_java_is_used_unless_it_lacks_a_compiler_that_is_needed(bare, version):
    shim(bare, version)
    assert str(java()) == "/its home/bin/java"
    assert java(compiler=True).with_name("javac").is_file()


@pytest.mark.parametrize(("version", "status"), [("1.8", 0), ("11", 0), ("", 0), ("21", 1)])
def test_an_old_or_broken_java_counts_as_lacking(bare, version, status):
    shim(bare, version, status)
    assert java() == program("java").resolve()


def test_without_either_the_pinned_maven_runs_on_the_pinned_java(bare, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/long gone")
    monkeypatch.setenv("MAVEN_OPTS", "-XshowSettings:properties")
    told = Maven().run("--version", cwd=bare)
    assert "3.9.16" in told and "java.version = 17.0.18" in told and "javax.net.ssl.trustStore = " in told


def test_java_reads_the_machines_authorities(tmp_path, monkeypatch):
    trustme.CA(organization_name="Our proxy").cert_pem.write_to_path(tmp_path / "ours.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours.pem"))
    [option] = trust_options(tmp_path)
    argv = [java().with_name("keytool"), "-list", "-v", "-keystore", option.partition("=")[2]]
    assert "O=Our proxy" in subprocess.run(argv, input="\n", capture_output=True, text=True, check=True).stdout


def test_a_platform_without_builds_is_told_what_to_install(bare, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(SandboxError, match="needs Java 17 or later on PATH"):
        java()
