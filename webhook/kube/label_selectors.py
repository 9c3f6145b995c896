"""Tells whether a label selector takes an object."""

import re
from collections.abc import Mapping, Sequence

from webhook.fields import Json, mapping_at, mappings_at, text_at

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    are_met = (_meets(requirement, labels) for requirement in mappings_at(selector, "matchExpressions"))
    return mapping_at(selector, "matchLabels").items() <= labels.items() and all(are_met)


def holds(operator: str, values: Sequence[object], value: str | None) -> bool:
    """Says whether a label's value, or None for its absence, meets one requirement."""
    if operator in ("Gt", "Lt"):
        texts = (value or "", str(values[0]) if values else "")
        own, bound = (int(text) if _INTEGER.fullmatch(text) else None for text in texts)
        return own is not None and bound is not None and (own > bound if operator == "Gt" else own < bound)
    if operator in ("In", "NotIn"):
        return (value in values) is (operator == "In")
    return operator == ("DoesNotExist" if value is None else "Exists")


def _meets(requirement: Json, labels: Mapping[str, str]) -> bool:
    values, value = requirement.get("values"), labels.get(text_at(requirement, "key"))
    return holds(text_at(requirement, "operator"), values if isinstance(values, list) else (), value)
