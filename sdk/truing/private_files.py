"""Hands a key to something that reads keys only by path."""

import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def private_file(content: bytes) -> Iterator[str]:
    """A path that only this user can read, for the length of the block. On Linux the file is in memory."""
    if hasattr(os, "memfd_create") and os.access("/proc/self/fd", os.R_OK):
        with os.fdopen(os.memfd_create("truing"), "wb") as memory:
            os.fchmod(memory.fileno(), 0o600)
            memory.write(content)
            memory.flush()
            yield f"/proc/{Path('/proc/self').readlink()}/fd/{memory.fileno()}"  # so that a child can open it too
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key")
            path.touch(mode=0o600)
            path.write_bytes(content)
            yield str(path)


def load_identity(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Both are PEM. Raises `ssl.SSLError`, also for an encrypted key."""
    with private_file(certificate + b"\n" + key) as path:
        context.load_cert_chain(path, password=b"")  # without one, OpenSSL asks at the terminal
