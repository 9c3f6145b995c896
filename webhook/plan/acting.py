"""Makes the reads and writes that steps consist of, and waits."""

import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from webhook.cluster.api import Client
from webhook.cluster.lease import Lease
from webhook.cluster.reader import ApiError
from webhook.errors import UserError
from webhook.fields import Json, mapping_at, text_at
from webhook.kube.metadata import name_of
from webhook.model.usage import namespace_of
from webhook.plan.edits import Edit
from webhook.text import shorten

_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.3, 3
_ATTEMPTS = 20  # at a Node that others keep writing
_ABSENT, _CONFLICT, _TOO_MANY = 404, 409, 429
_THE_SERVERS_OWN = ("resourceVersion", "uid", "creationTimestamp", "generation", "managedFields")


class Stop(Exception):
    """The run cannot go on, for the reason in the message."""


class Progress(NamedTuple):
    line: Callable[[str], None]
    status: Callable[[str], None]  # what is being waited for


class Cluster:
    def __init__(
        self, client: Client, lease: Lease, kubectl_flags: Sequence[str], timeout: int, progress: Progress
    ) -> None:
        self.client, self.progress = client, progress
        self._lease, self._kubectl_flags, self._timeout = lease, kubectl_flags, timeout

    def node(self, name: str) -> Json:
        return self.client.call("GET", f"/api/v1/nodes/{name}")

    def pods_on(self, node: str) -> list[Json]:
        return list(self.client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={node}"}))

    def change_node(self, name: str, patch_for: Callable[[Json], Json]) -> None:
        """Patches a Node only if it is still as the patch found it."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            node = self.node(name)
            patch = patch_for(node)
            patch["metadata"] = patch.get("metadata", {}) | {"resourceVersion": node["metadata"]["resourceVersion"]}
            try:
                self._write("PATCH", f"/api/v1/nodes/{name}", patch)
            except ApiError as failure:
                if failure.status != _CONFLICT or not attempts_left:
                    raise
            else:
                return

    def evict(self, pod: Json) -> str | None:
        """Asks the Eviction API, and returns its refusal if that may pass."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
        try:
            self._write("POST", f"{_path_of(pod)}/eviction", body | {"deleteOptions": _only(pod)})
        except ApiError as failure:
            if failure.status == _TOO_MANY:
                return str(failure)
            if failure.status not in (_ABSENT, _CONFLICT):
                raise
        return None

    def delete(self, pod: Json) -> None:
        """Restarts an operand. No user's pod is ever deleted."""
        try:
            self._write("DELETE", _path_of(pod), _only(pod))
        except ApiError as failure:
            if failure.status not in (_ABSENT, _CONFLICT):
                raise

    def apply(self, edits: Sequence[Edit]) -> None:
        """Has kubectl write the objects, so that its next `apply` finds them as it would have left them."""
        self._lease.confirm()
        manifests = msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": list(map(_manifest, edits))})
        command = [kubectl(), *self._kubectl_flags, f"--request-timeout={self._timeout}s", "apply", "-f", "-"]
        result = subprocess.run(command, input=manifests, capture_output=True, check=False)
        said = result.stderr.decode(errors="replace").strip()
        if result.returncode:
            raise Stop(f"kubectl apply failed: {shorten(said, 2000)}")
        for line in said.splitlines():
            self.progress.line(line)

    def wait(self, awaited: Callable[[], str | None], timeout: int | None = None) -> None:
        """Asks what is still awaited until that is nothing. The API server may be away meanwhile."""
        began, seconds = time.monotonic(), min(timeout or self._timeout, self._timeout)
        while True:
            try:
                what = awaited()
            except ApiError as failure:
                if 0 < failure.status < 500:
                    raise
                what = f"the API server: {failure}"
            if not what:
                return
            if (waited := time.monotonic() - began) > seconds:
                raise Stop(f"after {seconds} s it is still waiting for {what}")
            self.progress.status(f"waiting for {what}")
            time.sleep(min(_POLL_SECONDS + waited / 20, _SLOWEST_POLL_SECONDS))

    def _write(self, method: str, path: str, body: Json) -> None:
        self._lease.confirm()
        self.client.call(method, path, body)


def kubectl() -> str:
    if program := shutil.which("kubectl"):
        return program
    raise UserError("applying objects other than Nodes takes kubectl, which is not on the PATH")


def _path_of(pod: Json) -> str:
    return f"/api/v1/namespaces/{namespace_of(pod)}/pods/{name_of(pod)}"


def _only(pod: Json) -> Json:
    """Spares a successor that has the same name."""
    return {"preconditions": {"uid": text_at(pod, "metadata", "uid")}}


def _manifest(edit: Edit) -> Json:
    """Gives the object as its file has it, less what an export from a cluster would bring along."""
    raw, name = edit.subject.raw, name_of(edit.old or edit.subject.raw)
    metadata = {key: value for key, value in mapping_at(raw, "metadata").items() if key not in _THE_SERVERS_OWN} | {
        "name": name
    }
    metadata |= {"namespace": edit.subject.namespace} if edit.subject.namespace else {}
    return {key: value for key, value in raw.items() if key != "status"} | {"metadata": metadata}
