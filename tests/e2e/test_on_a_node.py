"""One cluster, in order: the plain manifests, then the chart from install to uninstall."""

import json
import time

import pytest

from tests.e2e.images import HWADMIT, INJECTED
from tests.e2e.lab import MARKERS
from tests.e2e.stream import stream
from tests.support import quickstart
from tests.support.why import expect, why
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from tools.harness.programs import ROOT, program

SETTINGS = {
    "cpu": {"cpuset_timeout_seconds": 12},
    "gpu": {"readiness": {"driver_paths": [f"/host{MARKERS}/driver"], "timeout_seconds": 600}},
    "certificates": {"overlap_seconds": 4},
    "server": {"drain_seconds": 5},
}
# Failing closed, so that a call that fails shows.
VALUES = {"dryRun": {"enabled": True}, "webhook": {"podFailurePolicy": "Fail"}, "settings": SETTINGS}
VALUES["injectedImage"] = {"repository": INJECTED.partition(":")[0]}
QUICK = {"terminationGracePeriodSeconds": 1}
NO_WAIT = {"hwadmit.io/readiness": "false"}
SHOW = "echo $0 on $(grep Cpus_allowed_list /proc/self/status | cut -f2)"


def status(pod):
    return (pod["status"].get("containerStatuses") or [{"state": {}}])[0]


def await_state(lab, namespace, name, state):
    eventually(lambda: state in status(lab.pod(namespace, name))["state"], 90)
    return status(lab.pod(namespace, name))


def pinned(lab, name, count, own=None, **fields):
    own = {"securityContext": m.RESTRICTED} | (own or {})
    namespace = lab.namespace("pinned", "restricted")
    lab.kubectl("-n", namespace, "delete", "pods", "--all", "--now")
    lab.apply(
        [m.pinned_pod({m.EXCLUSIVE: count}, own, name=name, namespace=namespace, restartPolicy="Never", **fields)]
    )


def test_the_plain_manifests_install_with_no_certificate_step(lab):
    lab.kubectl("apply", "-f", ROOT / "manifests/install.yaml")
    lab.await_rollout()
    assert hwadmit("doctor", kubeconfig=lab.kubeconfig).stdout == "no faults\n"


def test_the_servers_image_alone_serves_the_injected_containers(lab):
    pod = m.pinned_pod({m.GPU: 1, m.EXCLUSIVE: 1}, name="both", restartPolicy="Never", **QUICK)
    lab.apply([pod])
    eventually(lambda: "waiting for the NVIDIA kernel driver" in lab.log("default", "both", "hwadmit-gpu-ready"), 90)
    answer = why("both", namespace="default", kubeconfig=lab.kubeconfig)
    expect(answer, "start", "waiting-for-gpu-stack", "waiting for the NVIDIA kernel driver")
    assert {each["image"] for each in lab.pod("default", "both")["spec"]["initContainers"]} == {HWADMIT}
    lab.kubectl("delete", "pod", "both")
    lab.kubectl("delete", "-f", ROOT / "manifests/install.yaml")


def test_the_injected_image_is_under_two_megabytes(lab):
    size = (lab.folder / "injected.tar").stat().st_size  # not compressed
    print(f"{size:,} bytes")
    assert size < 2_000_000


def test_the_quick_start_ends_as_it_says(lab):
    assert len(quickstart.WITH_A_CLUSTER) == 4
    for command, shown in quickstart.WITH_A_CLUSTER:
        quickstart.follow(command, shown, lab.kubeconfig)


def test_helm_installs_and_the_doctor_does_not_mind_the_start(lab):
    lab.start_helm("install", VALUES)
    eventually(lambda: lab.pods("hwadmit"))
    report = hwadmit("doctor", kubeconfig=lab.kubeconfig)
    assert report.returncode == 0 and "hwadmit is still starting" in report.stdout, report.stdout
    lab.await_rollout()
    assert [status(pod)["restartCount"] for pod in lab.pods("hwadmit")] == [0, 0]


