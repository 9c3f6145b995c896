"""Covers the GPU Operator's ClusterPolicy, and the nodes that it runs."""

from webhook.api.builtin import CONFIG_MAP
from webhook.api.context import Context
from webhook.api.feature import Feature, Operator
from webhook.api.watches import Scope, Watch
from webhook.features.nvidia.operator import (
    controller,
    diagnoses,
    exporter,
    node_health,
    node_pools,
    policy_diagnoses,
    sandboxes,
    upgrades,
    validator,
)
from webhook.hardware.nvidia import policy_values
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, known_home, operator_namespaces
from webhook.hardware.nvidia.settings import OperatorSettings

# mig-manager publishes one copy of its config for each node, and never reads it back.
_NOT_GENERATED = "!nvidia.com/node-name"


def _config_maps(context: Context) -> list[Scope]:
    """Watches all ConfigMaps in the operator's namespaces, since the next ClusterPolicy may name any.

    Checks see only those named.
    """
    return [
        Scope(f"configmaps/{namespace}", namespace, label_selector=_NOT_GENERATED)
        for namespace in operator_namespaces(context)
    ]


FEATURE = Feature(
    settings=OperatorSettings,
    implied=node_pools.IMPLIED,
    checks=[policy_values.check_values],
    operators=[
        Operator(
            home=known_home,
            namespaces=operator_namespaces,
            account_prefixes=("gpu-operator", "nvidia-", "node-feature-discovery"),
        )
    ],
    watches=[Watch(CONFIG_MAP, only=_config_maps), Watch(CLUSTER_POLICY)],
    diagnosers=[
        controller.stopped,
        node_health.down_nodes,
        upgrades.stalled,
        upgrades.waiting,
        policy_diagnoses.missing_config_maps,
        policy_diagnoses.unready_policies,
        diagnoses.nodes_without_gpus,
        validator.stuck_validators,
        sandboxes.failing,
        exporter.failing,
        exporter.unscraped,
    ],
)
