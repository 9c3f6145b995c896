"""The resources that NVIDIA's device plugin advertises."""

from webhook.api.pod_names import Resources

DOMAIN = "nvidia.com/"
GPU = f"{DOMAIN}gpu"
MIG_PREFIX = f"{DOMAIN}mig-"
GPUS = Resources(names=(GPU,), prefixes=(f"{GPU}.", MIG_PREFIX), misspellings=("nvid", "nivid", "nvdia"))


def is_gpu(resource: str) -> bool:
    return resource in GPUS
