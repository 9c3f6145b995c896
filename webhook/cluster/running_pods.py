"""Takes one bounded look at the pods on some nodes."""

from collections.abc import Collection
from time import monotonic

from webhook.api.builtin import POD
from webhook.api.update_checks import Replaced, RunningPods
from webhook.cluster import api
from webhook.cluster.reader import ApiError, named
from webhook.kube.scheduling import DevicePod

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_MOST_ONE_BY_ONE = 20  # beyond that, one list of all pods is cheaper than one for each node
_MOST_PODS = 10_000


def look(client: api.Client, nodes: Collection[str], replaced: Replaced, end: float) -> RunningPods:
    """Lists the pods that hold devices on the nodes, until `time.monotonic` reaches `end`."""
    may_be_named = _is_stored(client, replaced)
    return _listed(client, nodes, end)._replace(may_be_named=may_be_named)


def _is_stored(client: api.Client, replaced: Replaced) -> bool:
    try:
        return replaced.stamp in map(Replaced.stamp_of, client.items(replaced.collection, named(replaced.name)))
    except ApiError:
        return False


def _listed(client: api.Client, nodes: Collection[str], end: float) -> RunningPods:
    on_nodes = [f"spec.nodeName={name}" for name in nodes] if len(nodes) <= _MOST_ONE_BY_ONE else ["spec.nodeName!="]
    wanted, device_pods, seen = set(nodes), [], 0
    try:
        for selector in on_nodes:
            for page in client.pages(POD.path(), {"fieldSelector": f"{selector},{_UNFINISHED}"}):
                pods = page["items"] or ()
                device_pods += [pod for pod in map(DevicePod.of, pods) if pod and pod.node in wanted]
                if (seen := seen + len(pods)) > _MOST_PODS or monotonic() > end:
                    return RunningPods(device_pods, "there are too many pods to list in time")
    except ApiError as failure:
        return RunningPods(device_pods, "hwadmit may not list pods" if failure.status == 403 else "listing pods failed")
    return RunningPods(device_pods)
