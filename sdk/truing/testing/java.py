"""Java and Maven: the machine's own where they will do, and otherwise the pinned ones."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from truing.testing.errors import SandboxError
from truing.testing.programs import cache_directory, program, supported_platform

_OLDEST = 17  # that Kafka's broker runs on


def java(*, compiler: bool = False) -> Path:
    """The `java` in its home's `bin`. With `compiler`, that of a whole JDK."""
    own = _own_java()
    if own and (not compiler or own.with_name("javac").is_file()):
        return own
    return _pinned("java", f"Java {_OLDEST} or later").resolve()


class Maven:
    """Runs on that Java, whatever JAVA_HOME says. To make one installs what is lacking."""

    def __init__(self, *, compiler: bool = False) -> None:
        self._java = java(compiler=compiler)
        self._program = shutil.which("mvn") or str(_pinned("mvn", "Maven"))

    def run(self, *arguments: str, cwd: Path) -> str:
        """Returns what it printed."""
        from truing.testing.java_trust import trust_options

        with tempfile.TemporaryDirectory() as scratch:
            # The pinned Java knows no authority of a company's proxy or mirror. The user's options come last, and win.
            trust = trust_options(Path(scratch)) if self._java.is_relative_to(cache_directory().resolve()) else []
            options = " ".join([*trust, os.environ.get("MAVEN_OPTS", "")])
            done = subprocess.run(
                [self._program, "--batch-mode", "--quiet", *arguments],
                cwd=cwd,
                env=os.environ | {"JAVA_HOME": str(self._java.parents[1]), "MAVEN_OPTS": options},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
        if done.returncode:
            output = "\n".join(done.stdout.splitlines()[:10])
            raise SandboxError(f"Maven ended with status {done.returncode}:\n{output}")
        return done.stdout


def _own_java() -> Path | None:
    """It is asked, since what is on PATH may be a version manager's shim, with any Java or none behind it."""
    argv = ["java", "-XshowSettings:properties", "-version"]
    try:
        told = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=True).stderr
    except (OSError, subprocess.CalledProcessError):
        return None
    version = re.search(rb"java\.specification\.version = (\d+)", told)  # Java 8 says 1.8
    home = re.search(rb"java\.home = (.+)", told)
    return Path(os.fsdecode(home[1]), "bin", "java") if version and home and int(version[1]) >= _OLDEST else None


def _pinned(name: str, needed: str) -> Path:
    try:
        supported_platform()
    except SandboxError:
        raise SandboxError(f"Kafka needs {needed} on PATH, since the sandbox has no build for this platform") from None
    return program(name)
