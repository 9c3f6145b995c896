"""Reads the GPU Operator's Helm values (deployments/gpu-operator) as the objects that they become."""

from collections.abc import Iterator

from webhook.api.formats import Formats
from webhook.api.implied import INCOMPLETE, UNKNOWN, VERSION, Chart, ImpliedObject, Release
from webhook.features.nvidia.values.keys import Table
from webhook.features.nvidia.values.reading import Values
from webhook.fields import FieldPath, Json, dig, mapping_at
from webhook.hardware.nvidia.charts import OPERATOR_VALUES, VERSION_LABEL
from webhook.hardware.nvidia.policy import SECTIONS
from webhook.kube.merging import merged

TABLE = Table("gpu-operator")
_WITH_CONFIG = ("migManager", "devicePlugin")
_OF_A_CLUSTER = ("draDriver", "dcgm", "dcgmExporter", "hostPaths", "daemonsets")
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
    has_toolkit = not mapping_at(values, "toolkit").keys().isdisjoint(("enabled", "env"))
    return (
        "migManager" in sections
        or ("devicePlugin" in sections and has_neighbour)
        or {"name", "default"} <= plugin_config.keys()
        or "deployCR" in mapping_at(values, "gpuCluster")
        or (has_toolkit and sections <= TABLE.root.children.keys())
        or (list(mapping_at(values, "mig")) == ["strategy"] and sections <= _TYPICAL | {"operator"})
    )


def _objects(release: Release) -> Iterator[ImpliedObject]:
    values = Values(release, TABLE)
    for operand in _WITH_CONFIG:
        config = mapping_at(release.values, operand, "config")
        if config.get("data") and config.get("name") and is_created(config, release):
            metadata = {"name": config["name"], "namespace": release.namespace}
            raw = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": config["data"]}
            yield ImpliedObject(raw, {(): (operand, "config", "name"), ("data",): (operand, "config", "data")})
    if values.holds("gpuCluster.deployCR"):  # the chart never makes both
        yield _operators_object("v1alpha1", "GPUCluster", "gpu-cluster", _cluster_spec(values), release)
    elif values.holds("clusterPolicy.deployCR"):
        yield _operators_object("v1", "ClusterPolicy", "cluster-policy", policy_spec(values), release)


def _operators_object(version: str, kind: str, name: str, spec: Json, release: Release) -> ImpliedObject:
    labels = {"labels": {VERSION_LABEL: release.version}} if release.version else {}
    metadata = {"name": name, "annotations": {INCOMPLETE: "" if release.is_whole else UNKNOWN}} | labels
    raw = {"apiVersion": f"nvidia.com/{version}", "kind": kind, "metadata": metadata, "spec": spec}
    sources: dict[FieldPath, FieldPath] = {("spec",): (), ("metadata", "labels", VERSION_LABEL): VERSION}
    return ImpliedObject(raw | {"status": {"namespace": release.namespace}}, sources)


def is_created(config: Json, release: Release) -> bool:
    return bool(config.get("create", not release.is_whole))


def policy_spec(read: Values) -> Json:
    values = read.passed_on()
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
    defaults = _DEFAULTS if read.release.is_whole else _UNSAID
    result: Json = defaults | {name: merged(defaults.get(name), own) for name, own in merged(spec, renamed).items()}
    return result


def _cluster_spec(read: Values) -> Json:
    values = read.passed_on()
    spec = {name: mapping_at(values, name) for name in _OF_A_CLUSTER if name in values}
    dropped = {"hostPaths": {"rootFS": None}, "dcgmExporter": {"config": {"create": None, "data": None}}}
    result: Json = merged(spec, {name: own for name, own in dropped.items() if name in spec})
    return result


CHART = Chart(
    names=(TABLE.chart,),
    words=(*_WITH_CONFIG, "mig:", "mig.strategy", "toolkit:", "gpuCluster"),
    looks_like=_looks_like,
    has_version=TABLE.has_version,
    objects=_objects,
    target=OPERATOR_VALUES,
)
