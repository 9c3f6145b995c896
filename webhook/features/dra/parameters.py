"""Checks the parameters that NVIDIA's driver decodes from an opaque config. It is strict, and minds case."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from webhook.api.findings import Finding, error, error_if
from webhook.fields import FieldPath, Json, mapping_at, text_at
from webhook.hardware.dra import nvidia
from webhook.kube import quantity
from webhook.text import closest, listing, near_miss, quote, suggest

_CONSEQUENCE = "The claim is allocated, and then the pod holds its device and stays in `ContainerCreating`."
UNKNOWN_KEY = error(
    id="dra-config-unknown-key",
    summary="NVIDIA's DRA config has a key that the driver does not know",
    why=f"The driver decodes its parameters strictly. {_CONSEQUENCE} A key that is neither a typo nor misplaced "
    "is a warning, since a later driver may know it.",
    fix="correct or remove the key",
    in_fragments=True,
)
VALUE = error(
    id="dra-config-value",
    summary="NVIDIA's DRA config has a value that the driver refuses, or lacks one",
    why=f"Kubernetes does not look inside `parameters`. {_CONSEQUENCE} A kind, version or choice that "
    "another release of the driver may know is a warning.",
    fix="correct the value",
)

GROUP = "resource.nvidia.com"
API_VERSION = f"{GROUP}/v1beta1"
_OF_ANOTHER_RELEASE = re.compile(r"(?:gpu\.|resource\.)+nvidia\.com/v[0-9]+(?:(?:alpha|beta)[0-9]+)?")


class Leaf(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]
    choices: tuple[str, ...] = ()


Schema = Mapping[str, "Schema | Leaf"]


def _one_of(*choices: str) -> Leaf:
    return Leaf(f"one of {listing([choice for choice in choices if choice])}", lambda value: value in choices, choices)


def _is_memory(value: Any) -> bool:
    """Returns whether a value is an amount of memory to the driver, which rounds down to whole MiB and refuses 0."""
    return (quantity.parse(value) or 0) > 2**20 - 1


def _is_by_device(value: Any) -> bool:
    is_device = re.compile("[+]?[0-9]+|(?:GPU|MIG)-.+").fullmatch
    return isinstance(value, dict) and all(is_device(key) and _is_memory(limit) for key, limit in value.items())


_TEXT = Leaf("text", lambda value: isinstance(value, str))
_BOOL = Leaf("`true` or `false`", lambda value: isinstance(value, bool))
_MPS: Schema = {
    "defaultActiveThreadPercentage": Leaf(
        "a whole number from 0 to 100", lambda value: type(value) in (int, float) and value in range(101)
    ),
    "defaultPinnedDeviceMemoryLimit": Leaf("a quantity of at least `1Mi`, such as `10Gi`", _is_memory),
    "defaultPerDevicePinnedMemoryLimit": Leaf("a map from an index or UUID to at least `1Mi`", _is_by_device),
    "multiUser": _BOOL,
}
_MIG_SHARING: Schema = {"strategy": _one_of("TimeSlicing", "MPS"), "mpsConfig": _MPS}
_TIME_SLICING: Schema = {"interval": _one_of("Default", "Short", "Medium", "Long")}
_REQUIRED = ("strategy", "interval", "domainID")


class ConfigKind(NamedTuple):
    driver: str
    type: str  # of the devices that it suits
    schema: Schema


KINDS = {
    "GpuConfig": ConfigKind(nvidia.DRIVER, "gpu", {"sharing": {**_MIG_SHARING, "timeSlicingConfig": _TIME_SLICING}}),
    "MigDeviceConfig": ConfigKind(nvidia.DRIVER, "mig", {"sharing": _MIG_SHARING}),
    "VfioDeviceConfig": ConfigKind(
        nvidia.DRIVER,
        "vfio",
        {"iommu": {"backendPolicy": _one_of("LegacyOnly", "PreferIommuFD", ""), "enableAPIDevice": _BOOL}},
    ),
    "ComputeDomainChannelConfig": ConfigKind(
        nvidia.DOMAIN_DRIVER, "channel", {"domainID": _TEXT, "allocationMode": _TEXT}
    ),
    "ComputeDomainDaemonConfig": ConfigKind(nvidia.DOMAIN_DRIVER, "daemon", {"domainID": _TEXT}),
}


def check(path: FieldPath, parameters: Json) -> Iterator[Finding]:
    version, kind = text_at(parameters, "apiVersion"), text_at(parameters, "kind")
    if version != API_VERSION:
        message = f"the driver knows no `apiVersion` {quote(version)}" if version else "there is no `apiVersion`"
        severity = error_if(not _OF_ANOTHER_RELEASE.fullmatch(version))
        yield VALUE.at((*path, "apiVersion"), message, f"write `apiVersion: {API_VERSION}`", severity)
    elif kind not in KINDS:
        message = f"the driver knows no `kind` {quote(kind)}" if kind else "there is no `kind`"
        yield VALUE.at(
            (*path, "kind"), message, suggest(kind, KINDS), error_if(not kind or bool(near_miss(kind, KINDS)))
        )
    else:
        root = {"apiVersion": _TEXT, "kind": _TEXT, **KINDS[kind].schema}
        # The driver decodes a MIG device's `mpsConfig`, and under another strategy never looks at its values.
        is_unread = kind == "MigDeviceConfig" and text_at(parameters, "sharing", "strategy") == "TimeSlicing"
        for finding in _mapping(path, parameters, root, quote(kind), root):
            is_harmless = is_unread and finding.rule == VALUE.id and "mpsConfig" in finding.path[:-1]
            yield finding.as_warning() if is_harmless else finding
        yield from _other_block((*path, "sharing"), mapping_at(parameters, "sharing")) if kind == "GpuConfig" else ()


def _mapping(path: FieldPath, holder: Json, schema: Schema, what: str, root: Schema) -> Iterator[Finding]:
    absent = [name for name in _REQUIRED if name in schema and holder.get(name) in (None, "")]
    for key, value in holder.items():
        own, expected = (*path, key), schema.get(key)
        if expected is None:
            absent = [name for name in absent if not closest(key, [name])]  # one mistake, not two
            home = _home_of(key, root)
            help = f"it belongs in {quote(home)}" if home else suggest(key, list(schema), "known keys")
            is_known = any(_home_of(key, kind.schema) for kind in KINDS.values())
            is_mistake = bool(home or is_known or near_miss(key, schema))
            yield UNKNOWN_KEY.at(own, f"unknown key {quote(key)} in {what}", help, error_if(is_mistake))
        elif value is None or key in absent:
            continue
        elif isinstance(expected, Leaf):
            if not expected.accepts(value):
                meant = closest(str(value), expected.choices) if expected.choices else None
                message = f"{quote(key)} must be {expected.expected}, but is {quote(value)}"
                may_be_new = expected.choices and isinstance(value, str) and not near_miss(value, expected.choices)
                yield VALUE.at(own, message, meant and f"did you mean {quote(meant)}?", error_if(not may_be_new))
        elif isinstance(value, dict):
            yield from _mapping(own, value, expected, quote(key), root)
        else:
            yield VALUE.at(
                own, f"{quote(key)} must be a mapping, but is {quote(value)}", f"it takes {listing(expected)}"
            )
    for name in absent:
        yield VALUE.at(path, f"{what} has no `{name}`", f"add `{name}`")


def _home_of(key: str, schema: Schema, name: str = "parameters") -> str | None:
    homes = (_home_of(key, inner, own) for own, inner in schema.items() if not isinstance(inner, Leaf))
    return name if key in schema else next(filter(None, homes), None)


def _other_block(path: FieldPath, sharing: Json) -> Iterator[Finding]:
    strategy = text_at(sharing, "strategy")
    other = {"TimeSlicing": "mpsConfig", "MPS": "timeSlicingConfig"}.get(strategy)
    if other and sharing.get(other) is not None:
        message = f"`{other}` cannot be used with the strategy `{strategy}`"
        yield VALUE.at((*path, other), message, "remove it, or change the strategy")
