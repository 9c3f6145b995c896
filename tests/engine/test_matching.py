"""Which features a pod meets."""

import pytest

from tools.harness import manifests as m
from webhook import features
from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.feature import Feature
from webhook.api.match import Match
from webhook.api.names import AnnotationUse, PodAnnotation
from webhook.api.registry import Registry
from webhook.engine import contexts, matching
from webhook.engine.registry import REGISTRY
from webhook.engine.settings import Settings


def met(pod):
    names = dict(zip(REGISTRY.features, features.NAMES, strict=True))
    return {names[feature] for feature in matching.of(pod, pod, contexts.for_files(Settings())).features}


def test_a_pod_meets_only_the_features_that_it_matches():
    assert met(m.pod(m.container({"cpu": "500m"}), annotations={"k8s.v1.cni.cncf.io/networks": "a"})) == set()
    assert met(m.gpu_pod({"example.com/nic": 1})) == {"pods", "pitfalls"}
    gpu, pinned = met(m.gpu_pod()), met(m.pinned_pod())
    assert "nvidia.pods" in gpu - pinned and "cpu_pooler" in pinned - gpu and "dra" not in gpu | pinned


def test_an_annotations_domain_is_no_hardware_word():
    registry = Registry(
        [Feature(match=Match(annotations=[PodAnnotation("k8s.acme.example/slot", AnnotationUse.CONFIG)]))]
    )
    assert any(word in "k8s.acme.example/slot" for word in registry.pod_words)
    assert not any(word in "apiversion: networking.k8s.io/v1" for word in registry.pod_words)


def test_a_check_on_pods_cannot_be_silenced_by_a_forgotten_match():
    with pytest.raises(ValueError, match="needs a `match`"):
        Feature(checks=[check(on=POD, rules=[])(lambda _pod, _context: ())])
