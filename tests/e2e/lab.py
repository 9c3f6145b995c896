"""A real one-node cluster. scripts/e2e gives it namespaces of its own, so every address here is private to it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.e2e.images import BUSYBOX
from tools.harness import install
from tools.harness.apiserver import ApiServer
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import ROOT, program

NODE_IP = "10.244.0.1"
HERE = Path(__file__).parent
MARKERS = Path("/run/nvidia/validations")
CPU_STATE = Path("/var/lib/kubelet/cpu_manager_state")
CONTAINERD = """
version = 2
root = "{folder}/containerd"
state = "{folder}/containerd-state"
grpc.address = "{folder}/containerd.sock"
plugins."io.containerd.internal.v1.opt".path = "{folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni"}}
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.nvidia.runtime_type = "io.containerd.runc.v2"
"""


def sh(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


class Lab(ApiServer):
    def __init__(self, folder):
        assert os.getppid() == 1, "run this through scripts/e2e, which confines it"
        self.daemons = {}
        self._prepare_machine(folder)
        flags = (
            f"--advertise-address {NODE_IP} --enable-aggregator-routing --kubelet-preferred-address-types InternalIP"
        )
        super().__init__(folder, 443, flags.split(), "localhost")
        self._write_configs()
        self.start("containerd", "containerd", "-c", "containerd.toml")
        control = f"--kubeconfig {self.kubeconfig} --leader-elect=false --secure-port 0"
        keys = f"--service-account-private-key-file sa.key --root-ca-file {self.ca_file}"
        self.start("controllers", program("kube-controller-manager"), *f"{control} {keys}".split())
        self.start("scheduler", program("kube-scheduler"), *control.split())
        eventually((folder / "containerd.sock").exists)
        for image in ("busybox", "hwadmit", "injected"):
            self.ctr(f"images import {folder}/{image}.tar")
        node = f"--config kubelet.json --kubeconfig {self.kubeconfig} --hostname-override n1 --node-ip {NODE_IP}"
        self.start("kubelet", program("kubelet"), *node.split())
        sh(
            f"{sys.executable} -m grpc_tools.protoc -I{HERE} "
            f"--python_out={folder} --grpc_python_out={folder} deviceplugin.proto"
        )
        eventually(lambda: self.kubectl("wait", "--for=condition=Ready", "node/n1", check=False).returncode == 0, 90)
        self.start_plugin()

    def start(self, name, *command, **options):
        self.daemons[name] = Daemon(command, self.folder / f"{name}.log", cwd=self.folder, **options)

    def close(self):
        for daemon in self.daemons.values():
            daemon.kill()
        super().close()

    def ctr(self, arguments):
        return sh(f"ctr -a {self.folder}/containerd.sock -n k8s.io {arguments}")

    def start_plugin(self, gpus=None, **variables):
        offers = {**(gpus or {"nvidia.com/gpu": "8"}), "nokia.k8s.io/exclusive-pool": "2"}
        arguments = [f"{name}={count}" for name, count in offers.items()]
        self.start(
            "plugin",
            sys.executable,
            HERE / "device_plugin.py",
            *arguments,
            env={"PYTHONPATH": str(self.folder), **variables},
        )
        eventually(lambda: offers.items() <= self.get("node", "n1")["status"]["allocatable"].items(), 90)

    def restart_kubelet(self, reboot=False):
        """The device plugin stays away until `start_plugin`."""
        for name in ("kubelet", "plugin"):
            self.daemons[name].kill()
        if reboot:
            for task in self.ctr("tasks ls -q").split():
                self.ctr(f"tasks kill -s 9 {task} 2>/dev/null || true")
            eventually(lambda: "RUNNING" not in self.ctr("tasks ls"))
            shutil.rmtree(MARKERS.parent, ignore_errors=True)
        self.daemons["kubelet"].start()
        eventually(lambda: self.get("node", "n1")["status"]["allocatable"]["nvidia.com/gpu"] == "0", 90)

    def configure_kubelet(self, **fields):
        """Takes effect at the next `restart_kubelet`. A change of CPU policy needs the old state gone."""
        self.daemons["kubelet"].kill()
        CPU_STATE.unlink(missing_ok=True)
        path = self.folder / "kubelet.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    def set_cpuset(self, container_status, cpus):
        """What CPU-Pooler's cpusetter does."""
        cgroup = f"k8s.io/{container_status['containerID'].rpartition('/')[2]}/cpuset.cpus"
        version_1 = Path("/sys/fs/cgroup/cpuset", cgroup)
        (version_1 if version_1.exists() else Path("/sys/fs/cgroup", cgroup)).write_text(cpus)

    @staticmethod
    def _prepare_machine(folder):
        sh("ip link set lo up && ip addr add 10.96.0.1/32 dev lo")  # the `kubernetes` Service, without kube-proxy
        # A bridge with no address of its own takes a port's, and pods lose their gateway whenever that port goes.
        sh("ip link add cni0 address 02:00:00:00:00:01 type bridge")
        sh(f"ip addr add {NODE_IP}/24 dev cni0 && ip link set cni0 up")
        sh("mount --make-rshared /")
        for path in ("/run", "/var/lib/kubelet", "/var/lib/cni", "/var/log/containers"):
            sh(f"mkdir -p {path} && mount -t tmpfs tmpfs {path} && mount --make-rshared {path}")
        # The kubelet would write these machine-wide; show it private copies that are already right.
        for name, value in {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}.items():
            copy = folder / name.replace("/", "-")
            sh(f"echo {value} >{copy} && mount --bind {copy} /proc/sys/{name}")

    def _write_configs(self):
        folder = self.folder
        (folder / "containerd.toml").write_text(CONTAINERD.format(folder=folder, pause=BUSYBOX))
        addresses = {"type": "host-local", "dataDir": f"{folder}/ipam", "subnet": "10.244.0.0/24"}
        bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "ipam": addresses}
        (folder / "cni").mkdir()
        (folder / "cni/10.conflist").write_text(json.dumps({"cniVersion": "0.4.0", "name": "lab", "plugins": [bridge]}))
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
            "address": NODE_IP,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "nodeStatusUpdateFrequency": "2s",
            "oomScoreAdj": 0,
            "resolvConf": "",
            "podLogsDir": f"{folder}/pod-logs",
            "volumePluginDir": f"{folder}/volume-plugins",
        }
        (folder / "kubelet.json").write_text(json.dumps(kubelet))

    def helm(self, verb, values):
        self.start_helm(verb, values)
        self.await_rollout()

    def start_helm(self, verb, values):
        arguments = ["hwadmit", ROOT / "manifests/chart", "-n", "hwadmit", "--create-namespace", "-f", "-"]
        self.run("helm", *verb.split(), *arguments, text=json.dumps(values))

    def await_rollout(self, replicas=2):
        self.kubectl("-n", "hwadmit", "rollout", "status", "deployment/hwadmit", "--timeout=180s")
        eventually(lambda: len(self.pods("hwadmit")) == replicas, 90)
        install.await_admission(self)

    def pods(self, namespace, app=None):
        selector = {"labelSelector": f"app={app}"} if app else {}
        return self.http.get(f"/api/v1/namespaces/{namespace}/pods", params=selector).json()["items"]

    def pod(self, namespace, name):
        return self.http.get(f"/api/v1/namespaces/{namespace}/pods/{name}").json()

    def log(self, namespace, name, container="app"):
        return self.http.get(f"/api/v1/namespaces/{namespace}/pods/{name}/log", params={"container": container}).text
