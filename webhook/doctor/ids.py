"""Holds every id of `doctor` and `why`, with its meaning. `explain` reads this, so it loads no cluster library."""

from webhook.api.diagnosis import Diagnoser
from webhook.engine.registry import REGISTRY
from webhook.why import ids as why_ids

A_REPLICA = "a ready replica"  # what some of our own faults withhold, and others lack

_OWN = {
    "webhook-not-registered": "One of hwadmit's two webhook configurations does not exist, so nothing reaches it.",
    "webhook-unreachable": "The API server cannot call hwadmit, and refuses hardware pods meanwhile.",
    "webhook-not-mutating": "A dry-run pod came back unchanged, although the settings ask for mutation.",
    "webhook-refusing": "A harmless dry-run pod is refused only when hwadmit changes it, as with a replica "
    "that adds a runtime class which is gone.",
    "admission-policy-inactive": "The chart's MutatingAdmissionPolicy does not act on a dry-run pod, as when the API "
    "server serves its kind with the feature gate off. GPU pods are then refused while no replica runs.",
    "webhook-replica-failing": "One of hwadmit's own pods cannot start, keeps crashing, or is not ready after five "
    "minutes.",
    "injected-image-unavailable": "A pod waits for the image of an init container that hwadmit added. The pod's own "
    "pull secrets are all that it has, so every namespace must be able to pull that image.",
    "injected-container-failing": "An init container that hwadmit added cannot start, or keeps failing.",
    "ca-bundle": "A webhook's `caBundle` is empty, damaged, or does not trust the serving certificate.",
    "certificate": "The serving certificate's Secret is missing, damaged, overdue, or names another Service.",
}
DIAGNOSERS = sorted(REGISTRY.all_of(Diagnoser), key=lambda diagnoser: diagnoser.is_symptom)
MEANINGS = _OWN | why_ids.MEANINGS | {id: meaning for diagnoser in DIAGNOSERS for id, meaning in diagnoser.ids.items()}
