"""The keys, certificates and kubeconfigs of one control plane."""

import datetime
import ipaddress
import json
import secrets
from base64 import b64encode
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


class Credentials:
    """An administrator who has a token, and an authority that vouches for the server and for other users."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.token = secrets.token_hex(16)
        self.ca = directory / "ca.crt"
        self.server_cert = directory / "server.crt"
        self.server_key = directory / "server.key"
        self.tokens = directory / "tokens.csv"
        self.ca.write_text(self._certify("truing-sandbox-ca", self._key))
        cert, key = self._issue("kube-apiserver")
        self.server_cert.write_text(cert)
        self.server_key.write_text(key)
        self.tokens.write_text(f"{self.token},admin,admin,system:masters\n")

    def kubeconfig(self, server: str, user: str | None = None, namespace: str | None = None) -> str:
        """A self-contained kubeconfig for `user`, or for the administrator."""
        if user is None:
            user, proof = "admin", {"token": self.token}
        else:
            cert, key = self._issue(user)
            proof = {"client-certificate-data": _base64(cert), "client-key-data": _base64(key)}
        cluster = {"server": server, "certificate-authority-data": _base64(self.ca.read_text())}
        context = {"cluster": "sandbox", "user": user} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": user, "user": proof}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        return json.dumps(config, indent=2)

    def _issue(self, name: str) -> tuple[str, str]:
        key = ec.generate_private_key(ec.SECP256R1())
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return self._certify(name, key), pem.decode()

    def _certify(self, name: str, key: ec.EllipticCurvePrivateKey) -> str:
        now = datetime.datetime.now(datetime.UTC)
        is_ca = key is self._key
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]))
            .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "truing-sandbox-ca")]))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=1))
            .not_valid_after(now + datetime.timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
            .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        )
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
