"""Makes a plan of the present state and the given files."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.errors import UserError
from webhook.fields import text_at
from webhook.hardware.nvidia.changes import Risk
from webhook.hardware.nvidia.gpu_cluster import gpu_cluster_of
from webhook.hardware.nvidia.policy import policy_of
from webhook.model.storage import Storage
from webhook.plan import blockers, edits, moves, stack, steps, stranding, unmodelled, unread, work
from webhook.plan.blockers import pod_name
from webhook.plan.manifests import Given
from webhook.plan.moves import Wave
from webhook.plan.present import Present
from webhook.plan.result import Plan
from webhook.plan.unmodelled import Unmodelled
from webhook.plan.work import NodeWork


class Manner(NamedTuple):
    """Holds the choices that change the steps."""

    parallel: int = 1
    wait_for_jobs: bool = False


def make(given: Given, context: Context, present: Present, manner: Manner) -> Plan:
    if not context.table(NODE):
        raise UserError("the present state has no Node; add the output of `kubectl get nodes,pods -A -o yaml`")
    outcome, before = given.judged(context), work.with_unhealthy_devices(context, present)
    given = given.beside_a_gpu_cluster() if gpu_cluster_of(before) and not policy_of(before) else given
    all_edits = edits.of(given.manifests, present, before)
    survey = work.Survey(before, all_edits, present)
    everyone = survey.work()
    found = {one.name: one.change for one in everyone if one.change}
    at_risk = _at_risk(everyone, present)

    subjects = [edit.subject for edit in all_edits]
    storage = Storage(subject.raw for subject in (*present.objects, *subjects))
    now, then = stranding.Hosts(before, {}, storage), stranding.Hosts(survey.after, found, storage)
    workloads = stranding.workloads_of(present.objects), stranding.workloads_of(subjects)
    stranded = list(dict.fromkeys(stranding.stranded(*workloads, now, then)))

    def rehearsed(busiest_first: bool) -> tuple[list[Wave], moves.Rehearsal]:
        waves = _waves(everyone, at_risk, manner.parallel, busiest_first)
        return waves, moves.rehearse(waves if at_risk else (), present, before, then.by_name, manner.wait_for_jobs)

    # Idle nodes go first and make room. Where a change takes room away, it may only be there at the start.
    waves, rehearsal = rehearsed(busiest_first=False)
    if rehearsal.cost[0] and len(waves) > 1:
        waves, rehearsal = min((waves, rehearsal), rehearsed(busiest_first=True), key=lambda tried: tried[1].cost)
    hooks = blockers.of_hooks({one.name for one in everyone if one.is_at_once}, survey.first, present)
    return Plan(
        changes=found,
        at_risk=at_risk,
        evictions=rehearsal.evictions,
        stranded=stranded,
        blockers=[
            *rehearsal.blockers,
            *hooks,
            *unmodelled.of_kubelets(all_edits),
            *stack.blockers_in(outcome, before),
            *unread.blockers_in(found, present),
        ],
        unread=unread.of(found, present),
        unmodelled=[*unmodelled.of(all_edits, survey.after, present), *map(Unmodelled._make, given.unseen)],
        steps=list(steps.in_order(waves, survey.first, all_edits, before)) if outcome.allowed else [],
        outcome=outcome,
    )


def _at_risk(everyone: Sequence[NodeWork], present: Present) -> dict[str, dict[str, Risk]]:
    by_name, found = {one.name: one for one in everyone}, dict[str, dict[str, Risk]]()
    for pod in sorted(present.all("Pod"), key=pod_name):
        if (one := by_name.get(text_at(pod, "spec", "nodeName"))) and (risk := one.risk_to(pod)):
            found.setdefault(one.name, {})[pod_name(pod)] = risk
    return found


def _waves(
    everyone: Sequence[NodeWork], at_risk: dict[str, dict[str, Risk]], size: int, busiest_first: bool
) -> list[Wave]:
    def turn(one: NodeWork) -> int:
        pods = len(at_risk.get(one.name, ()))
        return -pods if busiest_first else pods

    at_once = [one for one in everyone if one.is_at_once]
    untouched = [one for one in everyone if not one.change]  # only their labels or our marks change
    rest = sorted((one for one in everyone if one.change and not one.is_at_once), key=turn)
    # Those that an earlier run has taken out of service come back together, however many they are.
    started, rest = [one for one in rest if one.mark.is_started], [one for one in rest if not one.mark.is_started]
    in_turn = (rest[start : start + size] for start in range(0, len(rest), size))
    return [wave for wave in (at_once, untouched, started, *in_turn) if wave]
