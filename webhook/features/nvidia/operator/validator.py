"""Finds the stage at which the operator's validator is stuck."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.leads import is_starting, lead_of
from webhook.fields import text_at
from webhook.hardware.nvidia import names
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.status import has_log, is_live, unfinished

STAGES = {
    "driver-validation": "no working driver",
    "toolkit-validation": "`nvidia-smi` does not run in a container, so the toolkit or runtime is not set up",
    "cuda-validation": "the CUDA test pod does not succeed",
    "plugin-validation": "the node lists no GPU resource, or the plugin's test pod does not succeed",
}


@diagnoser(
    {"validator-stuck": "A stage of the operator's validator has failed, or has not finished in five minutes."},
    about="Pod",
)
def stuck_validators(evidence: Evidence) -> Iterator[Diagnosis]:
    for pod in evidence.pods:
        if labels_of(pod).get("app") != "nvidia-operator-validator" or not is_live(pod):
            continue
        status, node = next(unfinished(pod), None), text_at(pod, "spec", "nodeName")
        if not status or (is_starting(pod, evidence.now) and not status.get("restartCount")):
            continue
        lead, stage = lead_of(evidence, pod, status, reads_log=False), status["name"]
        meaning = f": {STAGES[stage]}" if stage in STAGES and has_log(status) else lead.aside
        cause, needs = f"the validator on `{node}` is stuck at `{stage}`{meaning}", Devices(names.DOMAIN, node)
        yield Diagnosis("validator-stuck", label_of(pod), cause, lead.next, needs=needs, origin=stage)
