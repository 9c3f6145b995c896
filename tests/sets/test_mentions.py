"""A file that names a hardware resource is judged there, or is a named skip."""

import json
from xml.etree import ElementTree

import pytest

from tools.harness import manifests as m
from webhook.lint.unjudged import AS_A_LABEL, LEFT_ALONE
from webhook.sources.folders import INSTALLED, LINKED_FOLDER
from webhook.sources.mentions import DOCUMENTATION, HIDDEN, NO_YAML, NOT_JUDGED, TOO_LONG

POD = m.text(m.gpu_pod())
SCRIPT = f"set -e\nkubectl get nodes\nkubectl run a --limits={m.GPU}=1\n"
TOLERATIONS = f"tolerations:\n- key: {m.GPU}\n"
CRD = m.thing("CustomResourceDefinition", "x", "apiextensions.k8s.io/v1", spec={"default": m.GPU})


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("main.tf", f'limits = {{\r\n  "{m.GPU}" = 1\r\n}}\r\n', f"{NO_YAML}, on line 2"),
        ("app.libsonnet", "{ 'amd.com/gpus': 1 }\n" * 7, f"{NO_YAML}, on lines 1, 2, 3, 4, 5 and 2 more"),
        ("deploy", "helm install --set 'resources.limits.google\\.com/tpu=4'", f"{NO_YAML}, on line 1"),
        ("patch.py", "\n" * 9000 + 'path = "/limits/nvidia.com~1mig-1g.5gb"', f"{NO_YAML}, on line 9001"),
        (".tekton/run.yaml", POD, f"{HIDDEN}, on line 11"),
        (".pod.yaml", POD, f"{HIDDEN}, on line 11"),
        (".ci/.gpu/run.yaml", POD, f"{HIDDEN}, on line 11"),
        (".ci/run.sh", SCRIPT, f"{NO_YAML}, on line 3"),
        (".ci/pod.yaml.j2", POD, f"{NO_YAML}, on line 11"),
        (".envrc", SCRIPT, f"{NO_YAML}, on line 3"),
        ("long.tf", "\n" * 2**22 + m.GPU, TOO_LONG),
        ("README.md", POD, f"{DOCUMENTATION}, on line 11"),
        ("a.yaml", m.text(m.config_map("a", "b", {"run": SCRIPT})), f"{NOT_JUDGED}, on line 10"),
        ("a.yaml", m.text(m.gpu_pod(own={"args": [SCRIPT]})), f"{NOT_JUDGED}, on line 16"),
        ("a.yaml", f"limits:\n  {m.GPU}: 1\nquota:\n  {m.GPU}: 4\n{TOLERATIONS}", f"{NOT_JUDGED}, on line 4"),
        ("a.yaml", f"values: |\n  a: 1\n  quota:\n    {m.GPU}: 4\n", f"{NOT_JUDGED}, on line 4"),
        ("a.yaml", f"a: 1\n---\n- {m.GPU}\n", f"{NOT_JUDGED}, on line 3"),
        ("a.yaml", m.text(CRD), f"{NOT_JUDGED}, on line 6"),
        ("a.yaml", TOLERATIONS, f"{AS_A_LABEL}, on line 2"),
        ("a.yaml", m.text(m.gpu_pod(namespace="kube-system")), f"{LEFT_ALONE}, on line 12"),
        ("a.yaml", f"{{{{ if .A }}}}\nquota:\n  {m.GPU}: 4\n{{{{ end }}}}\n", "a template"),
    ],
    ids=lambda value: value[:20],
)
def test_what_was_not_judged_is_named_with_its_lines(repository, name, text, why):
    report = repository.write({"pod.yaml": POD, name: text}).report()
    assert (report["findings"], report["skipped"]) == ([], [{"file": name, "why": why}])


