"""A kustomization is built without what is remote or missing, and without the changes that aim at that."""

import textwrap

import pytest

from tests.support.repository import planted
from tools.harness import manifests as m

pytestmark = pytest.mark.process

REMOTE = "https://releases.example.com/v1/install.yaml"
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: serve
spec:
  containers:
    - name: serve
      image: serve:1
      resources:
        requests:
          nvidia.com/gpu: 1
        limits:
          nvidia.com/gpu: 1
"""
UPSTREAM = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: upstream\nspec:\n  replicas: 2\n"
# Only a build shows what this does.
NO_LIMITS = POD.partition("      image")[0] + "      resources:\n        limits: null\n"
COPYING = "{source: {kind: %s, name: %s, fieldPath: data.a}, targets: [{select: {kind: Pod}, fieldPaths: ['%s']}]}"
IMAGE = COPYING % ("ConfigMap", "upstream", "spec.containers.0.image")
CHANGES = {
    "merging generator": "configMapGenerator: [{name: upstream, behavior: merge, literals: [a=b]}]",
    "replacing generator": "configMapGenerator: [{name: upstream, behavior: replace, literals: [a=b]}]",
    "missing file": "configMapGenerator: [{name: upstream, behavior: merge, envs: [gone.env]}]",
    "json patch": "patchesJson6902: [{target: {version: v1, kind: Pod, name: up}, patch: '- {op: remove, path: /a}'}]",
    "secret generator": "secretGenerator: [{name: upstream, behavior: merge, literals: [a=b]}]",
    "patch file": "patches: [{path: upstream.yaml}]",
    "inline patch": f"patches:\n- patch: |\n{textwrap.indent(UPSTREAM, '    ')}",
    "deleting patch": f"patches:\n- patch: |\n    $patch: delete\n{textwrap.indent(UPSTREAM, '    ')}",
    "old patch file": "patchesStrategicMerge: [upstream.yaml]",
    "old inline patch": f"patchesStrategicMerge:\n- |\n{textwrap.indent(UPSTREAM, '  ')}",
    "replacement": f"replacements: [{IMAGE}]",
    "replacement file": "replacements: [{path: copying.yaml}]",
    "replicas": "replicas: [{name: upstream, count: 2}]",
    "variable": "vars: [{name: A, objref: {apiVersion: v1, kind: Service, name: upstream}}]",
    "component": "components: [../part]",
}
FILES = {
    "base/kustomization.yaml": "resources: [pod.yaml]\npatches: [{path: limits.yaml}]\n",
    "base/pod.yaml": POD,
    "base/limits.yaml": NO_LIMITS,
    "site/upstream.yaml": UPSTREAM,
    "site/copying.yaml": f"- {IMAGE}\n",
    "part/kustomization.yaml": f"kind: Component\n{CHANGES['merging generator']}\n",
}
NO_SUCH = "ConfigMap/upstream does not exist; cannot merge or replace"
WITHOUT_REMOTE = f"built without `{REMOTE}`, since nothing is fetched or run"
NO_LIMIT = [("base/pod.yaml", "resource-request-limit")]


def site(repository, text, resources=f"'{REMOTE}', ../base", **more):
    files = FILES | {"site/kustomization.yaml": f"resources: [{resources}]\n{text}\n"}
    return repository.write(files | {f"site/{name}.yaml": content for name, content in more.items()})


def outcome(repository):
    report = repository.report()
    skipped = {skip["file"]: skip["why"] for skip in report["skipped"]}
    return [(each["file"], each["rule"]) for each in report["findings"]], skipped.get("site/kustomization.yaml")


@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_what_a_remote_base_holds_does_not_stop_the_build(repository, program, change):
    site(repository.install(program), CHANGES[change])
    assert outcome(repository) == (NO_LIMIT, WITHOUT_REMOTE)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("helmCharts: [{name: up}]", "`up`, since nothing is fetched or run"),
        ("generators: [upstream.yaml]", "a generator plugin, since none is run"),
        ("configMapGenerator: [{name: upstream, envs: [a.env]}]", "`a.env`, which the repository does not have"),
    ],
)
def test_nor_does_a_change_to_whatever_else_is_left_out(repository, text, why):
    site(repository.install("kustomize"), f"{text}\n{CHANGES['replacement']}", "../base")
    assert outcome(repository) == (NO_LIMIT, f"built without {why}")


def test_nor_does_copying_from_a_secrets_file(repository):
    copying = COPYING % ("Secret", "token", "spec.containers.0.image")
    text = f"secretGenerator: [{{name: token, files: [a=upstream.yaml]}}]\nreplacements: [{copying}]"
    site(repository.install("kustomize"), text, "../base")
    assert outcome(repository) == (NO_LIMIT, "built without what is copied from the Secret `token`")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["serve", "a-serve-z"])
def test_the_rest_of_a_patch_file_still_applies_also_to_a_name_with_affixes(repository, name, ending):
    both = f"{UPSTREAM}---\n{POD.replace('name: serve', f'name: {name}', 1)}---\n{UPSTREAM}"
    site(repository.install("kustomize"), "patches: [{path: both.yaml}]", both=both.replace("\n", ending))
    repository.write({"base/kustomization.yaml": FILES["base/kustomization.yaml"] + "namePrefix: a-\nnameSuffix: -z\n"})
    assert outcome(repository) == ([], WITHOUT_REMOTE)
    repository.write({"site/both.yaml": both.replace("gpu: 1\n---", "gpu: null\n---")})
    assert [rule for _, rule in repository.rules()] == ["resource-request-limit"]


def test_a_name_that_only_holds_a_local_one_is_anothers(repository):
    theirs = POD.replace("name: serve", "name: kserve", 1)
    site(repository.install("kustomize"), "patches: [{path: theirs.yaml}]", theirs=theirs)
    assert outcome(repository)[0] == NO_LIMIT


def test_an_object_that_a_patch_renames_is_not_judged_without_its_later_patch(repository):
    renaming = "{target: {kind: Pod}, patch: '- {op: replace, path: /metadata/name, value: new}'}"
    limits = POD.replace("name: serve", "name: new", 1)
    site(repository.install("kustomize"), f"patches: [{renaming}, {{path: limits.yaml}}]", limits=limits)
    assert outcome(repository) == ([], WITHOUT_REMOTE)


@pytest.mark.parametrize(
    ("field", "pod"),
    [
        ("spec.containers.0.resources.limits", POD.partition("        limits")[0] + "        limits: {}\n"),
        ("spec.containers.0.resources.*.[nvidia.com/gpu]", POD.replace("gpu: 1", "gpu: some")),
    ],
)
def test_what_a_dropped_replacement_would_have_written_is_no_fault(repository, field, pod):
    text = f"replacements: [{COPYING % ('ConfigMap', 'upstream', field)}]"
    site(repository.install("kustomize"), text, f"'{REMOTE}', pod.yaml", pod=pod)
    assert repository.found("site") == [] and outcome(repository)[1] == WITHOUT_REMOTE


def test_the_other_replacements_of_a_file_still_apply(repository):
    amount = COPYING % ("ConfigMap", "own", "spec.containers.0.resources.limits.[nvidia.com/gpu]")
    text = "configMapGenerator: [{name: own, literals: [a=2]}]\nreplacements: [{path: copying.yaml}]"
    site(repository.install("kustomize"), text, f"'{REMOTE}', pod.yaml", pod=POD, copying=f"- {IMAGE}\n- {amount}\n")
    assert repository.rules("site") == [("site/pod.yaml", "resource-request-limit")]


@pytest.mark.parametrize("target", ["", ", target: {kind: Pod, name: upstream}"])
def test_what_is_written_into_a_remote_object_is_still_judged(repository, target):
    patch = planted(m.text(m.gpu_pod()), "gpu: 1", "gpu: 0.5", "resource-amount")
    layouts = planted(m.MIG, '"3g.20gb": 1', '"3g.20gb": 2', "mig-capacity")
    text = f"patches: [{{path: patch.yaml{target}}}]\n"
    text += "configMapGenerator: [{name: upstream, behavior: merge, files: [config.yaml=mig.yaml]}]"
    site(repository.install("kustomize"), text, f"'{REMOTE}'", patch=patch, mig=layouts)
    assert repository.found("site") == repository.planted()
    assert repository.report("site")["recognised"]["rendered kustomization"] == 1


@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
@pytest.mark.parametrize(
    ("text", "why"),
    [
        (CHANGES["merging generator"], f"kustomize failed: {NO_SUCH}"),
        (CHANGES["replacement"], "kustomize failed: nothing selected by ConfigMap/upstream:data.a"),
        (CHANGES["component"], f"kustomize failed in ../part/kustomization.yaml: {NO_SUCH}"),
        ("replicas: [1]", "kustomize failed: invalid Kustomization: `replicas` takes no number"),
        ("patches: [{path: gone.yaml}]", "`gone.yaml` is not in the repository"),
        (f"patches: [{{path: '{REMOTE}'}}]", f"`{REMOTE}` is remote, and nothing is fetched"),
    ],
    ids=["generator", "replacement", "component", "type", "missing", "remote"],
)
def test_a_kustomization_that_is_at_fault_itself_is_told_in_plain_words(repository, program, text, why):
    site(repository.install(program), text, "../base")
    assert outcome(repository)[1] == f"not rendered, as {why}"


def test_a_failure_that_may_come_of_what_is_left_out_says_so(repository):
    elsewhere = POD.replace("name: serve", "name: serve\n  namespace: theirs", 1)
    site(repository.install("kustomize"), "patches: [{path: theirs.yaml}]", theirs=elsewhere)
    assert outcome(repository)[1].startswith("not rendered, as without what is remote or missing, kustomize failed: ")
