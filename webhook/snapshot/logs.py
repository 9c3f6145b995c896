"""Keeps of what a program wrote only as much as we recognise, unless the program is ours or the operator's."""

import re

from webhook.cluster.recorded import PART_OF_A_LOG
from webhook.fields import Json
from webhook.hardware.nvidia import operands
from webhook.kube.metadata import labels_of, name_of
from webhook.snapshot.messages import Echoes
from webhook.why.errors import recognised_in

# A starter writes into the log of the container that it wraps: ours, and CPU-Pooler's.
_OF_A_STARTER = re.compile(
    r"(?m)^hwadmit-starter: expected the cpuset .*|Cgroup cpuset \([-0-9, ]*\) expected cpuset \([-0-9, ]*\)"
)
_OPERANDS = (
    *(operands.is_driver, operands.TOOLKIT, operands.VALIDATOR, operands.MIG_MANAGER),
    *(operands.reads_sharing_config, operands.is_dra_plugin),
)
_NAMING_LABELS = ("app", *(f"app.kubernetes.io/{key}" for key in ("name", "component", "managed-by")))
_OTHER_PROGRAMS = re.compile(r"hwadmit|gpu-operator|(?:nvidia-)?dcgm-exporter")


def trimmed(text: str, pod: Json, container: str, echoes: Echoes) -> str:
    if _is_known_program(pod, container):
        return echoes.removed_from(text)
    phrases = list(dict.fromkeys([*_OF_A_STARTER.findall(text), *recognised_in(text).splitlines()]))
    is_whole = set(text.strip().splitlines()) <= set(phrases)
    return "\n".join([PART_OF_A_LOG] * (not is_whole) + [echoes.removed_from(phrase) for phrase in phrases])


def _is_known_program(pod: Json, container: str) -> bool:
    labels = labels_of(pod)
    names = (labels.get(key, "") for key in _NAMING_LABELS)
    return (
        container.startswith("hwadmit-")
        or "device-plugin" in name_of(pod)  # HAMi's and others', which stand in for the operator's
        or any(map(_OTHER_PROGRAMS.fullmatch, names))
        or any(is_one(pod) for is_one in _OPERANDS)
    )
