"""The private authority that signs every certificate."""

import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..errors import ConfigError
from ..files import read_bytes, write_atomically
from .access import common_name
from .certificate import Holder, settings_for
from .spec import Address

FILE = "authority.pem"
PEM = serialization.Encoding.PEM
# A board with no battery for its clock wakes long ago, and must still accept a certificate.
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Authority:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @classmethod
    def open(cls, folder: Path) -> "Authority":
        """The folder's, which is made on first use."""
        path = folder / FILE
        if not path.exists():
            key, name = ec.generate_private_key(ec.SECP256R1()), _name("zenrig authority", "zenrig")
            draft = _draft(name, name, key, LATEST).add_extension(x509.BasicConstraints(True, 0), True)
            _write_secret(path, draft.sign(key, hashes.SHA256()).public_bytes(PEM) + _pem(key))
        content = read_bytes(path, 2**16)
        try:
            key = serialization.load_pem_private_key(content, None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(key, x509.load_pem_x509_certificate(content))
        except (ValueError, TypeError):
            pass
        raise ConfigError(f"{path}: damaged; restore it, or remove its folder and make all certificates anew")

    def issue(self, holder: Holder, path: Path) -> None:
        """Only the one that listens can pose as a server, and only at its address."""
        key, address = ec.generate_private_key(ec.SECP256R1()), Address.parse(holder.address)
        role = "router" if holder.role == "router" else common_name(holder.robots[0], holder.role)
        draft = _draft(_name(role, holder.name), self.certificate.subject, key, holder.expires)
        usage = ExtendedKeyUsageOID.SERVER_AUTH if holder.listens else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = draft.add_extension(x509.ExtendedKeyUsage([usage]), False)
        draft = draft.add_extension(x509.BasicConstraints(False, None), True)
        if holder.listens:
            name = x509.IPAddress(address.ip) if address.ip else x509.DNSName(address.machine)
            draft = draft.add_extension(x509.SubjectAlternativeName([name]), False)
        signed = draft.sign(self.key, hashes.SHA256()).public_bytes(PEM)
        settings = settings_for(holder, self.certificate.public_bytes(PEM), signed, _pem(key))
        _write_secret(path, json.dumps(settings, indent=1).encode())


def _name(common: str, unit: str) -> x509.Name:
    parts = {NameOID.ORGANIZATIONAL_UNIT_NAME: unit, NameOID.COMMON_NAME: common}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts.items()])


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, expires: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(EARLIEST)
        .not_valid_after(expires)
    )


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _write_secret(path: Path, content: bytes) -> None:
    mask = os.umask(0o077)  # so that not even a draft is open to others
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            path.chmod(0o600)
        write_atomically(path, content)
    finally:
        os.umask(mask)
