import re

import pytest

from tests.support import judging
from tests.support.examples import EXAMPLES
from tests.support.programs import ROOT
from webhook.engine.registry import RULES


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_has_a_failing_and_a_passing_example(rule):
    failing, passing, settings = EXAMPLES[rule]
    assert [found for found, _ in judging.verdict(failing, **settings)] == [rule]
    assert judging.verdict(passing, **settings) == []


def test_no_rule_id_is_ever_dropped():
    assert set(EXAMPLES) == set(RULES)


@pytest.mark.parametrize(("path", "case"), [pytest.param(*each, id=each[0].name) for each in judging.cases()])
def test_cases_get_their_verdict_wording_and_line(path, case):
    findings = judging.findings(path.read_bytes())
    errors = [each for each in findings if each.severity == "error"]
    verdict = "deny" if errors else "warn" if findings else "allow"
    assert verdict in (("allow", "warn") if case["verdict"] == "admit" else (case["verdict"],))
    decisive = errors or findings
    for pattern in case.get("mention", []):
        assert re.search(pattern, " ".join(f"{each.message} {each.help}" for each in decisive), re.IGNORECASE)
    assert not case.get("line") or case["line"] in [each.line for each in decisive]


@pytest.mark.parametrize("path", sorted(ROOT.glob("manifests/examples/*/*.yaml")), ids=lambda path: path.name)
def test_shipped_examples_are_as_good_or_bad_as_their_folder(path):
    severities = [severity for _, severity in judging.verdict(path.read_bytes())]
    assert severities == {"good": [], "bad": ["error"]}[path.parent.name]
