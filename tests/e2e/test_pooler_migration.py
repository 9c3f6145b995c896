"""The migration in docs/pinned-cpus.md, by its own commands."""

import base64
import os
import re
import subprocess
import threading

from tests.e2e.images import HWADMIT, STOCK_WEBHOOK
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from tools.harness.programs import PREFIX, ROOT

DEPLOYMENT, SERVICE = "cpu-dev-pod-mutator-deployment", "cpu-dev-pod-mutator-svc"
ORDINARY = m.pod(m.container(), name="ordinary")
NODE_STARTER = "/opt/bin/process-starter"


def follow(lab, heading):
    section = (ROOT / "docs/pinned-cpus.md").read_text().partition(f"### {heading}\n")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].replace("registry.example.com/", "")
    variables = os.environ | {"KUBECONFIG": str(lab.kubeconfig), "PATH": f"{PREFIX}/bin:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], env=variables, check=True, timeout=400)


def install_as_stock(lab, folder):
    """One replica, no probe, and failing closed for every pod."""
    hwadmit("certs", "bootstrap", "--out", folder, "--name", f"{SERVICE}.kube-system.svc")
    pair = {"cert.pem": (folder / "tls.crt").read_text(), "key.pem": (folder / "tls.key").read_text()}
    flags = [
        f"-tls-{flag}=/etc/webhook/certs/{file}"
        for flag, file in zip(("cert-file", "private-key-file"), pair, strict=True)
    ]
    mounts = [{"name": "certs", "mountPath": "/etc/webhook/certs"}, {"name": "pools", "mountPath": "/etc/cpu-pooler"}]
    volumes = [
        {"name": "certs", "secret": {"secretName": "stock"}},
        {"name": "pools", "configMap": {"name": "cpu-pooler-configmap"}},
    ]
    own = {"image": STOCK_WEBHOOK, "args": [*flags, "-alsologtostderr", "-v=4"], "volumeMounts": mounts}
    pod = m.pod(
        m.container(name="cpu-dev-pod-mutator", **own), name=DEPLOYMENT, namespace="kube-system", volumes=volumes
    )
    service = {"selector": {"app": DEPLOYMENT}, "ports": [{"port": 443}]}
    lab.ctr(f"images import {lab.folder}/stock.tar")
    lab.apply(
        [
            m.thing("Secret", "stock", namespace="kube-system", stringData=pair),
            m.pool_config_map(),
            m.workload("Deployment", pod),
            m.thing("Service", SERVICE, namespace="kube-system", spec=service),
        ]
    )
    lab.kubectl("-n", "kube-system", "rollout", "status", f"deployment/{DEPLOYMENT}", "--timeout=120s")
    hook = {
        "name": "cpu-dev-mutator.nokia.k8s.io",
        "admissionReviewVersions": ["v1beta1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {
            "service": {"name": SERVICE, "namespace": "kube-system", "path": "/mutating-pods"},
            "caBundle": base64.b64encode((folder / "ca.crt").read_bytes()).decode(),
        },
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"]}
        ],
    }
    name = "cpu-device-pod-mutator-webhook-config"
    lab.apply([m.thing("MutatingWebhookConfiguration", name, "admissionregistration.k8s.io/v1", webhooks=[hook])])


def await_wrapping(lab):
    def wrapped():
        response = install.dry_run(lab, m.pinned_pod({m.EXCLUSIVE: 1, m.SHARED: 1}))
        [app] = response.json()["spec"]["containers"] if response.is_success else [{}]
        return app.get("command") == [NODE_STARTER] and app["resources"]["limits"]["cpu"] == "3"

    eventually(wrapped, 90)


def images(lab):
    return [pod["spec"]["containers"][0]["image"] for pod in lab.pods("kube-system", DEPLOYMENT)]


def test_the_image_is_replaced_while_pods_go_on_being_created(lab, tmp_path):
    install_as_stock(lab, tmp_path)
    await_wrapping(lab)
    done, answers = threading.Event(), []

    def create():
        while not done.wait(0.1) and len(answers) < 3000:
            answers.append(install.dry_run(lab, ORDINARY))

    (creating := threading.Thread(target=create)).start()
    try:
        follow(lab, "Replace the image")
        eventually(lambda: images(lab) == [HWADMIT], 90)
    finally:
        done.set()
        creating.join()
    assert len(answers) > 20 and [each.text for each in answers if not each.is_success] == []
    await_wrapping(lab)


def test_the_rescue_ends_the_outage_that_the_image_alone_causes(lab):
    pod = {"securityContext": None, "containers": [{"name": "cpu-dev-pod-mutator", "readinessProbe": None}]}
    patch = m.text({"spec": {"template": {"spec": pod}}})
    lab.kubectl("-n", "kube-system", "patch", "deployment", DEPLOYMENT, "--patch", patch)
    eventually(lambda: "failed calling webhook" in install.dry_run(lab, ORDINARY).text, 90)
    eventually(lambda: len(images(lab)) == 1, 90)
    follow(lab, "If no pod can be created")
    await_wrapping(lab)


def test_the_chart_takes_over(lab):
    lab.helm("upgrade --install", {"settings": {"process_starter_path": NODE_STARTER}})
    await_wrapping(lab)
    follow(lab, "Move on to the chart")
    eventually(lambda: images(lab) == [], 90)
    await_wrapping(lab)
