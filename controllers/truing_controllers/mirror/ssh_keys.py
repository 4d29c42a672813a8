"""SSH private keys, for logging in and for signing commits. They are used from memory."""

import base64
import hashlib
import textwrap

import attrs
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from truing.mirroring.errors import InvalidConfig

_PrivateKey = ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
_CURVE_HASHES = {"secp256r1": hashes.SHA256(), "secp384r1": hashes.SHA384(), "secp521r1": hashes.SHA512()}


@attrs.frozen
class SshKey:
    """An Ed25519, ECDSA or RSA key. Two are equal when their public halves are."""

    public: str
    _private: _PrivateKey = attrs.field(repr=False, eq=False)

    @classmethod
    def load(cls, text: bytes, passphrase: bytes | None, where: str) -> "SshKey":
        """From OpenSSH's format or PEM. A passphrase makes this slow, by design."""
        is_openssh = b"OPENSSH PRIVATE KEY" in text
        load = serialization.load_ssh_private_key if is_openssh else serialization.load_pem_private_key
        for password in dict.fromkeys((None, passphrase or None)):  # one that the key does not need is no fault
            try:
                key = load(text, password)
                if isinstance(key, _PrivateKey):
                    return cls._of(key)
            except (ValueError, TypeError, UnsupportedAlgorithm):
                continue
        raise InvalidConfig(f"{where} is not an Ed25519, ECDSA or RSA private key, or its passphrase is wrong")

    @classmethod
    def generate(cls) -> "SshKey":
        return cls._of(ed25519.Ed25519PrivateKey.generate())

    @classmethod
    def _of(cls, key: _PrivateKey) -> "SshKey":
        public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        return cls(public.decode(), key)

    def unlocked(self) -> bytes:
        return self._private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )

    def sign(self, payload: bytes) -> str:
        """What `ssh-keygen -Y sign -n git` prints; OpenSSH's PROTOCOL.sshsig has the format."""
        scheme = _strings(b"git", b"", b"sha512")
        signature = self._signature(b"SSHSIG" + scheme + _strings(hashlib.sha512(payload).digest()))
        public = base64.b64decode(self.public.split()[1])
        blob = b"SSHSIG" + (1).to_bytes(4) + _strings(public) + scheme + _strings(signature)
        lines = textwrap.wrap(base64.b64encode(blob).decode(), 70)
        return "\n".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----"])

    def _signature(self, data: bytes) -> bytes:
        key, algorithm = self._private, self.public.split()[0].encode()
        if isinstance(key, rsa.RSAPrivateKey):
            return _strings(b"rsa-sha2-512", key.sign(data, padding.PKCS1v15(), hashes.SHA512()))
        if isinstance(key, ec.EllipticCurvePrivateKey):
            pair = decode_dss_signature(key.sign(data, ec.ECDSA(_CURVE_HASHES[key.curve.name])))
            return _strings(algorithm, _strings(*(number.to_bytes(number.bit_length() // 8 + 1) for number in pair)))
        return _strings(algorithm, key.sign(data))


def _strings(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4) + part for part in parts)
