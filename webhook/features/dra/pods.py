"""Checks pods and workloads against their claims. No selector is evaluated for a pod."""

import re
from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.checks import Check, Mutator, check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error, error_if, warning
from webhook.api.mutation import Mutation
from webhook.api.placement import NOT_OFFERED, UNSCHEDULABLE
from webhook.features.dra import layout
from webhook.fields import dig, mappings_at, text_at, value_at
from webhook.hardware.dra import device_classes, nvidia, references
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim, Request, is_validated
from webhook.hardware.dra.references import FIELD_OF, ContainerClaim, PodClaim
from webhook.hardware.nvidia import annotations, gpu_pods, toleration
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.kube.pods import Pod
from webhook.model.requests import is_stored
from webhook.text import near_miss, quote, suggest

UNDECLARED = error(
    id="dra-claim-undeclared",
    summary="A container lists a claim that its pod does not have",
    why="The API server refuses the pod. A container uses the `name` of an entry in `spec.resourceClaims`, not the "
    "name of the claim or template.",
    fix="add an entry of that name to `spec.resourceClaims`",
)
MISSING = error(
    id="dra-claim-missing",
    summary="A pod names a ResourceClaim or template that does not exist",
    why="The pod stays Pending, with no condition that says why. Files may leave it to be made elsewhere, so there it "
    "is reported only if the name is nearly another's, or belongs to the other kind or to another namespace.",
    fix="create it in the pod's namespace",
)
UNUSED = warning(
    id="dra-claim-unused",
    summary="A pod claims a GPU that none of its containers lists",
    why="The pod runs and holds the GPU, but a container gets a device only if its `resources.claims` lists it.",
    fix="list it under `resources.claims` of the container that needs it",
)
REQUEST = error(
    id="dra-request-unknown",
    summary="A container picks a request that its claim does not have",
    why="The pod runs and holds the claim's devices, and the container gets none of them.",
    fix="name one of the claim's requests, or leave `request` out to get them all",
)
NODE_NAME = error(
    id="dra-node-name",
    summary="A pod with a claim bypasses the scheduler",
    why="Only the scheduler allocates claims, and it never sees a pod with `nodeName`, which then stays in "
    "`ContainerCreating`.",
    fix="replace `nodeName` with a `nodeSelector` on `kubernetes.io/hostname`",
)
AND_LIMIT = warning(
    id="dra-claim-and-limit",
    summary="A pod asks for GPUs both by a claim and by a limit",
    why="The limit asks for further GPUs from the device plugin, which must not share a node with the DRA driver. It "
    "is usually left over from a migration.",
    fix="remove the limit",
    explains=(NOT_OFFERED, UNSCHEDULABLE),
)
SHARED = warning(
    id="dra-claim-shared",
    summary="All pods of a workload share one GPU claim",
    why="A ResourceClaim is allocated once, so they all run on one node and use the same GPU. A claim that "
    "configures `sharing` is taken to mean it.",
    fix="name a ResourceClaimTemplate in `resourceClaimTemplateName`, which gives each pod a claim of its own",
)

_NUMBER = re.compile(r"-?\d+|-[a-z]$")


@check(on=POD, rules=[UNDECLARED, layout.INVALID])
def check_entries(pod: Pod, _context: Context) -> Iterator[Finding]:
    entries, is_builtin = pod.derived(references.entries), _is_builtin(pod)
    if is_validated(pod.holder) if is_builtin else not entries:  # another kind may keep them outside its containers
        return
    for entry in entries:
        if entry.kind is None:
            message = f"claim {quote(entry.name)} needs exactly one of `{'` and `'.join(FIELD_OF.values())}`"
            is_old = value_at(pod.raw, (*entry.path, "source"))  # which still works on a cluster of that age
            help = "move it out of `source`, which Kubernetes 1.31 removed" if is_old else "write one beside `name`"
            yield layout.INVALID.at(entry.path, message, help, error_if(not is_old))
    names, name_for = {entry.name: None for entry in entries}, {entry.target: entry.name for entry in entries}
    for use in pod.derived(references.uses):
        if use.entry not in names:
            message = f"container {quote(use.container)} lists the claim {quote(use.entry)}, which the pod lacks"
            meant = name_for.get(use.entry)
            advice = f"write {quote(meant)}, its name in the pod" if meant else suggest(use.entry, names, "it has")
            yield UNDECLARED.at((*use.path, "name"), message, advice)


def _is_builtin(pod: Pod) -> bool:
    return text_at(pod.holder, "apiVersion") in ("v1", "apps/v1", "batch/v1")


def missing(pod: Pod, context: Context) -> Iterator[Finding]:
    for entry, claim in references.resolved(pod, context):
        if not (claim or entry.is_made) and (finding := _missing(entry, pod, context)):
            yield replace(finding, cause=Cause.DISAGREEMENT, missing=entry.target)


