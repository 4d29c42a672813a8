"""Turns PEM text into TLS contexts."""

import functools
import ssl
import tempfile
from pathlib import Path

from truing.brokers.access import Tls
from truing.brokers.errors import InvalidAccess


def load_identity(context: ssl.SSLContext, cert: str, key: str) -> None:
    # The ssl module reads keys from files only. The directory is private and gone at once.
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "identity.pem")
        path.write_text(f"{cert}\n{key}")
        context.load_cert_chain(path, password="")  # Without a password, OpenSSL would prompt for one.


@functools.lru_cache(maxsize=32)
def client_context(tls: Tls) -> ssl.SSLContext:
    """A context that verifies the broker's certificate and name."""
    try:
        context = ssl.create_default_context(cadata=tls.ca and tls.ca.encode("ascii", "ignore").decode())
    except ssl.SSLError:
        raise InvalidAccess("tls.ca holds no certificate that can be read") from None
    if tls.cert and tls.key:
        try:
            load_identity(context, tls.cert, tls.key)
        except ssl.SSLError:
            raise InvalidAccess("tls.cert and tls.key are not a certificate and its unencrypted key") from None
    return context
