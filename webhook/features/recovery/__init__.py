"""Saves workloads from a kubelet that starts before its device plugin."""

from webhook.api.builtin import POD_STATUS, WORKLOAD
from webhook.api.checks import Patcher
from webhook.api.controllers import PodCleanup
from webhook.api.feature import Feature
from webhook.api.match import Match
from webhook.api.watches import Watch
from webhook.api.workloads import CRON_JOB, JOB
from webhook.features.recovery import diagnoses, jobs, marks
from webhook.features.recovery.settings import RecoverySettings

_DEAD_PODS = PodCleanup(
    is_dead=lambda pod, context: marks.was_refused_too_early(pod, context.registry),
    grace_seconds=lambda context: RecoverySettings.of(context).recovery.grace_seconds,
    why="which the kubelet refused because its device plugin was not back yet",
)

FEATURE = Feature(
    match=Match(any_extended_resource=True),
    settings=RecoverySettings,
    enabled_by="recovery.enabled",
    checks=[jobs.check_job, jobs.check_bare_pod],
    mutators=[
        Patcher(jobs.protect, on=WORKLOAD, when=jobs.UNPROTECTED, kinds=(JOB,)),
        Patcher(marks.mark, on=POD_STATUS, when='{{ include "hwadmit.cel.refusedTooEarly" . }}'),
    ],
    watches=[Watch(CRON_JOB)],
    controllers=[_DEAD_PODS],
    diagnosers=[diagnoses.refused_by_kubelet],
)
