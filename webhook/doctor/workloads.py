"""Hardware pods that do not run."""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.doctor.evidence import Diagnosis, Evidence, label_of, last_line, name_of, unfinished
from webhook.features.cpu_pooler import demand, post_start
from webhook.features.pods import resources
from webhook.features.recovery import marks
from webhook.fields import text_at
from webhook.kube.nodes import Fleet, Node
from webhook.kube.pods import Pod
from webhook.text import shorten


def cpuset_mismatches(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.pods:
        failing = [
            each for each in unfinished(raw) if each.get("restartCount") or "terminated" in each.get("state", {})
        ]
        if not failing:
            continue
        pod = Pod.of(raw, "")
        hooked = post_start.holding_up(pod, Context(evidence.settings))
        wrapped = {
            each.name: hooked[index] for index, each in enumerate(pod.spec.containers) if demand.is_wrapped(each)
        }
        for status in failing:
            words = evidence.last_words(raw, status) if status["name"] in wrapped else ""
            if lines := [
                line for line in words.splitlines() if "cpuset" in line.lower() and "expected" in line.lower()
            ]:
                cause = f"container `{status['name']}` never gets its cpuset: {last_line(lines[-1])}"
                step = (
                    f"see the cpusetter's log on `{text_at(raw, 'spec', 'nodeName')}`; "
                    "most often its `--cpusetroot` is not where the kubelet keeps the pods' cgroups"
                )
                if (index := wrapped[status["name"]]) is not None:
                    name = pod.spec.containers[index].name
                    cause += f" (the cpusetter cannot act while the `postStart` hook of `{name}` runs)"
                    step = "shorten or remove that hook, or put its container first"
                yield Diagnosis("cpuset-mismatch", label_of(raw), cause, step)


def refused_by_kubelet(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.pods:
        if text_at(raw, "status", "reason") != marks.REASON:
            continue
        if marks.was_refused_too_early(raw):
            cause = "`UnexpectedAdmissionError`: the kubelet was back before its device plugin, as after a reboot"
            step = "delete the pod; `recovery.enabled` does that for Deployments, and saves Jobs"
        else:
            cause = f"`UnexpectedAdmissionError`: {shorten(text_at(raw, 'status', 'message'), 300)}"
            step = "mend what the message names, then delete the pod"
        yield Diagnosis("pod-refused-by-kubelet", label_of(raw), cause, step)


def pending(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = [
        raw for raw in evidence.pods if text_at(raw, "status", "phase") == "Pending" and "nodeName" not in raw["spec"]
    ]
    if not waiting:
        return
    context = Context(evidence.settings, Fleet({name_of(raw): Node.of(raw) for raw in evidence.nodes}))
    for raw in waiting:
        for finding in resources.check_offers(Pod.of(raw, ""), context, ()):
            yield Diagnosis("pod-resource-not-offered", label_of(raw), finding.message, finding.help)
