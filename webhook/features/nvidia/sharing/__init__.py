"""Covers the NVIDIA device plugin's time-slicing and MPS configs."""

from webhook.api.feature import Feature
from webhook.features.nvidia.sharing import checks, helm_values
from webhook.hardware.nvidia.sharing import grammar

FEATURE = Feature(
    formats=[grammar.FORMAT],
    checks=[checks.check_config_map, checks.check_node, checks.check_policy, helm_values.check_values],
)