def _missing(entry: PodClaim, pod: Pod, context: Context) -> Finding | None:
    kind, name, path = entry.kind, entry.target, entry.target_path
    if kind is None:
        return None
    table = context.table(kind)
    if table.watched and not table.is_listed(pod.namespace):
        return None
    coming = references.made_by_compute_domains(pod, context)
    if kind is TEMPLATE and name in coming:
        return None
    namespaces = (pod.namespace,) if pod.namespace or not table.watched else ()
    beside = [claim.name for namespace in namespaces for claim in table.in_namespace(namespace)]
    if any("$" in near or "{" in near for near in (*beside, *coming)):  # it may be filled in to this name
        return None
    message = f"there is no {kind.name} {quote(name)}"
    other = CLAIM if kind is TEMPLATE else TEMPLATE
    if references.find(other, name, pod, context) or name in coming:
        message += f", but there is a {other.name} of that name"
        return MISSING.at(path, message, f"write `{FIELD_OF[other]}`", error_if(bool(beside)))
    # In a cluster, other namespaces are none of this tenant's business.
    elsewhere = [] if table.watched else sorted(namespace for namespace, own in table.names() if own == name)
    if elsewhere:
        message += f" in the pod's namespace, only in {quote(elsewhere[0])}"
        return MISSING.at(path, message, severity=error_if(bool(beside)))
    known = beside + (coming if kind is TEMPLATE else [])
    # `gpus-2` beside `gpus-4`, or `rack-a` beside `rack-b`, is one of a series, and no typo.
    meant = near_miss(name, (near for near in known if _NUMBER.sub("", near) != _NUMBER.sub("", name)))
    if meant or (beside and table.watched):
        return MISSING.at(path, message, suggest(name, known, "the namespace has"))
    if _goes_without_toleration(pod, context):
        help = "create it before the pod, or if it is for a GPU, write the toleration for `nvidia.com/gpu` yourself"
        return MISSING.at(path, f"{message} yet, so the pod gets no toleration for GPU nodes", help)
    return None


def unused(pod: Pod, context: Context) -> Iterator[Finding]:
    by_entry: dict[str, list[ContainerClaim]] = {entry.name: [] for entry in pod.derived(references.entries)}
    if not _is_builtin(pod) and by_entry and _has_more_containers(pod):
        return
    for use in pod.derived(references.uses):
        if use.entry not in by_entry:  # it was meant for one of them, and is reported
            return
        by_entry[use.entry].append(use)
    for entry, claim in references.resolved(pod, context):
        if uses := by_entry[entry.name]:
            yield from _requests(entry, claim, uses, context) if claim else ()
        elif _needs_container(entry, claim, pod, context):
            message = f"no container lists the claim {quote(entry.name)}, so the pod holds a device that none gets"
            help = f"add {quote(f'claims: [{{name: {entry.name}}}]')} to the `resources` of the container that needs it"
            yield UNUSED.at((*entry.path, "name"), message, help)


def _has_more_containers(pod: Pod) -> bool:
    """Returns whether a pod may have containers that we do not see, as a KServe predictor has in its `model`."""
    rest = (value for key, value in pod.raw["spec"].items() if key not in ("containers", "initContainers"))
    return not pod.spec.containers or any(dig(container, "resources", "claims") for container in rest)


def _needs_container(entry: PodClaim, claim: Claim | None, pod: Pod, context: Context) -> bool:
    """Returns whether a claim is of use only to a container that lists it. A network driver acts on the whole pod."""
    if claim:
        return any(_goes_to_container(request, context) for request in claim.requests)
    is_channel = entry.kind is TEMPLATE and entry.target in references.made_by_compute_domains(pod, context)
    return is_channel or references.is_named_as_gpu(entry)


def _goes_to_container(request: Request, context: Context) -> bool:
    is_channel = all(
        device_classes.filter_of(option, context).driver == nvidia.DOMAIN_DRIVER for option in request.options
    )
    return is_channel or references.is_for_gpu(request, context)


def _requests(entry: PodClaim, claim: Claim, uses: list[ContainerClaim], context: Context) -> Iterator[Finding]:
    names = [request.name for request in claim.requests]
    wrong = [use for use in uses if use.request and use.request not in names and names]
    for use in wrong:
        message = f"{quote(claim.name)} has no request {quote(use.request)}"
        message += f", so container {quote(use.container)} gets no device"
        yield REQUEST.at(
            (*use.path, "request"), message, suggest(use.request, names, "it has"), cause=Cause.DISAGREEMENT
        )
    picked = {use.request for use in uses}
    if wrong or "" in picked or entry.kind is not TEMPLATE:  # other pods may use the rest of a shared claim
        return
    for request in claim.requests:
        if request.name not in picked and _goes_to_container(request, context):
            message = f"no container picks the request {quote(request.name)} of {quote(entry.name)}"
            yield UNUSED.at((*entry.path, "name"), f"{message}, so the pod holds a device that none gets")


