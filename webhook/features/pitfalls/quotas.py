"""Finds quotas on accelerators that count nothing."""

import re
from collections.abc import Iterator

from webhook.api.builtin import RESOURCE_QUOTA
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.kinds import Kind
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.accelerators import sharers, spelling
from webhook.hardware.nvidia.spelling import surely_meant_by
from webhook.kube import quantity
from webhook.text import quote

UNCOUNTED = warning(
    id="quota-key-uncounted",
    summary="A ResourceQuota limits an accelerator by a key that is never counted",
    why="Kubernetes counts an extended resource only under `requests.` and its name. It accepts any other key, and the "
    "namespace has no cap. HAMi alone reads `limits.`, so a quota with its memory or cores is not reported.",
    fix="begin the key with `requests.`",
)
NAME = warning(
    id="quota-resource-name",
    summary="A ResourceQuota or a Kueue queue misspells an accelerator",
    why="The quota then caps nothing, and the queue admits no workload that requests the real name.",
    fix="use the name that pods request",
    in_fragments=True,
)

CLUSTER_QUEUE, COHORT = (
    Kind[Json](
        name=name,
        group="kueue.x-k8s.io",
        signs=(),
        version="v1beta2",
        older_versions=("v1beta1",),
        plural=plural,
        namespaced=False,
        view=dict,
        may_be_forbidden=True,
    )
    for name, plural in (("ClusterQueue", "clusterqueues"), ("Cohort", "cohorts"))
)

_COUNTED = "requests."
_KEY = re.compile(r"((?i:requests?|limits?)\.)?(.*)", re.DOTALL)
_NAMES_HARDWARE = """matches('(?i)({{ include "hwadmit.resourceWords" . }})')"""
_COVERS_HARDWARE = f"""object.?spec.?resourceGroups.orValue([]).exists(g,
  g.?coveredResources.orValue([]).exists(k, k.{_NAMES_HARDWARE}))"""


@check(
    on=RESOURCE_QUOTA, rules=[UNCOUNTED, NAME], when=f"object.?spec.?hard.orValue({{}}).exists(k, k.{_NAMES_HARDWARE})"
)
def check_quota(quota: Json, context: Context) -> Iterator[Finding]:
    hard = mapping_at(quota, "spec", "hard")
    is_for_hami = any(f"limits.{name}" in hard for name in sharers.HAMI)
    for key, amount in hard.items():
        prefix, name = _split(key)
        if meant := _meant_by(name, context):
            message = f"nothing advertises {quote(name)}, so this quota caps nothing"
            yield NAME.at(("spec", "hard", key), message, f"did you mean {quote(_COUNTED + meant)}?")
        elif name in context.resources and prefix != _COUNTED and not (is_for_hami and prefix == "limits."):
            cap, meant_cap = quantity.parse(hard.get(_COUNTED + name, "")), quantity.parse(amount)
            if cap is None or (meant_cap is not None and meant_cap < cap):
                message = f"Kubernetes counts nothing under {quote(key)}, so this quota caps nothing"
                yield UNCOUNTED.at(("spec", "hard", key), message, f"write {quote(_COUNTED + name)}")


@check(on=CLUSTER_QUEUE, rules=[NAME], when=_COVERS_HARDWARE)
def check_cluster_queue(queue: Json, context: Context) -> Iterator[Finding]:
    told = set()
    for path, written in _resources_of(queue):
        prefix, name = _split(written)
        meant = _meant_by(name, context) or (prefix and name in context.resources and name)
        if meant and written not in told:
            told.add(written)
            message = f"no pod requests {quote(written)}, so those that request {quote(meant)} get no quota from it"
            yield NAME.at(path, message, f"write {quote(meant)}, here and in each flavor")


check_cohort = check(on=COHORT, rules=[NAME], when=_COVERS_HARDWARE)(check_cluster_queue.run)


def _resources_of(queue: Json) -> Iterator[tuple[FieldPath, str]]:
    for number, group in enumerate(mappings_at(queue, "spec", "resourceGroups")):
        path, covered = ("spec", "resourceGroups", number), dig(group, "coveredResources")
        for index, name in enumerate(covered if isinstance(covered, list) else ()):
            yield (*path, "coveredResources", index), str(name)
        for flavor_index, flavor in enumerate(mappings_at(group, "flavors")):
            for index, resource in enumerate(mappings_at(flavor, "resources")):
                yield (*path, "flavors", flavor_index, "resources", index, "name"), text_at(resource, "name")


def _split(key: str) -> tuple[str, str]:
    match = _KEY.fullmatch(key)
    return (match[1] or "", match[2]) if match else ("", key)


def _meant_by(name: str, context: Context) -> str | None:
    return spelling.meant_by(name, context) or surely_meant_by(name, context)
