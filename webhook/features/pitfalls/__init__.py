"""The mistakes that GPU users report most. Nearly all of them run, so each rule needs evidence in the manifest."""

from webhook.api.feature import Feature, SystemPods
from webhook.api.watches import Watch
from webhook.features.pitfalls import (
    capabilities,
    diagnoses,
    drivers,
    launchers,
    products,
    quotas,
    rollouts,
    visibility,
)

FEATURE = Feature(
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
    system_pods=SystemPods.SPARED,
    watches=[Watch(drivers.NVIDIA_DRIVER)],
    summaries=[products.offers_by_product],
    diagnosers=[diagnoses.stuck_rollouts, diagnoses.unmatched_selectors, diagnoses.overlapping_drivers],
)
