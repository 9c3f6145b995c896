"""Every MIG layout of a card, by brute force."""

from itertools import product

from webhook.hardware.nvidia.mig import geometry
from webhook.hardware.nvidia.mig.gpus import GpuCatalog

MODELS = {gpu.name: gpu for gpu in GpuCatalog(()).gpus}


def every_layout(gpu, kinds):
    amounts = product(*(range(gpu.shapes[each.name].most + 1) for each in kinds))
    layouts = (tuple(sorted(pair for pair in zip(kinds, each, strict=True) if pair[1])) for each in amounts)
    return [each for each in layouts if each and not geometry.misfit(gpu, each)]
