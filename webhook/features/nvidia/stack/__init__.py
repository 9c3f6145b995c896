"""Finds the installs that never give a GPU: a stack that does not suit its platform, its cards or its images."""

import re

from webhook.api.excerpts import Excerpts
from webhook.api.feature import Feature
from webhook.api.match import LIMITS, Match, PodField, Reach, SystemPods
from webhook.api.node_models import NodeModel
from webhook.api.watches import Watch
from webhook.features.nvidia.stack import checks, diagnoses, images, mps
from webhook.hardware.nvidia import cuda
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.stack import neighbours
from webhook.hardware.nvidia.stack.sites import StackSettings

FEATURE = Feature(
    match=Match(
        fields=[
            PodField(LIMITS, starts=DOMAIN, reach=Reach.FILES),
            PodField(("spec", "resourceClaims"), reach=Reach.FILES),
        ],
        system_pods=SystemPods.SPARED,
    ),
    settings=StackSettings,
    watches=[Watch(GPU_CLUSTER), *neighbours.GATHERINGS],
    summaries=[images.runs_everywhere],
    node_models=[NodeModel(labels=cuda.LABELS)],
    checks=[
        checks.check_operator_values,
        checks.check_plugin_values,
        checks.check_dra_values,
        checks.check_policy,
        checks.check_gpu_cluster,
        checks.check_driver,
        checks.check_daemon_set,
        mps.check_daemon,
        images.check_images,
        images.check_claimed,
    ],
    excerpts=[
        Excerpts(
            of_commands=[re.compile(r"\b(?:nvidia-device-plugin|mps-control-daemon|gpu-feature-discovery)\b")],
            of_variables=[re.compile(r"\A(?:DEVICE_LIST_STRATEGY|NVIDIA_DRIVER_ROOT)=[-\w/.,]*\Z")],
        )
    ],
    diagnosers=[diagnoses.unsuited_nodes],
)
