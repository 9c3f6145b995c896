"""Holds the certificate that listeners present, which can be replaced while they run."""

import ssl
import tempfile
from datetime import UTC, datetime

from webhook.errors import UserError
from webhook.tls import issuing


class LiveCertificate:
    """Serves the newest good pair.

    Loading a bad pair into a context in use breaks it, so each pair gets new contexts, chosen at the handshake.
    """

    def __init__(self) -> None:
        self.expires: datetime | None = None
        self._loaded: tuple[bytes, bytes, bytes | None] | None = None
        self._contexts: dict[bool, ssl.SSLContext] = {}

    def load(self, certificate: bytes, key: bytes, client_ca: bytes | None) -> bool:
        """Loads a pair, and returns whether anything changed. A bad pair raises UserError, and the one in use stays."""
        if self._loaded == (certificate, key, client_ca):
            return False
        chain = issuing.read_certificates(certificate)
        if not chain:
            raise UserError("the certificate is not valid PEM")
        expires = chain[0].not_valid_after_utc
        if self.expires and expires <= datetime.now(UTC) < self.expires:
            raise UserError("the certificate has expired")
        contexts = {False: _new_context(False), True: _new_context(True)}
        try:
            with tempfile.NamedTemporaryFile() as both:  # the ssl module loads keys from files only
                both.write(certificate + b"\n" + key)
                both.flush()
                for context in contexts.values():
                    context.load_cert_chain(both.name, password=b"")
        except ssl.SSLError:
            raise UserError("the private key is damaged, encrypted, or not that of the certificate") from None
        if client_ca is not None:
            if not (authorities := issuing.read_certificates(client_ca)):
                raise UserError("the client CA is not valid PEM")
            contexts[True].load_verify_locations(cadata=issuing.pem(authorities).decode())
        self._contexts, self._loaded, self.expires = contexts, (certificate, key, client_ca), expires
        return True

    def listener_context(self, verify_clients: bool) -> ssl.SSLContext:
        def choose(connection: ssl.SSLObject | ssl.SSLSocket, _name: str | None, _context: object) -> None:
            if self._contexts:
                connection.context = self._contexts[verify_clients]

        context = _new_context(verify_clients)
        context.sni_callback = choose
        return context


def _new_context(verify_clients: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED if verify_clients else ssl.CERT_NONE
    return context
