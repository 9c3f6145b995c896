"""Checks the GPU Operator's Helm values for what its ClusterPolicy cannot show."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.implied import Release
from webhook.features.nvidia.values import judging, operator
from webhook.features.nvidia.values.conflicts import OVERRIDDEN, REFUSED, Conflict
from webhook.features.nvidia.values.reading import Values
from webhook.fields import dig, mapping_at
from webhook.hardware.nvidia import images
from webhook.hardware.nvidia.charts import OPERATOR_VALUES
from webhook.kube import quantity
from webhook.kube.merging import merged
from webhook.text import quote

NOT_CREATED = warning(
    id="values-config-not-created",
    summary="The GPU Operator's values hold configs that its chart does not install",
    why="The chart makes a ConfigMap of `config.data` only when `config.create` is true. Otherwise it drops the data "
    "without a word.",
    fix="set `create: true` beside `data`, and give the ConfigMap a `name`",
)

_MAKE_CONFIG_MAPS = ("migManager", "devicePlugin", "dcgmExporter")
_CRD = "driver.nvidiaDriverCRD"
_SANDBOXES = "set `sandboxWorkloads.enabled: true`"
_CONFLICTS = (
    # templates/validations.yaml. What it says of NRI is a fault of the ClusterPolicy too, and is reported as that.
    Conflict(
        REFUSED,
        "gpuCluster.deployCR clusterPolicy.deployCR",
        "the chart refuses `gpuCluster.deployCR` while `clusterPolicy.deployCR` is true, as it is by default",
        "set `clusterPolicy.deployCR: false`",
    ),
    Conflict(
        REFUSED,
        f"gpuCluster.deployCR driver.enabled !{_CRD}.enabled",
        f"the chart refuses a GPUCluster with a driver unless `{_CRD}.enabled` is true",
        "set that, or `driver.enabled: false` if the nodes have their driver",
    ),
    Conflict(
        REFUSED,
        "devicePlugin.config.create !devicePlugin.config.data",
        "from version 26.7.0 the chart refuses `devicePlugin.config.create` without `data`",
        "remove `create` if the ConfigMap is made elsewhere",
        since="26.7.0",
    ),
    Conflict(
        OVERRIDDEN,
        f"{_CRD}.enabled !driver.enabled {_CRD}.deployDefaultCR",
        f"`{_CRD}.enabled` installs a driver, though `driver.enabled` is false",
        f"set `{_CRD}.enabled: false`, or upgrade the chart to 25.10.1",
        until="25.10.1",
    ),
    Conflict(
        OVERRIDDEN,
        f"{_CRD}.nodeSelector !{_CRD}.enabled",
        f"the driver goes to every GPU node, as `{_CRD}.nodeSelector` counts only with `{_CRD}.enabled`",
        f"set `{_CRD}.enabled: true`",
        until="26.7.0",
    ),
    Conflict(
        OVERRIDDEN,
        "devicePlugin.config.default !devicePlugin.config.name !devicePlugin.config.data",
        "`devicePlugin.config.default` does nothing without `devicePlugin.config.name`",
        "name the ConfigMap that has this key",
    ),
    # `isStateEnabled` and `getWorkloadConfig` in controllers/state_manager.go.
    Conflict(
        OVERRIDDEN,
        "vgpuManager.enabled !sandboxWorkloads.enabled",
        "`vgpuManager.enabled` does nothing while `sandboxWorkloads.enabled` is false",
        _SANDBOXES,
    ),
    Conflict(
        OVERRIDDEN,
        "sandboxWorkloads.defaultWorkload=vm-passthrough|sandboxWorkloads.defaultWorkload=vm-vgpu "
        "!sandboxWorkloads.enabled",
        "`sandboxWorkloads.defaultWorkload` does nothing while `sandboxWorkloads.enabled` is false",
        _SANDBOXES,
    ),
    *(
        Conflict(
            OVERRIDDEN,
            f"{setting} gpuCluster.deployCR !clusterPolicy.deployCR",
            f"`{setting.partition('=')[0]}` is the ClusterPolicy's, and a GPUCluster has no such setting",
            "remove it; under DRA, claims choose how a GPU is shared or parted",
        )
        for setting in ("mig.strategy=mixed", "migManager.config.name", "devicePlugin.config.name")
    ),
    *(
        Conflict(
            REFUSED,
            f"{operand}.config.data {operand}.config.create !{operand}.config.name",
            f"the ConfigMap of `{operand}.config` has no `name`",
            f"set `{operand}.config.name`",
        )
        for operand in _MAKE_CONFIG_MAPS
    ),
)
# The chart has an image for every other operand, and these two follow its own version if theirs is empty.
_CHARTS_IMAGE = dict.fromkeys(images.PARTS, "default")
_FOLLOW_THE_CHART = (("validator",), ("nodeStatusExporter",))
_VGPU_MANAGER = {"image": "vgpu-manager"}
_OPERATORS_RESOURCES = {"limits": {"cpu": "500m", "memory": "350Mi"}, "requests": {"cpu": "200m", "memory": "100Mi"}}


@check(on=OPERATOR_VALUES, rules=[NOT_CREATED, REFUSED, images.POLICY_IMAGE, *judging.RULES])
def check_values(release: Release, _: Context) -> Iterator[Finding]:
    values = Values(release, operator.TABLE)
    for operand in _MAKE_CONFIG_MAPS:
        config = mapping_at(release.values, operand, "config")
        if config.get("data") and not operator.is_created(config, release):
            message = f"`{operand}.config.data` is dropped, as `create` is not true"
            yield NOT_CREATED.at((operand, "config", "data"), message)
    if values.are_the_charts:
        yield from judging.findings(values, _CONFLICTS)
        if release.is_whole:
            yield from _resource_faults(values)
            yield from _image_faults(values) if values.holds("clusterPolicy.deployCR") else ()


def _image_faults(values: Values) -> Iterator[Finding]:
    spec = merged({"dcgm": {"enabled": False}}, operator.policy_spec(values))
    for section in images.running(spec):
        defaults = _VGPU_MANAGER if section == ("vgpuManager",) else _CHARTS_IMAGE
        written = defaults | mapping_at(values.release.values, *section)
        if section in _FOLLOW_THE_CHART and not written["version"]:
            written["version"] = _CHARTS_IMAGE["version"]
        if finding := images.fault(section, written):
            yield finding.as_warning()  # the install goes through


def _resource_faults(values: Values) -> Iterator[Finding]:
    """Finds a request above its limit. Helm merges mappings, so either may be the chart's own."""
    written = mapping_at(values.release.values, "operator", "resources")
    resources = merged(_OPERATORS_RESOURCES, written)
    for name in ("cpu", "memory"):
        request, limit = (dig(resources, side, name) for side in ("requests", "limits"))
        asked, allowed = quantity.parse(request), quantity.parse(limit)
        if asked is not None and allowed is not None and asked > allowed:
            side = "requests" if dig(written, "requests", name) else "limits"
            message = f"the operator's request of {quote(request)} of {name} is above its limit of {quote(limit)}"
            finding = REFUSED.at(("operator", "resources", side, name), message, "set both, as each has a default")
            yield finding.as_warning() if values.is_newer else finding
