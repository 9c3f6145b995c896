"""Help is searched for only where it is shown. tests/server/test_budget.py has the bounds on time."""

import json
import pickle

import pytest

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.heavy import HEAVY
from webhook import text
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.api import configs
from webhook.engine import contexts, judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.features.cpu_pooler import demand
from webhook.hardware.nvidia import spelling
from webhook.hardware.nvidia.mig import layouts
from webhook.kube.pods import Pod
from webhook.server.context_updates import between


@pytest.mark.parametrize("name", ["misnamed containers", "misspelt waivers", "misspelt resources", "unknown profiles"])
def test_a_review_searches_for_suggestions_only_for_the_findings_that_it_shows(name, monkeypatch):
    searches, closest = [], text.closest

    def counted(*words, **options):
        searches.append(words)
        return closest(*words, **options)

    for module in (text, spelling, layouts):
        monkeypatch.setattr(module, "closest", counted)
    review = reviews.parse(json.dumps(judging.review(HEAVY[name])).encode())
    body = decide.answer(decide.Route.VALIDATE, review, contexts.for_files(Settings())).body
    assert b" more" in body and 0 < len(searches) <= 51


def test_no_pods_review_parses_a_config_not_even_in_a_worker(monkeypatch):
    mps = m.sharing_config_map(m.SHARING.replace("timeSlicing", "mps"))
    objects = [m.policy("none", sharing="sharing", default="any"), mps, m.pool_config_map(), m.node(offers={m.GPU: 8})]
    sent = pickle.loads(pickle.dumps(between(None, judging.cluster_of(objects)))).applied_to(None)
    monkeypatch.setattr(configs, "Config", None)
    found = judge.judge(KubeObject(m.pinned_pod({m.EXCLUSIVE: 5, m.GPU: 2})), sent, Batch()).findings
    assert {each.rule for each in found} == {"cpu-pool-too-small", "gpu-shared-request"}


@pytest.mark.parametrize("route", decide.Route)
def test_a_pod_is_read_and_its_annotation_parsed_once_on_every_route(route, monkeypatch):
    made = []
    for owner, name in ((demand, "Annotation"), (Pod, "of")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, name=name: made.append(name) or real(*given))
    review = reviews.parse(json.dumps(judging.review(m.pinned_pod(annotations=m.cpus(m.process())))).encode())
    outcome = decide.answer(route, review, contexts.for_cluster(Settings())).outcome
    assert (made, outcome) == (["of", "Annotation"], "allowed" if route is decide.Route.VALIDATE else "patched")
