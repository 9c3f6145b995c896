"""Reads the values of the chart of NVIDIA's DRA driver (deployments/helm/dra-driver-nvidia-gpu)."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.formats import Formats
from webhook.api.implied import Chart, Release
from webhook.features.nvidia.values import conflicts, judging
from webhook.features.nvidia.values.conflicts import REFUSED, Conflict
from webhook.features.nvidia.values.keys import Table
from webhook.features.nvidia.values.reading import Values
from webhook.fields import Json, mapping_at
from webhook.hardware.nvidia.charts import DRA_VALUES

TABLE = Table("dra-driver-nvidia-gpu")
_OVERRIDE = "gpuResourcesEnabledOverride"
_TLS = "webhook.tls"
# templates/validation.yaml
_CONFLICTS = (
    Conflict(
        REFUSED,
        f"resources.gpus.enabled !{_OVERRIDE}",
        f"the chart refuses `resources.gpus.enabled`, which is its default, without `{_OVERRIDE}`",
        f"set `{_OVERRIDE}: true` if no device plugin runs on those nodes, or else `resources.gpus.enabled: false`",
        since="25.3.0",  # it says that a later version will drop this
    ),
    Conflict(
        REFUSED, "nvidiaCtkPath", "the chart refuses `nvidiaCtkPath`", "remove it; the driver brings its own hook"
    ),
    Conflict(
        REFUSED,
        f"{_TLS}.certManager.issuerType=issuer|{_TLS}.certManager.issuerType=clusterissuer webhook.enabled "
        f"{_TLS}.mode=cert-manager !{_TLS}.certManager.issuerName",
        "the chart refuses an issuer that has no `issuerName`",
        "name the issuer, or use `selfsigned`",
    ),
    Conflict(
        REFUSED,
        f"{_TLS}.mode=secret webhook.enabled !{_TLS}.secret.name",
        f"the chart refuses the mode `secret` without `{_TLS}.secret.name`",
        "name the Secret that holds the certificate",
    ),
)


def _looks_like(values: Json, _: Formats) -> bool:
    return _OVERRIDE in values or "computeDomains" in mapping_at(values, "resources")


@check(on=DRA_VALUES, rules=[REFUSED, *judging.RULES])
def check_values(release: Release, _: Context) -> Iterator[Finding]:
    if (values := Values(release, TABLE)).are_the_charts:
        yield from judging.findings(values, _CONFLICTS)
        yield from conflicts.of_namespace(values, REFUSED)


CHART = Chart(
    names=(TABLE.chart, "nvidia-dra-driver-gpu"),
    words=(_OVERRIDE, "computeDomains:"),
    looks_like=_looks_like,
    has_version=TABLE.has_version,
    objects=lambda _: (),
    target=DRA_VALUES,
)
