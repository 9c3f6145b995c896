"""Reports what a live ClusterPolicy or GPUCluster says of itself, and the ConfigMaps that it needs."""

from collections.abc import Iterator, Sequence

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.leads import config_map_label, is_starting, lead_of
from webhook.fields import Json, dig, mappings_at, text_at
from webhook.hardware.nvidia import operands
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER
from webhook.hardware.nvidia.names import DOMAIN, MIG_PREFIX
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.hardware.nvidia.settings import OperatorSettings
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import is_live, is_ready
from webhook.text import quote, shorten

# Each field that names a ConfigMap for an operand to mount, and the name under which the operator makes its own.
_MOUNTED = {
    "migManager.config.name": "default-mig-parted-config",
    "migManager.gpuClientsConfig.name": "default-gpu-clients",
    "devicePlugin.config.name": "",
    "dcgmExporter.config.name": "",
}


def obeyed_policies(evidence: Evidence) -> list[Json]:
    """Lists the ClusterPolicies, or else the GPUCluster, less those that the operator passes over for an older one."""
    policies = evidence.known(CLUSTER_POLICY.path()) or evidence.known(GPU_CLUSTER.path()) or ()
    return [one for one in policies if text_at(one, "status", "state") != "ignored"]


def homes_of(policy: Json, evidence: Evidence) -> Sequence[str]:
    written = text_at(policy, "status", "namespace")
    return (written,) if written else OperatorSettings.of(evidence).operator_namespaces


@diagnoser(
    {
        "operator-config-missing": "The MIG, GPU clients, device plugin or dcgm-exporter ConfigMap that the "
        "ClusterPolicy names is gone. The pods that mount it go on "
        "running, but cannot start again, so the outage comes with the next reboot or upgrade."
    }
)
def missing_config_maps(evidence: Evidence) -> Iterator[Diagnosis]:
    for policy in obeyed_policies(evidence):
        homes = homes_of(policy, evidence)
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
                withheld = (*(config_map_label(home, name) for home in homes), operands.ALL_OPERANDS)
                withheld += (f"{MIG_PREFIX}*",) if field == "migManager.config.name" else ()
                yield Diagnosis("operator-config-missing", label_of(policy), cause, step, withholds=withheld)


@diagnoser(
    {
        "operator-not-ready": "The ClusterPolicy or the GPUCluster is `notReady`: an operand is not up, "
        "or the operator is "
        "stuck. The operator's own message is passed on."
    },
    is_symptom=True,
)
def unready_policies(evidence: Evidence) -> Iterator[Diagnosis]:
    for policy in obeyed_policies(evidence):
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
        yield _with_operands(evidence, policy, cause)


def _with_operands(evidence: Evidence, policy: Json, cause: str) -> Diagnosis:
    """Adds the operand that is not up, if the pods show one."""
    managed = filter(operands.is_managed, evidence.known("/api/v1/pods") or ())
    unready = [pod for pod in managed if is_live(pod) and not is_ready(pod)]
    overdue = [pod for pod in unready if not is_starting(pod, evidence.now, operands.patience_with(pod))]
    home = homes_of(policy, evidence)[0]
    step = f"see `kubectl -n {home} get pods` and the operator's log; after a change, a few minutes are normal"
    if overdue:
        lead = lead_of(evidence, overdue[0])
        cause, step = f"{cause}; `{name_of(overdue[0])}` is not ready{lead.aside}", lead.next
    if is_passing := bool(unready and not overdue):
        cause = "the operator's pods are still starting"
    needs, lacks = Devices(DOMAIN, ""), (operands.ALL_OPERANDS,)
    return Diagnosis(
        "operator-not-ready", label_of(policy), cause, step, needs=needs, lacks=lacks, is_passing=is_passing
    )
