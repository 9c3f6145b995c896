"""Plays the kubelets and the GPU Operator, and notes the harm. Like them, it never waits for a pod."""

import threading
from collections import Counter

import yaml

from tests.support.plans import STATE

LABEL = "nvidia.com/mig.config"
POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
DRIVERS = "/apis/apps/v1/namespaces/gpu-operator/daemonsets/nvidia-driver-daemonset"
SKIP, UPGRADE = "nvidia.com/gpu-driver-upgrade.skip", "nvidia.com/gpu-driver-upgrade-state"
WAS_CORDONED = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"
_TICK_SECONDS = 0.15
_TICKS = 3  # that a pod takes to start or to stop, and a GPU to be rebuilt
_MERGE = {"Content-Type": "application/merge-patch+json"}
_ALWAYS = {"cpu": "32", "memory": "128Gi", "pods": "110"}


def name_of(raw):
    return raw["metadata"]["name"]


def app_of(pod):
    return pod["metadata"].get("labels", {}).get("app")


def is_running(pod):
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]


def driver_image(version):
    return f"test.local/driver:{version}-ubuntu24.04"


def _holds_a_device(pod):
    limits = pod["spec"]["containers"][0].get("resources", {}).get("limits", {})
    return pod["status"]["phase"] != "Succeeded" and any(name.startswith("nvidia.com/") for name in limits)


def _is_cordoned(node):
    return bool(node["spec"].get("unschedulable"))


class GpuNodes:
    def __init__(self, api):
        self._api = api
        self.destroyed = set()  # the pods that were on a node while its GPUs changed
        self.uncordoned_early = set()  # the nodes that were in service with an upgrade's driver not yet seen to run
        self.fewest = {}  # by app, the fewest pods that ran at once
        self.most_cordoned = 0
        self.stuck, self.failing = set(), set()  # nodes whose mig-manager does nothing, or fails
        self.meanwhile = lambda nodes: None
        self._built, self._read, self._drivers, self._upgrading = {}, {}, {}, {}
        self._busy, self._ages = Counter(), Counter()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()

    def _get(self, path):
        return self._api.http.get(path).raise_for_status().json()

    def _patch(self, path, change):
        self._api.http.patch(path, json=change, headers=_MERGE)

    def _change(self, node, labels=None, annotations=None, **spec):
        metadata = {"labels": labels or {}, "annotations": annotations or {}}
        self._patch(f"/api/v1/nodes/{name_of(node)}", {"metadata": metadata, "spec": spec})

    def _run(self):
        while not self._stop.wait(_TICK_SECONDS):
            policy = self._get(POLICY)["spec"]
            # Pods are read last, and only this thread ends them, so none that was there at a change is missed.
            nodes, pods = self._get("/api/v1/nodes")["items"], self._get("/api/v1/pods")["items"]
            self.most_cordoned = max(self.most_cordoned, sum(map(_is_cordoned, nodes)))
            running = Counter(map(app_of, filter(is_running, pods)))
            self.fewest = {app: min(fewest, running[app]) for app, fewest in self.fewest.items()}
            for node in nodes:
                own = [pod for pod in pods if pod["spec"].get("nodeName") == name_of(node)]
                self._mig_manager(node, own, policy["migManager"]["config"]["name"])
                self._driver(node, own, policy["driver"])
            for pod in pods:
                self._kubelet(pod)
            self.meanwhile({name_of(node): node for node in nodes})

    def _kubelet(self, pod):
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
        is_leaving = "deletionTimestamp" in pod["metadata"]
        if not (is_leaving or (pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending")):
            return
        self._ages[age := (pod["metadata"]["uid"], is_leaving)] += 1
        if self._ages[age] > _TICKS and is_leaving:
            self._api.http.delete(path, params={"gracePeriodSeconds": 0})
        elif self._ages[age] > _TICKS:
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            self._patch(f"{path}/status", {"status": status})

    def _destroy(self, pods):
        self.destroyed.update(map(name_of, filter(_holds_a_device, pods)))

    def _mig_manager(self, node, pods, config_map):
        """It reads its config when it starts and when the label changes, and at no other time."""
        name, selected = name_of(node), node["metadata"]["labels"][LABEL]
        manager = next((pod for pod in pods if app_of(pod) == "nvidia-mig-manager" and is_running(pod)), None)
        if self._busy[name]:
            self._destroy(pods)
            self._busy[name] -= 1
            if not self._busy[name]:
                self._offer(node)
        elif (
            manager
            and name not in self.stuck
            and self._read.get(name) != (now := (selected, name_of(manager), config_map))
        ):
            self._read[name] = now
            text = self._get(f"/api/v1/namespaces/gpu-operator/configmaps/{config_map}")["data"]["config.yaml"]
            entries = yaml.safe_load(text)["mig-configs"].get(selected)
            if entries is None or name in self.failing:
                self._change(node, {STATE: "failed"})
            elif entries[0]["mig-devices"] == self._built.get(name):
                self._change(node, {STATE: "success"})
            else:
                self._destroy(pods)
                self._change(node, {STATE: "pending"})
                self._built[name], self._busy[name] = entries[0]["mig-devices"], _TICKS

    def _offer(self, node):
        devices = {f"nvidia.com/mig-{profile}": str(count) for profile, count in self._built[name_of(node)].items()}
        offers = dict.fromkeys(node["status"].get("allocatable", {}), "0") | _ALWAYS | devices
        status = {"allocatable": offers, "capacity": offers, "conditions": [{"type": "Ready", "status": "True"}]}
        self._patch(f"/api/v1/nodes/{name_of(node)}/status", {"status": status})
        self._change(node, {STATE: "success"})

    def _driver(self, node, pods, spec):
        name, wanted = name_of(node), driver_image(spec["version"])
        pod = next((pod for pod in pods if app_of(pod) == "nvidia-driver-daemonset"), None)
        if pod is None:
            return
        image, is_automatic = pod["spec"]["containers"][0]["image"], spec["upgradePolicy"]["autoUpgrade"]
        if image != wanted and self._drivers.get("template") != wanted:
            self._drivers["template"] = wanted
            self._patch(DRIVERS, {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": wanted}]}}}})
        if self._drivers.setdefault(name, image) != image:
            self._destroy(pods)
            if is_running(pod):
                self._drivers[name] = image
            elif not is_automatic and self._upgrading.setdefault(name, image) == image:
                self._upgrading[name] = None
                self._change(node, unschedulable=None)  # as the driver's init container does
        if is_automatic:
            self._upgrade_controller(node, pod, image == wanted, pods)

    def _upgrade_controller(self, node, pod, is_new, pods):
        labels, annotations = node["metadata"]["labels"], node["metadata"].get("annotations", {})
        state = labels.get(UPGRADE, "upgrade-done")
        if state == "upgrade-done" and not is_new:  # it looks for an earlier cordon now, and not when it cordons
            self._change(node, {UPGRADE: "upgrade-required"}, {WAS_CORDONED: "true"} if _is_cordoned(node) else {})
        elif state == "upgrade-required" and labels.get(SKIP) != "true":
            self._destroy(pods)
            self._change(node, {UPGRADE: "pod-restart-required"}, unschedulable=True)
            self._api.http.delete(f"/api/v1/namespaces/gpu-operator/pods/{name_of(pod)}")
        elif state == "pod-restart-required" and is_new and is_running(pod):
            cordon = {} if WAS_CORDONED in annotations else {"unschedulable": None}
            self._change(node, {UPGRADE: "upgrade-done"}, {WAS_CORDONED: None}, **cordon)
            self.uncordoned_early.update([name_of(node)] * bool(cordon))