@check(on=POD, rules=[NODE_NAME])
def check_node_name(pod: Pod, context: Context) -> Iterator[Finding]:
    was_scheduled = bool(mappings_at(pod.raw, "status", "conditions"))
    if not text_at(pod.raw, "spec", "nodeName") or was_scheduled:
        return
    for entry, claim in references.resolved(pod, context):
        # In files a claim has no status, and another pod may well have it allocated.
        is_unallocated = claim and not claim.is_allocated and (context.table(CLAIM).watched or pod.raw is pod.holder)
        if (entry.kind is TEMPLATE and not entry.is_made) or (entry.kind is CLAIM and is_unallocated):
            message = f"`nodeName` keeps the pod from the scheduler, so nothing allocates its claim {quote(entry.name)}"
            # A controller may allocate its pods' claims itself, so a cluster only warns.
            severity = error_if(entry.kind is TEMPLATE)
            yield NODE_NAME.at(("spec", "nodeName"), message, severity=severity, cause=Cause.DISAGREEMENT)
            return


def claiming_nvidia_gpus(pod: Pod, context: Context) -> list[str]:
    """Names the pod's entries that claim NVIDIA GPUs."""
    known = ((entry, claim.requests) for entry, claim in references.resolved(pod, context) if claim)
    return [
        entry.name for entry, own in known if any(references.is_for_nvidia_gpu(request, context) for request in own)
    ]


@check(on=POD, rules=[AND_LIMIT])
def check_limits(pod: Pod, context: Context) -> Iterator[Finding]:
    claimed = claiming_nvidia_gpus(pod, context)
    if not claimed:
        return
    claiming = {use.container_path for use in pod.derived(references.uses) if use.entry in claimed}
    for path, container in pod.all_containers():
        for name in gpu_pods.asks(container):
            if path in claiming or name not in context.derived(device_classes.extended_resources):
                message = f"container {quote(container.name)} asks for {quote(name)} on top of the claim"
                yield AND_LIMIT.at((*path, "resources", "limits", name), f"{message} {quote(claimed[0])}")


@check(on=WORKLOAD, rules=[SHARED])
def check_replicas(workload: Workload, context: Context) -> Iterator[Finding]:
    spec = value_at(workload.raw, workload.path[:-1]) if workload.path else None
    count = dig(spec, "parallelism" if workload.kind.group == "batch" else "replicas")
    on_each_node = workload.kind.name == "DaemonSet"
    if not on_each_node and not (type(count) is int and count > 1):
        return
    for entry, claim in references.resolved(workload.pod, context):
        if entry.kind is not CLAIM or not claim or (claim.configures_sharing and not on_each_node):
            continue
        if any(references.is_for_gpu(request, context) for request in claim.requests):
            result = "only one node's pod can run" if on_each_node else f"all {count} pods share its GPU on one node"
            yield SHARED.at(workload.path + entry.target_path, f"{quote(claim.name)} is allocated once, so {result}")


def _tolerate(mutation: Mutation) -> None:
    """Adds only the toleration to a pod that claims a GPU.

    Devices arrive by CDI, so such a pod needs no runtime class, and the kubelet itself waits for the driver.
    """
    pod, context = mutation.pod, mutation.context
    if "resourceClaims" not in pod.raw["spec"]:
        return
    if claiming_nvidia_gpus(pod, context):
        toleration.only_tolerate(mutation)
    elif unseen := [entry for entry, claim in references.resolved(pod, context) if entry.kind and not claim]:
        mutation.needs_fresher_cache = bool(context.table(DEVICE_CLASS))  # with no class, we cannot see this API
        if any(_will_be_for_gpu(entry, context) for entry in unseen):
            toleration.only_tolerate(mutation)


def _will_be_for_gpu(entry: PodClaim, context: Context) -> bool:
    """Judges a claim that is yet to come. Helm creates workloads before templates, and a pod is mutated only once."""
    drivers = context.derived(device_classes.drivers)
    has_no_others = context.table(DEVICE_CLASS).is_listed() and drivers <= {nvidia.DRIVER, nvidia.DOMAIN_DRIVER}
    return nvidia.DRIVER in drivers and (has_no_others or references.is_named_as_gpu(entry))


def _goes_without_toleration(pod: Pod, context: Context) -> bool:
    """Says whether a new pod may need the toleration for a claim that is yet to come, and does not get it."""
    is_new_pod = pod.raw is pod.holder and context.table(DEVICE_CLASS).watched and not is_stored(pod)
    if not is_new_pod or nvidia.DRIVER not in context.derived(device_classes.drivers):
        return False
    settings = GpuSettings.of(context).gpu
    declines = "false" in map(pod.annotations.get, (annotations.OPT_IN, annotations.TOLERATION_SWITCH))
    if declines or not (settings.mutate and settings.toleration):
        return False
    unseen = (entry for entry, claim in references.resolved(pod, context) if not claim)
    return not (
        any(map(toleration.tolerates, pod.spec.tolerations))
        or toleration.gpu_containers(pod)
        or claiming_nvidia_gpus(pod, context)
        or any(_will_be_for_gpu(entry, context) for entry in unseen)
    )


check_missing = Check(missing, on=POD, rules=(MISSING,))
check_unused = Check(unused, on=POD, rules=(UNUSED, REQUEST))
MUTATOR = Mutator(_tolerate, rules=())
