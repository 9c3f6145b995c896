"""Where the server gets its certificate and its Context, and how both stay fresh."""

import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from webhook.api.configs import ConfigMap
from webhook.api.context import Context, Snapshots
from webhook.api.settings import Settings
from webhook.engine import pods
from webhook.errors import UserError
from webhook.features.cpu_pooler.grammar import KEY_PREFIX
from webhook.tls import rotation
from webhook.tls.serving import LiveCertificate

if TYPE_CHECKING:
    from webhook.cluster.cache import Cache

log = logging.getLogger(__name__)
_POLL_SECONDS = 1


class Supplies:
    def __init__(self, settings: Settings) -> None:
        server = settings.server
        if bool(server.tls_cert_file) != bool(server.tls_private_key_file):
            raise UserError("give both --tls-cert-file and --tls-private-key-file, or neither")
        self._settings = settings
        self._pair: tuple[bytes, bytes] | None = None
        self._own_files: dict[str, bytes] = {}
        self._loading = threading.Lock()
        self.cache: Cache | None = None
        self._managed = settings.certificates.managed and not server.tls_cert_file
        self.certificate = LiveCertificate()
        self.snapshots = Snapshots(Context(settings, live=True), pods.prepare)

    def start(self) -> None:
        """What is wrong now stops the server. What goes wrong later is logged, and the last good state stays."""
        settings = self._settings
        polled = [self._refresh_certificate, *([self._refresh_pools] if settings.cpu.pool_folder else [])]
        for refresh in polled:
            refresh()
        threading.Thread(target=_poll, args=[polled], name="files", daemon=True).start()
        nearby = os.environ.get("KUBECONFIG") or os.environ.get("KUBERNETES_SERVICE_HOST")
        if settings.server.cluster == "always" or (settings.server.cluster == "auto" and nearby):
            self._join_cluster()
        elif self._managed:
            raise UserError("`certificates.managed` needs a cluster; set KUBECONFIG")
        else:
            log.info("no cluster; judging each object by itself")

    def obstacle(self) -> str | None:
        if self.cache and not self.cache.synced:
            return "waiting for the first sync with the cluster"
        return None if self.certificate.expires else "waiting for a certificate"

    def cache_ages(self) -> dict[str, float]:
        return self.cache.ages() if self.cache else {}

    def _join_cluster(self) -> None:
        from webhook.cluster import api, cache, certificates, cleanup, publisher, watcher

        settings, client = self._settings, api.connect()
        self.cache = cache.Cache(client, self.snapshots, watcher.Watcher.start)
        if self._managed:
            certificates.CertificateReconciler(client, settings, self._install).start()
        if settings.gpu.publish_facts:
            publisher.FactsPublisher(client, self.snapshots, self.cache).start()
        if settings.recovery.enabled:
            cleanup.Cleaner(client, settings.recovery.grace_seconds, settings.exempt_namespaces).start()

    def _install(self, certificate: bytes, key: bytes) -> None:
        self._pair = certificate, key
        self._refresh_certificate()

    def _refresh_certificate(self) -> None:
        server = self._settings.server
        with self._loading:
            if server.tls_cert_file and server.tls_private_key_file:
                self._pair = _read(server.tls_cert_file), _read(server.tls_private_key_file)
            elif not self._managed and not rotation.usable_leaf(self._own_files, now := datetime.now(UTC)):
                self._own_files = rotation.advance({}, None, now, self._settings).files
                self._pair = self._own_files[rotation.CERTIFICATE], self._own_files[rotation.KEY]
                log.info("made a certificate of our own", extra={"ca": self._own_files[rotation.BUNDLE].decode()})
            client_ca = _read(server.client_ca_file) if server.client_ca_file else None
            if self._pair and self.certificate.load(*self._pair, client_ca):
                log.info("loaded a certificate", extra={"expires": self.certificate.expires})

    def _refresh_pools(self) -> None:
        paths = sorted(Path(self._settings.cpu.pool_folder or "").glob(f"{KEY_PREFIX}*"))
        pools = (ConfigMap({path.name: _read(str(path)).decode("utf-8-sig", "replace") for path in paths}),)
        if pools != self.snapshots.current.pool_maps:
            self.snapshots.update(lambda _: {"pool_maps": pools})
            log.info("loaded the pool files", extra={"files": len(paths)})


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as failure:
        raise UserError(f"cannot read {path}: {failure.strerror}") from None


def _poll(refreshers: list[Callable[[], None]]) -> None:
    """A mounted Secret changes by a swap of symbolic links, which polling sees more simply than inotify."""
    complaints: dict[Callable[[], None], str] = {}
    while True:
        time.sleep(_POLL_SECONDS)
        for refresh in refreshers:
            try:
                refresh()
                complaints.pop(refresh, None)
            except (UserError, OSError) as failure:
                if complaints.get(refresh) != str(failure):
                    log.warning("keeping what was loaded before", extra={"cause": str(failure)})
                complaints[refresh] = str(failure)
