"""Has a Java trust the certificate authorities that this machine does, as a distribution's own Java would."""

import ssl
import warnings
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12


def trust_options(folder: Path) -> list[str]:
    """Writes a trust store into `folder`. If the machine lists no authorities, Java keeps its own."""
    with warnings.catch_warnings(action="ignore"):  # some old roots have serial numbers that are now forbidden
        authorities = [
            pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(each), str(number).encode())
            for number, each in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True))
        ]
        if not authorities:
            return []
        (store := folder / "authorities.p12").write_bytes(pkcs12.serialize_java_truststore(authorities, NoEncryption()))
    return [f"-Djavax.net.ssl.trustStore={store}"]
