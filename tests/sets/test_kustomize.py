"""With the real kustomize, with kubectl's copy of it, and with neither."""

import pytest

from tests.support.overlays import OVERLAY, PATCH, WORKLOAD, write_site
from tests.support.repository import planted
from tools.harness import manifests as m

pytestmark = pytest.mark.process

WITH_AND_WITHOUT = pytest.mark.parametrize("programs", [["kustomize"], ["kubectl"], []], ids=str)


@WITH_AND_WITHOUT
def test_a_sound_site_has_no_finding_and_says_whether_it_was_built(repository, programs):
    write_site(repository.install(*programs))
    report = repository.report()
    assert report["findings"] == [] and report["recognised"].get("rendered kustomization") == (2 if programs else None)
    assert [each["why"] for each in report["skipped"]] == (
        [] if programs else ["not rendered, as neither kustomize nor kubectl is on the PATH"] * 2
    )
    assert set(repository.skipped("--no-render", ".").values()) == {"not rendered, as rendering is off"}


@WITH_AND_WITHOUT
@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("overlays/east/patch.yaml", "gpu: 2", "gpu: 0.5", "resource-amount"),
        ("overlays/west/patch.yaml", "value: 4", "value: 0.5", "resource-amount"),
        ("overlays/west/mig.yaml", '"3g.20gb": 1', '"3g.20gb": 2', "mig-capacity"),
        ("base/policy.yaml", "mixed", "mixd", "policy-value"),
        ("base/app.yaml", "kind: Deployment", "  kind: Deployment", "yaml-syntax"),
    ],
)
def test_a_fault_is_reported_once_where_it_is_written(repository, programs, name, old, new, rule):
    files = write_site(repository.install(*programs))
    repository.write({name: planted(files[name], old, new, rule)})
    assert repository.found() == repository.planted()


@WITH_AND_WITHOUT
def test_a_value_that_every_overlay_replaces_is_no_fault(repository, programs):
    write_site(repository.install(*programs))
    assert repository.write({"base/app.yaml": WORKLOAD.replace("gpu: 1", "gpu: 0.5")}).found() == []


@WITH_AND_WITHOUT
def test_a_generators_wrong_key_is_reported_in_the_kustomization(repository, programs):
    write_site(repository.install(*programs))
    name = "overlays/east/kustomization.yaml"
    wrong = planted(OVERLAY, "config.yaml=mig.yaml", "mig.yaml", "mig-data-key")
    assert repository.write({name: wrong}).found() == repository.planted()


@WITH_AND_WITHOUT
def test_fix_mends_a_generators_file_and_an_inline_patch(repository, programs):
    files = write_site(repository.install(*programs))
    patch = "".join(f"    {line}\n" for line in m.text(m.sharing_config_map()).splitlines())
    files |= {
        "a/kustomization.yaml": f"resources: [c.yaml]\npatches:\n- patch: |\n{patch}",
        "a/c.yaml": m.text(m.sharing_config_map("version: v1\n")),
    }
    slipped = {"overlays/east/mig.yaml": ('"3g', ' "3g'), "a/kustomization.yaml": ("  replicas", "replicas")}
    repository.write(files | {name: files[name].replace(*change) for name, change in slipped.items()})
    assert repository.run("--fix", ".").returncode == 0
    assert {name: (repository.root / name).read_text() for name in files} == files


def test_what_shows_only_when_built_is_reported_in_the_patch_that_causes_it(repository):
    write_site(repository)
    requesting = WORKLOAD.replace(
        "        resources:\n", "        resources:\n          requests: {nvidia.com/gpu: 4}\n"
    )
    repository.write(
        {
            "base/app.yaml": requesting,
            "overlays/east/patch.yaml": planted(PATCH, "gpu: 2", "gpu: null", "resource-request-limit"),
        }
    )
    assert repository.found() == []
    assert repository.install("kustomize").found() == repository.planted()


def test_a_name_that_the_hash_suffix_changes_is_missing(repository):
    files = write_site(repository.install("kustomize"))
    name = "overlays/east/kustomization.yaml"
    repository.write({name: files[name].replace("true", "false")})
    assert repository.rules() == [("base/policy.yaml", "policy-configmap-missing")]


@WITH_AND_WITHOUT
def test_a_patch_is_judged_for_what_it_says_and_never_for_what_it_lacks(repository, programs):
    halves = m.sharing_config_map(key="halves")
    repository.install(*programs).write(
        {
            "base/kustomization.yaml": "resources: [all.yaml]\n",
            "base/all.yaml": [m.policy(sharing="sharing", default="any"), m.sharing_config_map()],
            "part/kustomization.yaml": {"kind": "Component", "patches": [{"path": "key.yaml"}]},
            "part/key.yaml": halves,
            "site/kustomization.yaml": {
                "resources": ["../base"],
                "components": ["../part"],
                "patchesStrategicMerge": ["policy.yaml"],
            },
            "site/policy.yaml": m.policy(sharing="sharing", default="halves"),
        }
    )
    assert repository.found() == repository.found("site/policy.yaml") == repository.found("part") == []


def test_an_overlays_folder_reports_on_the_base_that_it_uses(repository):
    files = write_site(repository.install("kustomize"))
    repository.write({"base/policy.yaml": planted(files["base/policy.yaml"], "mixed", "mixd", "policy-value")})
    assert repository.found("overlays/east") == repository.planted()
    assert repository.found("--exclude", "base", "overlays/east") == []


@pytest.mark.parametrize(
    "text",
    [
        "resources: [., ../a, pod.yaml]\n",
        "resources: pod.yaml\npatches: 3\n# nvidia\n",
        "resources: [pod.yaml, {a: b}]\npatches: [1, {patch: 2}, {path: [x]}]\n",
        "resources: [pod.yaml]\nconfigMapGenerator: [7, {files: [a=b=c], literals: [x]}]\n",
        "- nvidia\n",
    ],
)
def test_a_kustomization_that_makes_no_sense_hides_no_fault(repository, text):
    half = planted(m.text(m.gpu_pod()), "gpu: 1", "gpu: 0.5", "resource-amount")
    repository.install("kustomize").write({"a/kustomization.yaml": text, "a/pod.yaml": half})
    assert repository.found() == repository.planted()


@WITH_AND_WITHOUT
def test_a_patch_may_give_the_request_for_a_limit_in_its_base(repository, programs):
    write_site(repository.install(*programs))
    request = PATCH.replace("limits", "requests").replace("gpu: 2", "gpu: 1")
    assert repository.write({"overlays/east/patch.yaml": request}).found() == []
