"""A real `hwadmit serve`, as a process."""

import json
import socket
import ssl
import sys
from pathlib import Path

import httpx

from tools.harness.command import environment, hwadmit
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import HWADMIT


class Server:
    """With `certs`, it serves the certificate that it bootstraps into its folder."""

    def __init__(self, folder, settings=None, kubeconfig=None, certs=True, command=(HWADMIT, "serve"), **variables):
        folder.mkdir(exist_ok=True)
        self.folder, self.ca_file = folder, folder / "ca.crt"
        settings = settings or {}
        server = {"port": 0, "host": "127.0.0.1", "drain_seconds": 0}
        if certs:
            assert hwadmit("certs", "bootstrap", "--out", folder).returncode == 0
            server |= {"tls_cert_file": str(folder / "tls.crt"), "tls_private_key_file": str(folder / "tls.key")}
        (folder / "settings.json").write_text(json.dumps(settings | {"server": server | settings.get("server", {})}))
        env = environment(kubeconfig, HWADMIT_CONFIG=str(folder / "settings.json"), **variables)
        # Not measured: the signal that ends a review's time could land inside the tracer, while it holds its lock.
        env.pop("COVERAGE_PROCESS_START", None)
        (folder / "server.log").write_text("")
        self.daemon = Daemon(command, folder / "server.log", env=env, cwd=folder)
        self._clients = []

    def logged(self, message):
        lines = self.daemon.log.read_text().split("\n")[:-1]
        assert all(line.startswith("{") for line in lines), lines
        return [entry for entry in map(json.loads, lines) if entry["message"] == message]

    def port(self, name="port"):
        return eventually(lambda: self.logged("listening"), errors=())[-1][name]

    def url(self, name="port"):
        return f"{'http' if name == 'health_port' else 'https'}://127.0.0.1:{self.port(name)}"

    def trust(self):
        return ssl.create_default_context(cafile=self.ca_file)

    def client(self, name="port", verify=None):
        verify = self.trust() if verify is None else verify
        self._clients.append(httpx.Client(base_url=self.url(name), verify=verify, timeout=60, trust_env=False))
        return self._clients[-1]

    def workers(self):
        [template] = children_of(self.daemon.process.pid)
        return children_of(template)

    def await_ready(self):
        probe = self.client(verify=False)
        eventually(lambda: probe.get("/readyz").is_success, 60, (httpx.TransportError,))
        return self

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for client in self._clients:
            client.close()
        self.daemon.kill()
        if failure:
            print(self.daemon.log.read_text()[-5000:], file=sys.stderr)


def children_of(pid):
    return {int(each) for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()}


def calls(server):
    lines = server.client(verify=False).get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("hwadmit_requests_total"))


def connect(server):
    return server.trust().wrap_socket(
        socket.create_connection(("127.0.0.1", server.port()), 20), server_hostname="localhost"
    )