def test_what_was_judged_or_only_looks_alike_is_no_skip(repository):
    repository.write(
        {
            "pod.yaml": m.gpu_pod(tolerations=[{"key": m.GPU}]),
            "gpu.yaml": [m.node(offers={m.GPU: "2"}), m.policy(), m.sharing_config_map()],
            "values.yaml": f"limits:\n  {m.GPU}: 1\n{TOLERATIONS}",
            "named.yaml": f"resource: {m.GPU}\n{TOLERATIONS}",
            "inner.yaml": m.config_map("a", "b", {"values.yaml": f"limits:\n  {m.GPU}: 1\n"}),
            "app/kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": ["any.conf"]}]},
            "app/any.conf": m.SHARING,
            "build.sh": f"# {m.GPU}\nhelm install nvidia/gpu-operator -l {m.GPU}.present\n",
            "notes.txt": "see https://cloud.google.com/tpu and nvidia/cuda, nvidia.com/v1, amd.com/v1alpha1",
            "just-fits.txt": "\n" * 2**22,
            "ignored.csv": "\n" * 2**23,
            "ignored.d/vendor/gpu.go": m.GPU,
            "web/node_modules/a/pod.yaml": POD,
            "web/.gitignore": "node_modules/\n",
            ".venv/.gitignore": "*\n",
            ".venv/gpu.py": m.GPU,
            ".svn/pristine/a": POD,
            "model.bin": f"\0{m.GPU}",
            "ignored.tf": m.GPU,
            "excluded.tf": m.GPU,
            ".git/a.yaml": POD,
            ".cache/a.yaml": POD,
            ".gitignore": "ignored.*\n.cache/\n",
        }
    )
    report = repository.report("--exclude=excluded.tf", ".")
    assert [skip["file"] for skip in report["skipped"]] == ["app/kustomization.yaml"]  # kustomize is not there
    assert report["recognised"]["resource name"] == 1


def test_other_projects_code_is_one_skip_for_each_folder(repository):
    others = dict.fromkeys(("cmd/vendor/a/gpu.go", "cmd/vendor/b/gpu.go", "node_modules/a/pod.yaml"), POD)
    skipped = repository.write({"pod.yaml": POD} | others).report()["skipped"]
    assert skipped == [{"file": name, "why": INSTALLED} for name in ("cmd/vendor", "node_modules")]


def test_a_link_to_a_folder_is_a_skip_unless_that_folder_is_checked_too(repository):
    repository.write({"prod/pod.yaml": POD, "base/pod.yaml": POD})
    (repository.root / "prod/base").symlink_to("../base")
    assert repository.skipped("prod") == {"prod/base": LINKED_FOLDER}
    assert repository.skipped(".") == {}


def test_every_format_tells_of_a_skip(repository):
    repository.write({"pod.yaml": POD, "a.tf": m.GPU})
    why = f"{NO_YAML}, on line 1"
    [note] = json.loads(repository.run("--format=sarif", ".").stdout)["runs"][0]["invocations"][0][
        "toolExecutionNotifications"
    ]
    assert (note["message"]["text"], note["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == (
        why,
        "a.tf",
    )
    suite = ElementTree.fromstring(repository.run("--format=junit", ".").stdout).find("testsuite")
    assert (suite.get("tests"), suite.get("skipped"), suite.find("testcase/skipped").get("message")) == ("2", "1", why)
    gitlab = repository.run("--format=gitlab", ".")
    assert (json.loads(gitlab.stdout), gitlab.stderr) == ([], f"skipped a.tf: {why}\n")


def test_a_link_is_not_followed_for_a_mention(repository, tmp_path):
    (tmp_path / "outside.tf").write_text(m.GPU)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.yaml").write_text(POD)
    repository.write({"pod.yaml": POD})
    for link, target in (
        ("main.tf", "outside.tf"),
        (".a.yaml", "outside.tf"),
        (".more", "outside"),
        ("a.j2", "outside.tf"),
    ):
        (repository.root / link).symlink_to(tmp_path / target)
    assert repository.skipped() == {}


def test_only_changed_files_are_named(repository):
    repository.write({"pod.yaml": POD, "a.tf": m.GPU, "b.tf": m.GPU})
    assert list(repository.skipped("--changed", "a.tf")) == ["a.tf"]


def test_a_resource_that_the_settings_add_is_accounted_for_too(repository):
    settings = "accelerators: {resources: [acme.com/card]}"
    repository.write({".hwadmit.yaml": settings, "a.yaml": "small:\n  acme.com/card: 0.5\n", "a.tf": "acme.com/card"})
    assert repository.found() == [("a.yaml", 2, "resource-amount")]
    assert list(repository.skipped()) == ["a.tf"]


def test_the_summary_has_one_line_for_each_reason(repository):
    repository.write({"pod.yaml": POD, "a.tf": m.GPU, "b.sh": SCRIPT * 2})
    assert repository.run(".").stdout.split("\n")[1:-2] == [f"skipped a.tf and 1 more: {NO_YAML}"]


@pytest.mark.parametrize(
    "text", [POD.replace(m.GPU, "nvidia.com/gpu-big"), POD.replace("  name: app", " x\n  y: z", 1)]
)
def test_a_finding_never_stands_beside_nothing_about_hardware(repository, text):
    output = repository.write({"a.yaml": text}).run(".").stdout
    assert "-->" in output and "nothing about hardware" not in output
