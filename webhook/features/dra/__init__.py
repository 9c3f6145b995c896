"""Devices through Dynamic Resource Allocation: claims, templates and classes, and the pods that use them."""

from webhook.api.feature import Feature, SystemPods
from webhook.api.update_checks import UnlistedOffers
from webhook.api.watches import Watch
from webhook.features.dra import checks, diagnoses, pods
from webhook.hardware.dra import device_classes, nvidia
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim, DeviceClass
from webhook.hardware.dra.devices import RESOURCE_SLICE

FEATURE = Feature(
    pod_words=["claims:", 'claims"'],  # a pod's `resourceClaims` and a container's `claims`, in YAML and in JSON
    file_words=["resource.k8s.io/", "ComputeDomain"],
    checks=[
        checks.check_claim,
        checks.check_template,
        checks.check_class,
        pods.check_entries,
        pods.check_missing,
        pods.check_unused,
        pods.check_node_name,
        pods.check_limits,
        pods.check_replicas,
    ],
    mutators=[pods.MUTATOR],
    system_pods=SystemPods.SPARED,
    watches=[
        Watch(CLAIM, is_referred_to=True, trim=Claim.outline),
        Watch(TEMPLATE, is_referred_to=True, trim=Claim.outline),
        Watch(DEVICE_CLASS, trim=DeviceClass.outline),
        Watch(RESOURCE_SLICE),
        Watch(nvidia.COMPUTE_DOMAIN, is_referred_to=True),
    ],
    unlisted_offers=[UnlistedOffers(DEVICE_CLASS, device_classes.extended_resources)],
    diagnosers=[diagnoses.claims],
)
