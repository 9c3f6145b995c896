"""Holds what is installed in a cluster to the same requirements as files."""

from collections.abc import Iterator
from typing import Any

from webhook.api import workloads
from webhook.api.builtin import NAMESPACE, NODE, RESOURCE_QUOTA, RUNTIME_CLASS
from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.kinds import Kind
from webhook.hardware.nvidia import cards, names, operands
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.hardware.nvidia.stack import faults
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import is_down

_ID = "gpu-stack-unsuited"
_IF_IDLE: tuple[Kind[Any], ...] = (NVIDIA_DRIVER, workloads.DAEMON_SET, NAMESPACE, RESOURCE_QUOTA, RUNTIME_CLASS)


@diagnoser(
    {
        _ID: "The operator or a device plugin is set up in a way that does not suit a GPU node's platform, card or "
        "taints. Where the node offers its GPUs all the same, only a fault that this would not show is told."
    },
    about="Node",
)
def unsuited_nodes(evidence: Evidence) -> Iterator[Diagnosis]:
    gpu_nodes = {name_of(node): node for node in evidence.nodes if cards.has_card(node) and not is_down(node)}
    if not gpu_nodes:
        return
    idle = {name for name, node in gpu_nodes.items() if not operands.serves_gpus(evidence, node)}
    mode = CLUSTER_POLICY if evidence.known(CLUSTER_POLICY.path()) else GPU_CLUSTER
    kinds = [kind for kind in (mode, *(_IF_IDLE if idle else ())) if evidence.known(kind.path()) is not None]
    context = evidence.context_of(*kinds).with_tables({NODE.id: evidence.context_of_nodes().table(NODE)})
    for fault, found_on in faults.of(faults.installed(context), context).items():
        if context.settings.rules.get(fault.rule.id) == "off":
            continue
        for name in sorted(name for site in found_on for name in site.names if name in gpu_nodes):
            if name in idle or fault.is_hidden:
                devices = Devices(names.DOMAIN, name) if name in idle and not fault.is_hidden else None
                yield Diagnosis(_ID, label_of(gpu_nodes[name]), fault.says, fault.fix, takes_down=devices)