def test_two_processes_each_run_on_their_own_cpu_and_stop_cleanly(lab):
    script = f"trap 'echo $0 stopped; exit 0' TERM; (sleep 0.1 &); {SHOW}; while :; do sleep 0.2; done"
    processes = [m.process("sh", args=["-c", script, name]) for name in ("first", "second")]
    pinned(lab, "two", 2, annotations=m.cpus(*processes))
    lab.set_cpuset(await_state(lab, "pinned", "two", "running"), "0-1")
    eventually(lambda: {"first on 0", "second on 1"} <= set(lab.log("pinned", "two").splitlines()))
    time.sleep(1)
    assert [each["image"] for each in lab.pod("pinned", "two")["spec"]["initContainers"]] == [INJECTED]
    table = lab.kubectl("-n", "pinned", "exec", "two", "--", "ps", "-o", "pid,stat,comm").stdout
    assert table.splitlines()[1].split()[::2] == ["1", "starter"]
    assert lab.kubectl("-n", "pinned", "exec", "two", "--", "sh", "-c", "ls /lib /lib64 /usr", check=False).stdout == ""
    assert not [line for line in table.splitlines() if line.split()[1].startswith("Z")]

    lab.patch("/api/v1/namespaces/pinned/pods/two", {"metadata": {"finalizers": ["test.local/keep"]}})
    lab.http.delete("/api/v1/namespaces/pinned/pods/two")
    ended = await_state(lab, "pinned", "two", "terminated")["state"]["terminated"]
    lab.patch("/api/v1/namespaces/pinned/pods/two", {"metadata": {"finalizers": None}})
    assert (ended["exitCode"], ended.get("message")) == (0, None)  # both traps ran; a kill would be 137


@pytest.mark.parametrize("annotated", [False, True])
def test_the_starter_waits_for_the_cpuset_and_words_arrive_as_designed(lab, annotated):
    words = ['say "hi"', "two\nlines", "$$", "$(WHO)", "$$(WHO)"]
    argv = ["sh", "-c", 'printf "%s|" "$@"; grep -c sh /proc/1/comm', "sh", *words]
    own = {"command": argv[:5], "args": argv[5:], "env": [{"name": "WHO", "value": "world"}]}
    pinned(lab, "words", 1, own, annotations=m.cpus(m.process(argv[0], args=argv[1:])) if annotated else None)
    running = await_state(lab, "pinned", "words", "running")
    waiting = eventually(lambda: lab.log("pinned", "words"))
    assert "waiting up to 12 s for the cpuset" in waiting and "say" not in waiting
    lab.set_cpuset(running, waiting.split()[-1])
    await_state(lab, "pinned", "words", "terminated")
    expected = words if annotated else [*words[:2], "$", "world", "$(WHO)"]
    assert lab.log("pinned", "words").startswith(waiting + "|".join(expected) + "|")


def test_a_cpuset_that_is_never_set_is_explained(lab):
    pinned(lab, "never", 1, {"command": ["sleep", "1"]})
    ended = await_state(lab, "pinned", "never", "terminated")["state"]["terminated"]
    assert ended["exitCode"] == 1
    assert "after 12 s it is 0-" in ended["message"] and "--cpusetroot" in ended["message"]
    assert "fault[cpuset-mismatch]: Pod/pinned/never" in hwadmit("doctor", kubeconfig=lab.kubeconfig).stdout
    lab.kubectl("-n", "pinned", "delete", "pods", "--all")


def test_a_post_start_hook_hides_the_container_from_the_cpusetter_and_is_blamed(lab):
    pod = m.pod(
        m.container({m.EXCLUSIVE: 1}, command=["sleep", "1"]),
        m.container(name="slow", lifecycle={"postStart": {"exec": {"command": ["sleep", "16"]}}}),
        name="hooked",
        restartPolicy="Never",
        **QUICK,
    )
    assert "[cpu-post-start]" in lab.apply([pod]).stderr
    first_seen = eventually(lambda: (seen := status(lab.pod("default", "hooked"))).get("containerID") and seen, 90)
    message = first_seen["state"]["terminated"]["message"]
    assert "postStart hook of container slow" in message and "--cpusetroot" not in message
    lab.kubectl("delete", "pod", "hooked")


