"""Names the resources that NVIDIA's device plugin advertises."""

from webhook.api.names import ResourceFamily

DOMAIN = "nvidia.com/"
GPU = f"{DOMAIN}gpu"
MIG_PREFIX = f"{DOMAIN}mig-"
PRODUCT_LABEL = f"{DOMAIN}gpu.product"
GPUS = ResourceFamily(
    names=(GPU,),
    prefixes=(f"{GPU}.", MIG_PREFIX),
    misspellings=("nvid", "nivid", "nvdia"),
    written_as=r"(?:nvidia|nvida|nivida|nvdia)(?:\.\w{1,4})?/(?:gpu[a-z]?(?:\.shared)?|(?:mig\W?)?\d+[cg][\w.+-]*\w)",
)


def is_gpu(resource: str) -> bool:
    return resource in GPUS
