"""Four GPU nodes under a real API server, scheduler and controller manager."""

import subprocess
from contextlib import ExitStack, contextmanager

import yaml

from tests.support.gpu_nodes import LABEL, POLICY, GpuNodes, app_of, driver_image, is_running, name_of
from tests.support.plans import BIG, STATE, path_with_tools, relabelled
from tools.harness import manifests as m
from tools.harness.command import environment, hwadmit
from tools.harness.install import collection
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import HWADMIT, program
from webhook.cluster import lease

NODES = ["n1", "n2", "n3", "n4"]
HALVES, VARIED = {"3g.20gb": 2}, {"3g.20gb": 1, "1g.5gb": 3}
LEASE = f"{lease.COLLECTION}/{lease.NAME}"
_CONTROLLERS = "deployment,replicaset,disruption,job,daemonset"
_WORKLOADS = ("apps/v1/deployments", "apps/v1/replicasets", "batch/v1/jobs", "policy/v1/poddisruptionbudgets")


def layouts(name="layouts", **configs):
    entries = {key: [{"devices": "all", "mig-enabled": True, "mig-devices": one}] for key, one in configs.items()}
    entries["all-disabled"] = [{"devices": "all", "mig-enabled": False}]
    return m.mig_config_map(yaml.safe_dump({"version": "v1", "mig-configs": entries}), name)


def policy(mig="layouts", version="570", automatic=True):
    return m.policy(
        mig=mig, driver={"image": "driver", "version": version, "upgradePolicy": {"autoUpgrade": automatic}}
    )


def labelled(layout, names=NODES):
    return [relabelled(name, mig_config=layout) for name in names]


def service(name, replicas, limits=None, **spec):
    pod = m.pod(m.container({BIG: 1} if limits is None else limits), name=name, namespace="ml", **spec)
    return m.workload("Deployment", pod, replicas=replicas)


def guard(app, **spec):
    return m.thing(
        "PodDisruptionBudget", app, "policy/v1", "ml", spec={"selector": {"matchLabels": {"app": app}}} | spec
    )


def _operand(name, **container):
    tolerations = [{"operator": "Exists"}]
    pod = m.pod(m.container(**container), name=name, namespace="gpu-operator", tolerations=tolerations)
    return m.workload("DaemonSet", pod, updateStrategy={"type": "OnDelete"})


@contextmanager
def control_plane(api, more_controllers=""):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    for name in ("default", "ml", "gpu-operator"):
        api.namespace(name)
    controllers = f"{_CONTROLLERS},{more_controllers}".rstrip(",")
    common = [f"--kubeconfig={api.kubeconfig}", "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200"]
    with ExitStack() as stack:
        for name, own in (("kube-scheduler", []), ("kube-controller-manager", [f"--controllers={controllers}"])):
            stack.callback(Daemon([program(name), *common, *own], api.folder / f"{name}.log").kill)
        yield


