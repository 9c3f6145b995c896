"""A chart is rendered with each values file in its folder, which may be one layer of several or another chart's."""

import json

import pytest

from tests.support.charts import COUNTED, PASTED, chart
from webhook.sets.helm import charts

pytestmark = pytest.mark.process

ONE = "resources:\n  limits:\n    nvidia.com/gpu: 1\n"
REQUEST = "resources:\n  requests:\n    nvidia.com/gpu: 2\n"
SLIPPED = chart(values="resources: {}\n", pod=PASTED.replace("nindent 8", "nindent 6"))
MISPLACED = [("chart/templates/pod.yaml", 9, "pod-field-misplaced", "error")]
SWITCHED = f"{{{{- if .Values.enabled }}}}\n{COUNTED}{{{{- end }}}}\n"


@pytest.fixture
def found(repository):
    def found(files, *arguments):
        findings = repository.write(files).report(*arguments)["findings"]
        return [(each["file"], each["line"], each["rule"], each["severity"]) for each in findings]

    repository.install("helm")
    return found


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, ONE) for name in ("cuda.yaml", "ci/a-values.yml", "values/a,b.yaml", "examples/deep/gpu.yaml")),
        ("windows.yaml", "\ufeff---\r\n" + ONE.replace("\n", "\r\n")),
        ("gpu.json", json.dumps({"resources": {"limits": {"nvidia.com/gpu": 1}}})),
    ],
)
def test_gpus_that_only_another_values_file_gives_are_seen(repository, found, name, text):
    assert found(SLIPPED | {f"chart/{name}": text}) == MISPLACED == found({}, "chart/templates/pod.yaml")
    report = repository.report()
    assert name in report["findings"][0]["help"] and report["recognised"]["rendered values file"] == 1
    assert repository.skipped("--no-render", ".")["chart/Chart.yaml"] == "not rendered, as rendering is off"
    assert found(chart(values="resources: {}\n", pod=PASTED)) == []


@pytest.mark.parametrize(
    "files",
    [
        {
            "chart/job.yaml": f"apiVersion: a/v1\nkind: A\n{ONE}",
            "chart/values.yaml": "apiVersion: a\nkind: a\nresources: {}\n",
        },
        {"chart/other.yaml": f"model: a\nport: 1\n{ONE}"},
        {"chart/secret.yaml": f"sops: {{mac: a}}\nname: a\n{ONE}"},
        {"chart/two.yaml": f"{ONE}---\n{ONE}"},
        {"chart/files/gpu.yaml": ONE},
        {"chart/tests/gpu.yaml": ONE},
        {"chart/config.yaml": ONE, "chart/templates/_a.tpl": '{{ .Files.Get "config.yaml" }}'},
        {"chart/inner/gpu.yaml": ONE} | chart("inner", "chart/inner"),
        {"chart/gpu.yaml": ONE, ".gitignore": "gpu.yaml\n"},
        {"chart/gpu.yaml": ONE, ".hwadmit.yaml": "exclude: [gpu.yaml]\n"},
    ],
    ids=["object", "other keys", "encrypted", "two", "files", "tests", "read", "inner chart", "ignored", "excluded"],
)
def test_a_file_that_is_no_values_for_the_chart_is_not_tried(found, files):
    assert found(SLIPPED | files) == []


def test_a_file_that_may_be_for_another_chart_gives_no_error(found):
    files = SLIPPED | {"chart/nim/other.yaml": f"name: a\nmodel: b\n{ONE}"}
    assert [severity for *_, severity in found(files)] == ["warning"]


def test_one_mistake_is_one_finding_however_many_files_show_it(found):
    assert found(SLIPPED | {f"chart/{name}.yaml": f"name: {name}\n{ONE}" for name in "abc"}) == MISPLACED


def test_each_file_has_its_own_mistake_and_is_judged_when_named(found):
    files = chart(values="enabled: false\ncount: 1\n", pod=SWITCHED)
    files |= {f"chart/{name}.yaml": "enabled: true\ncount: 0.5\n" for name in "ab"}
    expected = [(f"chart/{name}.yaml", 2, "resource-amount", "error") for name in "ab"]
    assert found(files) == expected
    assert found({}, "chart/b.yaml") == found({}, "--changed", "chart/b.yaml") == expected[1:]


