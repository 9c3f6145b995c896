"""Checks GPU pods, and adds what they need."""

import re

from webhook.api.builtin import DEBUGGING
from webhook.api.checks import Mutator, Patcher
from webhook.api.excerpts import Excerpts
from webhook.api.feature import Feature
from webhook.api.match import Match, SystemPods
from webhook.api.mutation import InjectedVariable
from webhook.features.nvidia.pods import checks, classes, facts, mutate, resource_names, trial
from webhook.hardware.nvidia import annotations, gpu_pods
from webhook.hardware.nvidia.cards import gpu_runtimes
from webhook.hardware.nvidia.names import GPUS
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.hardware.nvidia.sharing import strategy

FEATURE = Feature(
    match=Match(resources=[GPUS], annotations=annotations.ALL, fields=checks.FIELDS, system_pods=SystemPods.SPARED),
    settings=GpuSettings,
    checks=[
        resource_names.check_names,
        checks.check_visible_devices,
        checks.check_requests,
        checks.check_runtime_class,
        checks.check_host_paths,
        checks.check_debuggers,
    ],
    mutators=[
        Mutator(mutate.mutate, rules=(checks.RUNTIME_CLASS,), has_policy=True),
        Patcher(mutate.hide_from_debuggers, on=DEBUGGING, when='{{ include "hwadmit.cel.underOurClass" . }}'),
        InjectedVariable(gpu_pods.NO_GPUS),
    ],
    summaries=[classes.addable, checks.limited_to_one, gpu_runtimes, strategy.everywhere],
    controllers=[facts.PARAMS],
    diagnosers=[trial.TRIAL_POD],
    excerpts=[Excerpts(of_variables=[re.compile(rf"\A(?:{gpu_pods.VISIBLE_DEVICES}|ADDED_RUNTIME_CLASS)=.*")])],
)
