"""Reports what a live ClusterPolicy says of itself, and the ConfigMaps that it needs."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.fields import dig, mappings_at, text_at
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.hardware.nvidia.settings import OperatorSettings
from webhook.kube.metadata import label_of
from webhook.text import quote, shorten

# Each field that names a ConfigMap for an operand to mount, and the name under which the operator makes its own.
_MOUNTED = {
    "migManager.config.name": "default-mig-parted-config",
    "migManager.gpuClientsConfig.name": "default-gpu-clients",
    "devicePlugin.config.name": "",
    "dcgmExporter.config.name": "",
}


@diagnoser(
    {
        "operator-config-missing": "A ConfigMap that the ClusterPolicy names is gone. The pods that mount it go on "
        "running, but cannot start again, so the outage comes with the next reboot or upgrade."
    }
)
def missing_config_maps(evidence: Evidence) -> Iterator[Diagnosis]:
    for policy in evidence.all(CLUSTER_POLICY.path()):
        if text_at(policy, "status", "state") == "ignored":  # the operator obeys another
            continue
        written = text_at(policy, "status", "namespace")
        homes = (written,) if written else OperatorSettings.of(evidence).operator_namespaces
        for field, operators_own in _MOUNTED.items():
            operand, name = field.partition(".")[0], text_at(policy, "spec", *field.split("."))
            if name in ("", operators_own) or dig(policy, "spec", operand, "enabled") is False:
                continue
            query = {"fieldSelector": f"metadata.name={name}"}
            if not any(evidence.all(f"/api/v1/namespaces/{home}/configmaps", query) for home in homes):
                cause = (
                    f"`{field}` names the ConfigMap {quote(name)}, which is gone, so no pod that mounts it can start"
                )
                step = "create it again in the operator's namespace, before a node reboots"
                yield Diagnosis("operator-config-missing", label_of(policy), cause, step)


@diagnoser(
    {"operator-not-ready": "The ClusterPolicy's state is `notReady`: an operand is not up, or the operator is stuck."},
    is_symptom=True,
)
def unready_policies(evidence: Evidence) -> Iterator[Diagnosis]:
    for policy in evidence.all(CLUSTER_POLICY.path()):
        if text_at(policy, "status", "state") != "notReady":
            continue
        conditions = mappings_at(policy, "status", "conditions")
        errors = (
            condition
            for condition in conditions
            if (condition.get("type"), condition.get("status")) == ("Error", "True")
        )
        message = shorten(text_at(next(errors, None), "message"), 300)
        cause = "the operator reports `notReady`" + (f": {message}" if message else "")
        home = text_at(policy, "status", "namespace") or "gpu-operator"
        step = f"see `kubectl -n {home} get pods` and the operator's log; after a change, a few minutes are normal"
        yield Diagnosis("operator-not-ready", label_of(policy), cause, step, needs=Devices(DOMAIN, ""))
