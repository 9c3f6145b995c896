"""A real etcd and kube-apiserver, on loopback."""

import json
import os
import secrets
import ssl
import subprocess

import httpx
import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tools.harness.processes import Daemon, eventually, free_port
from tools.harness.programs import program

LOOPBACK = ("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none")
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "namespaces": ["audited"], "verbs": ["create"]}],
}


class ApiServer:
    def __init__(self, folder, port=None, flags=LOOPBACK, host="127.0.0.1", own_certificate=False):
        """`host` is a name in its certificate. An `own_certificate` is ca.crt, tls.crt and tls.key in `folder`."""
        self.folder, port = folder, port or free_port()
        self.url = f"https://{host}:{port}"
        self._token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        (folder / "sa.key").write_bytes(_service_account_key())
        (folder / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        self.ca_file = folder / ("ca.crt" if own_certificate else "certs/apiserver.crt")
        self.kubeconfig = self.write_kubeconfig("admin", self._token)
        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.etcd_url = store
        etcd = f"--data-dir etcd --listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peer}"
        self.etcd = Daemon([program("etcd"), *etcd.split()], folder / "etcd.log", cwd=folder)
        options = f"""
            --etcd-servers {store} --cert-dir certs --secure-port {port} --service-cluster-ip-range 10.96.0.0/24
            --token-auth-file tokens.csv --authorization-mode RBAC --service-account-key-file sa.key
            --service-account-signing-key-file sa.key --service-account-issuer https://kubernetes.default.svc
            --feature-gates MutatingAdmissionPolicy=true,SizeBasedListCostEstimate=false --allow-privileged
            --runtime-config admissionregistration.k8s.io/v1beta1=true
            --audit-policy-file audit-policy.json --audit-log-path audit.log
        """
        options += "--tls-cert-file tls.crt --tls-private-key-file tls.key" if own_certificate else ""
        command = [program("kube-apiserver"), *options.split(), *flags]
        self.daemon = Daemon(command, folder / "apiserver.log", cwd=folder)
        self.http = None
        try:
            self.await_ready()
        except BaseException:
            self.close()
            raise

    def await_ready(self):
        def ready():
            assert self.daemon.process.poll() is None, self.daemon.log.read_text()[-2000:]
            trust = ssl.create_default_context(cafile=self.ca_file)
            trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
            self.http = self.http or httpx.Client(
                base_url=self.url,
                verify=trust,
                headers={"Authorization": f"Bearer {self._token}"},
                timeout=40,
                trust_env=False,
            )
            return self.http.get("/readyz").is_success and self.http.get("/api/v1/namespaces/default").is_success

        eventually(ready, 90, (OSError, httpx.TransportError))

    def restart(self):
        self.daemon.kill()
        self.daemon.start()
        self.await_ready()

    def close(self):
        if self.http:
            self.http.close()
        self.daemon.kill()
        self.etcd.kill()

    def write_kubeconfig(self, name, token):
        path = self.folder / f"{name}.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.ca_file)}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def kubeconfig_of(self, namespace, account):
        return self.write_kubeconfig(account, self.kubectl("-n", namespace, "create", "token", account).stdout)

    def run(self, name, *arguments, text=None, check=True):
        environment = os.environ | {"KUBECONFIG": str(self.kubeconfig), "HOME": str(self.folder)}
        command = [program(name), *map(str, arguments)]
        result = subprocess.run(command, input=text, capture_output=True, text=True, env=environment, timeout=300)
        assert not check or result.returncode == 0, result.stderr
        return result

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", *arguments, **options)

    def apply(self, manifests, *arguments, check=True):
        text = manifests if isinstance(manifests, str) else yaml.safe_dump_all(manifests)
        return self.kubectl("apply", "-f", "-", *arguments, text=text, check=check)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments).stdout)

    def patch(self, path, change):
        response = self.http.patch(path, json=change, headers={"Content-Type": "application/merge-patch+json"})
        assert response.is_success, response.text
        return response.json()

    def create(self, path, raw):
        """With its status, which no controller is here to write."""
        response = self.http.post(path, json=raw)
        assert response.is_success, response.text
        name = response.json()["metadata"]["name"]
        return self.patch(f"{path}/{name}/status", {"status": raw["status"]}) if "status" in raw else response.json()

    def audit_events(self):
        """Of creations in the namespace `audited`."""
        return [json.loads(line) for line in (self.folder / "audit.log").read_text().splitlines()]

    def namespace(self, name, level=None):
        labels = {"pod-security.kubernetes.io/enforce": level} if level else {}
        self.http.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}})
        self.http.post(f"/api/v1/namespaces/{name}/serviceaccounts", json={"metadata": {"name": "default"}})
        return name

    def define(self, group, kind, plural, scope="Namespaced", version="v1"):
        """A CRD that accepts any fields."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [
            {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        ]
        spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        approval = {"api-approved.kubernetes.io": "unapproved, for a test"}  # a group under k8s.io needs one
        self.http.post(path, json={"metadata": {"name": f"{plural}.{group}", "annotations": approval}, "spec": spec})
        eventually(lambda: self.http.get(f"/apis/{group}/{version}/{plural}").is_success)


def _service_account_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
