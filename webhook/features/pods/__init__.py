"""Finds mistakes that all hardware pods have in common, whoever registers their resources and annotations."""

from webhook.api import nodes, workloads
from webhook.api.feature import Feature
from webhook.api.match import Match
from webhook.features.pods import (
    bounds,
    diagnoses,
    lost_resources,
    misplaced_fields,
    resources,
    scheduling,
    workload_crds,
)

FEATURE = Feature(
    match=Match(any_extended_resource=True, any_mention=True),
    kinds=[*workloads.APPS, workloads.JOB, workloads.CRON_JOB, *workload_crds.WORKLOAD_CRDS],
    checks=[
        misplaced_fields.check_fields,
        misplaced_fields.check_annotations,
        misplaced_fields.check_workload,
        resources.check_amounts,
        resources.check_template,
        bounds.check_bounds,
        scheduling.check_fit,
    ],
    summaries=[nodes.most_offered, nodes.most_to_come, nodes.any_node_may_come],
    diagnosers=[diagnoses.pending, lost_resources.holders],
)
