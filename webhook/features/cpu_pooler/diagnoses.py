"""Finds pinned containers that never get their CPUs."""

from collections.abc import Iterator
from datetime import timedelta

from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser, last_line
from webhook.features.cpu_pooler import demand, post_start
from webhook.fields import Json, dig, text_at
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod
from webhook.kube.status import is_retrying, statuses


def _is_down(status: Json) -> bool:
    backs_off = "waiting" in status.get("state", {}) and status.get("restartCount")
    return bool(backs_off or dig(status, "state", "terminated", "exitCode"))


@diagnoser(
    {
        "cpuset-mismatch": "A pinned container exits because the cpusetter never gives it its CPUs. That is also "
        "seen while the starter waits anew."
    },
    is_symptom=True,
    about="Pod",
)
def cpuset_mismatches(evidence: Evidence) -> Iterator[Diagnosis]:
    # The starter runs while it waits, so only a container that has outlasted that wait is known to have its CPUs.
    wait = timedelta(seconds=PoolerSettings.of(evidence).cpu.cpuset_timeout_seconds + 10)
    for raw in evidence.pods:
        failing = [status for status in statuses(raw) if _is_down(status) or is_retrying(status, wait, evidence.now)]
        if not failing:
            continue
        pod = Pod.of(raw, "")
        hooked = post_start.holding_up(pod, PoolerSettings.of(evidence))
        wrapped = {
            container.name: hooked[index]
            for index, container in enumerate(pod.spec.containers)
            if demand.is_wrapped(container)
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
