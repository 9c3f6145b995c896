"""Lists the resource names of other vendors' device plugins. Read in their sources and manuals; none was run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from webhook.api.names import ResourceFamily

AMD_GPU, TPU = "amd.com/gpu", "google.com/tpu"
AMD_PARTITIONS = tuple(f"amd.com/{mode}px_nps{nodes}" for mode in "sdtqc" for nodes in (1, 2, 4, 8))
_NEURON = "aws.amazon.com/neuron"


@dataclass(frozen=True, kw_only=True)
class Vendor:
    start: str  # of all its resources, among which are some that we do not know
    names: tuple[str, ...]
    wrong_starts: tuple[str, ...] = ()
    mistaken: Mapping[str, str] = field(default_factory=dict)  # names that are too far off for a spelling check

    @property
    def resources(self) -> ResourceFamily:
        return ResourceFamily(prefixes=(self.start,), misspellings=self.wrong_starts)


VENDORS = (
    Vendor(start="amd.com/", names=(AMD_GPU, *AMD_PARTITIONS), wrong_starts=("amd.io/gpu", "amd/gpu")),
    Vendor(
        start="gpu.intel.com/",
        names=tuple(
            f"gpu.intel.com/{name}" for name in ("i915", "xe", "monitoring", "i915_monitoring", "xe_monitoring")
        ),
        wrong_starts=("intel.com/gpu", "intel.com/i915", "intel.com/xe"),
        mistaken=dict.fromkeys(("intel.com/gpu", "gpu.intel.com/gpu"), "gpu.intel.com/i915"),
    ),
    Vendor(
        start="habana.ai/",
        names=("habana.ai/gaudi",),
        wrong_starts=("habana.com/", "habana.io/", "intel.com/gaudi"),
        mistaken={"habana.ai/hpu": "habana.ai/gaudi"},
    ),
    Vendor(
        start=_NEURON,
        names=(_NEURON, f"{_NEURON}core"),
        wrong_starts=("amazon.com/neuron", "aws.com/neuron", "aws.amazon.com/nueron"),
        mistaken={f"{_NEURON}device": _NEURON},  # only older releases have it
    ),
    Vendor(start=TPU, names=(TPU,), wrong_starts=("cloud.google.com/tpu",)),
)
