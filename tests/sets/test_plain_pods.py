"""Pods that name no hardware are read only where a static CPU policy is known."""

import pytest

from tests.support import cpu_manager as c
from tools.harness import manifests as m

APP = m.workload("Deployment", m.pod(c.sized(4, None)))
STATIC, NONE = c.kubelet_config(**c.STATIC), c.kubelet_config(cpuManagerPolicy="none")
LAYOUTS = {
    "files": ([], "", {}),
    "kustomize": (["kustomize"], "", {"kustomization.yaml": "resources: [app.yaml, nodes.yaml]\n"}),
    "unrendered": ([], "", {"kustomization.yaml": "resources: [app.yaml, nodes.yaml]\n"}),
    "helm": (["helm"], "templates/", {"Chart.yaml": "apiVersion: v2\nname: site\nversion: 1.0.0\n"}),
}


@pytest.mark.process
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_policy_in_the_set_or_in_the_context_gets_them_read(repository, tmp_path, layout):
    programs, folder, files = LAYOUTS[layout]
    repository.install(*programs).write(files | {f"{folder}app.yaml": APP, f"{folder}nodes.yaml": STATIC})
    expected = [(f"{folder}app.yaml", "cpu-not-exclusive")]
    assert repository.rules() == expected
    repository.write({f"{folder}nodes.yaml": m.thing("Service", "app")})
    assert repository.rules() == []
    assert not any(noun.startswith("rendered") for noun in repository.report()["recognised"])
    (tmp_path / "nodes.yaml").write_text(m.text(STATIC))
    assert repository.rules(".", "--context", tmp_path / "nodes.yaml") == expected


@pytest.mark.process
def test_one_clusters_policy_says_nothing_of_anothers_pods(repository):
    files = {"base/app.yaml": APP, "base/kustomization.yaml": "resources: [app.yaml]\n"}
    for name, config in (("east", STATIC), ("west", NONE)):
        files |= {f"{name}/kustomization.yaml": "resources: [../base, nodes.yaml]\n", f"{name}/nodes.yaml": config}
    files["east/kustomization.yaml"] = "resources: [nodes.yaml]\n"
    assert repository.install("kustomize").write(files).rules() == []


def test_no_other_rule_sees_them(repository):
    misplaced = m.pod(m.container(limits=None, requests={"cpu": 1}), name="misplaced")
    mistyped = m.pod(m.container(command="sleep"), name="mistyped")
    assert repository.write({"nodes.yaml": STATIC, "pods.yaml": [misplaced, mistyped]}).rules() == []


@pytest.mark.parametrize("written", ["performance-radio", '"performance-radio"', "'performance-radio'"])
def test_a_performance_class_alone_gets_a_pod_read(repository, written):
    text = m.text(m.pod(c.sized(4, None), runtimeClassName="name")).replace("Name: name", f"Name: {written}")
    assert repository.write({"pod.yaml": text}).rules() == [("pod.yaml", "cpu-not-exclusive")]


def test_kubelet_files_in_two_folders_do_not_split_the_set(repository):
    files = {
        "a/kubelet.yaml": c.kubelet_file(cpuManagerPolicy="static"),
        "b/drop-in.yaml": c.kubelet_file(reservedSystemCPUs="0"),
    }
    assert repository.write(files).rules() == []
