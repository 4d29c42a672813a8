"""Runs real Apache Kafka on loopback, in KRaft mode."""

import base64
import contextlib
import functools
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from truing.testing.certificates import ServerTls
from truing.testing.errors import SandboxError
from truing.testing.java import java
from truing.testing.kafka_jars import MAX_KAFKA_BROKERS, kafka_jars
from truing.testing.ports import HOST, port_for
from truing.testing.supervisor import Process, Supervisor

__all__ = ["USERS", "KafkaCluster"]

USERS = {"alice": "alice-secret", "bob": "bob-secret"}

Listener = Literal["PLAINTEXT", "SASL_PLAINTEXT", "SSL", "SASL_SSL"]

_START_SECONDS = 180
_STARTED = "Kafka Server started"
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_OPEN = "allow.everyone.if.no.acl.found"
_JVM_OPTIONS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # The optimising compiler costs more CPU than a short life wins back.
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
_SMALL = {
    "background.threads": 2,
    "group.coordinator.threads": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 2**21,
    "log.index.size.max.bytes": 2**16,
    "num.io.threads": 2,
    "num.network.threads": 1,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
}
# ACLs bind those who log in. Whoever uses the plain listener is the administrator.
_ACCESS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    _OPEN: "true",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": ",".join(("PLAIN", *_SCRAM)),
}


