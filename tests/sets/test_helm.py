"""Charts in the repository, and the values of NVIDIA's charts wherever they are kept."""

import subprocess
import textwrap

import pytest

from tests.support.charts import (
    CHART,
    HOLDERS,
    OPERATOR,
    PLUGIN,
    held,
)
from tests.support.repository import planted
from tools.harness import manifests as m
from tools.harness.programs import program


@pytest.mark.process
@pytest.mark.parametrize("programs", [["helm"], []], ids=str)
def test_a_sound_chart_has_no_finding_and_says_whether_it_was_rendered(repository, programs):
    report = repository.install(*programs).write(CHART).report()
    assert report["findings"] == [] and report["recognised"].get("rendered chart") == (1 if programs else None)
    assert (
        {"file": "chart/Chart.yaml", "why": "not rendered, as helm is not on the PATH"} in report["skipped"]
    ) != bool(programs)
    assert repository.found("chart/templates/pod.yaml") == []


@pytest.mark.process
@pytest.mark.parametrize(
    ("name", "old", "new", "rule", "unrendered"),
    [
        ("templates/pod.yaml", "gpu: 3", "gpu: 0.5", "resource-amount", "error"),
        ("values.yaml", "gpus: 1", "gpus: 0.5", "resource-amount", None),
        ("values.yaml", "gpu: 2", "gpu: 0.5", "resource-amount", "warning"),
        ("values.yaml", '"3g.20gb": 1', '"3g.20gb": 2', "mig-capacity", "error"),
    ],
)
def test_a_fault_is_reported_once_in_the_template_or_the_values(repository, name, old, new, rule, unrendered):
    repository.write(CHART | {f"chart/{name}": planted(CHART[f"chart/{name}"], old, new, rule)})
    assert [each["severity"] for each in repository.report()["findings"]] == ([unrendered] if unrendered else [])
    assert repository.install("helm").found() == repository.planted()
    assert repository.report()["findings"][0]["severity"] == "error"


@pytest.mark.process
def test_a_value_that_the_template_misuses_is_reported_in_the_template(repository):
    line = "nvidia.com/gpu: {{ .Values.gpus }}"
    wrong = planted(
        CHART["chart/templates/pod.yaml"],
        f"limits:\n          {line}",
        f"requests:\n          {line}",
        "resource-request-limit",
    )
    assert repository.install("helm").write(CHART | {"chart/templates/pod.yaml": wrong}).found() == repository.planted()


@pytest.mark.process
def test_a_chart_that_needs_values_is_said_to_and_an_empty_default_is_no_fault(repository):
    repository.install("helm").write(
        CHART | {"chart/values.yaml": CHART["chart/values.yaml"].replace("gpus: 1", "gpus: '\"\"'")}
    )
    assert repository.found() == []
    repository.write({"chart/templates/need.yaml": '{{ required "set a token" .Values.token }}'})
    assert "set a token" in repository.skipped()["chart/Chart.yaml"]


@pytest.mark.process
def test_piped_output_is_told_by_its_template(repository):
    wrong = planted(CHART["chart/templates/pod.yaml"], "gpu: 3", "gpu: 0.5", "resource-amount")
    repository.write(CHART | {"chart/templates/pod.yaml": wrong})
    output = subprocess.check_output([program("helm"), "template", repository.root / "chart"], text=True)
    assert repository.found("-", text=output) == repository.planted()
    (repository.root / "chart").rename(repository.root / "elsewhere")
    assert repository.found("-", text=output) == [("chart/templates/pod.yaml", 10, "resource-amount")]
    assert "10 |           nvidia.com/gpu: 0.5" in repository.run("-", text=output).stdout


@pytest.mark.process
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("chart", "values"), [("gpu-operator", OPERATOR), ("nvidia-device-plugin", PLUGIN)], ids=["operator", "plugin"]
)
def test_values_are_judged_as_what_they_become_at_their_own_lines(repository, holder, chart, values):
    assert repository.install("kustomize").write(held(holder, chart, values)).found() == []
    wrong = planted(values, "default: any", "default: all", "sharing-config-missing")
    wrong = planted(wrong, "replicas: 4", "replicas: 1", "sharing-replicas")
    wrong = planted(wrong, "mixed", "mixd", "policy-value" if values is OPERATOR else "sharing-value")
    assert (
        repository.write(held(holder, chart, wrong)).found()
        == repository.planted()
        == repository.found("--no-render", ".")
    )


@pytest.mark.process
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_fix_works_through_every_level_of_embedding(repository, holder, ending):
    def saved(values):
        return {name: text.replace("\n", ending) for name, text in held(holder, "gpu-operator", values).items()}

    repository.install("kustomize").write(saved(OPERATOR.replace('"3g', ' "3g').replace("  replicas", "replicas")))
    assert repository.run("--fix", ".").returncode == 0
    assert {name: (repository.root / name).read_bytes().decode() for name in repository.names()} == saved(OPERATOR)


def test_an_argo_parameter_wins_and_is_blamed(repository):
    files = held("Argo text", "gpu-operator", OPERATOR.replace("mixed", "mixd"))
    files["a.yaml"] += "      parameters:\n      - name: mig.strategy\n        value: single\n"
    assert repository.write(files).found() == []
    files["a.yaml"] = planted(files["a.yaml"], "single", "singel", "policy-value")
    assert repository.write(files).found() == repository.planted()


@pytest.mark.parametrize(("holder", "rules"), [("Flux", ["mig-strategy"]), ("values file", [])])
def test_the_charts_default_strategy_counts_only_where_all_values_are_known(repository, holder, rules):
    pool = m.thing(
        "NodePool",
        "a",
        "karpenter.sh/v1",
        spec={"template": {"metadata": {"labels": {"nvidia.com/mig.config": "split"}}}},
    )
    repository.write(held(holder, "gpu-operator", OPERATOR.partition("mixed\n")[2]) | {"pool.yaml": pool})
    assert [rule for _, rule in repository.rules()] == rules


def test_partial_values_may_leave_the_config_maps_name_to_another_file(repository):
    files = {"values.yaml": "migManager: {enabled: true}\n", "node.yaml": m.node(mig_config="split")}
    assert repository.write(files).rules() == []
    repository.write({"values.yaml": held("Flux", "gpu-operator", files["values.yaml"])["a.yaml"]})
    assert repository.rules() == [("node.yaml", "mig-config-missing")]


def test_values_are_judged_against_a_config_map_beside_them(repository):
    values = "devicePlugin:\n  config:\n    name: sharing\n    default: all # <- sharing-config-missing\n"
    repository.write(held("Flux", "gpu-operator", values) | {"b.yaml": m.sharing_config_map()})
    assert repository.found() == repository.planted()
    assert (
        repository.write(held("Flux", "nvidia-device-plugin", textwrap.dedent(values.partition("\n")[2]))).found()
        == repository.planted()
    )


def test_another_charts_values_with_alike_keys_are_left_alone(repository):
    values = "mig:\n  strategy: rolling\n  batch: 3\nconfig:\n  default: a\n  map: {b: c}\n"
    assert repository.write(held("Flux", "migrations", values)).found() == []


def test_partial_values_without_a_strategy_do_not_take_a_nodes_mig_devices_away(repository):
    node = m.node(offers={"nvidia.com/mig-1g.5gb": "2"}, mig_config="split")
    files = {"values.yaml": OPERATOR.partition("mixed\n")[2], "node.yaml": node}
    assert repository.write(files | {"pod.yaml": m.gpu_pod({"nvidia.com/mig-1g.5gb": 1})}).rules() == []
