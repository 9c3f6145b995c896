"""Files as people save them give the same findings."""

import json

import pytest
import yaml

from tools.harness import judging
from tools.harness import manifests as m

ALL = [path for path, _ in judging.cases()]
NOISE = "# Überschrift 🙂\u2028\n---\n---\n# nothing\n...\n---\n"


def seen(data):
    return [(each.rule, each.severity, each.message, each.line, each.column) for each in judging.findings(data)]


def said(data):
    return sorted(each[:3] for each in seen(data))


@pytest.mark.slow
@pytest.mark.parametrize("path", ALL, ids=lambda path: path.name)
def test_line_ends_marks_and_comments_change_nothing(path):
    text = path.read_text(encoding="utf-8-sig")
    expected = seen(text.encode())
    for variant in (
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        "\ufeff" + text,
        text.rstrip("\n"),
        text + "\n\n",
    ):
        assert seen(variant.encode()) == expected
    prefix = NOISE if "kind" in text else "# größer 🙂\n"
    below = prefix.count("\n")
    assert seen((prefix + text).encode()) == [(*each[:3], each[3] + below, each[4]) for each in expected]


def manifests_of(path):
    try:
        documents = m.parse(path.read_bytes())
    except yaml.YAMLError:
        return None
    well_formed = all(
        "kind" in each
        and "training" not in each
        and all(isinstance(value, str) for value in each.get("data", {}).values())
        for each in documents
    )
    return documents if well_formed and path.name != "folded-block.yaml" else None  # its mistake is the style itself


@pytest.mark.slow
@pytest.mark.parametrize("path", list(filter(manifests_of, ALL)), ids=lambda path: path.name)
def test_json_lists_and_quoting_change_nothing(path):
    documents = manifests_of(path)
    for each in documents:
        each.setdefault("metadata", {}).setdefault("annotations", {})["note"] = "naïve 🙂"
    as_list = {"apiVersion": "v1", "kind": "List", "items": documents}
    variants = [
        json.dumps(as_list),
        json.dumps(documents, indent="\t", ensure_ascii=False),
        "\n".join(json.dumps(each, indent=2) for each in documents),
        yaml.safe_dump(as_list, allow_unicode=True),
        yaml.safe_dump_all(documents, default_style='"'),
        yaml.safe_dump_all(documents, default_style="'", default_flow_style=True),
    ]
    for variant in variants:
        assert said(variant.encode()) == said(path.read_bytes()), variant


@pytest.mark.parametrize("style", ['"', "'", ">", "|", "json"])
def test_positions_count_inside_any_scalar_style(style):
    raw = m.mig_config_map("# größer 🙂 'x' \\ \t\n" + m.MIG.replace("3g.20gb", "3g.21gb"))
    text = json.dumps(raw, indent=1) if style == "json" else yaml.safe_dump(raw, default_style=style)
    [finding] = judging.findings(text)
    assert text.split("\n")[finding.line - 1][finding.column - 1 :].lstrip("\\").startswith('"3g.21gb')


def test_a_broken_document_hides_no_other():
    found = judging.findings("a: [\n", m.gpu_pod({m.GPU: "1.5"}))
    assert [(each.rule, each.line) for each in found] == [("yaml-syntax", 1), ("resource-amount", 13)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "helm template"),
        ("```yaml\nkind: Pod\n```\n", "Markdown fence"),
        ("apiVersion:\xa0v1\nkind: Pod\n", "no-break space"),
        ("kind: Pod\nmetadata:\n\tname: a\n", "tab"),
        ('// note\n{\n"kind": "Pod"\n}', "comments"),
    ],
)
def test_what_came_along_with_pasted_text_is_named(text, cause):
    [finding] = judging.findings(text)
    assert cause in finding.help
