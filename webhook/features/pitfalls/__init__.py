"""Finds the mistakes that GPU users report most.

Nearly all of them run, so each rule needs evidence in the manifest.
"""

from webhook.api.feature import Feature
from webhook.api.match import Match, SystemPods
from webhook.api.watches import Watch
from webhook.features.pitfalls import (
    capabilities,
    diagnoses,
    drivers,
    excerpts,
    launchers,
    products,
    quotas,
    rollouts,
    visibility,
)
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER

FEATURE = Feature(
    match=Match(any_extended_resource=True, fields=products.FIELDS, system_pods=SystemPods.SPARED),
    checks=[
        visibility.check_privileged,
        visibility.check_mixed_resources,
        launchers.check_launches,
        capabilities.check_capabilities,
        products.check_selector,
        rollouts.check_rollout,
        quotas.check_quota,
        quotas.check_cluster_queue,
        quotas.check_cohort,
        drivers.check_overlap,
    ],
    watches=[Watch(NVIDIA_DRIVER)],
    diagnosers=[diagnoses.stuck_rollouts, diagnoses.unmatched_selectors, diagnoses.overlapping_drivers],
    excerpts=[excerpts.EXCERPTS],
)