def test_what_a_file_lacks_is_a_warning_and_nothing_if_another_layer_may_give_it(found):
    files = chart(values="resources: {}\n", pod=PASTED) | {"chart/a.yaml": REQUEST}
    assert found(files) == [("chart/a.yaml", 3, "resource-request-limit", "warning")]
    assert found({"chart/b.yaml": ONE.replace("1", "2")}) == []


def test_a_default_is_at_fault_unless_another_layer_sets_it(found):
    files = chart(values="enabled: false\ncount: 0.5\n", pod=SWITCHED) | {"chart/on.yaml": "enabled: true\n"}
    assert found(files) == [("chart/values.yaml", 2, "resource-amount", "error")]
    assert found({"chart/size.yaml": "count: 1\n"}) == [("chart/values.yaml", 2, "resource-amount", "warning")]


def test_a_request_that_another_layers_limit_may_match_is_no_error(found):
    files = chart(values=ONE, pod=PASTED) | {"chart/a.yaml": REQUEST}
    assert found(files) == [("chart/a.yaml", 3, "resource-request-limit", "error")]
    assert "error" not in [severity for *_, severity in found({"chart/b.yaml": ONE.replace("1", "2")})]


@pytest.mark.parametrize(
    "line",
    [
        "nvidia.com/gpu: {{ .Values.count }}",
        'nvidia.com/gpu: {{ printf "%d" .Values.count | quote }}',
        "nvidia.com/mig-{{ .Values.profile }}: 1",
    ],
)
def test_a_value_that_is_left_to_another_layer_is_no_fault(found, line):
    pod = SWITCHED.replace("nvidia.com/gpu: {{ .Values.count }}", line)
    assert found(chart(pod=pod) | {"chart/on.yaml": "enabled: true\n"}) == []


def test_what_a_template_works_out_from_one_layer_is_no_error(found):
    pod = SWITCHED.replace(".Values.count", "divf .Values.gpus .Values.pods")
    files = chart(values="gpus: 1\npods: 1\n", pod=pod) | {"chart/on.yaml": "enabled: true\npods: 2\n"}
    assert [severity for *_, severity in found(files)] == ["warning"]


def test_a_skip_says_which_values_did_not_do(repository, found):
    files = chart(pod=COUNTED.replace(".count", ".card.count")) | {"chart/named.yaml": "name: a\n"}
    assert found(files | {"chart/gpu.yaml": "card: {count: 0.5}\n"}) == [
        ("chart/gpu.yaml", 1, "resource-amount", "error")
    ]
    cause = "as `templates/pod.yaml:11` needs a value for `.Values.card.count`"
    skipped = repository.skipped()
    assert skipped["chart/Chart.yaml"] == f"not rendered with its own values alone, {cause}"
    assert skipped["chart/named.yaml"] == f"its chart is not rendered with it, {cause}"


def test_the_number_of_files_and_their_time_are_bounded(repository, found, monkeypatch):
    monkeypatch.setattr(charts, "_MOST_VALUES_FILES", 2)
    monkeypatch.setattr(charts, "_SECONDS_AGAIN", 3)
    endless = "{{ range until (int .Values.n) }}{{ range until 99999 }}{{ end }}{{ end }}"
    files = chart(values=ONE, pod=PASTED) | {"chart/templates/slow.yaml": endless}
    found(files | {"chart/a.yaml": '"n": 999999\n', "chart/b.yaml": "name: b\n", "chart/z.yaml": ONE})
    skipped = repository.skipped()
    assert skipped["chart/a.yaml"].endswith("helm took over 3 s") and "chart/z.yaml" not in skipped
    assert skipped["chart/b.yaml"].endswith("only 2 of a chart's values files are tried")


def test_an_excluded_file_is_not_tried_for_a_template_that_is_named(found):
    files = SLIPPED | {"chart/gpu.yaml": ONE, ".hwadmit.yaml": "exclude: [gpu.yaml]\n"}
    assert found(files, "chart/templates/pod.yaml") == []


def test_a_file_that_helm_cannot_read_is_blamed_itself(repository, found):
    found(SLIPPED | {"chart/a-values.yaml": f"{ONE}null: 1\n"})
    assert "helm failed: failed to parse it: " in repository.skipped()["chart/a-values.yaml"]
    found({"chart/Chart.yaml": "name: ["})
    assert {"file": "chart/Chart.yaml", "why": "not rendered, as it is no YAML mapping"} in repository.report()[
        "skipped"
    ]
