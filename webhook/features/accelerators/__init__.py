"""Covers other vendors' accelerators, and the schedulers that share NVIDIA's.

Their pods are judged, and never changed.
"""

from webhook.api.feature import Feature
from webhook.api.match import Match, SystemPods
from webhook.features.accelerators import diagnoses, kai, names, shares, tpu
from webhook.hardware.accelerators import sharers, vendors
from webhook.hardware.accelerators.settings import AcceleratorSettings

FEATURE = Feature(
    match=Match(
        resources=[*(vendor.resources for vendor in vendors.VENDORS), *sharers.RESOURCES],
        resources_added_by="accelerators.resources",
        annotations=kai.ANNOTATIONS,
        fields=[kai.MEMORY_FIELD],
        system_pods=SystemPods.SPARED,
    ),
    settings=AcceleratorSettings,
    checks=[
        names.check_names,
        tpu.check_selectors,
        shares.check_amounts,
        shares.check_hami_pod,
        shares.check_scheduler,
        kai.check_annotations,
        kai.check_scheduler,
    ],
    summaries=[tpu.is_outside_gke],
    diagnosers=[diagnoses.waiting_pods],
)
