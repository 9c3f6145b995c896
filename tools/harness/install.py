"""The shipped manifests on a bare API server, with the webhook running beside it."""

import re
from contextlib import contextmanager

import yaml

from tools.harness import manifests
from tools.harness.processes import eventually, free_port
from tools.harness.programs import ROOT
from tools.harness.server import Server
from webhook.engine.objects import KubeObject

WEBHOOK_KINDS = "mutatingwebhookconfiguration,validatingwebhookconfiguration"
APPLY = {"Content-Type": "application/apply-patch+yaml"}
UNJUDGED = {"Impersonate-User": "system:node:setup", "Impersonate-Group": "system:masters"}


def rendered(api, values=None, root=ROOT, live=False):
    """`live` lets Helm see which kinds the cluster serves, as in an install."""
    if values is None:
        text = (root / "manifests/install.yaml").read_text()
    else:
        arguments = ["hwadmit", root / "manifests/chart", "-n", "hwadmit", "-f", "-"]
        arguments += ["--dry-run=server" if live else "--kube-version=1.34.3"]
        text = api.run("helm", "template", *arguments, text=yaml.safe_dump(values)).stdout
    return list(filter(None, yaml.safe_load_all(text)))


def register(api, port, values=None, root=ROOT, live=False):
    """Applies the manifests with only the webhooks' address changed. Returns the server's settings."""
    documents = rendered(api, values, root, live)
    for hook in (hook for document in documents for hook in document.get("webhooks", [])):
        hook["clientConfig"] = {"url": f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}"}
    for namespace in ("hwadmit", "default", "kube-system", "gpu-operator"):
        api.namespace(namespace)
    api.apply(documents)
    settings = yaml.safe_load(next(each for each in documents if each["kind"] == "ConfigMap")["data"]["settings.yaml"])
    return settings | {"server": {"port": port, "cluster": "always", "events": writes_events(documents)}}


def writes_events(documents):
    [deployment] = (each for each in documents if each["kind"] == "Deployment")
    variables = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
    return {"name": "HWADMIT_SERVER__EVENTS", "value": "true"} in variables


def start(api, folder, settings):
    """With the shipped service account's rights, and the certificates that it bootstraps itself."""
    return Server(folder, settings, api.kubeconfig_of("hwadmit", "hwadmit"), certs=False)


def await_admission(api):
    def works():
        pod = dry_run(api, manifests.gpu_pod())
        refused = dry_run(api, manifests.mig_config_map("version: v2\nmig-configs: {}\n"))
        return pod.is_success and "initContainers" in pod.json()["spec"] and "mig-version" in str(verdict_of(refused))

    eventually(works, 60)


@contextmanager
def installed(api, folder, values=None, live=False):
    with start(api, folder, register(api, free_port(), values, live=live)) as server:
        await_admission(api)
        yield server


def collection(raw):
    group = "/api/v1" if raw["apiVersion"] == "v1" else f"/apis/{raw['apiVersion']}"
    if (kind := KubeObject(raw).kind) and not kind.namespaced:
        return f"{group}/{kind.plural}"
    plural = raw["kind"].lower().replace("policy", "policie").replace("class", "classe") + "s"
    if raw["kind"] in ("Namespace", "PersistentVolume", "CSINode"):
        return f"{group}/{plural}"
    return f"{group}/namespaces/{raw['metadata'].get('namespace', 'default')}/{plural}"


def dry_run(api, raw):
    return api.http.post(collection(raw), json=raw, params={"dryRun": "All", "fieldValidation": "Strict"})


def verdict_of(response):
    """Rules and severities, as the API server passed them on."""
    warnings = "\n".join(response.headers.get_list("warning"))
    denial = "" if response.is_success else response.json()["message"]
    found = {(rule, "warning") for rule in re.findall(r'(?m)\[([a-z-]+)\]"$', warnings)}
    return found | {(rule, "error") for rule in re.findall(r"(?m)^\S.* \[([a-z-]+)\]$", denial)}


def path_of(raw):
    return f"{collection(raw)}/{raw['metadata']['name']}"


def store(api, raw):
    """In place, so that no moment without the object can make a passing example pass."""
    for path in (path_of(raw), f"{path_of(raw)}/status")[: 1 + ("status" in raw)]:
        response = api.http.patch(
            path, json=raw, params={"fieldManager": "test", "force": True}, headers=UNJUDGED | APPLY
        )
        assert response.is_success, response.text
