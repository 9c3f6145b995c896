"""Carries a plan's steps out, and stops at what it did not foresee."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.cluster.discovery import Paths
from webhook.cluster.lease import NotHeld
from webhook.cluster.reader import ApiError
from webhook.fields import Json, text_at, value_at
from webhook.kube.merging import differences
from webhook.kube.metadata import name_of
from webhook.plan import acting, blockers, edits, looking, moves, node_steps, script, steps, unmodelled
from webhook.plan.acting import Cluster, Stop
from webhook.plan.blockers import Blocker, pod_name
from webhook.plan.edits import Edit
from webhook.plan.moves import Wave
from webhook.plan.result import Plan
from webhook.plan.sorts import Sort
from webhook.plan.steps import Step
from webhook.plan.work import NodeWork
from webhook.text import listing

_BINDING_SECONDS = 1  # the scheduler may have chosen the node just before the cordon
_LONGEST_FIRST_WAIT = 60
_ON_EACH_NODE = {
    steps.Hold: node_steps.hold,
    steps.Cordon: node_steps.cordon,
    steps.Reconfigure: node_steps.reconfigure,
    steps.UpgradeDriver: node_steps.start_upgrade,
    steps.Release: node_steps.release,
}


def refusal(plan: Plan, accepted: Collection[Sort]) -> str | None:
    """Says what keeps a plan from starting. A budget that may yet allow an eviction is waited for instead."""
    if plan.has_error:
        return "nothing was changed; fix the errors first"
    found = [blocker.sort for blocker in plan.blockers if not blocker.may_pass]
    found += [Sort.STRANDED] * bool(plan.stranded) + [Sort.UNMODELLED] * bool(plan.unmodelled)
    if flags := [f"--accept {sort}" for sort in dict.fromkeys(found) if sort not in accepted]:
        other_way = ", or --wait-for-jobs" if Sort.JOB in found else ""
        return f"nothing was changed; remove the causes above, or pass {' '.join(flags)}{other_way}"
    writes = (step for step in plan.steps if isinstance(step, steps.Write))
    if any(edit.subject.kind is not NODE for step in writes for edit in step.edits):
        acting.kubectl()  # which must not turn out to be missing once nodes are empty
    return None


@dataclass
class Runner:
    plan: Plan
    cluster: Cluster
    context: Context
    accepted: Collection[Sort]
    wait_for_jobs: bool
    _left: dict[str, dict[str, Json]] = field(default_factory=lambda: defaultdict(dict))  # pods that would come back
    _released: set[str] = field(default_factory=set)

    def run(self) -> bool:
        """Returns whether all is done."""
        try:
            self._await_budgets()
            for step in self.plan.steps:
                who, what = script.nodes_of(step), script.describe(step)
                if what:
                    self.cluster.progress.line(f"{who}: {what}" if who else what)
                self._do(step)
        except (Stop, NotHeld, ApiError, KeyboardInterrupt) as failure:
            self._tell_of_stop(str(failure) or "it was interrupted")
            return False
        self.cluster.progress.line("done" if self.plan.steps else "nothing to do")
        return True

    def _do(self, step: Step) -> None:
        cluster = self.cluster
        if isinstance(step, steps.Reconfigure):  # a hand-over or a wait may have come since the evictions
            self._evict([work for work in step.nodes if work.change and not work.mark.is_triggered])
        if isinstance(step, steps.OnNodes) and (do := _ON_EACH_NODE.get(type(step))):
            for work in step.nodes:
                do(work, cluster)
        match step:
            case steps.Evict(nodes):
                self._empty(nodes)
            case steps.UpgradeDriver(nodes):
                cluster.wait(lambda: _first(node_steps.awaited_driver(work, cluster) for work in nodes))
            case steps.AwaitOffers(nodes):
                retried: set[str] = set()
                cluster.wait(lambda: _first(node_steps.awaited_offers(work, cluster, retried) for work in nodes))
                for pod in (pod for work in nodes for pod in self._left[work.name].values()):
                    cluster.wait(partial(cluster.evict, pod))  # so that it gets a device that exists
            case steps.Release(nodes):
                self._released.update(work.name for work in nodes)
            case steps.Write(own):
                self._write(own)
            case steps.HandOver(owner, awaited):
                paths = Paths(cluster.client)
                cluster.wait(lambda: _first(self._unshown(edit, paths, owner.tool) for edit in awaited))
            case steps.AwaitText(seconds):
                time.sleep(seconds)

    def _await_budgets(self) -> None:
        """Starts only once each budget allows an eviction, unless nodes that an earlier run cordoned are the cause."""
        waves = [step.nodes for step in self.plan.steps if isinstance(step, steps.Evict)]
        is_resumed = any(work.mark.is_started for wave in waves for work in wave)
        if is_resumed or Sort.BUDGET in self.accepted or not any(one.may_pass for one in self.plan.blockers):
            return

        def awaited() -> str | None:
            found = blockers.of_evictions(self.plan.evictions, looking.at_pods(self.cluster.client))
            return _first(f"{one.object}: {one.why}" for one in found if one.may_pass)

        self.cluster.wait(awaited, _LONGEST_FIRST_WAIT)

    def _empty(self, wave: Wave) -> None:
        time.sleep(_BINDING_SECONDS)
        try:
            self._evict(wave)
        except Stop:
            for work in (work for work in wave if not work.mark.is_started):  # nothing has been done to it yet
                node_steps.undo_cordon(work, self.cluster)
            raise

    def _evict(self, wave: Wave) -> None:
        evictable: dict[str, bool] = {}  # by UID, for each pod that has been judged

        def awaited() -> str | None:
            there = [pod for work in wave for pod in self._at_risk(work, self.cluster.pods_on(work.name))]
            if any(_uid(pod) not in evictable and not moves.is_leaving(pod) for pod in there):
                evictable.update(self._judge(wave))
            # One that came after that look waits for the next.
            refusals = [self._ask_to_go(pod) for pod in there if evictable.get(_uid(pod)) and not moves.is_leaving(pod)]
            verb = "go" if all(evictable.get(_uid(pod), True) for pod in there) else "finish"
            return _first(refusals) or (f"{listing(list(map(pod_name, there)), 3)} to {verb}" if there else None)

        self.cluster.wait(awaited)

    def _judge(self, wave: Wave) -> Iterator[tuple[str, bool]]:
        """Takes a new look at the cluster, stops at any blocker, and says of each pod at risk whether to evict it."""
        present = looking.at_pods(self.cluster.client)
        self._stop_at(moves.rehearse([wave], present, self.context, {}, self.wait_for_jobs).blockers)
        for work in wave:
            own = (pod for pod in present.all("Pod") if pod["spec"].get("nodeName") == work.name)
            for pod in self._at_risk(work, own):
                if blockers.comes_back(pod, present) and not moves.is_leaving(pod):
                    self._left[work.name][_uid(pod)] = pod
                else:
                    yield _uid(pod), not (self.wait_for_jobs and blockers.is_of_a_job(pod, present))

    def _at_risk(self, work: NodeWork, pods: Iterable[Json]) -> list[Json]:
        return [pod for pod in pods if work.risk_to(pod) and _uid(pod) not in self._left[work.name]]

    def _stop_at(self, found: Iterable[Blocker]) -> None:
        if fatal := [one for one in found if not one.may_pass and one.sort not in self.accepted]:
            flags = " ".join(dict.fromkeys(f"--accept {one.sort}" for one in fatal))
            raise Stop("; ".join(f"{one.object}: {one.why}" for one in fatal) + f". Remove the cause, or pass {flags}")

    def _ask_to_go(self, pod: Json) -> str | None:
        if refusal := self.cluster.evict(pod):
            return f"the eviction of {pod_name(pod)}: {refusal}"
        self.cluster.progress.line(f"evicted {pod_name(pod)}")
        return None

    def _write(self, own: Sequence[Edit]) -> None:
        if others := [edit for edit in own if edit.subject.kind is not NODE]:
            self.cluster.apply(others)
        for edit in (edit for edit in own if edit.subject.kind is NODE):
            self.cluster.change_node(edit.subject.name, partial(edits.node_patch, edit))

    def _unshown(self, edit: Edit, paths: Paths, tool: str) -> str | None:
        stored = (path := paths.of(edit.result)) and self.cluster.client.find(path)
        missing = (
            path
            for path in unmodelled.awaited_fields(edit)
            if list(differences(value_at(stored, path), value_at(edit.new, path)))
        )
        return f"{tool} to change {edit.subject.label}" if not stored or any(missing) else None

    def _tell_of_stop(self, why: str) -> None:
        say = self.cluster.progress.line
        say(f"stopped: {why}")
        names = {work.name for step in self.plan.steps if isinstance(step, steps.Hold) for work in step.nodes}
        by_state: dict[str, list[str]] = defaultdict(list)
        try:
            for node in self.cluster.client.items("/api/v1/nodes"):
                if name_of(node) in names:
                    by_state[node_steps.state_of(node, name_of(node) in self._released)].append(name_of(node))
        except ApiError as failure:
            say(f"the nodes' states are not known: {failure}")
        for state, own in by_state.items():
            say(f"  {script.names(own)}: {state}")
        say("Run the same command to go on, or apply the old files to go back.")


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)


def _uid(pod: Json) -> str:
    return text_at(pod, "metadata", "uid")
