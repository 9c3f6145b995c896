"""Tells whether a pod evidently leaves some of its node's GPUs to other pods."""

import re

from webhook.api.context import Context
from webhook.api.nodes import most_offered, node_groups
from webhook.hardware.nvidia.names import GPU, MIG_PREFIX
from webhook.kube.pods import Pod
from webhook.model import selectors
from webhook.model.selectors import Requirement

_COUNT_LABEL = f"{GPU}.count"
# These narrow the choice of nodes without saying anything about their size.
_ANY_GPU_NODE = ("kubernetes.io/os", "kubernetes.io/arch", GPU, f"{GPU}.present")
# Clouds rent most cards in machines of one, two, four or eight. These come only on boards of at least so many.
_BOARDS = (
    (re.compile(r"(?<![a-z0-9])gb[23]00"), 4),
    (re.compile(r"(?<![a-z0-9])(?:h100-mega|h200(?!-nvl)|b[23]00|mi3\d\dx)"), 8),
    (re.compile(r"sxm|hbm3"), 4),
)
_SMALLEST_BOARD = 4


def takes_part(pod: Pod, resource: str, context: Context) -> bool:
    taken = pod.totals(lambda container: container.amounts(resource))[resource]
    if resource in context.derived(most_offered):
        selector, terms = selectors.of_pod(pod.raw["spec"])
        sizes = [
            size
            for node, _ in node_groups(context)
            if (size := node.allocatable(resource) or 0) >= taken
            and not any(is_certain for _, is_certain in selectors.unmet(selector, node))
            and not any(is_certain for _, is_certain in selectors.unmet_of_nearest(terms, node))
        ]
        return taken < min(sizes, default=0)
    return resource.startswith(MIG_PREFIX) or resource.endswith(".shared") or taken < _size_by_selectors(pod)


def _size_by_selectors(pod: Pod) -> int:
    """Returns the fewest GPUs that the pod's node is taken to have. One chosen by other labels may fit exactly."""
    selector, terms = selectors.of_pod(pod.raw["spec"])
    choices = ([one for one in (*selector, *term) if one.key not in _ANY_GPU_NODE] for term in terms or [()])
    return min(max(map(_size, choice), default=_SMALLEST_BOARD) for choice in choices)


def _size(requirement: Requirement) -> int:
    def of_value(value: str) -> int:
        if requirement.key == _COUNT_LABEL:
            return int(value[:4]) if value.isdecimal() else 0
        return next((size for card, size in _BOARDS if card.search(value.lower())), 0)

    return min(map(of_value, requirement.values), default=0) if requirement.operator == "In" else 0
