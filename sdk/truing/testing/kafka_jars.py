"""Fetches Apache Kafka with Maven, by its coordinates, and keeps it in the user's cache."""

import tempfile
from pathlib import Path

from truing.testing.errors import SandboxError
from truing.testing.java import Maven
from truing.testing.programs import cache_directory

VERSION = "4.1.1"
MAX_KAFKA_BROKERS = 9

# Kafka's jars bring no logger, and without one a broker that fails would not say why.
_ARTIFACTS = (("org.apache.kafka", "kafka_2.13", VERSION), ("org.slf4j", "slf4j-simple", "1.7.36"))
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def kafka_jars() -> Path:
    """The folder that holds the broker's class path. Only its first use needs the network."""
    folder = cache_directory() / "programs" / f"kafka-{VERSION}"
    if not folder.is_dir():
        try:
            _install(folder)
        except OSError as error:
            raise SandboxError(
                f"cannot install Kafka in {folder}: {error}. XDG_CACHE_HOME chooses another place"
            ) from error
    return folder


def _install(folder: Path) -> None:
    from rich.console import Console

    from truing.testing.installing import locked

    maven = Maven()  # before the lock, which its own installation takes
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with locked(folder.parent, console), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if folder.is_dir():  # Whoever held the lock has done the work.
            return
        console.print(f"Fetching Apache Kafka {VERSION} with Maven into {folder} (first use only)")
        Path(scratch, "pom.xml").write_text(_project())
        try:
            maven.run(
                "--strict-checksums", _COPY, "-DincludeScope=runtime", "-DoutputDirectory=jars", cwd=Path(scratch)
            )
        except SandboxError as error:
            raise SandboxError(f"cannot fetch Kafka {VERSION}. {error}") from None
        Path(scratch, "jars").rename(folder)


def _project() -> str:
    def coordinates(group: str, artifact: str, version: str) -> str:
        return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"

    needs = "".join(f"<dependency>{coordinates(*artifact)}</dependency>" for artifact in _ARTIFACTS)
    own = coordinates("truing", "sandbox-kafka", "1")
    return f"<project><modelVersion>4.0.0</modelVersion>{own}<dependencies>{needs}</dependencies></project>"
