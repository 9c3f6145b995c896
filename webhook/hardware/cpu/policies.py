"""Says what a kubelet's settings say about exclusive CPUs."""

import math
from typing import NamedTuple

from webhook.fields import Json, dig, text_at
from webhook.kube import cpulist, quantity

STATIC, SINGLE_NUMA_NODE, FULL_CORES = "static", "single-numa-node", "full-pcpus-only"
# As Go's strconv.ParseBool reads them.
TRUE, FALSE = ("1", "t", "T", "true", "TRUE", "True"), ("0", "f", "F", "false", "FALSE", "False")


class Policy(NamedTuple):
    source: str  # as a message names it
    is_static: bool
    reserved: int  # CPUs that no container gets to itself
    full_cores: bool
    expects_smt: bool  # someone asked for whole cores by name, which only a machine with SMT calls for
    one_numa_node: bool
    pod_scope: bool  # it is the whole pod that must fit one NUMA node
    pins_pod_level: bool

    @classmethod
    def of(cls, settings: Json, source: str) -> "Policy":
        full_cores = dig(settings, "cpuManagerPolicyOptions", FULL_CORES) in TRUE
        return cls(
            source,
            settings.get("cpuManagerPolicy") == STATIC,
            reserved_cpus(settings),
            full_cores,
            full_cores,
            settings.get("topologyManagerPolicy") == SINGLE_NUMA_NODE,
            settings.get("topologyManagerScope") == "pod",
            dig(settings, "featureGates", "PodLevelResourceManagers") is True,
        )


def reserved_cpus(settings: Json) -> int:
    amounts = (quantity.parse(dig(settings, side, "cpu")) or 0 for side in ("kubeReserved", "systemReserved"))
    return cpulist.parse(text_at(settings, "reservedSystemCPUs")).mask.bit_count() or max(0, math.ceil(sum(amounts)))
