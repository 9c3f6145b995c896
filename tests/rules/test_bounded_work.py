"""Help is searched for only where it is shown. tests/server/test_budget.py has the bounds on time."""

import json
import pickle

import pytest

from tests.support import judging
from tests.support import manifests as m
from tests.support.heavy import HEAVY
from webhook import text
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.api import configs
from webhook.engine import contexts, judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.features.nvidia.mig import layouts
from webhook.features.nvidia.pods import checks
from webhook.server.context_updates import Pending


@pytest.mark.parametrize("name", ["misnamed containers", "misspelt waivers", "misspelt resources", "unknown profiles"])
def test_a_review_searches_for_suggestions_only_for_the_findings_that_it_shows(name, monkeypatch):
    searches, closest = [], text.closest

    def counted(*words, **options):
        searches.append(words)
        return closest(*words, **options)

    for module in (text, checks, layouts):
        monkeypatch.setattr(module, "closest", counted)
    review = reviews.parse(json.dumps(judging.review(HEAVY[name])).encode())
    body = decide.answer(decide.Route.VALIDATE, review, contexts.for_files(Settings())).body
    assert b" more" in body and 0 < len(searches) <= 51


def test_no_pods_review_parses_a_config_not_even_in_a_worker(monkeypatch):
    mps = m.sharing_config_map(m.SHARING.replace("timeSlicing", "mps"))
    objects = [m.policy("none", sharing="sharing", default="any"), mps, m.pool_config_map(), m.node(offers={m.GPU: 8})]
    sent = pickle.loads(pickle.dumps(Pending(None, judging.cluster_of(objects)))).applied_to(None)
    monkeypatch.setattr(configs, "Config", None)
    found = judge.judge(KubeObject(m.pinned_pod({m.EXCLUSIVE: 5, m.GPU: 2})), sent, Batch()).findings
    assert {each.rule for each in found} == {"cpu-pool-too-small", "gpu-shared-request"}
