"""Models the life of the CA and the serving certificate, as a pure function of what is stored and the time.

A CA rotates in three steps, an overlap apart: trust old and new; serve from the new; drop the old.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from webhook.api.settings import CoreSettings
from webhook.tls import issuing
from webhook.tls.issuing import Certificate, Pair

BUNDLE, CA_KEY, CERTIFICATE, KEY = FILES = "ca.crt", "ca.key", "tls.crt", "tls.key"


@dataclass
class Step:
    files: dict[str, bytes]
    changes: list[str] = field(default_factory=list)
    new_authority: bool = False


def service_names(settings: CoreSettings) -> list[str]:
    service = f"{settings.certificates.service}.{settings.namespace}.svc"
    # Loopback is for `kubectl port-forward`, and for running outside a cluster.
    names = [service, f"{service}.cluster.local", "localhost", "127.0.0.1", "::1", *settings.certificates.extra_names]
    return list(dict.fromkeys(names))


def usable_leaf(files: Mapping[str, bytes], now: datetime) -> Pair | None:
    """Returns the serving pair, if a client that trusts the bundle would accept it."""
    leaf = issuing.read_pair(issuing.read_certificates(files.get(CERTIFICATE, b""))[:1], files.get(KEY, b""))
    is_good = leaf and now < leaf.certificate.not_valid_after_utc
    return leaf if leaf and is_good and issuing.is_signed_by(leaf.certificate, _trusted(files, now)) else None


def authority(files: Mapping[str, bytes], now: datetime) -> Pair | None:
    return issuing.read_pair(_trusted(files, now), files.get(CA_KEY, b""))


def advance(
    files: Mapping[str, bytes],
    trusted_since: datetime | None,
    now: datetime,
    settings: CoreSettings,
    rotate: bool = False,
) -> Step:
    """Takes the next step in the certificates' life.

    `trusted_since` is when clients got the newest CA, or None if they may not have it yet.
    """
    wanted = settings.certificates
    overlap = timedelta(seconds=wanted.overlap_seconds)
    step = Step(dict(files))
    trusted, signer, leaf = _trusted(files, now), authority(files, now), usable_leaf(files, now)
    if signer is None or rotate or _is_due(signer.certificate, now):
        signer, trusted_since = issuing.new_authority(now, wanted.ca_lifetime_seconds), None
        trusted.append(signer.certificate)
        step.files[CA_KEY] = signer.key_pem()
        step.new_authority = True
        step.changes.append("made a new CA")
    names = service_names(settings)
    from_signer = leaf is not None and issuing.is_signed_by(leaf.certificate, [signer.certificate])
    if leaf is None:
        renew = True
    elif from_signer:
        too_long = leaf.certificate.not_valid_after_utc - now > timedelta(seconds=wanted.lifetime_seconds + 3600)
        renew = _is_due(leaf.certificate, now) or too_long or not issuing.covers(leaf.certificate, names)
    else:
        renew = trusted_since is not None and now >= trusted_since + overlap
    if renew:
        leaf = issuing.new_leaf(signer, names, now, wanted.lifetime_seconds)
        step.files |= {CERTIFICATE: issuing.pem([leaf.certificate]), KEY: leaf.key_pem()}
        step.changes.append("issued a serving certificate")
    elif leaf and from_signer and len(trusted) > 1 and now >= issuing.issued_at(leaf.certificate) + overlap:
        trusted = [signer.certificate]
        step.changes.append("dropped the old CA")
    step.files[BUNDLE] = issuing.pem(trusted)
    return step


def _trusted(files: Mapping[str, bytes], now: datetime) -> list[Certificate]:
    bundle = issuing.read_certificates(files.get(BUNDLE, b""))
    return [certificate for certificate in bundle if now < certificate.not_valid_after_utc]


def _is_due(certificate: Certificate, now: datetime) -> bool:
    end = certificate.not_valid_after_utc
    return now >= end - (end - issuing.issued_at(certificate)) / 3
