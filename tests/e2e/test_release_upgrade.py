"""From the last release's chart to today's, in place. Both run today's image, since a clone may have no history."""

import json

from tests.e2e.stream import stream
from tests.e2e.test_on_a_node import NO_WAIT, QUICK, await_state, status
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.judging import CASES
from tools.harness.processes import eventually
from webhook import __version__

RELEASED = CASES / "released/chart-d4e908f.tgz"
# One replica is quicker to roll, and no other can hide a gap.
VALUES = {"replicas": 1, "image": {"tag": __version__}, "settings": {"server": {"drain_seconds": 3}}}


def what_must_last(lab):
    secret, facts = lab.get("-n", "hwadmit", "secret", "hwadmit-tls"), lab.get("gpufacts", "hwadmit")
    pods = [(pod["spec"], status(pod)["containerID"], status(pod)["state"]) for pod in lab.pods("lasting")]
    return secret["metadata"]["uid"], secret["data"], facts["metadata"]["uid"], facts["spec"], pods


def hooks(lab):
    return [configuration["webhooks"] for configuration in lab.get(install.WEBHOOK_KINDS)["items"]]


def start_mutated_pods(lab):
    fields = {"namespace": lab.namespace("lasting"), **QUICK}
    pinned = m.pinned_pod(own={"command": ["sleep", "9999"]}, name="pinned", **fields)
    lab.apply([m.gpu_pod(name="gpu", annotations=NO_WAIT, **fields), pinned])
    running = await_state(lab, "lasting", "pinned", "running")
    lab.set_cpuset(running, eventually(lambda: lab.log("lasting", "pinned")).split()[-1])
    await_state(lab, "lasting", "gpu", "running")


def test_an_upgrade_refuses_no_pod_and_neither_it_nor_a_rollback_loses_anything(lab):
    def helm(*arguments, **options):
        lab.run("helm", *arguments, "-n", "hwadmit", **options)

    helm("uninstall", "hwadmit", "--ignore-not-found", "--wait")
    lab.kubectl("-n", "hwadmit", "delete", "pods", "--all", "--now")
    helm("install", "hwadmit", RELEASED, "--create-namespace", "-f", "-", text=json.dumps(VALUES))
    lab.await_rollout(1)
    start_mutated_pods(lab)
    before, old_hooks = what_must_last(lab), hooks(lab)

    with stream(lab, (m.gpu_pod, m.pinned_pod)) as seen:
        lab.start_helm("upgrade --reuse-values", {})  # the harder way: the old values lack every new key
        lab.await_rollout(1)
    print(seen)
    assert (seen.failed, seen.unmutated, seen.bad_handshakes) == ([], 0, [])
    assert hooks(lab) != old_hooks and what_must_last(lab) == before
    warned = m.gpu_pod(own={"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}, schedulerName="none")
    lab.create("/api/v1/namespaces/stream/pods", warned)  # Events need a new right and a new setting
    eventually(lambda: lab.get("-n", "stream", "events", "--field-selector=reason=AdmissionWarning")["items"])

    helm("rollback", "hwadmit")
    eventually(lambda: hooks(lab) == old_hooks)  # with their caBundle
    eventually(lambda: "initContainers" in install.dry_run(lab, m.pinned_pod()).text)
    assert what_must_last(lab) == before
    for namespace in ("lasting", "stream"):
        lab.kubectl("-n", namespace, "delete", "pods", "--all")