class Fleet:
    """Starts with the layout `halves` everywhere, and with the two pods of `chat` and the one of `web` on n1."""

    def __init__(self, api, folder):
        self.api, self.folder = api, folder
        api.apply([policy(), layouts(halves=HALVES, varied=VARIED)])
        for name in NODES:
            self.create(m.node(name, {"pods": "110"}, count=1, mig_config="halves", mig_capable="true"))
            self.change(name, taints=None, unschedulable=name != "n1")
        self.create(_operand("nvidia-mig-manager"), _operand("nvidia-driver-daemonset", image=driver_image("570")))
        self.gpus = GpuNodes(api)

    def settle(self):
        eventually(lambda: all(node["metadata"]["labels"].get(STATE) == "success" for node in self.nodes()), 60)
        web = service("web", 1, {}, volumes=[{"name": "cache", "emptyDir": {}}])
        self.create(service("chat", 2), guard("chat", maxUnavailable=1), web)
        eventually(lambda: len(self.running("chat")) == 2 and self.running("web"), 60)
        for name in NODES:
            self.change(name, unschedulable=None)
        self.gpus.fewest, self.gpus.most_cordoned = {"chat": 2}, 0

    def close(self):
        self.gpus.close()
        groups = [path.rpartition("/") for path in ("apps/v1/daemonsets", *_WORKLOADS)]
        paths = [f"/apis/{group}/namespaces/{{}}/{plural}" for group, _, plural in groups]
        at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}

        def is_empty():
            for path in (*paths, "/api/v1/namespaces/{}/pods", "/api/v1/namespaces/{}/configmaps"):
                for namespace in ("ml", "gpu-operator"):
                    self.api.http.delete(path.format(namespace), params=at_once)
            return not self._items("/api/v1/pods")

        for path in ("/api/v1/nodes", POLICY, LEASE):
            self.api.http.delete(path)
        eventually(is_empty)

    def _items(self, path):
        return self.api.http.get(path).json()["items"]

    def create(self, *objects):
        for raw in objects:
            self.api.create(collection(raw), raw)

    def change(self, node, **spec):
        self.api.patch(f"/api/v1/nodes/{node}", {"spec": spec})

    def nodes(self):
        return self._items("/api/v1/nodes")

    def running(self, app):
        """Gives the node of each pod."""
        pods = (pod for pod in self._items("/api/v1/pods") if app_of(pod) == app and is_running(pod))
        return {name_of(pod): pod["spec"]["nodeName"] for pod in pods}

    def with_layout(self, layout):
        return [name_of(node) for node in self.nodes() if node["metadata"]["labels"][LABEL] == layout]

    def offering(self, devices):
        wanted = {f"nvidia.com/mig-{profile}": str(count) for profile, count in devices.items()}
        return [name_of(node) for node in self.nodes() if wanted.items() <= node["status"]["allocatable"].items()]

    def cordoned(self):
        return [name_of(node) for node in self.nodes() if node["spec"].get("unschedulable")]

    def marked(self):
        """Lists the nodes that have anything of ours on them."""
        own = (([node["metadata"].get(key) for key in ("labels", "annotations")], node) for node in self.nodes())
        texts = ((f"{metadata} {node['spec']}", name_of(node)) for metadata, node in own)
        return [name for text, name in texts if "hwadmit.io" in text or "upgrade.skip" in text]

    def save(self, objects):
        (self.folder / "new.yaml").write_text(m.text(*objects))

    def hwadmit(self, *arguments):
        return hwadmit(*arguments, kubeconfig=self.api.kubeconfig, cwd=self.folder, PATH=path_with_tools())

    def apply(self, objects, *flags):
        self.save(objects)
        return self.hwadmit("apply", "--yes", "--timeout=60", *flags, "new.yaml")

    @contextmanager
    def applying(self, objects, *flags, **streams):
        """Runs `apply` in a process of its own, which is killed at the end."""
        self.save(objects)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | streams
        env = environment(self.api.kubeconfig, PATH=path_with_tools(), TERM="xterm")
        command = [HWADMIT, "apply", "--timeout=60", *flags, "new.yaml"]
        with subprocess.Popen(command, cwd=self.folder, env=env, text=True, **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def assert_unharmed(self):
        assert not self.gpus.destroyed and self.gpus.fewest["chat"] >= 1

    def assert_done(self, result, devices):
        assert result.returncode == 0, result.stdout + result.stderr
        assert (self.offering(devices), self.cordoned(), self.marked()) == (NODES, [], [])
        eventually(lambda: len(self.running("chat")) == 2)
        self.assert_unharmed()


def read_until(process, words):
    """Returns what the process has printed, up to the first line that starts with the words."""
    lines = []
    for line in process.stdout:
        lines.append(line)
        if line.startswith(words):
            return "".join(lines)
    raise AssertionError(f"it never said {words!r}: {''.join(lines)}")
