"""Covers the values of NVIDIA's Helm charts."""

from webhook.api.feature import Feature
from webhook.features.nvidia.values import dra_driver

FEATURE = Feature(implied=[dra_driver.CHART])
