"""Checks `postStart` hooks that keep a starter waiting.

The cpusetter needs the container's id from the pod's status. The kubelet starts containers in order, and publishes
no status until their hooks have ended, so any hook from the wrapped container on holds its cpuset back.
"""

from collections.abc import Iterator
from operator import attrgetter

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.cpu_pooler import demand
from webhook.fields import dig
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.kube.pods import Pod
from webhook.text import quote

POST_START = warning(
    id="cpu-post-start",
    summary="A `postStart` hook keeps a pinned container from getting its CPUs",
    why="The kubelet publishes no container id while a hook runs, so the cpusetter cannot act, and the starter gives "
    "up after its time-out. A hook that waits for the pinned program never ends. Hooks of earlier containers do "
    "no harm.",
    fix="move the work into the container's command or a `startupProbe`, or put the hook's container first",
)

_NODE_STARTER_SECONDS = 30


def holding_up(pod: Pod, settings: PoolerSettings) -> list[int | None]:
    """Finds, for each container, the first one from there on whose hook may outlast a starter's wait."""
    timeout = _NODE_STARTER_SECONDS if settings.process_starter_path else settings.cpu.cpuset_timeout_seconds
    found: list[int | None] = []
    nearest = None
    for index in range(len(pod.spec.containers) - 1, -1, -1):
        if (lifecycle := pod.spec.containers[index].lifecycle) and (hook := dig(lifecycle, "postStart")):
            seconds = dig(hook, "sleep", "seconds")
            nearest = nearest if isinstance(seconds, int) and seconds < timeout else index
        found.append(nearest)
    return found[::-1]


@check(on=POD, rules=[POST_START])
def check_hooks(pod: Pod, context: Context) -> Iterator[Finding]:
    if not any(map(attrgetter("lifecycle"), pod.spec.containers)):
        return
    first_wrapped = next((asker.position for asker in demand.asking(pod) if asker.needs_starter), None)
    if first_wrapped is None:
        return
    if (index := holding_up(pod, PoolerSettings.of(context))[first_wrapped]) is not None:
        hooked, waiting = (quote(pod.spec.containers[position].name) for position in (index, first_wrapped))
        message = f"container {waiting} cannot get its cpuset until the `postStart` hook of {hooked} has ended"
        yield POST_START.at(("spec", "containers", index, "lifecycle", "postStart"), message)
