"""Gets the server's certificate from files, from the Secret that it keeps, or from a CA of its own."""

import logging
import threading
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from webhook.api.settings import CoreSettings
from webhook.errors import UserError, read_file
from webhook.server import polling
from webhook.tls import rotation
from webhook.tls.serving import LiveCertificate

if TYPE_CHECKING:
    from webhook.cluster.api import Client

log = logging.getLogger(__name__)


class CertificateSource:
    def __init__(self, settings: CoreSettings) -> None:
        server = settings.server
        if bool(server.tls_cert_file) != bool(server.tls_private_key_file):
            raise UserError("give both --tls-cert-file and --tls-private-key-file, or neither")
        self.served = LiveCertificate()
        self._settings = settings
        self._managed = settings.certificates.managed and not server.tls_cert_file
        self._pair: tuple[bytes, bytes] | None = None
        self._own_files: dict[str, bytes] = {}
        self._loading = threading.Lock()

    def start(self, client: "Client | None") -> None:
        polling.keep_fresh(self._refresh)
        if self._managed:
            if client is None:
                raise UserError("`certificates.managed` needs a cluster; set KUBECONFIG")
            from webhook.cluster.certificates import CertificateReconciler

            CertificateReconciler(client, self._settings, self._install).start()

    def _install(self, certificate: bytes, key: bytes) -> None:
        self._pair = certificate, key
        self._refresh()

    def _refresh(self) -> None:
        server = self._settings.server
        with self._loading:
            if server.tls_cert_file and server.tls_private_key_file:
                self._pair = read_file(server.tls_cert_file), read_file(server.tls_private_key_file)
            elif not self._managed and not rotation.usable_leaf(self._own_files, now := datetime.now(UTC)):
                self._own_files = rotation.advance({}, None, now, self._settings).files
                self._pair = self._own_files[rotation.CERTIFICATE], self._own_files[rotation.KEY]
                log.info("made a certificate of our own", extra={"ca": self._own_files[rotation.BUNDLE].decode()})
            client_ca = read_file(server.client_ca_file) if server.client_ca_file else None
            if self._pair and self.served.load(*self._pair, client_ca):
                log.info("loaded a certificate", extra={"expires": self.served.expires})
