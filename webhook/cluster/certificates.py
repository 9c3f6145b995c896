"""Keeps the certificate Secret and the webhooks' `caBundle` right. Every replica does; versions settle their races."""

import logging
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import UTC, datetime

from webhook.api.settings import CoreSettings
from webhook.cluster import api
from webhook.cluster.reader import ApiError, named
from webhook.cluster.watcher import Watcher
from webhook.errors import UserError
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.tls import rotation

FORMAT_ANNOTATION, FORMAT = "hwadmit.io/format", "1"
TRUSTED_SINCE = "hwadmit.io/ca-trusted-since"

log = logging.getLogger(__name__)
_ATTEMPTS = 10
_LONGEST_PAUSE = 60


def secret_path(settings: CoreSettings) -> str:
    return f"/api/v1/namespaces/{settings.namespace}/secrets/{settings.certificates.secret}"


def files_of(secret: Json | None) -> dict[str, bytes]:
    return {name: b64decode(value or "") for name, value in mapping_at(secret, "data").items()}


class CertificateReconciler:
    def __init__(self, client: api.Client, settings: CoreSettings, install: Callable[[bytes, bytes], None]) -> None:
        self._client, self._settings, self._install = client, settings, install
        self._last_good: dict[str, bytes] = {}
        self.registered = False

    def start(self) -> None:
        changed = threading.Event()
        certificates = self._settings.certificates
        watched = dict.fromkeys(api.WEBHOOK_CONFIGURATIONS, certificates.webhook_configuration)
        watched[secret_path(self._settings).rpartition("/")[0]] = certificates.secret
        for path, name in watched.items():
            Watcher(self._client, path, _version, lambda *_: changed.set(), named(name)).start()
        threading.Thread(target=self._run, args=[changed], name="certificates", daemon=True).start()

    def _run(self, changed: threading.Event) -> None:
        certificates = self._settings.certificates
        interval = min(_LONGEST_PAUSE, certificates.lifetime_seconds / 24, max(1, certificates.overlap_seconds / 4))
        while True:
            changed.clear()
            pause = 1.0
            try:
                for change in self.reconcile():
                    log.info("certificates changed", extra={"change": change})
                pause = interval
            except UserError as failure:
                log.warning("cannot keep the certificates", extra={"cause": str(failure)})
            except Exception:
                log.exception("cannot keep the certificates")
            changed.wait(pause)

    def reconcile(self, rotate: bool = False) -> list[str]:
        changes: list[str] = []
        for _ in range(_ATTEMPTS):
            try:
                self._attempt(changes, rotate and not changes)
            except ApiError as failure:
                if failure.status != 409:  # another replica was faster, so look again
                    raise
            else:
                return changes
        raise UserError("something else keeps changing the Secret or the webhook configurations")

    def _attempt(self, changes: list[str], rotate: bool) -> None:
        # Read before the Secret: then a bundle from a stale Secret always meets a newer version, and is refused.
        name = self._settings.certificates.webhook_configuration
        found = {f"{path}/{name}": self._client.find(f"{path}/{name}") for path in api.WEBHOOK_CONFIGURATIONS}
        configurations = {path: raw for path, raw in found.items() if raw}
        self.registered = bool(configurations)
        secret = self._advance(self._client.find(secret_path(self._settings)), changes, rotate)
        files = self._last_good = files_of(secret)
        try:
            for path, configuration in configurations.items():
                self._publish(path, configuration, files[rotation.BUNDLE], changes)
        finally:  # an overlap has passed before any leaf from a new CA, unless no good leaf was left
            self._install(files[rotation.CERTIFICATE], files[rotation.KEY])
        annotations = secret["metadata"].setdefault("annotations", {})
        if TRUSTED_SINCE not in annotations:
            annotations[TRUSTED_SINCE] = datetime.now(UTC).isoformat()
            self._client.call("PUT", secret_path(self._settings), secret)

    def _advance(self, secret: Json | None, changes: list[str], rotate: bool) -> Json:
        now = datetime.now(UTC)
        metadata = mapping_at(secret, "metadata") or {"name": self._settings.certificates.secret}
        annotations = metadata.setdefault("annotations", {})
        _refuse_foreign(metadata)
        files = stored = files_of(secret)
        own_changes = []
        if not rotation.usable_leaf(stored, now) and rotation.usable_leaf(self._last_good, now):
            files, own_changes = self._last_good, ["restored the last good certificates"]
        step = rotation.advance(files, _time(annotations.get(TRUSTED_SINCE)), now, self._settings, rotate)
        if secret and step.files == stored:
            return secret
        if step.new_authority:
            annotations.pop(TRUSTED_SINCE, None)
        annotations[FORMAT_ANNOTATION] = FORMAT
        metadata.setdefault("labels", {}).setdefault("app.kubernetes.io/name", "hwadmit")
        data = {name: b64encode(value).decode() for name, value in step.files.items()}
        body = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", **(secret or {})}
        body |= {"metadata": metadata, "data": data}
        path = secret_path(self._settings)
        written = (
            self._client.call("PUT", path, body) if secret else self._client.call("POST", path.rpartition("/")[0], body)
        )
        changes += own_changes + step.changes
        return written

    def _publish(self, path: str, configuration: Json, bundle: bytes, changes: list[str]) -> None:
        """Writes `caBundle` and nothing else, since some clouds edit these objects too."""
        wanted = {"caBundle": b64encode(bundle).decode()}
        hooks = mappings_at(configuration, "webhooks")
        stale = [hook["name"] for hook in hooks if text_at(hook, "clientConfig", "caBundle") != wanted["caBundle"]]
        if stale:
            patch = {
                "metadata": {"resourceVersion": _version(configuration)},
                "$setElementOrder/webhooks": [{"name": hook["name"]} for hook in hooks],
                "webhooks": [{"name": name, "clientConfig": wanted} for name in stale],
            }
            self._client.call("PATCH", path, patch, {"fieldManager": "hwadmit"})
            changes.append(f"wrote the caBundle of the {configuration['kind']}")


def _version(raw: Json) -> str:
    return text_at(raw, "metadata", "resourceVersion")


def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text).astimezone(UTC)
    except ValueError:
        return datetime.fromtimestamp(0, UTC)  # it was written, so the bundle was published


def _refuse_foreign(metadata: Json) -> None:
    annotations = metadata["annotations"]
    if "cert-manager.io/certificate-name" in annotations:
        raise UserError(f"the Secret {metadata['name']} belongs to cert-manager; name another, or delete it")
    if annotations.get(FORMAT_ANNOTATION, FORMAT) != FORMAT:
        raise UserError(f"the Secret {metadata['name']} was written by a newer hwadmit")


def bootstrap(client: api.Client, settings: CoreSettings, rotate: bool) -> list[str]:
    reconciler = CertificateReconciler(client, settings, lambda _certificate, _key: None)
    changes = reconciler.reconcile(rotate)
    if not reconciler.registered:
        name = settings.certificates.webhook_configuration
        changes.append(f"found no webhook configuration named {name}; run this again once it exists")
    return changes


def published_bundle(client: api.Client, settings: CoreSettings) -> str:
    """Reads the CA bundle from the webhook configuration, which takes no right to read Secrets."""
    name = settings.certificates.webhook_configuration
    for hook in mappings_at(client.call("GET", f"{api.WEBHOOK_CONFIGURATIONS[0]}/{name}"), "webhooks"):
        if bundle := text_at(hook, "clientConfig", "caBundle"):
            return b64decode(bundle).decode(errors="replace")
    raise UserError(f"the webhook configuration {name} has no caBundle yet; is the server running?")
