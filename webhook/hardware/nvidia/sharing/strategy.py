"""Says which MIG strategy a node's device plugin runs, if it runs the plugin at all."""

from typing import NamedTuple

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import UNLABELLED, GpuLabels, sorts
from webhook.hardware.nvidia.policy import STRATEGIES, ClusterPolicy, policy_of
from webhook.hardware.nvidia.sharing import grammar


class Strategy(NamedTuple):
    name: str
    is_certain: bool = True  # if not, it is the label of GPU feature discovery, which shows only what ran before


def of(
    hardware: GpuLabels, policy: ClusterPolicy | None, context: Context, configs: ConfigMap | None = None
) -> Strategy | None:
    """Follows the plugin: its arguments and environment beat its config, and with none of those it is `none`.

    None if the operator runs no plugin on such a node, or nothing tells. `configs` stands in for the stored ConfigMap.
    """
    if not runs_plugin(hardware, policy):
        return None
    last_seen = Strategy(hardware.mig_strategy, is_certain=False) if hardware.mig_strategy else None
    if policy is None or policy.imposed_strategy not in ("", *STRATEGIES):  # a placeholder, or a typo
        return last_seen
    if policy.imposed_strategy:
        return Strategy(policy.imposed_strategy)
    if not policy.sharing_config_map:
        return Strategy("none")
    configs = configs or references.named_config_map(policy, policy.sharing_config_map, grammar.FORMAT, context)
    if configs is None:
        return last_seen
    key = hardware.sharing_config or policy.sharing_default
    if not key:
        return Strategy("none")
    model = configs.read(key, grammar.GRAMMAR).model if key in configs.data else None
    if model is None:
        return last_seen
    return Strategy(flag.text if (flag := model.flags.get("migStrategy")) else "none")


def runs_plugin(hardware: GpuLabels, policy: ClusterPolicy | None) -> bool:
    """Returns whether the device plugin runs on a kind of node.

    If not, another program offers the GPUs, such as NVIDIA's DRA driver, HAMi or KubeVirt's plugin.
    """
    if hardware.declines_plugin or (policy and not policy.device_plugin):
        return False
    workload = policy and policy.default_workload and (hardware.workload or policy.default_workload)
    return not (workload and workload.startswith("vm-"))


def everywhere(context: Context) -> str | None:
    """Finds the strategy of every node, also of one that is yet to come, if that is the same."""
    policy = policy_of(context)
    if policy is None or (policy.sharing_config_map and not policy.imposed_strategy):
        return None
    first, *others = {of(hardware, policy, context) for hardware in (UNLABELLED, *sorts(context))}
    return first.name if first and not others else None
