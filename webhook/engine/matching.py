"""Finds the features whose Match a pod meets."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from webhook.api.context import Context
from webhook.api.feature import Feature
from webhook.api.match import PodField, resource_names
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at
from webhook.kube.metadata import is_extended_resource


class Matched(NamedTuple):
    features: tuple[Feature, ...]
    is_hardware: bool  # if not, they look at every pod


class _Matcher(NamedTuple):
    feature: Feature
    resource_starts: tuple[str, ...]
    annotation_starts: tuple[str, ...]
    fields: Sequence[PodField]


def of(template: Json, holder: Json, context: Context, to_check: bool = True) -> Matched:
    """Matches a pod or template, with the object around it. Without `to_check`, only features that mutate count."""
    resources = [name.lower() for name in resource_names(template)]
    has_extended = any(map(is_extended_resource, resources))
    annotations = {*mapping_at(template, "metadata", "annotations"), *mapping_at(holder, "metadata", "annotations")}

    def is_met(matcher: _Matcher) -> bool:
        return (
            (has_extended and matcher.feature.match.any_extended_resource)
            or any(name.startswith(matcher.resource_starts) for name in resources)
            or any(name.startswith(matcher.annotation_starts) for name in annotations)
            or any(
                field.is_in(template) or (field.path[0] == "metadata" and field.is_in(holder))
                for field in matcher.fields
            )
        )

    matchers = context.derived(_matchers)
    met = {matcher.feature for matcher in matchers if (to_check or matcher.feature.mutators) and is_met(matcher)}
    is_hardware = bool(met) or (to_check and _mentions_hardware(holder, context))
    if to_check:
        met.update(context.derived(wanting_every_pod))
    features = (matcher.feature for matcher in matchers)
    return Matched(tuple(one for one in features if one in met or (is_hardware and one.match.any_mention)), is_hardware)


def wanting_every_pod(context: Context) -> list[Feature]:
    features = REGISTRY.enabled(context.settings)
    return [feature for feature in features if feature.match.every_pod and feature.match.every_pod.when(context)]


def _matchers(context: Context) -> list[_Matcher]:
    matchers = []
    for feature in REGISTRY.enabled(context.settings):
        match = feature.match
        families = (*match.resources, *match.added_resources(context.settings))
        resources = tuple({word for family in families for word in family.words})
        annotations = tuple(start for annotation in match.annotations for start in annotation.starts)
        matchers.append(_Matcher(feature, resources, annotations, match.fields))
    return matchers


def _mentions_hardware(value: Json, context: Context) -> bool:
    try:
        text = msgspec.json.encode(value).lower()
    except (RecursionError, UnicodeError):  # nested too deeply, or with a lone surrogate
        return True
    return any(map(text.__contains__, context.derived(_words)))


def _words(context: Context) -> list[bytes]:
    return [word.encode() for word in {*context.resources.words, *REGISTRY.pod_words}]
