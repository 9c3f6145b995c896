"""The editor reads few files and reuses its parses, and yet must find what `check` of the whole repository does."""

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

from tools.harness import manifests as m
from webhook.engine import examples
from webhook.engine.registry import RULES
from webhook.lint import files
from webhook.lsp import findings
from webhook.lsp.buffers import Buffer
from webhook.lsp.workspace import Project, Workspace
from webhook.sources import disk


def workspace():
    return Workspace(Project.around)


def in_editor(repository, editor, names):
    paths = {name: repository.root / name for name in names}
    judged = {name: editor.judge(str(path), {str(path): path.read_bytes()}, False) for name, path in paths.items()}
    return sorted((name, each.line, each.rule) for name, outcome in judged.items() for each in outcome.findings)


def test_every_failing_example_with_one_file_a_document(repository):
    """They are each other's context only within a repository, so each gets its own."""
    editor, compared = workspace(), 0
    for rule in RULES:
        example, root = examples.of(rule), repository.root / rule
        (root / ".git").mkdir(parents=True)
        (root / ".hwadmit.yaml").write_text(m.text(example.settings))
        names = []
        for number, document in enumerate(example.failing.split(b"\n---\n")):
            names.append(f"{rule}/{number}.yaml")
            (repository.root / names[-1]).write_bytes(document + b"\n")
        base = Project.around(str(root / "0.yaml")).base
        whole = files.check(disk.tree([str(root)]), base).findings
        expected = sorted((each.file.removeprefix(f"{repository.root}/"), each.line, each.rule) for each in whole)
        assert in_editor(repository, editor, names) == expected
        compared += bool(expected)
    assert compared > 0.9 * len(RULES)


def test_sets_and_what_cannot_be_read_count_as_in_check(repository):
    missing = m.node(mig_config="absent")
    release = {"chart": {"spec": {"chart": "gpu-operator"}}, "valuesFrom": [{"kind": "ConfigMap", "name": "values"}]}
    values = m.text({"mig": {"strategy": "mixd"}})
    repository.write(
        {
            "base/kustomization.yaml": {"resources": ["policy.yaml", "mig.yaml"]},
            "base/policy.yaml": m.policy(mig="layouts"),
            "base/mig.yaml": m.mig_config_map(),
            "site/kustomization.yaml": {"resources": ["../base", "node.yaml"]},
            "site/node.yaml": missing,
            "plain/policy.yaml": m.policy(mig="templated"),
            "plain/other.yaml": m.mig_config_map(name="other"),
            "plain/templated.yaml": "{{- if .x }}\n" + m.text(m.mig_config_map(name="{{ .name }}")) + "{{- end }}\n",
            "flux/release.yaml": m.thing(
                "HelmRelease", "op", "helm.toolkit.fluxcd.io/v2", "gpu-operator", spec=release
            ),
            "flux/values.yaml": m.config_map("values", "gpu-operator", {"values.yaml": values}),
            "chart/Chart.yaml": {"name": "c", "version": "1.0.0"},
            "chart/templates/pod.yaml": "{{- if .x }}\n" + m.text(m.gpu_pod({m.GPU: 0.5})) + "{{- end }}\n",
            "tests/node.yaml": missing,
        }
    )
    expected = repository.found()
    assert {name for name, *_ in expected} == {"site/node.yaml", "flux/values.yaml", "chart/templates/pod.yaml"}
    assert in_editor(repository, workspace(), repository.names()) == expected


def test_a_broken_file_may_hold_what_seems_missing_and_a_release_makes_a_text_its_values(repository):
    source = {"kind": "ConfigMap", "name": "values", "valuesKey": "site"}
    release = {"chart": {"spec": {"chart": "gpu-operator"}}, "valuesFrom": [source]}
    repository.write(
        {
            "policy.yaml": m.policy(mig="broken"),
            "other.yaml": m.mig_config_map(name="other"),
            "broken.yaml": m.text(m.mig_config_map(name="broken")).replace("kind:", "kind: ["),
            "release.yaml": m.thing("HelmRelease", "op", "helm.toolkit.fluxcd.io/v2", "gpu-operator", spec=release),
            "values.yaml": m.config_map("values", "gpu-operator", {"site": "migManager:\n  enabled: [\n"}),
        }
    )
    expected = repository.found()
    assert {name for name, *_ in expected} == {"broken.yaml", "values.yaml"}
    assert in_editor(repository, workspace(), repository.names()) == expected


def test_a_parse_is_not_reused_once_the_file_has_changed(repository):
    repository.write(
        {"p.yaml": m.policy(mig="layouts"), "m.yaml": m.mig_config_map(), "n.yaml": m.node(mig_config="a")}
    )
    editor = workspace()
    assert len(in_editor(repository, editor, ["n.yaml"])) == 1
    repository.write({"m.yaml": m.mig_config_map(m.MIG.replace("split", "a"))})
    assert in_editor(repository, editor, ["n.yaml"]) == []


def test_an_excluded_file_gets_no_marks(repository):
    bad = m.gpu_pod({m.GPU: 0.5})
    repository.write({".hwadmit.yaml": "exclude: [old/]\n", "old/a.yaml": bad, "a.yaml": bad})
    assert [name for name, *_ in in_editor(repository, workspace(), ["old/a.yaml", "a.yaml"])] == ["a.yaml"]


def test_each_respelling_that_the_examples_are_offered_removes_a_finding(tmp_path):
    path, editor = str(tmp_path / "a.yaml"), workspace()

    def judged(text):
        buffer = Buffer("file:///a.yaml", path, 1, text, PositionCodec())
        buffer.findings = editor.judge(path, {path: buffer.data}, False).findings
        return buffer

    offered = 0
    for rule in RULES:
        buffer = judged(examples.of(rule).failing.decode(errors="replace"))
        everything = Range(Position(0, 0), Position(len(buffer.lines), 0))
        for action in (each for each in findings.actions(buffer, everything) if each.title.startswith("Write")):
            [edit], lines = action.edit.changes[buffer.uri], list(buffer.lines)
            start, end = edit.range.start, edit.range.end
            lines[start.line] = (
                lines[start.line][: start.character] + edit.new_text + lines[start.line][end.character :]
            )
            left = [findings.diagnostic(each, buffer).message for each in judged("\n".join(lines)).findings]
            assert action.diagnostics[0].message not in left, (rule, action.title)
            offered += 1
    assert offered > 10
