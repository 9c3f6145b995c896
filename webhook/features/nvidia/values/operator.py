"""Reads the GPU Operator's Helm values (deployments/gpu-operator) as the ClusterPolicy and ConfigMaps they become."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.formats import Formats
from webhook.api.implied import INCOMPLETE, UNKNOWN, VERSION, Chart, ImpliedObject, Release
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.hardware.nvidia.charts import OPERATOR_VALUES, VERSION_LABEL
from webhook.hardware.nvidia.policy import SECTIONS
from webhook.kube.merging import merged

NOT_CREATED = warning(
    id="values-config-not-created",
    summary="The GPU Operator's values hold configs that its chart does not install",
    why="The chart makes a ConfigMap of `config.data` only when `config.create` is true. Otherwise it drops the data "
    "without a word.",
    fix="set `create: true` beside `data`, and give the ConfigMap a `name`",
)

_WITH_CONFIG = ("migManager", "devicePlugin")
_OPERATORS_OWN = ("runtimeClass", "defaultGPUMode", "use_ocp_driver_toolkit")  # its other values are its Deployment's
# The chart's defaults for the fields that we judge by. Its other defaults change with its version.
_DEFAULTS: Json = {
    "mig": {"strategy": "single"},
    "migManager": {"enabled": True, "config": {"name": "", "default": "all-disabled"}},
    "devicePlugin": {"enabled": True, "config": {"name": "", "default": ""}, "env": [], "args": []},
}
_UNSAID: Json = {"mig": {"strategy": UNKNOWN}} | {operand: {"config": {"name": UNKNOWN}} for operand in _WITH_CONFIG}
_TYPICAL = {"driver", "toolkit", "gfd", "dcgmExporter", "mig", "cdi"}


def _looks_like(values: Json, _: Formats) -> bool:
    sections = {key for key, value in values.items() if isinstance(value, dict)}
    plugin_config = mapping_at(values, "devicePlugin", "config")
    has_neighbour = bool(sections & _TYPICAL)
    return (
        "migManager" in sections
        or ("devicePlugin" in sections and has_neighbour)
        or {"name", "default"} <= plugin_config.keys()
        or (list(mapping_at(values, "mig")) == ["strategy"] and sections <= _TYPICAL | {"operator"})
    )


def _objects(release: Release) -> Iterator[ImpliedObject]:
    for operand in _WITH_CONFIG:
        config = mapping_at(release.values, operand, "config")
        if config.get("data") and config.get("name") and _is_created(config, release):
            metadata = {"name": config["name"], "namespace": release.namespace}
            raw = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": config["data"]}
            yield ImpliedObject(raw, {(): (operand, "config", "name"), ("data",): (operand, "config", "data")})
    if dig(release.values, "clusterPolicy", "deployCR") is not False:
        labels = {"labels": {VERSION_LABEL: release.version}} if release.version else {}
        metadata = {"name": "cluster-policy", "annotations": {INCOMPLETE: ""}} | labels
        raw = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": metadata}
        raw |= {"spec": _spec(release), "status": {"namespace": release.namespace}}
        yield ImpliedObject(raw, {("spec",): (), ("metadata", "labels", VERSION_LABEL): VERSION})


def _is_created(config: Json, release: Release) -> bool:
    return bool(config.get("create", not release.is_whole))


def _spec(release: Release) -> Json:
    values = release.values
    spec = {name: mapping_at(values, name) for name in SECTIONS if name in values}
    spec["operator"] = {name: value for name, value in spec.get("operator", {}).items() if name in _OPERATORS_OWN}
    of_driver = {
        "nvidiaDriverCRD": None,
        "useNvidiaDriverCRD": dig(values, "driver", "nvidiaDriverCRD", "enabled"),
        "upgradePolicy": {
            "gpuPodDeletion": None,
            "podDeletion": dig(values, "driver", "upgradePolicy", "gpuPodDeletion"),
        },
    }
    renamed = {"driver": of_driver} | {operand: {"config": {"create": None, "data": None}} for operand in _WITH_CONFIG}
    defaults = _DEFAULTS if release.is_whole else _UNSAID
    result: Json = defaults | {name: merged(defaults.get(name), own) for name, own in merged(spec, renamed).items()}
    return result


@check(on=OPERATOR_VALUES, rules=[NOT_CREATED])
def check_values(release: Release, _: Context) -> Iterator[Finding]:
    for operand in _WITH_CONFIG:
        config = mapping_at(release.values, operand, "config")
        if config.get("data") and not _is_created(config, release):
            message = f"`{operand}.config.data` is dropped, as `create` is not true"
            yield NOT_CREATED.at((operand, "config", "data"), message)
        elif config.get("data") and release.is_whole and not text_at(config, "name"):
            yield NOT_CREATED.at((operand, "config", "data"), f"the ConfigMap of `{operand}.config` has no `name`")


CHART = Chart(
    names=("gpu-operator",),
    words=(*_WITH_CONFIG, "mig:", "mig.strategy"),
    looks_like=_looks_like,
    objects=_objects,
    target=OPERATOR_VALUES,
)
