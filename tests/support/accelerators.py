"""Resource names and pods of accelerators other than a whole NVIDIA GPU."""

from tools.harness import manifests as m

AMD, TPU, XE, I915 = "amd.com/gpu", "google.com/tpu", "gpu.intel.com/xe", "gpu.intel.com/i915"
MEMORY, PERCENTAGE, CORES = "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"
CARDS, VGPU_MEMORY = "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory"
ACCELERATOR, TOPOLOGY = "cloud.google.com/gke-tpu-accelerator", "cloud.google.com/gke-tpu-topology"
ADDED = {"accelerators": {"resources": ["acme.example/npu", "fpga.example/*"]}}


def tpu_pod(amount=4, topology="2x2x1", **fields):
    selector = {ACCELERATOR: "tpu-v4-podslice"} | ({TOPOLOGY: topology} if topology else {})
    return m.gpu_pod({TPU: amount}, **{"nodeSelector": selector} | fields)
