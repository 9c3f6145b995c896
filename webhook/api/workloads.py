"""Lists the workloads that Kubernetes itself has."""

from typing import NamedTuple

from webhook.api.kinds import Kind
from webhook.fields import FieldPath, Json, dig, text_at

_TEMPLATE: FieldPath = ("spec", "template")


class CronJob(NamedTuple):
    uid: str
    chooses_replacement: bool  # its template is stored without defaults, so it shows what its author chose

    @classmethod
    def of(cls, raw: Json) -> "CronJob":
        chosen = dig(raw, "spec", "jobTemplate", "spec", "podReplacementPolicy")
        return cls(text_at(raw, "metadata", "uid"), bool(chosen))


def _workload(group: str, name: str) -> Kind[Json]:
    return Kind(name=name, group=group, plural=f"{name.lower()}s", namespaced=True, view=dict, template=_TEMPLATE)


DAEMON_SET = _workload("apps", "DaemonSet")
APPS = [_workload("apps", "Deployment"), _workload("apps", "StatefulSet"), DAEMON_SET, _workload("apps", "ReplicaSet")]
JOB = _workload("batch", "Job")
CRON_JOB = Kind(
    name="CronJob",
    group="batch",
    plural="cronjobs",
    namespaced=True,
    view=CronJob.of,
    template=("spec", "jobTemplate", *_TEMPLATE),
)
