"""One real API server for many test modules, each of which finds it as it was when it started."""

import shutil
import time
from base64 import b64decode, b64encode

import httpx

from tools.harness.apiserver import ApiServer
from tools.harness.processes import eventually

_ALL_KEYS = {"key": b64encode(b"/registry/").decode(), "range_end": b64encode(b"/registry0").decode()}
_OWN_LEASES = ("/registry/leases/kube-system/apiserver-", "/registry/masterleases/", "/registry/peerserverleases/")
_SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_MOST_OPERATIONS = 128  # in one transaction: etcd's --max-txn-ops
# Nothing shows when admission has seen a deletion. Its informers follow at once, and it compiles policies every second.
_INFORMER_SECONDS, _POLICY_SECONDS = 0.3, 2


class SharedApiServer(ApiServer):
    def __init__(self, folder):
        super().__init__(folder)
        self._store = httpx.Client(base_url=f"{self.etcd_url}/v3/kv", timeout=40, trust_env=False)
        try:
            eventually(lambda: all(self.http.get(f"/api/v1/namespaces/{n}").is_success for n in _SYSTEM_NAMESPACES))
            pairs = self._pairs(keys_only=False)
            self._first_values = {pair["key"]: pair["value"] for pair in pairs}
            self._revisions = {pair["key"]: pair["mod_revision"] for pair in pairs}
            self._first_groups = self._groups()
        except BaseException:
            self.close()
            raise
        self._is_used = False

    def close(self):
        if store := getattr(self, "_store", None):
            store.close()
        super().close()

    def lend(self):
        """Returns the server, with nothing left of those who had it before."""
        if self._is_used:
            self._reset()
        self._is_used = True
        return self

    def _reset(self):
        """Works in etcd, since finalizers and namespaces would wait for controllers that do not run here."""
        is_down = self.daemon.process.poll() is not None
        # Some tests demand that this counter has never moved, and only a restart clears it.
        if is_down or "match_condition_evaluation_errors_total{" in self.http.get("/metrics").text:
            self.restart()
        revisions = {pair["key"]: pair["mod_revision"] for pair in self._pairs()}
        added = sorted(revisions.keys() - self._first_values.keys())
        changed = {
            key: value for key, value in self._first_values.items() if revisions.get(key) != self._revisions[key]
        }
        operations = [{"request_delete_range": {"key": key}} for key in added]
        operations += [{"request_put": {"key": key, "value": value}} for key, value in changed.items()]
        for start in range(0, len(operations), _MOST_OPERATIONS):
            self._store.post("/txn", json={"success": operations[start : start + _MOST_OPERATIONS]}).raise_for_status()
        self._revisions |= {pair["key"]: pair["mod_revision"] for pair in self._pairs()}
        shutil.rmtree(self.folder / ".kube", ignore_errors=True)  # kubectl's cache of the served kinds
        time.sleep(_POLICY_SECONDS if any(b"admissionpolic" in b64decode(key) for key in added) else _INFORMER_SECONDS)
        eventually(lambda: self._groups() == self._first_groups)

    def _pairs(self, keys_only=True):
        """Lists what etcd holds, in base64. The values that a test leaves may be more than one answer takes."""
        pairs = self._store.post("/range", json=_ALL_KEYS | {"keys_only": keys_only}).raise_for_status().json()["kvs"]
        return [pair for pair in pairs if not b64decode(pair["key"]).decode().startswith(_OWN_LEASES)]

    def _groups(self):
        return {group["name"] for group in self.http.get("/apis").json()["groups"]}
