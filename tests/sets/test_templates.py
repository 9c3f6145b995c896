"""Templates that nothing renders are judged for what they spell out."""

import pytest

from tools.harness import manifests as m
from tools.harness.command import hwadmit

POD = m.text(m.gpu_pod())
MISSPELT = POD.replace("gpu: 1", "gpus: ${CARDS}")


@pytest.mark.parametrize(
    "name", ["a.yaml.j2", "a.j2", "a.tftpl", "a.yaml.template", "a.yaml-template", "a.yml.tmpl", "a.yaml.in"]
)
def test_a_file_is_a_template_by_its_name(repository, name):
    repository.write({name: MISSPELT.replace("limits", "requests")})
    for path in (".", name):
        assert repository.found(path) == [(name, 11, "gpu-resource-name")]
        assert repository.skipped(path) == {name: "a template"}


def test_a_container_that_a_directive_names_is_not_quoted(repository):
    repository.write({"a.j2": POD.replace("gpu: 1", "gpu: 0.5").replace("name: app", "name: {{ name }}")})
    assert repository.report()["findings"][0]["message"].startswith("a container asks for `0.5`")


def test_other_programs_templates_and_ignored_ones_are_not_read(repository):
    files = {"pod.yaml": POD, "nginx.conf.j2": "listen {{ port }};", "old.j2": MISSPELT, ".gitignore": "old.j2"}
    report = repository.write(files).report()
    assert report["findings"] == report["skipped"] == []


def test_a_plan_takes_no_template_for_a_manifest(repository):
    repository.write({"now/node.yaml": m.node(), "next/node.yaml": m.node(), "next/a.j2": "{% if a %}\n" + POD})
    assert hwadmit("plan", "next", "--context", "now", cwd=repository.root).returncode == 0


@pytest.mark.parametrize(
    "lines",
    ["%{ for a in b ~}\n# ${a}\n%{ endfor ~}\n", "%{~ if a }\n%{~ endif }\n", "${yamlencode({ a = 1 })}\n"],
)
def test_terraforms_directives_make_a_template(repository, lines):
    repository.write({"a.yaml": MISSPELT + lines + "status: {}\n"})
    assert repository.found() == [("a.yaml", 11, "gpu-resource-name")]
    assert repository.skipped() == {"a.yaml": "a template"}


def test_a_log_format_makes_no_template_of_a_broken_manifest(repository):
    repository.write({"a.yaml": POD + "%{Referer}i\nstatus: {}\n"})
    assert repository.rules() == [("a.yaml", "yaml-syntax")]


BRANCHES = """\
kind: Pod
spec:
{{ if .Many }}
    many: true
{{ end }}
  containers:
  - name: app
    resources:
      limits:
        # cards
        nvidia.com/gpus: {{ .Cards }}
        amd.com/gpu: 0.5
    nodeSelector:
      nvidia.com/gpus: "1"
  quotas:
  - limits:
      nvidia.com/gpu: 0.5
"""


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_template_that_does_not_parse_is_read_line_by_line_and_only_warns(repository, indent):
    header = "text: |\n" if indent else "---\n"
    repository.write({"a.yaml": header + "".join(f"{indent}{line}\n" for line in BRANCHES.splitlines())})
    report = repository.report()
    found = [(finding["line"], finding["rule"]) for finding in report["findings"]]
    assert report["allowed"] and found == [(12, "gpu-resource-name"), (13, "resource-amount")]
    assert [skip["file"] for skip in report["skipped"] if "filled" not in skip["why"]] == ["a.yaml"]
