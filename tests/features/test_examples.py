import re

import pytest

from tools.harness import judging
from tools.harness.programs import ROOT
from webhook.api.registry import rules_of
from webhook.engine import examples, registry
from webhook.engine.registry import REGISTRY, RULES


@pytest.mark.parametrize("rule", sorted(set(RULES) - judging.OF_UPDATES))
def test_each_rule_has_a_failing_and_a_passing_example(rule):
    example = examples.of(rule)
    assert [found for found, _ in judging.verdict(example.failing, **example.settings)] == [rule]
    assert judging.verdict(example.passing, **example.settings) == []


def test_each_example_is_beside_a_feature_that_reports_its_rule():
    for feature, folder in zip(REGISTRY.features, registry.folders(), strict=True):
        own = {rule.id for rule in rules_of(feature)}
        if folder.name == "operator":  # the features built on it report this one
            own.add("policy-configmap-missing")
        assert {path.name.partition(".")[0] for path in folder.glob("examples/*")} <= own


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


SHIPPED = [path for folder in ("good", "bad") for path in sorted(ROOT.glob(f"manifests/examples/{folder}/*.yaml"))]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_examples_are_as_good_or_bad_as_their_folder(path):
    severities = [severity for _, severity in judging.verdict(path.read_bytes())]
    assert severities == {"good": [], "bad": ["error"]}[path.parent.name]
