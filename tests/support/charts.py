"""A Helm chart, values for NVIDIA's charts, and the files that can hold values."""

import textwrap

from tools.harness import manifests as m

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    "chart/values.yaml": """\
gpus: 1
worker:
  resources:
    limits:
      nvidia.com/gpu: 2
"""
    + "layouts: |\n"
    + textwrap.indent(m.MIG, "  "),
    "chart/templates/pod.yaml": """\
{{- /* A comment, so that no line is where it is rendered. */}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
spec:
  containers:
    - name: first
      resources:
        limits:
          nvidia.com/gpu: 3
    - name: second
      resources:
        limits:
          nvidia.com/gpu: {{ .Values.gpus }}
    - name: third
      resources:
        {{- toYaml .Values.worker.resources | nindent 8 }}
""",
    "chart/templates/config.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: layouts
data:
  config.yaml: |
    {{- .Values.layouts | nindent 4 }}
""",
}


def indented(text, columns):
    return textwrap.indent(text, " " * columns)


OPERATOR = f"""\
mig:
  strategy: mixed
migManager:
  config:
    create: true
    name: layouts
    data:
      config.yaml: |
{indented(m.MIG, 8)}devicePlugin:
  config:
    create: true
    name: sharing
    default: any
    data:
      any: |
{indented(m.SHARING, 8)}"""
PLUGIN = f"migStrategy: mixed\nconfig:\n  default: any\n  map:\n    any: |\n{indented(m.SHARING, 6)}"
HEAD = "apiVersion: %s\nkind: %s\nmetadata: {name: a}\nspec:\n"
FLUX = HEAD % ("helm.toolkit.fluxcd.io/v2", "HelmRelease") + "  chart: {spec: {chart: CHART}}\n"
ARGO = HEAD % ("argoproj.io/v1alpha1", "Application") + "  source:\n    chart: CHART\n    helm:\n"
K3S = HEAD % ("helm.cattle.io/v1", "HelmChart") + "  chart: CHART\n"
GENERATOR = {"name": "values", "files": ["values.yaml"], "options": {"disableNameSuffixHash": True}}
FROM = FLUX + "  valuesFrom: [{kind: ConfigMap, name: values}]\n"
HOLDERS = {
    "values file": lambda values: {"values.yaml": values},
    "dependency": lambda values: {"values.yaml": "CHART:\n" + indented(values, 2)},
    "Flux": lambda values: {"a.yaml": f"{FLUX}  values:\n{indented(values, 4)}"},
    "Flux valuesFrom": lambda values: {"a.yaml": FROM, "b.yaml": m.config_map("values", None, {"values.yaml": values})},
    "Flux generated": lambda values: {
        "a.yaml": FROM,
        "values.yaml": values,
        "kustomization.yaml": {"resources": ["a.yaml"], "configMapGenerator": [GENERATOR]},
    },
    "Argo object": lambda values: {"a.yaml": f"{ARGO}      valuesObject:\n{indented(values, 8)}"},
    "Argo text": lambda values: {"a.yaml": f"{ARGO}      values: |\n{indented(values, 8)}"},
    "kustomize inline": lambda values: {
        "kustomization.yaml": f"helmCharts:\n- name: CHART\n  valuesInline:\n{indented(values, 4)}"
    },
    "kustomize file": lambda values: {
        "kustomization.yaml": "helmCharts: [{name: CHART, valuesFile: v.yaml}]\n",
        "v.yaml": values,
    },
    "k3s": lambda values: {"a.yaml": f"{K3S}  valuesContent: |-\n{indented(values, 4)}"},
}


def held(holder, chart, values):
    return {name: m.text(text).replace("CHART", chart) for name, text in HOLDERS[holder](values).items()}


def chart(name="chart", folder="chart", values="", pod="", **more):
    """A chart of one pod, whose container ends with the text of `pod`."""
    files = {"Chart.yaml": m.text({"apiVersion": "v2", "name": name, "version": "1.0.0"} | more), "values.yaml": values}
    if pod:
        head = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Values.name | default .Chart.Name }}\nspec:\n"
        container = "  containers:\n    - name: {{ .Values.name | default `model` }}\n      image: model:1\n"
        files["templates/pod.yaml"] = head + container + indented(pod, 6)
    return {f"{folder}/{path}": text for path, text in files.items()}


PASTED = "resources:\n  {{- toYaml .Values.resources | nindent 8 }}\n"
COUNTED = "resources:\n  limits:\n    nvidia.com/gpu: {{ .Values.count }}\n"
