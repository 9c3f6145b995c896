"""Other vendors' accelerators, and the schedulers that share NVIDIA's. Their pods are judged, and never changed."""

from webhook.api.feature import Feature, SystemPods
from webhook.features.accelerators import diagnoses, kai, names, shares, tpu
from webhook.hardware.accelerators import sharers, vendors
from webhook.hardware.accelerators.settings import AcceleratorSettings

FEATURE = Feature(
    settings=AcceleratorSettings,
    resources=[*(vendor.resources for vendor in vendors.VENDORS), *sharers.RESOURCES],
    resources_added_by="accelerators.resources",
    annotations=kai.ANNOTATIONS,
    pod_words=[kai.SCHEDULER, kai.QUEUE],
    checks=[
        names.check_names,
        tpu.check_selectors,
        shares.check_amounts,
        shares.check_hami_pod,
        shares.check_scheduler,
        kai.check_annotations,
        kai.check_scheduler,
    ],
    system_pods=SystemPods.SPARED,
    summaries=[tpu.is_outside_gke],
    diagnosers=[diagnoses.waiting_pods],
)
