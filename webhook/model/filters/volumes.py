"""The filters for persistent volumes."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.metadata import labels_of
from webhook.model import selectors
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Reason
from webhook.model.requests import PodRequest
from webhook.model.selectors import Requirement, Terms
from webhook.model.storage import ClaimUse, Storage
from webhook.model.usage import Usage, namespace_of
from webhook.text import quote

_NOTHING_KNOWN = Storage(())
_IN_TREE_DISKS = ("gcePersistentDisk", "awsElasticBlockStore", "rbd", "iscsi")
_OLD_TOPOLOGY, _TOPOLOGY = "failure-domain.beta.kubernetes.io/", "topology.kubernetes.io/"
_ZONE_LABELS = [prefix + name for prefix in (_OLD_TOPOLOGY, _TOPOLOGY) for name in ("zone", "region")]


def restrictions(request: PodRequest, _node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    if not state.usage:
        return
    for use in _uses(request, state):
        is_exclusive = "ReadWriteOncePod" in (dig(use.claim, "spec", "accessModes") or ())
        if is_exclusive and use.name in state.usage.prepared(_claims_in_use, request):
            yield Reason("VolumeRestrictions", f"cannot mount {quote(use.name)}, which another pod has", use.path)
    if any(disk in volume for volume in request.pod.spec.volumes for disk in _IN_TREE_DISKS):
        yield Reason("VolumeRestrictions", "may have a pod with the same disk", ("spec", "volumes"), is_certain=False)


def limits(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    if not (state.usage and state.storage):
        return
    for driver, wanted in _csi_volumes([request], state.storage).items():
        if (most := state.storage.most_volumes(node.name, driver)) is not None:
            attached = _csi_volumes(state.usage.beside(request, node), state.storage)[driver]
            if wanted - attached and len(wanted | attached) > most:
                yield Reason(
                    "NodeVolumeLimits", f"takes at most {most} volumes of {quote(driver)}", ("spec", "volumes")
                )


def binding(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    for use in _uses(request, state):
        for requirement, is_certain in selectors.unmet_of_nearest(_terms(use), node):
            yield Reason("VolumeBinding", requirement.unmet_by(node), use.path, is_certain)
        if use.volume is None:
            yield _without_volume(use, state)


def zones(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    """Holds a node to the zone labels of older volumes. A node with no such label at all passes."""
    for use in _uses(request, state):
        for written in _zones(use) if any(map(node.label, _ZONE_LABELS)) else ():
            requirement = _renamed(written) if node.label(written.key) is None else written
            if not (is_met := requirement.is_met_by(node)):
                yield Reason("VolumeZone", requirement.unmet_by(node), use.path, is_met is False)


def requirements(request: PodRequest, state: ClusterState) -> list[Requirement]:
    """Lists all that a pod's volumes ask of a node's labels."""
    found = [one for use in _uses(request, state) for term in (*_terms(use), _zones(use)) for one in term]
    return [*found, *map(_renamed, found)]


def _renamed(requirement: Requirement) -> Requirement:
    return requirement._replace(key=requirement.key.replace(_OLD_TOPOLOGY, _TOPOLOGY))


def _uses(request: PodRequest, state: ClusterState) -> Iterator[ClaimUse]:
    return (state.storage or _NOTHING_KNOWN).uses(request)


def _terms(use: ClaimUse) -> Terms:
    required = dig(use.volume, "spec", "nodeAffinity", "required")
    return selectors.of_terms(required, owner=f"the volume of {quote(use.name)}") if required else ()


def _zones(use: ClaimUse) -> list[Requirement]:
    labels, owner = labels_of(use.volume or {}), f"the volume of {quote(use.name)}"
    return [Requirement(key, "In", tuple(labels[key].split("__")), (), owner) for key in _ZONE_LABELS if key in labels]


def _without_volume(use: ClaimUse, state: ClusterState) -> Reason:
    """Only the present state can be certain here: a claim may yet be made or bound, to a volume anywhere."""
    if state.usage and state.storage and not use.is_ephemeral:
        if use.claim is None:
            return Reason("VolumeBinding", f"cannot mount {quote(use.name)}, which does not exist", use.path)
        mode = text_at(state.storage.class_of(use.claim), "volumeBindingMode")
        if mode != "WaitForFirstConsumer" and not text_at(use.claim, "spec", "volumeName"):
            return Reason("VolumeBinding", f"cannot mount {quote(use.name)}, which is not bound", use.path)
    return Reason("VolumeBinding", f"may be out of reach of the volume for {quote(use.name)}", use.path, False)


def _claims_in_use(request: PodRequest, usage: Usage) -> set[str]:
    neighbours = (raw for _, raw in usage.bound(request) if namespace_of(raw) == request.namespace)
    volumes = (volume for raw in neighbours for volume in mappings_at(raw, "spec", "volumes"))
    return {text_at(volume, "persistentVolumeClaim", "claimName") for volume in volumes}


def _csi_volumes(pods: list[PodRequest], storage: Storage) -> dict[str, set[str]]:
    """Finds the handles of their bound volumes, by driver."""
    found: dict[str, set[str]] = defaultdict(set)
    sources: Iterator[Json] = (mapping_at(use.volume, "spec", "csi") for pod in pods for use in storage.uses(pod))
    for source in filter(None, sources):
        found[text_at(source, "driver")].add(text_at(source, "volumeHandle"))
    return found
