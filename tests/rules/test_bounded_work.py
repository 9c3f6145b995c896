"""Help is searched for only where it is shown. tests/server/test_budget.py has the bounds on time."""

import json

import pytest

from tests.support import judging
from tests.support.heavy import HEAVY
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.core import text
from webhook.core.context import Context
from webhook.core.settings import Settings
from webhook.gpu import rules
from webhook.mig import layouts


@pytest.mark.parametrize("name", ["misnamed containers", "misspelt waivers", "misspelt resources", "unknown profiles"])
def test_a_review_searches_for_suggestions_only_for_the_findings_that_it_shows(name, monkeypatch):
    searches, closest = [], text.closest

    def counted(*words, **options):
        searches.append(words)
        return closest(*words, **options)

    for module in (text, rules, layouts):
        monkeypatch.setattr(module, "closest", counted)
    review = reviews.parse(json.dumps(judging.review(HEAVY[name])).encode())
    body = decide.answer(decide.Route.VALIDATE, review, Context(Settings())).body
    assert b" more" in body and 0 < len(searches) <= 51
