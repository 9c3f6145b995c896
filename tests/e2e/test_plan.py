"""Repartitioning a busy node by the printed steps. The test plays mig-manager, by restarting the stand-in plugin."""

import json

from tests.support import plans
from tests.support.plans import BIG, STATE, relabelled
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually

LABELS = m.node(count=8, labels={STATE: "success"}, mig_config="all-disabled")["metadata"]["labels"]


def chat(resource):
    pod = m.gpu_pod({resource: 1}, name="chat", namespace="plan", annotations={"hwadmit.io/readiness": "false"})
    pod["spec"]["terminationGracePeriodSeconds"] = 1
    return m.workload("Deployment", pod, strategy={"type": "Recreate"})


def running(lab):
    pods = [pod for pod in lab.pods("plan") if pod["status"]["phase"] == "Running"]
    return {pod["metadata"]["name"]: list(pod["spec"]["containers"][0]["resources"]["limits"]) for pod in pods}


def offer(lab, gpus=None):
    lab.daemons["plugin"].kill()
    eventually(lambda: set(lab.get("node", "n1")["status"]["allocatable"].items()) >= {(m.EXCLUSIVE, "0")}, 60)
    lab.start_plugin(gpus)


def test_relabelling_warns_and_the_steps_end_with_no_pod_at_risk(lab, tmp_path):
    lab.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    lab.namespace("plan")
    lab.apply([m.policy()])
    lab.patch("/api/v1/nodes/n1", {"metadata": {"labels": LABELS}})
    lab.helm("install", {})
    lab.apply([chat(m.GPU)])
    [name] = eventually(lambda: running(lab), 120)

    relabel = ["label", "node", "n1", "--overwrite", "--dry-run=server", "nvidia.com/mig.config=all-3g.20gb"]
    warning = eventually(lambda: lab.kubectl(*relabel).stderr)
    assert warning.startswith("Warning:") and f"`plan/{name}`" in warning and "[gpu-pods-at-risk]" in warning

    (tmp_path / "new.yaml").write_text(m.text(relabelled(mig_config="all-3g.20gb"), chat(BIG)))
    plan = ["plan", "--cluster", "--format=json", "new.yaml"]
    report = json.loads(hwadmit(*plan, kubeconfig=lab.kubeconfig, cwd=tmp_path).stdout)
    assert f"plan/{name}" in report["nodes"][0]["pods_at_risk"]
    seen = []
    with plans.mig_manager(lab, "all-3g.20gb", lambda: (seen.append(running(lab)), offer(lab, {BIG: "16"}))):
        result = plans.follow(report["steps"], lab.kubeconfig, tmp_path, "--accept=no-room")
    assert result.returncode == 0 and "[gpu-pods" not in result.stderr and seen == [{}], result.stderr
    eventually(lambda: list(running(lab).values()) == [[BIG]], 120)
    assert hwadmit(*plan, kubeconfig=lab.kubeconfig, cwd=tmp_path).returncode == 0

    lab.kubectl("-n", "plan", "delete", "deployment", "chat", "--cascade=foreground")
    lab.run("helm", "uninstall", "hwadmit", "-n", "hwadmit")
    lab.patch("/api/v1/nodes/n1", {"metadata": {"labels": dict.fromkeys(LABELS)}})
    offer(lab)
