"""A throwaway certificate authority for servers and clients on loopback."""

import datetime
import ipaddress
import ssl
from collections.abc import Sequence

import attrs
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from truing.private_files import load_identity

__all__ = ["Certificate", "CertificateAuthority", "ServerTls"]

LOOPBACK = ("localhost", "127.0.0.1", "::1")


@attrs.frozen
class Certificate:
    """A certificate and its key, as PEM text."""

    cert: str
    key: str = attrs.field(repr=False)


@attrs.frozen
class ServerTls:
    """How a test server does TLS. With `client_ca`, clients must show a certificate from that authority."""

    cert: str
    key: str = attrs.field(repr=False)
    client_ca: str | None = None

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        load_identity(context, self.cert.encode(), self.key.encode())
        if self.client_ca:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=self.client_ca)
        return context


class CertificateAuthority:
    """Its key lives in memory only. `pem` is what peers must trust."""

    def __init__(self, name: str = "Truing test authority") -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(name)
        self.pem = self._sign(self._name, self._key, is_authority=True)

    def issue(self, name: str, *, hosts: Sequence[str] = LOOPBACK, groups: Sequence[str] = ()) -> Certificate:
        """A certificate for a server at `hosts`, or for a client. Kubernetes reads `name` and `groups` as a user's."""
        key = ec.generate_private_key(ec.SECP256R1())
        extensions: list[x509.ExtensionType] = [
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        ]
        if hosts:
            extensions.append(x509.SubjectAlternativeName(map(_host, hosts)))
        key_pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return Certificate(self._sign(_name(name, groups), key, *extensions), key_pem.decode())

    def server_tls(self, *, mutual: bool = False, hosts: Sequence[str] = LOOPBACK) -> ServerTls:
        issued = self.issue("server", hosts=hosts)
        return ServerTls(issued.cert, issued.key, self.pem if mutual else None)

    def _sign(
        self,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        *extensions: x509.ExtensionType,
        is_authority: bool = False,
    ) -> str:
        now = datetime.datetime.now(datetime.UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_authority,
            crl_sign=is_authority,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
            .add_extension(usage, critical=True)
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _name(name: str, groups: Sequence[str] = ()) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
