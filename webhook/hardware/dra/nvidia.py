"""Describes what NVIDIA's DRA driver installs and publishes, as read in dra-driver-nvidia-gpu after v0.4.1."""

import re
from typing import NamedTuple

from webhook.api.kinds import Kind
from webhook.fields import Json, text_at
from webhook.hardware.dra.cel.values import ATTRIBUTES, CAPACITY, DeviceField
from webhook.hardware.dra.claims import DeviceClass, DeviceFilter, Expression

DRIVER, DOMAIN_DRIVER = "gpu.nvidia.com", "compute-domain.nvidia.com"
CLASS_OF_TYPE = {"gpu": "gpu.nvidia.com", "mig": "mig.nvidia.com", "vfio": "vfio.gpu.nvidia.com"}
NOUNS = {"gpu": "whole GPUs", "mig": "MIG instances", "vfio": "passthrough GPUs"}
STANDARD_DOMAIN = "resource.kubernetes.io"


def _class(name: str, driver: str, type: str) -> tuple[str, DeviceClass]:
    selector = Expression((), f"device.driver == '{driver}' && device.attributes['{driver}'].type == '{type}'")
    return name, DeviceClass(name, (selector,), DeviceFilter(driver, type), "", {})


# They come with the driver's chart, so users' files lack them.
CLASSES = dict(
    [
        *(_class(name, DRIVER, type) for type, name in CLASS_OF_TYPE.items()),
        _class("compute-domain-default-channel.nvidia.com", DOMAIN_DRIVER, "channel"),
        _class("compute-domain-daemon.nvidia.com", DOMAIN_DRIVER, "daemon"),
    ]
)


class FieldInfo(NamedTuple):
    sort: str  # as `values.sort_of` names it; empty if we are not sure
    types: tuple[str, ...]  # of the devices that may have it


def _fields(section: str, sort: str, types: str, names: str, domain: str = DRIVER) -> dict[DeviceField, FieldInfo]:
    return {DeviceField(section, domain, name): FieldInfo(sort, tuple(types.split())) for name in names.split()}


FIELDS = {
    **_fields(ATTRIBUTES, "text", "gpu mig vfio", "type uuid productName"),
    **_fields(ATTRIBUTES, "text", "gpu mig", "brand architecture addressingMode"),
    **_fields(ATTRIBUTES, "version", "gpu mig", "cudaComputeCapability driverVersion cudaDriverVersion"),
    **_fields(ATTRIBUTES, "text", "mig", "profile parentUUID"),
    **_fields(ATTRIBUTES, "text", "vfio", "deviceID vendorID"),
    **_fields(ATTRIBUTES, "bool", "vfio", "iommuFDEnabled"),
    **_fields(ATTRIBUTES, "", "gpu mig vfio", "pciBusID pcieRoot numaNode", STANDARD_DOMAIN),
    # Behind a feature gate, or only in earlier releases.
    **_fields(ATTRIBUTES, "number", "gpu mig vfio", "gpuModuleID index minor parentIndex"),
    **_fields(ATTRIBUTES, "", "gpu mig vfio", "pcieBusID numa"),
    **_fields(CAPACITY, "quantity", "gpu mig", "memory multiprocessors shares"),
    **_fields(CAPACITY, "quantity", "gpu mig", "copyEngines decoders encoders jpegEngines ofaEngines"),
    **_fields(CAPACITY, "quantity", "vfio", "addressableMemory"),
}
_NUMBERED = {ATTRIBUTES: "partition[0-9]+", CAPACITY: "memorySlice[0-9]+"}
SPELLINGS = {"architecture": ("Ampere", "Ada Lovelace", "Hopper", "Blackwell", "Turing", "Volta"), "brand": ("Nvidia",)}


def published(field: DeviceField) -> FieldInfo | None:
    if field.domain == DRIVER and re.fullmatch(_NUMBERED[field.section], field.name):
        return FieldInfo("", tuple(CLASS_OF_TYPE))
    return FIELDS.get(field)


def _template_name(compute_domain: Json) -> str:
    return text_at(compute_domain, "spec", "channel", "resourceClaimTemplate", "name")


# Its view is the name of the claim template that its controller creates.
COMPUTE_DOMAIN = Kind(
    name="ComputeDomain",
    group="resource.nvidia.com",
    version="v1beta1",
    plural="computedomains",
    namespaced=True,
    view=_template_name,
    may_be_forbidden=True,
)
