"""Makes and reads certificates."""

import ipaddress
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

Certificate = x509.Certificate
Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

_BACKDATE = timedelta(hours=1)  # for clocks that disagree


class Pair(NamedTuple):
    certificate: Certificate
    key: Key

    def key_pem(self) -> bytes:
        encryption = serialization.NoEncryption()
        return self.key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


def pem(certificates: Iterable[Certificate]) -> bytes:
    return b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in certificates)


def read_certificates(data: bytes) -> list[Certificate]:
    try:
        return x509.load_pem_x509_certificates(data)
    except ValueError:
        return []


def read_pair(certificates: list[Certificate], key_pem: bytes) -> Pair | None:
    """Finds the certificate that the key belongs to, if any."""
    try:
        key = serialization.load_pem_private_key(key_pem, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    if not isinstance(key, Key):
        return None
    for certificate in certificates:
        if certificate.public_key() == key.public_key():
            return Pair(certificate, key)
    return None


def is_signed_by(certificate: Certificate, authorities: Iterable[Certificate]) -> bool:
    for authority in authorities:
        try:
            certificate.verify_directly_issued_by(authority)
        except (ValueError, TypeError, InvalidSignature):
            continue
        return True
    return False


def issued_at(certificate: Certificate) -> datetime:
    return certificate.not_valid_before_utc + _BACKDATE


def covers(certificate: Certificate, names: Iterable[str]) -> bool:
    try:
        present = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return False
    return set(map(_general_name, names)) <= set(present)


def new_authority(now: datetime, seconds: int) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    # Two CAs of one name in a bundle confuse some clients.
    name = _name(f"hwadmit CA {x509.random_serial_number() % 2**32:08x}")
    builder = _builder(name, name, key, now, now + timedelta(seconds=seconds), is_authority=True)
    return Pair(builder.sign(key, hashes.SHA256()), key)


def new_leaf(authority: Pair, names: list[str], now: datetime, seconds: int) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    until = min(now + timedelta(seconds=seconds), authority.certificate.not_valid_after_utc)
    builder = (
        _builder(_name("hwadmit"), authority.certificate.subject, key, now, until, is_authority=False)
        .add_extension(x509.SubjectAlternativeName(list(map(_general_name, names))), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
    )
    return Pair(builder.sign(authority.key, hashes.SHA256()), key)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: Key, now: datetime, until: datetime, is_authority: bool
) -> x509.CertificateBuilder:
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
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), now - _BACKDATE, until)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