def test_a_gpu_pod_waits_for_the_marker_and_survives_a_kubelet_restart(lab):
    lab.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    lab.apply([m.policy()])
    volume = {"name": "markers", "hostPath": {"path": str(MARKERS), "type": "DirectoryOrCreate"}}
    namespace = lab.namespace("gpu", "privileged")
    pod = m.gpu_pod({m.GPU: 1, "memory": "32Mi"}, namespace=namespace, volumes=[volume], **QUICK)
    eventually(lambda: all("--marker" in install.dry_run(lab, pod).text for _ in range(20)))
    assert not MARKERS.exists()
    lab.apply([pod])
    eventually(lambda: "waiting for the NVIDIA kernel driver" in lab.log("gpu", "app", "hwadmit-gpu-ready"), 60)
    (MARKERS / "driver").touch()
    eventually(lambda: "waiting for the GPU Operator's marker" in lab.log("gpu", "app", "hwadmit-gpu-ready"))
    assert lab.pod("gpu", "app")["status"]["phase"] == "Pending"
    (MARKERS / "toolkit-ready").touch()
    before = await_state(lab, "gpu", "app", "running")

    lab.restart_kubelet()
    lab.start_plugin()
    time.sleep(5)
    after = lab.pod("gpu", "app")
    assert (after["status"]["phase"], status(after)["containerID"]) == ("Running", before["containerID"])
    lab.kubectl("-n", "gpu", "delete", "pod", "app")


def test_ci_reaches_the_dry_run_with_the_exported_ca(lab, tmp_path):
    """The recipe in docs/ci.md."""
    (tmp_path / "ca.crt").write_text(hwadmit("certs", "export-ca", kubeconfig=lab.kubeconfig).stdout)
    forward = "-n hwadmit port-forward service/hwadmit-dry-run 8444:443"
    lab.start("forward", program("kubectl"), "--kubeconfig", lab.kubeconfig, *forward.split())
    eventually(lambda: "Forwarding" in lab.daemons["forward"].log.read_text())
    server = ["--server", "https://localhost:8444", "--ca-file", tmp_path / "ca.crt"]
    assert [hwadmit("check", *server, ROOT / "manifests/examples" / each).returncode for each in ("good", "bad")] == [
        0,
        1,
    ]
    lab.daemons["forward"].kill()


def test_no_pod_fails_or_slips_through_a_restart_a_renewal_and_a_ca_rotation(lab):
    with stream(lab) as seen:
        lab.kubectl("-n", "hwadmit", "rollout", "restart", "deployment/hwadmit")
        lab.await_rollout()
        assert len(seen.leaves) == 1
        # A lifetime this short falls due while the replicas run.
        short = SETTINGS | {"certificates": {"overlap_seconds": 4, "lifetime_seconds": 36}}
        lab.helm("upgrade", VALUES | {"settings": short})
        replicas, leaves = {pod["metadata"]["uid"] for pod in lab.pods("hwadmit")}, len(seen.leaves)
        eventually(lambda: len(seen.leaves) > leaves, 60)
        [old_ca] = seen.bundles
        lab.kubectl(
            "-n",
            "hwadmit",
            "exec",
            "deployment/hwadmit",
            "--",
            *["hwadmit", "certs", "bootstrap", "--rotate-ca", "--config", "/etc/hwadmit/settings.yaml"],
        )
        eventually(lambda: any(old_ca not in bundle for bundle in list(seen.bundles)), 60)
        time.sleep(2)
        assert {pod["metadata"]["uid"] for pod in lab.pods("hwadmit")} == replicas
    print(seen)
    assert (seen.failed, seen.unmutated, seen.bad_handshakes) == ([], 0, [])
    assert seen.mutated > 200 and seen.handshakes > 100


