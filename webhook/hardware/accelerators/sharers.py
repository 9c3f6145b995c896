"""Names the resources by which HAMi and Volcano's vGPU plugin share an NVIDIA GPU."""

from webhook.api.names import ResourceFamily
from webhook.kube.pods import Pod

MEMORY, PERCENTAGE, CORES = "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"
CARDS, VGPU_MEMORY, VGPU_CORES = (f"volcano.sh/vgpu-{part}" for part in ("number", "memory", "cores"))
HAMI, VOLCANO = (MEMORY, PERCENTAGE, CORES), (CARDS, VGPU_MEMORY, VGPU_CORES)
RESOURCES = [
    ResourceFamily(names=(*HAMI, "nvidia.com/priority"), is_on_nodes=False),
    ResourceFamily(names=(CARDS,), misspellings=("volcano.sh/vgpu",)),
    ResourceFamily(names=(VGPU_MEMORY, VGPU_CORES), misspellings=("volcano.sh/vgpu",), is_on_nodes=False),
]


def uses_hami(pod: Pod) -> bool:
    return any(container.amounts(HAMI) for _, container in pod.all_containers())