class KafkaCluster:
    """Brokers that cannot outlive this process. The first is also the only controller.

    `users` can log in with PLAIN or SCRAM. `tls` adds the two TLS listeners, of which `SSL` needs a client certificate
    if `tls` names an authority for them. `settings` are broker settings, such as `log.retention.hours`.
    `racks` has each broker's rack. With `jwks_url`, the SASL listeners also take tokens that its keys have signed.
    """

    def __init__(
        self,
        nodes: int = 1,
        *,
        users: Mapping[str, str] = USERS,
        tls: ServerTls | None = None,
        settings: Mapping[str, object] | None = None,
        racks: Sequence[str] = (),
        jwks_url: str | None = None,
    ) -> None:
        if not 1 <= nodes <= MAX_KAFKA_BROKERS:
            raise SandboxError(f"a Kafka cluster has 1 to {MAX_KAFKA_BROKERS} brokers here, not {nodes}")
        if not all(re.fullmatch(r"[\w-]+", word, re.ASCII) for pair in users.items() for word in pair):
            raise SandboxError("Kafka's users and passwords may hold only letters, digits, '_' and '-' here")
        self.cluster_id = base64.urlsafe_b64encode(b"\0" + secrets.token_bytes(15)).decode().rstrip("=")
        self._users, self._tls, self._settings = dict(users), tls, dict(settings or {})
        self._racks, self._jwks_url = dict(enumerate(racks, 1)), jwks_url
        listeners = ["PLAINTEXT", "SASL_PLAINTEXT", *(["SSL", "SASL_SSL"] if tls else [])]
        self._ports = {node: {name: port_for(self) for name in listeners} for node in range(1, nodes + 1)}
        self._controller = f"{HOST}:{port_for(self)}"
        self._supervisor: Supervisor | None = None
        self._commands: dict[int, list[str]] = {}
        self._processes: dict[int, Process] = {}

    def addresses(self, listener: Listener = "PLAINTEXT") -> list[str]:
        """Each broker's `kafka://host:port` for one way of connecting."""
        return [f"kafka://{HOST}:{ports[listener]}" for ports in self._ports.values()]

    def start(self) -> None:
        """Returns once every broker serves. If it fails, nothing is left running."""
        if self._supervisor:
            return
        launcher, class_path = java(), kafka_jars() / "*"
        self._supervisor = supervisor = Supervisor()
        # Native libraries are unpacked into the temporary folder, and a killed JVM would leave them there.
        jvm = [str(launcher), *_JVM_OPTIONS, f"-Djava.io.tmpdir={supervisor.directory}"]
        jvm += ["-cp", str(class_path), f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self._jwks_url or ''}"]
        try:
            files = {node: self._prepare(node, supervisor.directory) for node in self._ports}
            self._format(supervisor, jvm, files[1])
            self._commands = {node: [*jvm, "kafka.Kafka", str(file)] for node, file in files.items()}
            for node in files:
                self._serve(supervisor, node)
            self._await_started()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kills the brokers and removes their data. It may be called again."""
        supervisor, self._supervisor = self._supervisor, None
        self._processes.clear()
        if supervisor:
            supervisor.close()

    @contextlib.contextmanager
    def without_broker(self, node: int) -> Iterator[None]:
        """Shuts one broker down in good order, and brings it back afterwards. Brokers count from 1."""
        if self._supervisor is None or node == 1 or node not in self._processes:
            raise SandboxError(f"only a running broker other than 1, the controller, can be taken down, not {node}")
        process = self._processes[node]
        process.terminate()
        process.wait(_START_SECONDS)
        try:
            yield
        finally:
            if process.log:  # It still says that the broker has started.
                process.log.write_text("")
            self._serve(self._supervisor, node)
            self._await_started()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _serve(self, supervisor: Supervisor, node: int) -> None:
        self._processes[node] = supervisor.serve(f"kafka-{node}", self._commands[node], {})

    def _prepare(self, node: int, directory: Path) -> Path:
        served = [f"{name}://{HOST}:{port}" for name, port in self._ports[node].items()]
        protocols = ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in self._ports[node])]
        data = directory / f"data-{node}"
        settings: dict[str, object] = {
            "node.id": node,
            "process.roles": "broker,controller" if node == 1 else "broker",
            "controller.quorum.voters": f"1@{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join([*served, f"CONTROLLER://{self._controller}"] if node == 1 else served),
            "advertised.listeners": ",".join(served),
            "listener.security.protocol.map": ",".join(protocols),
            "log.dirs": data,
        }
        settings |= _SMALL | _ACCESS | self._login_settings() | self._tls_settings(directory) | self._settings
        settings |= {"broker.rack": self._racks[node]} if node in self._racks else {}
        if str(settings[_OPEN]).lower() == "false":  # as it is by default; a client can see only that it is not set
            del settings[_OPEN]
        if node != 1:  # All that formatting would write for a plain broker, without starting a JVM for it.
            data.mkdir()
            (data / "meta.properties").write_text(f"version=1\nnode.id={node}\ncluster.id={self.cluster_id}\n")
        file = directory / f"kafka-{node}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return file

    def _login_settings(self) -> dict[str, str]:
        package = "org.apache.kafka.common.security"
        accounts = "".join(f' user_{name}="{password}"' for name, password in self._users.items())
        modules = {"plain": f"{package}.plain.PlainLoginModule required{accounts};"}
        modules |= {mechanism.lower(): f"{package}.scram.ScramLoginModule required;" for mechanism in _SCRAM}
        own = {f"{mechanism}.sasl.jaas.config": module for mechanism, module in modules.items()}
        if self._jwks_url:
            own["sasl.enabled.mechanisms"] = f"{_ACCESS['sasl.enabled.mechanisms']},OAUTHBEARER"
            own["oauthbearer.sasl.jaas.config"] = f"{package}.oauthbearer.OAuthBearerLoginModule required;"
            own["oauthbearer.sasl.server.callback.handler.class"] = (
                f"{package}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            )
            own["sasl.oauthbearer.jwks.endpoint.url"] = self._jwks_url
            # With its default, Kafka 4.1.1 lets an expired token log in.
            own["sasl.oauthbearer.jwt.validator.class"] = f"{package}.oauthbearer.BrokerJwtValidator"
        return {
            f"listener.name.{listener}.{key}": own[key] for listener in ("sasl_plaintext", "sasl_ssl") for key in own
        }

    def _tls_settings(self, directory: Path) -> dict[str, object]:
        if self._tls is None:
            return {}
        (identity := directory / "identity.pem").write_text(self._tls.key + self._tls.cert)
        settings: dict[str, object] = {"ssl.keystore.type": "PEM", "ssl.keystore.location": identity}
        if self._tls.client_ca:
            (trusted := directory / "clients.pem").write_text(self._tls.client_ca)
            settings |= {"ssl.truststore.type": "PEM", "ssl.truststore.location": trusted}
            settings["listener.name.ssl.ssl.client.auth"] = "required"
        return settings

    def _format(self, supervisor: Supervisor, jvm: list[str], file: Path) -> None:
        argv = [*jvm, "kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}", f"--config={file}"]
        for name, password in self._users.items():
            argv += [f"--add-scram={mechanism}=[name={name},password={password}]" for mechanism in _SCRAM]
        process = supervisor.serve("kafka-format", argv, {})
        if process.wait():
            raise SandboxError(f"Kafka could not format its storage. Its last output:\n{process.last_output(30)}")

    def _await_started(self) -> None:
        for node, process in self._processes.items():  # The controller comes first, and the others wait for it.
            process.await_ready(f"Kafka's broker {node}", functools.partial(_has_started, process), _START_SECONDS)


def _has_started(process: Process) -> bool:
    return _STARTED in process.last_output(10_000)