def test_no_pod_slips_through_a_killed_replica_or_a_restarted_api_server(lab):
    def kill_a_replica():
        lab.ctr(f"tasks kill -s 9 {status(lab.pods('hwadmit')[0])['containerID'].rpartition('/')[2]}")

    with stream(lab) as seen:
        for mishap in (kill_a_replica, lab.restart):
            mishap()
            time.sleep(3)
            eventually(lambda: seen.in_a_row > 60, 120)
    print(seen)
    assert seen.failed and seen.unmutated == 0


def reboot_under_a_job_and_a_deployment(lab, name):
    """The Job's pod runs until the reboot. A later one finds a flag, and succeeds."""
    flag = lab.folder / name
    flag.mkdir()
    own = {
        "command": ["sh", "-c", "[ -e /flag/up ] || sleep 9999"],
        "volumeMounts": [{"name": "flag", "mountPath": "/flag"}],
    }
    fields = {"namespace": lab.namespace(name), "annotations": NO_WAIT, **QUICK}
    worker = m.gpu_pod(own=own, name="job", volumes=[{"name": "flag", "hostPath": {"path": str(flag)}}], **fields)
    lab.apply(
        [m.workload("Job", worker, backoffLimit=0), m.workload("Deployment", m.gpu_pod(name="serving", **fields))]
    )
    eventually(lambda: [pod["status"]["phase"] for pod in lab.pods(name)] == ["Running"] * 2, 120)
    time.sleep(1)
    (flag / "up").touch()
    lab.restart_kubelet(reboot=True)
    eventually(
        lambda: [pod["status"].get("reason") for pod in lab.pods(name, "serving")].count("UnexpectedAdmissionError"), 60
    )
    time.sleep(5)
    lab.start_plugin()

    def ending():
        conditions = lab.get("-n", name, "job", "job")["status"].get("conditions", [])
        return next((each["type"] for each in conditions if each["type"] in ("Complete", "Failed")), None)

    return eventually(ending, 240)


def phases(lab, namespace):
    return sorted(pod["status"]["phase"] for pod in lab.pods(namespace, "serving"))


def test_with_recovery_off_a_reboot_fails_the_job(lab):
    lab.helm("upgrade", VALUES)
    assert reboot_under_a_job_and_a_deployment(lab, "unsaved") == "Failed"
    eventually(lambda: phases(lab, "unsaved") == ["Failed", "Running"], 180)
    report = json.loads(hwadmit("doctor", "--format=json", kubeconfig=lab.kubeconfig).stdout)
    assert "pod-refused-by-kubelet" in {each["check"] for each in report["faults"]}
    lab.kubectl("delete", "namespace", "unsaved", "--wait=false")


def test_with_recovery_on_the_job_completes_and_no_dead_pod_is_left(lab):
    lab.helm("upgrade", VALUES | {"settings": SETTINGS | {"recovery": {"enabled": True, "grace_seconds": 10}}})
    assert reboot_under_a_job_and_a_deployment(lab, "saved") == "Complete"
    eventually(lambda: phases(lab, "saved") == ["Running"], 180)
    assert lab.pods("saved", "serving")[0]["spec"]["runtimeClassName"] == "nvidia"
    assert sorted(pod["status"]["phase"] for pod in lab.pods("saved", "job")) == ["Failed", "Succeeded"]
    assert lab.get("-n", "saved", "events", "--field-selector=reason=DeletedDeadPod")["items"]
    lab.kubectl("-n", "saved", "delete", "deployment", "serving")  # a later test takes its GPUs away


def test_helm_uninstall_leaves_nothing_that_blocks_pods(lab):
    lab.run("helm", "uninstall", "hwadmit", "-n", "hwadmit")
    assert lab.get(f"{install.WEBHOOK_KINDS},mutatingadmissionpolicy")["items"] == []
    eventually(lambda: "hwadmit" not in lab.kubectl("get", "customresourcedefinitions").stdout)
    eventually(lambda: "initContainers" not in install.dry_run(lab, m.gpu_pod()).json().get("spec", "initContainers"))
