"""Covers devices through Dynamic Resource Allocation: claims, templates and classes, and the pods that use them."""

from webhook.api.feature import Feature
from webhook.api.match import CONTAINERS, Match, PodField, Reach, SystemPods
from webhook.api.node_models import NodeModel
from webhook.api.watches import Watch
from webhook.features.dra import checks, diagnoses, pods
from webhook.hardware.dra import device_classes, node_filter, nvidia
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim, DeviceClass
from webhook.hardware.dra.devices import RESOURCE_SLICE

FEATURE = Feature(
    match=Match(
        fields=[
            PodField(("spec", "resourceClaims"), reach=Reach.MUTATION),
            PodField(("spec", CONTAINERS, "resources", "claims"), reach=Reach.FILES),
        ],
        system_pods=SystemPods.SPARED,
    ),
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
    watches=[
        Watch(CLAIM, is_referred_to=True, trim=Claim.outline),
        Watch(TEMPLATE, is_referred_to=True, trim=Claim.outline),
        Watch(DEVICE_CLASS, trim=DeviceClass.outline),
        Watch(RESOURCE_SLICE),
        Watch(nvidia.COMPUTE_DOMAIN, is_referred_to=True),
    ],
    summaries=[device_classes.extended_resources, device_classes.drivers],
    node_models=[
        NodeModel(filter=node_filter.claims, unlisted_resources=device_classes.extended_resources, kinds=[DEVICE_CLASS])
    ],
    diagnosers=[diagnoses.claims],
)
