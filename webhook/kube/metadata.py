"""Reads names and labels."""

import re
from typing import NamedTuple

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.yamlkit.scalars import key_text

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def name_of(raw: Json) -> str:
    return text_at(raw, "metadata", "name")


def label_of(raw: Json) -> str:
    """Names an object as reports do: by kind, namespace and name."""
    return "/".join(filter(None, (raw["kind"], text_at(raw, "metadata", "namespace"), name_of(raw))))


def labels_of(raw: Json) -> dict[str, str]:
    return {key: key_text(value) for key, value in mapping_at(raw, "metadata", "labels").items() if value is not None}


def controller_of(raw: Json) -> Json | None:
    """Finds the reference to the owner that controls an object."""
    return next((owner for owner in mappings_at(raw, "metadata", "ownerReferences") if owner.get("controller")), None)


class Namespace(NamedTuple):
    pod_security: str  # the level that it enforces
    adds_tolerations: bool  # by the admission plugin PodTolerationRestriction, which OpenShift runs

    @classmethod
    def of(cls, raw: Json) -> "Namespace":
        level = text_at(raw, "metadata", "labels", "pod-security.kubernetes.io/enforce")
        added = text_at(raw, "metadata", "annotations", "scheduler.alpha.kubernetes.io/defaultTolerations")
        return cls(level, added.strip() not in ("", "[]"))


def is_label_value(text: str) -> bool:
    return bool(_LABEL_VALUE.fullmatch(text))


def is_resource_name(name: str) -> bool:
    return is_label_value(name.partition("/")[2])


def is_extended_resource(name: str) -> bool:
    """Says whether the API server takes it for one. A name with no domain, or under Kubernetes' own, is native."""
    return "/" in name and "kubernetes.io/" not in name and not name.startswith("requests.")
