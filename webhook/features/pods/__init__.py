"""Mistakes that all hardware pods have in common, whoever registers their resources and annotations."""

from webhook.api import offers, workloads
from webhook.api.feature import Feature
from webhook.features.pods import diagnoses, misplaced_fields, resources, workload_crds

FEATURE = Feature(
    kinds=[*workloads.APPS, workloads.JOB, workloads.CRON_JOB],
    workload_crds=workload_crds.WORKLOAD_CRDS,
    checks=[
        misplaced_fields.check_fields,
        misplaced_fields.check_annotations,
        misplaced_fields.check_workload,
        resources.check_amounts,
        resources.check_template,
        resources.check_offers,
    ],
    summaries=[offers.most_offered],
    diagnosers=[diagnoses.pending],
)
