"""Nothing that a feature defines can be left unregistered in silence, and no vendor leaks into the trunk."""

import pkgutil
import re
from importlib import import_module

import pytest

from tools.harness import judging
from tools.harness.programs import ROOT
from webhook import api, features, hardware
from webhook.api.checks import Check
from webhook.api.diagnosis import Diagnoser
from webhook.api.feature import Feature
from webhook.api.findings import Rule, error
from webhook.api.formats import ConfigFormat
from webhook.api.registry import Registry
from webhook.engine import examples
from webhook.engine.check_index import CheckIndex
from webhook.engine.registry import REGISTRY, RULES


def defined(sort):
    found = (
        each
        for package in (api, hardware, features)
        for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    )
    return [value for each in found for value in vars(import_module(each.name)).values() if isinstance(value, sort)]


def test_no_vendor_is_named_outside_the_features_the_pods_programs_and_the_command_line():
    files = [path for path in (ROOT / "webhook").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    trunk = [
        path
        for path in files
        if path.relative_to(ROOT).parts[1]
        not in ("features", "hardware", "plan", "design", "why", "snapshot", "inpod", "cli")
    ]
    assert len(trunk) > 50
    assert [path for path in trunk if re.search("(?i)nvidia|nokia", path.name + path.read_text())] == []


@pytest.mark.parametrize("sort", [Check, ConfigFormat, Diagnoser])
def test_all_that_is_defined_is_registered(sort):
    assert set(defined(sort)) == set(REGISTRY.all_of(sort))


def test_every_rule_and_every_feature_is_registered():
    assert set(defined(Rule)) == set(RULES.values())
    assert set(defined(Feature)) == set(REGISTRY.features)


def test_two_rules_cannot_share_an_id():
    twins = [error(id="twin", summary=summary, why="", fix="") for summary in "ab"]
    with pytest.raises(ValueError, match="two rules are named twin"):
        Registry([Feature(rules=twins)])


def test_a_check_reports_only_the_rules_that_it_declares(monkeypatch):
    undeclared, fired = set(), set()

    def checking(self, target, view, context):
        results = [(check, each) for check in self._checks.get(target, ()) for each in check.run(view, context)]
        for check, result in results:
            fired.add(check)
            if (rule := RULES[getattr(result.rule, "id", result.rule)]) not in check.rules:
                undeclared.add((check.run.__name__, rule.id))
        return [result for _, result in results]

    monkeypatch.setattr(CheckIndex, "check", checking)
    for example in map(examples.of, RULES):
        judging.outcome(example.failing, **example.settings)
    for path, _ in judging.cases():
        judging.outcome(path.read_bytes())
    assert undeclared == set() and len(fired) > 20
