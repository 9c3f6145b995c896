"""Helm keeps the last of two keys, and says nothing."""

import textwrap

import pytest

from tools.harness import manifests as m

RULE = "config-duplicate-key"
WITH_GPU = f"app:\n  limits:\n    {m.GPU}: 1\n"
OPERATOR = "driver:\n  enabled: true\n  enabled: false\nmig:\n  strategy: single\ntoolkit:\n  enabled: true\n"


def release(chart, values):
    head = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec:\n"
    return f"{head}  chart: {{spec: {{chart: {chart}}}}}\n  values:\n{textwrap.indent(values, '    ')}"


def application(chart, values):
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n  source:\n"
    return f"{head}    chart: {chart}\n    helm:\n      values: |\n{textwrap.indent(values, ' ' * 8)}"


HOLDERS = [(lambda _, values: values, 0), (release, 6), (application, 8)]


@pytest.mark.parametrize(("holder", "above"), HOLDERS)
def test_any_repeat_in_a_known_charts_values_warns(repository, holder, above):
    assert repository.write({"a.yaml": holder("gpu-operator", OPERATOR)}).found() == [("a.yaml", above + 3, RULE)]


@pytest.mark.parametrize(("holder", "above"), HOLDERS)
def test_in_any_other_values_only_one_that_drops_a_resource_warns(repository, holder, above):
    [finding] = repository.write({"a.yaml": holder("app", WITH_GPU + "app: {}\n")}).report()["findings"]
    assert (finding["line"], finding["rule"], finding["severity"]) == (above + 4, RULE, "warning")
    assert "`app` is repeated" in finding["message"] and m.GPU in finding["message"]
    for harmless in ("app: {}\n" + WITH_GPU, WITH_GPU * 2, WITH_GPU + "a: 1\na: 2\n"):
        assert repository.write({"a.yaml": holder("app", harmless)}).found() == []


def test_the_resources_own_key_counts(repository):
    assert repository.write({"a.yaml": f"{WITH_GPU}    {m.GPU}: 2\n"}).found() == [("a.yaml", 4, RULE)]


def test_what_overrides_a_merge_is_no_repeat_and_an_alias_repeats_no_finding(repository):
    text = f"a: &a\n  {m.GPU}: 1\n  {m.GPU}: 2\nb: *a\nc:\n  <<: *a\n  {m.GPU}: 4\n"
    assert repository.write({"a.yaml": text}).found() == [("a.yaml", 3, RULE)]


def test_a_repeat_beside_a_known_charts_values_is_not_theirs(repository):
    text = release("gpu-operator", "mig:\n  strategy: single\n") + "  interval: 1h\n  interval: 2h\n"
    assert repository.write({"a.yaml": text}).found() == []


def test_a_templates_branches_are_no_repeat(repository):
    branches = f"{{{{ if .A }}}}\n{WITH_GPU}{{{{ else }}}}\napp: {{}}\n{{{{ end }}}}\n"
    assert repository.write({"a.yaml.gotmpl": branches}).found() == []
    assert repository.write({"a.yaml.gotmpl": WITH_GPU + "app: {{ .A }}\n"}).rules() == [("a.yaml.gotmpl", RULE)]
