"""Covers the values of NVIDIA's Helm charts."""

from webhook.api.feature import Feature
from webhook.features.nvidia.values import dra_driver, operator, operator_checks, plugin

FEATURE = Feature(
    implied=[operator.CHART, plugin.CHART, dra_driver.CHART],
    checks=[operator_checks.check_values, plugin.check_values, dra_driver.check_values],
)
