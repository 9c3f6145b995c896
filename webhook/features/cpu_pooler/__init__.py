"""Covers CPU-Pooler's pools, its annotation, and the wrapping of pinned containers."""

import re

from webhook.api.checks import Mutator
from webhook.api.excerpts import Excerpts
from webhook.api.feature import Feature
from webhook.api.match import Match, SystemPods
from webhook.api.names import AnnotationUse, PodAnnotation
from webhook.features.cpu_pooler import (
    diagnoses,
    mutate,
    pod_checks,
    pool_checks,
    post_start,
    processes,
    quota,
    starters,
)
from webhook.hardware.cpu.pooler import grammar, names, pools, sources
from webhook.hardware.cpu.pooler.settings import PoolerSettings

FEATURE = Feature(
    match=Match(
        resources=[names.POOLS],
        annotations=[PodAnnotation(names.CPUS_ANNOTATION, AnnotationUse.CONFIG, names.POOLS.misspellings)],
        system_pods=SystemPods.CLAIMED,
    ),
    settings=PoolerSettings,
    formats=[grammar.FORMAT],
    checks=[
        processes.check_annotation,
        pod_checks.check_names,
        pod_checks.check_containers,
        post_start.check_hooks,
        pod_checks.check_totals,
        pool_checks.check_config_map,
    ],
    mutators=[Mutator(mutate.mutate, rules=(pod_checks.RESERVED_VARIABLE, *quota.RULES, *starters.RULES))],
    watches=[sources.WATCH, sources.FOLDER],
    summaries=[pools.known],
    diagnosers=[diagnoses.cpuset_mismatches],
    excerpts=[
        Excerpts(
            of_commands=[re.compile(r"\A[-\w./$()]+$", re.M)],  # the program
            of_variables=[re.compile(r"\A(?:CONTAINER_NAME|CPU_POOLS)=[-a-z0-9&]*\Z")],
            resource=names.POOL_DOMAIN,
        )
    ],
)
