"""Names that several subjects must agree on."""

import re

GPU = "nvidia.com/gpu"
MIG_PREFIX = "nvidia.com/mig-"
GPU_PREFIXES = (f"{GPU}.", MIG_PREFIX)
POOL_DOMAIN = "nokia.k8s.io/"
EXCLUSIVE_PREFIX = f"{POOL_DOMAIN}exclusive"
SHARED_PREFIX = f"{POOL_DOMAIN}shared"
POOL_PREFIXES = (EXCLUSIVE_PREFIX, SHARED_PREFIX)
CPUS_ANNOTATION = f"{POOL_DOMAIN}cpus"

OPT_IN = "hwadmit.io/gpu"
RUNTIME_CLASS_SWITCH = "hwadmit.io/runtime-class"
HIDE_SWITCH = "hwadmit.io/hide-unrequested"
TOLERATION_SWITCH = "hwadmit.io/toleration"
READINESS_SWITCH = "hwadmit.io/readiness"
SWITCHES = (OPT_IN, RUNTIME_CLASS_SWITCH, HIDE_SWITCH, TOLERATION_SWITCH, READINESS_SWITCH)
WAIVER = "hwadmit.io/waive"
ADDED_CLASS = "hwadmit.io/added-runtime-class"  # ours: containers that come later are to be given `void` too

_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def is_gpu(resource: str) -> bool:
    return resource == GPU or resource.startswith(GPU_PREFIXES)


def is_hardware(resource: str) -> bool:
    return is_gpu(resource) or resource.startswith(POOL_PREFIXES)


def is_label_value(text: str) -> bool:
    return bool(_LABEL_VALUE.fullmatch(text))


def is_legal(resource: str) -> bool:
    return is_label_value(resource.partition("/")[2])


def waived(annotation: str) -> list[str]:
    return annotation.replace(",", " ").split()
