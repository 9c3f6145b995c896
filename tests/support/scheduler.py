"""Asks the real kube-scheduler which nodes could take each pending pod, and lets it bind none."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tools.harness.processes import Daemon, eventually
from tools.harness.programs import program


class _Extender(BaseHTTPRequestHandler):
    """The scheduler sends an extender the nodes that passed all of its filters. This one notes and refuses them."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.feasible[asked["Pod"]["metadata"]["name"]] = set(asked["NodeNames"])
        answer = {"NodeNames": [], "FailedAndUnresolvableNodes": dict.fromkeys(asked["NodeNames"], "noted")}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def feasible_nodes(api):
    """Starts a scheduler after the objects exist, so that it knows them all before it tries a pod."""
    with HTTPServer(("127.0.0.1", 0), _Extender) as extender:
        extender.feasible = {}
        url = f"http://127.0.0.1:{extender.server_port}"
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(api.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "percentageOfNodesToScore": 100,
            "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}],
        }
        (path := api.folder / "scheduler.json").write_text(json.dumps(config))
        threading.Thread(target=extender.serve_forever, daemon=True).start()
        command = [program("kube-scheduler"), f"--config={path}", "--secure-port=0"]
        scheduler = Daemon(command, api.folder / "scheduler.log")
        try:
            tried = eventually(lambda: _tried(api), 180)
        finally:
            scheduler.kill()
            extender.shutdown()
    return {name: extender.feasible.get(name, set()) for name in tried}


def _tried(api):
    pending = api.http.get("/api/v1/pods?fieldSelector=spec.nodeName=").json()["items"]
    reasons = {pod["metadata"]["name"]: pod["status"].get("conditions", [{}])[0].get("reason") for pod in pending}
    return set(reasons.values()) == {"Unschedulable"} and list(reasons)
