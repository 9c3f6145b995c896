"""Finds the device plugin config that a node selects."""

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import GpuLabels
from webhook.hardware.nvidia.policy import ClusterPolicy, policy_of
from webhook.hardware.nvidia.sharing import grammar, strategy
from webhook.hardware.nvidia.sharing.methods import Method


def config_map_of(policy: ClusterPolicy, context: Context) -> ConfigMap | None:
    return references.named_config_map(policy, policy.sharing_config_map, grammar.FORMAT, context)


def method_of(hardware: GpuLabels, context: Context) -> Method | None:
    """Returns how a kind of node shares its GPUs, by the config that it selects."""
    policy = policy_of(context)
    config_map = policy and config_map_of(policy, context)
    key = hardware.sharing_config or (policy.sharing_default if policy else "")
    if not config_map or key not in config_map.data or not strategy.runs_plugin(hardware, policy):
        return None
    model = config_map.read(key, grammar.GRAMMAR).model
    return model.method if model else None
