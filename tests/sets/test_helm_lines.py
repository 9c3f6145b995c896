"""What Helm renders is reported on the line that a person would edit, and its failures in plain words."""

import pytest

from tests.support.charts import COUNTED, PASTED, chart
from tests.support.repository import PLANTED
from webhook.sets.helm import tracing

pytestmark = pytest.mark.process

AMOUNT = f" {PLANTED}resource-amount"
NAME = f" {PLANTED}gpu-resource-name"
LIMITS = "resources:\n  limits:\n    %s\n"
WAYS = {
    "dict": '{{- toYaml (dict "nvidia.com/gpu" .Values.card.count) | nindent 10 }}',
    "variable": "{{- $n := .Values.card.count }}\n    nvidia.com/gpu: {{ $n | quote }}",
    "with": "{{- with .Values.card }}\n    nvidia.com/gpu: {{ .count }}\n    {{- end }}",
    "index": 'nvidia.com/gpu: {{ index .Values "card" "count" }}',
    "helper": '{{- include "gpus" .Values.card | nindent 10 }}',
}
HELPER = {"chart/templates/_helpers.tpl": '{{- define "gpus" -}}\nnvidia.com/gpu: {{ .count }}\n{{- end }}\n'}


@pytest.mark.parametrize("name", ["values.yaml", "prod.yaml"])
@pytest.mark.parametrize("way", WAYS)
def test_an_amount_is_reported_where_the_values_set_it_and_not_at_an_equal_one(repository, way, name):
    values = "cpu: 0.5\ncard:\n  count: %s\nspare:\n  count: 0.5\n"
    files = chart(values=values % 1, pod=LIMITS % WAYS[way]) | HELPER | {f"chart/{name}": values % f"0.5{AMOUNT}"}
    assert repository.install("helm").write(files).found() == repository.planted()


def test_equal_amounts_of_a_loop_each_have_their_line_and_one_used_twice_has_one(repository):
    pod = "{{- range .Values.models }}\n---\n" + chart(pod=COUNTED)["chart/templates/pod.yaml"] + "{{- end }}\n"
    pod = pod.replace(".Values.", ".", 9).replace(".models", ".Values.models").replace(".Chart", "$.Chart")
    values = f"models:\n- name: a\n  count: 0.5{AMOUNT}\n- name: b\n  count: 0.5{AMOUNT}\n"
    files = chart(values=values) | {
        "chart/templates/a.yaml": pod,
        "chart/templates/b.yaml": pod.replace("`model` }}", "`model` }}-b"),
    }
    assert repository.install("helm").write(files).found() == repository.planted()


def test_an_amount_that_a_helper_spells_out_is_reported_there(repository):
    helper = {name: text.replace("{{ .count }}", "0.5") for name, text in HELPER.items()}
    repository.install("helm").write(chart(values="cpu: 0.5\n", pod=LIMITS % WAYS["helper"]) | helper)
    assert repository.found() == [("chart/templates/_helpers.tpl", 2, "resource-amount")]


@pytest.mark.parametrize(
    ("values", "pod"),
    [
        ("count: 1\n", LIMITS % f"nvidia.com/gpus: {{{{ .Values.count }}}}{NAME}"),
        (
            f"count: 1\nold: nvidia.com/g+u\nkey: nvidia.com/g+u {PLANTED}resource-name\n",
            LIMITS % "{{ .Values.key }}: {{ .Values.count }}",
        ),
        (LIMITS % f"nvidia.com/gpus: 1{NAME}", PASTED),
    ],
    ids=["template", "value", "key"],
)
def test_a_wrong_name_is_reported_where_it_is_spelt_and_not_at_its_amount(repository, values, pod):
    assert repository.install("helm").write(chart(values=values, pod=pod)).found() == repository.planted()


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ("{{ .Values.a.b }}", "`templates/a.yaml:1` needs a value for `.Values.a.b`"),
        ('{{ include "gpus" .Values.a }}', "`templates/_helpers.tpl:2` needs a value for `.card.count`"),
        ('\n{{ required "set a token" .Values.a }}', "helm failed at `templates/a.yaml:2`: set a token"),
        ('{{ include "common.name" . }}', '`templates/a.yaml:1` needs the template "common.name"'),
        ("{{ nothing }}", 'helm failed at `templates/a.yaml:1`: function "nothing" not defined'),
        ("a: b: c", "what `templates/a.yaml` makes is no YAML: mapping values are not allowed in this context"),
        ('{{ fail (printf "%#v %p" .Values .Values) }}', "helm failed at `templates/a.yaml:1`: ... ..."),
    ],
)
def test_a_failure_names_the_users_file_and_the_cause(repository, template, why):
    helper = {name: text.replace(".count", ".card.count") for name, text in HELPER.items()}
    files = (
        chart("shop", values="count: 1\na: null\nb: {c: [1]}\n", pod=COUNTED)
        | helper
        | {"chart/templates/a.yaml": template}
    )
    if "gpus" in template:
        files["chart/values.yaml"] = "count: 1\na: {b: 1}\n"
    assert repository.install("helm").write(files).skipped()["chart/Chart.yaml"] == f"not rendered, as {why}"


def test_renderings_that_look_for_a_value_are_bounded(repository, monkeypatch):
    monkeypatch.setattr(tracing, "_MOST_TRIALS", 0)
    repository.install("helm").write(chart(values="card: {count: 0.5}\n", pod=LIMITS % WAYS["with"]))
    assert repository.rules() == [("chart/templates/pod.yaml", "resource-amount")]
