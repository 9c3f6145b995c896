"""Says what would stop an eviction, or make it lose work."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import labels_of, name_of
from webhook.kube.status import is_ready
from webhook.model.usage import namespace_of
from webhook.plan.edits import Edit
from webhook.plan.present import Present
from webhook.plan.sorts import Sort
from webhook.text import listing, plural

_DEFAULT_BACKOFF_LIMIT = 6
_KILLED = (137, 143)  # the exit codes of a container that an eviction ends
_CORDON = "node.kubernetes.io/unschedulable"
_TOLERATED_BY_THE_HOOK = ("node-role.kubernetes.io/control-plane",)  # `operator.tolerations` of the chart


class Blocker(NamedTuple):
    object: str
    why: str
    sort: Sort
    may_pass: bool = False  # by itself, as pods become ready


class Eviction(NamedTuple):
    pod: Json
    node: str
    to: str  # a node with room for its successor; empty if there is none, or it gets no successor
    wave: int
    is_homeless: bool = False  # its successor stays Pending for now


def pod_name(pod: Json) -> str:
    return f"{namespace_of(pod)}/{name_of(pod)}"


def is_of_a_job(pod: Json, present: Present) -> bool:
    return text_at(present.controller_of(pod)[0], "kind").endswith("Job")


def comes_back(pod: Json, present: Present) -> str | None:
    """Says why evicting a pod would not take it off its node."""
    reference, controller = present.controller_of(pod)
    if reference.get("kind") in ("DaemonSet", "Node"):
        return "it is a static pod" if reference["kind"] == "Node" else "its DaemonSet starts it again"
    if text_at(controller, "spec", "template", "spec", "nodeName"):
        return "its template names the node"
    tolerations = mappings_at(pod, "spec", "tolerations") if reference else ()
    if any(
        text_at(one, "key") in ("", _CORDON) and text_at(one, "effect") in ("", "NoSchedule") for one in tolerations
    ):
        return "it tolerates a cordon"
    return None


def of_evictions(evictions: Sequence[Eviction], present: Present) -> list[Blocker]:
    own = (blocker for pod in _pods_of(evictions) for blocker in _of_a_pod(pod, present))
    return [*_of_budgets(evictions, present), *own, *_of_jobs(evictions, present), *_without_room(evictions, present)]


def of_hooks(cordoned: Collection[str], first: Sequence[Edit], present: Present) -> Iterator[Blocker]:
    """Finds a chart whose pre-upgrade Job would have no node. For values alone, we have Helm skip that."""

    def takes_the_job(node: Json) -> bool:
        taints = (one for one in mappings_at(node, "spec", "taints") if one.get("effect") != "PreferNoSchedule")
        is_open = name_of(node) not in cordoned and not dig(node, "spec", "unschedulable")
        return is_open and all(one.get("key") in _TOLERATED_BY_THE_HOOK for one in taints)

    if not (cordoned and present.is_live) or any(map(takes_the_job, present.all("Node"))):
        return
    for edit in first:
        is_of_a_chart = labels_of(edit.old or {}).get("app.kubernetes.io/managed-by") == "Helm"
        if edit.owner and edit.fields and is_of_a_chart and edit.manifest.made_by != "values":
            why = f"no node takes new pods while {edit.owner.tool} changes it, so the chart's hook would wait "
            yield Blocker(edit.subject.label or "", f"{why}for ever, unless `operator.upgradeCRD` is off", Sort.NO_ROOM)
            return


def _pods_of(evictions: Sequence[Eviction]) -> list[Json]:
    return list({pod_name(eviction.pod): eviction.pod for eviction in evictions}.values())


def _of_a_pod(pod: Json, present: Present) -> Iterator[Blocker]:
    label = f"Pod/{pod_name(pod)}"
    if not present.controller_of(pod)[0]:
        yield Blocker(label, "it has no controller, so nothing would start it again", Sort.NO_CONTROLLER)
    on_disk = (
        one for one in mappings_at(pod, "spec", "volumes") if "emptyDir" in one and not dig(one, "emptyDir", "medium")
    )
    names = [name for volume in on_disk if not (name := text_at(volume, "name")).startswith("hwadmit")]
    if names and text_at(pod, "status", "phase") != "Pending":
        yield Blocker(label, f"an eviction deletes the data in its `emptyDir` {listing(names)}", Sort.EMPTY_DIR)


def _of_budgets(evictions: Sequence[Eviction], present: Present) -> Iterator[Blocker]:
    if evictions and "PodDisruptionBudget" in present.unread:
        yield Blocker("PodDisruptionBudget", "this account may not list them, so any may refuse", Sort.BUDGET)
    by_namespace: dict[str, list[Eviction]] = defaultdict(list)
    for eviction in evictions:
        if text_at(eviction.pod, "status", "phase") != "Pending":  # the API server evicts those in any case
            by_namespace[namespace_of(eviction.pod)].append(eviction)
    covered: Counter[str] = Counter()
    for budget in present.all("PodDisruptionBudget", "policy"):
        own = [eviction for eviction in by_namespace[namespace_of(budget)] if _covers(budget, eviction.pod)]
        covered.update(map(pod_name, _pods_of(own)))
        yield from _of_a_budget(budget, own, present) if own else ()
    for name in (name for name, budgets in covered.items() if budgets > 1):
        yield Blocker(
            f"Pod/{name}", "several disruption budgets cover it, so the API server refuses to evict it", Sort.BUDGET
        )


def _covers(budget: Json, pod: Json) -> bool:
    selector = dig(budget, "spec", "selector")
    return (
        isinstance(selector, dict) and namespace_of(pod) == namespace_of(budget) and selects(selector, labels_of(pod))
    )


def _of_a_budget(budget: Json, evictions: list[Eviction], present: Present) -> Iterator[Blocker]:
    label = f"PodDisruptionBudget/{pod_name(budget)}"
    now, at_best = _allowance(budget, present)
    if (
        dig(budget, "spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow"
        or _count(budget, "currentHealthy") >= _count(budget, "desiredHealthy") > 0
    ):
        evictions = [one for one in evictions if is_ready(one.pod) or not dig(one.pod, "status", "conditions")]
    names = [pod_name(pod) for pod in _pods_of(evictions)]
    homeless = max(Counter(eviction.wave for eviction in evictions if eviction.is_homeless).values(), default=0)
    if names and at_best <= 0:
        yield Blocker(label, f"it allows no eviction of {listing(names, 3)}", Sort.BUDGET)
    elif homeless > at_best:
        why = f"it lets {plural(at_best, 'pod')} be down, but {homeless} must go with no room elsewhere"
        yield Blocker(label, why, Sort.BUDGET)
    elif names and now <= 0:
        why = f"it allows no eviction of {listing(names, 3)} until more of its pods are ready"
        yield Blocker(label, why, Sort.BUDGET, may_pass=True)


def _count(budget: Json, field: str) -> int:
    count = dig(budget, "status", field)
    return count if type(count) is int else 0


def _allowance(budget: Json, present: Present) -> tuple[int, int]:
    """Counts the evictions that a budget allows now, and when all of its pods are ready."""
    if _count(budget, "expectedPods"):
        pods, spec = _count(budget, "expectedPods"), mapping_at(budget, "spec")
        if type(spec.get("minAvailable")) is int:  # it then expects only the pods that exist
            controllers = (present.controller_of(pod)[1] for pod in present.all("Pod") if _covers(budget, pod))
            replicas = {id(raw): dig(raw, "spec", "replicas") for raw in controllers}
            pods = max(pods, sum(count for count in replicas.values() if type(count) is int))
        return _count(budget, "disruptionsAllowed"), pods - _count(budget, "desiredHealthy")
    pods = sum(_covers(budget, pod) for pod in present.all("Pod"))
    most, least = (_scaled(dig(budget, "spec", field), pods) for field in ("maxUnavailable", "minAvailable"))
    allowed = pods - (least or 0) if most is None else most
    return allowed, allowed


def _scaled(amount: object, pods: int) -> int | None:
    if isinstance(amount, str) and amount[-1:] == "%" and amount[:-1].isdecimal():
        return math.ceil(int(amount[:-1][:9]) * pods / 100)
    return amount if type(amount) is int else None


def _of_jobs(evictions: Sequence[Eviction], present: Present) -> Iterator[Blocker]:
    by_job: dict[str, list[Json]] = defaultdict(list)
    for eviction in (eviction for eviction in evictions if is_of_a_job(eviction.pod, present)):
        reference = present.controller_of(eviction.pod)[0]
        by_job[f"{reference['kind']}/{namespace_of(eviction.pod)}/{text_at(reference, 'name')}"].append(eviction.pod)
    for label, pods in by_job.items():
        reference, job = present.controller_of(pods[0])
        evicting = f"evicting {listing(list(dict.fromkeys(map(pod_name, pods))), 3)}"
        if job is None or reference.get("apiVersion") != "batch/v1":
            yield Blocker(label, f"{evicting} may fail it; how it takes that is not known", Sort.JOB)
        elif why := _failure(job, pods):
            yield Blocker(label, f"{evicting} would fail it, {why}", Sort.JOB)


def _failure(job: Json, pods: list[Json]) -> str | None:
    spec = mapping_at(job, "spec")
    action = next(
        (text_at(rule, "action") for rule in mappings_at(spec, "podFailurePolicy", "rules") if _meets(rule)), ""
    )
    if action in ("Ignore", "FailJob", "FailIndex"):
        return None if action == "Ignore" else "by its `podFailurePolicy`"
    if type(per_index := spec.get("backoffLimitPerIndex")) is int:
        earlier = (
            text_at(pod, "metadata", "annotations", "batch.kubernetes.io/job-index-failure-count") for pod in pods
        )
        failures = max(Counter(map(pod_name, pods)).values()) + max(
            int(count[:9]) if count.isdecimal() else 0 for count in earlier
        )
        return f"as its `backoffLimitPerIndex` is {per_index}" if failures > per_index else None
    limit = spec["backoffLimit"] if type(spec.get("backoffLimit")) is int else _DEFAULT_BACKOFF_LIMIT
    failures = _count(job, "failed") + len(pods)
    return (
        f"as that makes {plural(failures, 'failure')} and its `backoffLimit` is {limit}" if failures > limit else None
    )


def _meets(rule: Json) -> bool:
    """Says whether an evicted pod meets a rule of a `podFailurePolicy`, with the worst exit code."""
    conditions = mappings_at(rule, "onPodConditions")
    if conditions:
        return any((one.get("type"), one.get("status", "True")) == ("DisruptionTarget", "True") for one in conditions)
    codes, is_in = dig(rule, "onExitCodes", "values"), dig(rule, "onExitCodes", "operator") == "In"
    answers = [isinstance(codes, list) and (code in codes) is is_in for code in _KILLED]
    return all(answers) if rule.get("action") == "Ignore" else any(answers)


def _without_room(evictions: Sequence[Eviction], present: Present) -> Iterator[Blocker]:
    by_workload: dict[str, dict[int, list[Eviction]]] = defaultdict(lambda: defaultdict(list))
    for eviction in (eviction for eviction in evictions if eviction.is_homeless):
        by_workload[_workload_of(eviction.pod, present)][eviction.wave].append(eviction)
    running = (pod for pod in present.all("Pod") if text_at(pod, "status", "phase") in ("Running", ""))
    sizes = Counter(_workload_of(pod, present) for pod in running) if by_workload else Counter()
    for label, by_wave in by_workload.items():
        worst = max(by_wave.values(), key=len)
        nodes = list(dict.fromkeys(eviction.node for eviction in worst))
        why = f"no other node has room for {listing([pod_name(eviction.pod) for eviction in worst], 3)} while "
        why += f"{listing(nodes, 3)} change{'s' * (len(nodes) == 1)}"
        yield Blocker(label, why + ", which takes it to zero" * (len(worst) >= sizes[label]), Sort.NO_ROOM)


def _workload_of(pod: Json, present: Present) -> str:
    reference, controller = present.controller_of(pod)
    reference = present.controller_of(controller or {})[0] or reference
    return f"{text_at(reference, 'kind')}/{namespace_of(pod)}/{text_at(reference, 'name')}"
