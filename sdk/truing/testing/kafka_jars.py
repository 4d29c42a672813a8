"""Fetches Apache Kafka with Maven, by its coordinates, and keeps it in the user's cache."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from truing.testing.errors import SandboxError
from truing.testing.programs import cache_directory

VERSION = "4.1.1"
MAX_KAFKA_BROKERS = 9

# Kafka's jars bring no logger, and without one a broker that fails would not say why.
_ARTIFACTS = (("org.apache.kafka", "kafka_2.13", VERSION), ("org.slf4j", "slf4j-simple", "1.7.36"))
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def missing_for_kafka() -> str | None:
    """What must be installed before Kafka can run here; None if nothing."""
    if shutil.which("java") is None:
        return "Kafka needs Java 17 or later, and there is no `java` on PATH"
    if not _folder().is_dir() and shutil.which("mvn") is None:
        return "Kafka is fetched with Maven on first use, and there is no `mvn` on PATH"
    return None


def kafka_jars() -> Path:
    """The folder that holds the broker's class path. Only its first use needs the network."""
    if problem := missing_for_kafka():
        raise SandboxError(problem)
    folder = _folder()
    if not folder.is_dir():
        try:
            _install(folder)
        except OSError as error:
            raise SandboxError(
                f"cannot install Kafka in {folder}: {error}. XDG_CACHE_HOME chooses another place"
            ) from error
    return folder


def _folder() -> Path:
    return cache_directory() / "programs" / f"kafka-{VERSION}"


def _install(folder: Path) -> None:
    from rich.console import Console

    from truing.testing.installing import locked

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with locked(folder.parent, console), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if folder.is_dir():  # Whoever held the lock has done the work.
            return
        console.print(f"Fetching Apache Kafka {VERSION} with Maven into {folder} (first use only)")
        Path(scratch, "pom.xml").write_text(_project())
        argv = ["mvn", "--batch-mode", "--quiet", "--strict-checksums", _COPY]
        argv += ["-DincludeScope=runtime", "-DoutputDirectory=jars"]
        done = subprocess.run(argv, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode:
            output = "\n".join((done.stdout + done.stderr).splitlines()[:5])
            raise SandboxError(f"Maven could not fetch Kafka {VERSION}:\n{output}")
        Path(scratch, "jars").rename(folder)


def _project() -> str:
    def coordinates(group: str, artifact: str, version: str) -> str:
        return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"

    needs = "".join(f"<dependency>{coordinates(*artifact)}</dependency>" for artifact in _ARTIFACTS)
    own = coordinates("truing", "sandbox-kafka", "1")
    return f"<project><modelVersion>4.0.0</modelVersion>{own}<dependencies>{needs}</dependencies></project>"
