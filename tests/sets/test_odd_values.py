"""Any field of a kustomization, a chart or a holder of values may hold any value. That gets a report."""

import copy
import json

import pytest

from tests.support.charts import HOLDERS, OPERATOR, PLUGIN, held
from tests.support.odd_values import ODD, places
from tools.harness import manifests as m
from webhook.engine import contexts
from webhook.engine.settings import Settings
from webhook.lint import files
from webhook.sets import rendering
from webhook.sources.documents import Source
from webhook.sources.tree import FileTree

LABELS = {"nvidia.com/mig.config": "split"}
TARGET = {"kind": "Pod", "name": "a", "group": ""}
KUSTOMIZATION = {
    "namespace": "a",
    "resources": ["pod.yaml"],
    "components": ["part"],
    "transformers": ["labels.yaml"],
    "openapi": {"path": "pod.yaml"},
    "patchesStrategicMerge": ["pod.yaml"],
    "patches": [{"path": "operations.yaml", "target": TARGET}, {"patch": m.text(m.gpu_pod())}],
    "replacements": [{"path": "pod.yaml"}, {"targets": [{"select": TARGET, "fieldPaths": ["spec"]}]}],
    "configMapGenerator": [{"name": "a", "behavior": "merge", "files": ["a=pod.yaml"], "literals": ["a=b"]}],
    "secretGenerator": [{"name": "a", "envs": ["pod.yaml"]}],
}
HELM = {"valueFiles": ["a"], "parameters": [{"name": "mig.strategy", "value": "mixed"}]}
SITES = {
    "kustomize": {
        "kustomization.yaml": KUSTOMIZATION,
        "part/kustomization.yaml": {"kind": "Component"},
        "labels.yaml": {"apiVersion": "builtin", "kind": "LabelTransformer"},
        "operations.yaml": [{"op": "add", "path": "/spec/containers/0/resources", "value": {"limits": {m.GPU: 1}}}],
        "pod.yaml": m.gpu_pod(),
    },
    "chart": {
        "Chart.yaml": {"name": "a", "type": "application", "dependencies": [{"name": "b"}]},
        "charts/b/Chart.yaml": {"name": "b"},
        "values.yaml": {"resources": {"limits": {m.GPU: 1}}},
    },
    "settings": {
        "argo.yaml": m.thing(
            "Application", "a", "argoproj.io/v1", spec={"sources": [{"chart": "gpu-operator", "helm": HELM}]}
        ),
        "k3s.yaml": m.thing("HelmChart", "a", "helm.cattle.io/v1", spec={"chart": "gpu-operator", "set": {"a.b": 1}}),
    },
    "node pools": {
        "karpenter.yaml": m.thing(
            "NodePool",
            "a",
            "karpenter.sh/v1",
            spec={
                "template": {
                    "metadata": {"labels": LABELS},
                    "spec": {"requirements": [{"key": "nvidia.com/mig.config", "operator": "In", "values": ["split"]}]},
                }
            },
        ),
        "nfd.yaml": m.thing("NodeFeatureRule", "a", "nfd.k8s-sigs.io/v1", spec={"rules": [{"labels": LABELS}]}),
        "mig.yaml": m.mig_config_map(),
    },
    "plugin": {name: m.parse(text)[0] for name, text in held("Flux", "nvidia-device-plugin", PLUGIN).items()},
    **{
        holder: {name: m.parse(text)[0] for name, text in held(holder, "gpu-operator", OPERATOR).items()}
        for holder in HOLDERS
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("site", SITES)
def test_an_odd_value_anywhere_gets_a_report(site, monkeypatch):
    # The copies are made, but building hundreds of them would take minutes.
    monkeypatch.setattr(rendering, "_output", lambda _: "")
    monkeypatch.setattr("shutil.which", lambda name: name)
    documents, context = json.loads(json.dumps(SITES[site])), contexts.for_files(Settings())

    def check():
        sources = [Source(name, json.dumps(raw, indent=1).encode()) for name, raw in documents.items()]
        return files.check(FileTree.of(sources, as_folder=True), context, render=True)

    assert check().recognised
    for holder, key in list(places(documents)):
        kept = holder[key]
        for odd in ODD:
            holder[key] = copy.deepcopy(odd)
            assert all(each.file in documents and each.line >= 1 for each in check().findings)
        holder[key] = kept
