"""Finds the stage at which the operator's validator is stuck."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, logs_command
from webhook.fields import text_at
from webhook.hardware.nvidia import names
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.status import unfinished

_PATIENCE = timedelta(minutes=5)  # a new node's validator rightly waits while the driver is built
STAGES = {
    "driver-validation": "no working driver",
    "toolkit-validation": "`nvidia-smi` does not run in a container, so the toolkit or runtime is not set up",
    "cuda-validation": "the CUDA test pod does not succeed",
    "plugin-validation": "the node lists no GPU resource, or the plugin's test pod does not succeed",
}


@diagnoser({"validator-stuck": "The operator's validator has restarted, or has not finished in five minutes."})
def stuck_validators(evidence: Evidence) -> Iterator[Diagnosis]:
    for pod in evidence.pods:
        status = next(unfinished(pod), None)
        if labels_of(pod).get("app") != "nvidia-operator-validator" or not status:
            continue
        started = datetime.fromisoformat(text_at(pod, "status", "startTime") or pod["metadata"]["creationTimestamp"])
        if status.get("restartCount") or evidence.now - started > _PATIENCE:
            meaning = f": {STAGES[status['name']]}" if status["name"] in STAGES else ""
            cause = f"the validator on `{text_at(pod, 'spec', 'nodeName')}` is stuck at `{status['name']}`{meaning}"
            step, needs = f"see {logs_command(pod, status)}", Devices(names.DOMAIN, text_at(pod, "spec", "nodeName"))
            yield Diagnosis("validator-stuck", label_of(pod), cause, step, needs=needs)
