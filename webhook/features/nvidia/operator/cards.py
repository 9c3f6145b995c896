"""Recognises the nodes that have an NVIDIA card."""

import re

from webhook.fields import Json
from webhook.kube.metadata import labels_of

_CARD_LABEL = re.compile(r"nvidia\.com/gpu\.present|feature\.node\.kubernetes\.io/pci-(03\w\w_)?10de\.present")


def has_card(node: Json) -> bool:
    return any(value == "true" and _CARD_LABEL.fullmatch(key) for key, value in labels_of(node).items())
