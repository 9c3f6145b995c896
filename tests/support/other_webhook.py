"""Somebody else's mutating webhook, which the API server calls after ours for pods labelled `mesh`."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.harness import manifests as m
from tools.harness.command import hwadmit


@contextmanager
def other_webhook(api, folder, patch_for):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["content-length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(patch_for(request["object"])).encode()).decode()
            review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    hwadmit("certs", "bootstrap", "--out", folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        bundle = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
        hook = {
            "name": "mesh.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": bundle},
            "objectSelector": {"matchExpressions": [{"key": "mesh", "operator": "Exists"}]},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        }
        kind = "MutatingWebhookConfiguration"
        try:
            api.apply([m.thing(kind, "mesh", "admissionregistration.k8s.io/v1", webhooks=[hook])])
            yield
        finally:
            server.shutdown()
            api.kubectl("delete", kind, "mesh")
