"""Takes snapshots of a real API server, and compares what commands say of both."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.engine import contexts, overlay
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.snapshot.trimming import Trimmer


def take(kubeconfig, folder, *flags):
    file = folder / "snapshot.json"
    result = hwadmit("snapshot", "-o", file, *flags, kubeconfig=kubeconfig)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return file


def answer(*arguments, kubeconfig=None):
    """Gives the exit status, and the report or else the error."""
    result = hwadmit(*arguments, "--format", "json", kubeconfig=kubeconfig)
    return result.returncode, json.loads(result.stdout) if result.stdout else result.stderr.splitlines()[-1]


def both_answers(kubeconfig, file, command, *arguments):
    flags = ["--cluster"] * (command in ("check", "plan"))
    return answer(command, *arguments, *flags, kubeconfig=kubeconfig), answer(command, *arguments, "--context", file)


def same_answer(kubeconfig, file, command, *arguments):
    live, offline = both_answers(kubeconfig, file, command, *arguments)
    assert offline == live
    return live[1]


def trimmer_for(objects, **settings):
    context = contexts.for_files(Settings.model_validate(settings))
    return Trimmer(overlay.laid_over(context, map(KubeObject, objects)))


def tenant(api, namespace):
    """Gives the kubeconfig of an account with the `edit` role, whose rules no controller is here to gather."""
    parts = api.get("clusterroles", *(f"system:aggregate-to-{name}" for name in ("edit", "view")))["items"]
    api.patch(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/edit",
        {"rules": [rule for part in parts for rule in part["rules"]]},
    )
    api.apply([m.thing("ServiceAccount", "tenant", namespace=namespace)])
    binding = "rolebinding", "tenant", "--clusterrole=edit", f"--serviceaccount={namespace}:tenant"
    api.kubectl("-n", namespace, "create", *binding)
    return api.kubeconfig_of(namespace, "tenant")


def event(about, reason, message, name):
    metadata = about["metadata"]
    involved = {"kind": about["kind"]} | {key: metadata[key] for key in ("namespace", "name", "uid")}
    fields = {"type": "Warning", "reason": reason, "message": message, "involvedObject": involved}
    return m.thing("Event", name, namespace=metadata["namespace"], lastTimestamp="2020-01-01T00:00:00Z", **fields)


@contextmanager
def kubelet(api, logs):
    """Serves each pod's log on loopback, and gives the part of a Node's status that leads there."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(logs.get(self.path.split("/")[3], "").encode())

        def log_message(self, *_):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(api.ca_file, api.ca_file.with_suffix(".key"))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
            }
        finally:
            server.shutdown()
