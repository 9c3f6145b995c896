"""Reads the values of the chart of NVIDIA's DRA driver (deployments/helm/dra-driver-nvidia-gpu)."""

from webhook.api.formats import Formats
from webhook.api.implied import Chart
from webhook.fields import Json, mapping_at
from webhook.hardware.nvidia.charts import DRA_VALUES

_OVERRIDE = "gpuResourcesEnabledOverride"


def _looks_like(values: Json, _: Formats) -> bool:
    return _OVERRIDE in values or "computeDomains" in mapping_at(values, "resources")


CHART = Chart(
    names=("dra-driver-nvidia-gpu", "nvidia-dra-driver-gpu"),
    words=(_OVERRIDE, "computeDomains:"),
    looks_like=_looks_like,
    objects=lambda _: (),
    target=DRA_VALUES,
)
