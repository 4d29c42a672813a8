"""Runs the real Rivven broker on loopback."""

import contextlib
import shutil
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from truing.testing.certificates import ServerTls
from truing.testing.errors import SandboxError
from truing.testing.ports import HOST, port_for
from truing.testing.programs import cache_directory
from truing.testing.supervisor import Process, Supervisor

__all__ = ["HOW_TO_INSTALL", "RealBroker", "TlsUnavailable", "find_rivvend"]

VERSION = "0.0.22"
HOW_TO_INSTALL = f"cargo install rivvend --version {VERSION} --features tls --root ~/.cache/truing/rivvend-{VERSION}"

# Left out, these listen on every interface, or on the port after the client's.
_BIND_OPTIONS = ("--bind", "--api-bind", "--cluster-bind", "--metrics-bind")
_START_SECONDS = 120
_STOP_SECONDS = 40


class TlsUnavailable(SandboxError):
    """This build of the broker cannot serve TLS."""


def find_rivvend() -> Path | None:
    """The program on PATH, or else in Truing's cache."""
    cache = cache_directory() / f"rivvend-{VERSION}" / "bin"
    found = shutil.which("rivvend") or shutil.which("rivvend", path=cache)
    return Path(found).absolute() if found else None


class RealBroker:
    """A `rivvend` that cannot outlive this process. It cannot be given users, so `require_auth` shuts everyone out."""

    def __init__(
        self,
        data_dir: Path,
        *,
        tls: ServerTls | None = None,
        require_auth: bool = False,
        idle_timeout: int = 120,
        rate_limit: int = 10_000,
        options: Sequence[str] = (),
    ) -> None:
        self._tls = tls
        self._options = [
            f"--data-dir={Path(data_dir).absolute()}",
            f"--idle-timeout-secs={idle_timeout}",
            f"--rate-limit-per-ip={rate_limit}",
            "--log-level=warn",
            *([] if require_auth else ["--no-require-auth"]),
            *options,
        ]
        self._ports = {option: port_for(self) for option in _BIND_OPTIONS}
        self.address = f"{HOST}:{self._ports['--bind']}"
        self.api_address = f"{HOST}:{self._ports['--api-bind']}"
        self.cluster_address = f"{HOST}:{self._ports['--cluster-bind']}"
        self._running: tuple[Supervisor, Process] | None = None

    def start(self) -> None:
        """Returns once it takes connections. After a stop, it comes back on the same port."""
        if self._running:
            return
        if (program := find_rivvend()) is None:
            raise SandboxError(f"rivvend is not installed; install it with: {HOW_TO_INSTALL}")
        binds = [f"{option}={HOST}:{port}" for option, port in self._ports.items()]
        supervisor = Supervisor()
        try:
            argv = [str(program), *binds, *self._options, *self._tls_options(supervisor.directory)]
            # Nothing is inherited: RIVVEN_* variables could give it seeds or other addresses.
            process = supervisor.serve("rivvend", argv, {"NO_COLOR": "1"})
            self._await_listening(process)
        except BaseException:
            supervisor.close()
            raise
        self._running = (supervisor, process)

    def stop(self) -> None:
        """An orderly stop. It takes 5 s, or 15 s while a client is connected."""
        try:
            if self._running:
                _, process = self._running
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        """Ends it at once, as leaving `with` does. Started again, it may repeat records and lose commits."""
        if self._running:
            (supervisor, _), self._running = self._running, None
            supervisor.close()

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _tls_options(self, directory: Path) -> list[str]:
        if self._tls is None:
            return []
        options = ["--tls-enabled", *(["--tls-verify-client"] if self._tls.client_ca else [])]
        for name, text in (("cert", self._tls.cert), ("key", self._tls.key), ("ca", self._tls.client_ca)):
            if text:
                path = directory / f"{name}.pem"
                path.write_text(text)
                options.append(f"--tls-{name}={path}")
        return options

    def _await_listening(self, process: Process) -> None:
        def listens() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex((HOST, self._ports["--bind"])) == 0

        try:
            process.await_ready("rivvend", listens, _START_SECONDS)
        except SandboxError:
            if "CryptoProvider" not in process.last_output():
                raise
            message = f"rivvend {VERSION} panics when TLS is on: its crate enables two rustls providers"
            raise TlsUnavailable(message) from None
