"""Completion and hover, wherever a MIG config is written. `@` is the cursor."""

import random
from textwrap import indent

import pytest

from tools.harness import judging
from tools.harness import manifests as m
from webhook.api.assistance import Cursor
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.overlay import laid_over
from webhook.engine.settings import Settings
from webhook.features.nvidia.mig.assistant import complete, explain

A100 = ["1g.5gb", "1g.5gb+me", "1g.10gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb"]
A30 = ["1g.6gb", "1g.6gb+me", "2g.12gb", "2g.12gb+me", "4g.24gb"]
A30_FILTER = '  device-filter: ["0x20B710DE"]\n'
HEAD = "- devices: all\n  mig-enabled: true\n"


def config(entries):
    return "version: v1\nmig-configs:\n  one:\n" + indent(entries, "    ")


def at(text, *objects):
    before = text.partition("@")[0].split("\n")
    context = laid_over(contexts.for_files(Settings()), map(KubeObject, objects))
    return Cursor(text.replace("@", "").split("\n"), len(before) - 1, len(before[-1])), context


def labels(text, *objects):
    return [each.label for each in complete(*at(text, *objects))]


@pytest.mark.parametrize(
    "wrap",
    [
        str,
        lambda text: "kind: ConfigMap\ndata:\n  config.yaml: |\n" + indent(text, "    ") + "  other: x\n",
        lambda text: "values: |\n  data:\n    config.yaml: |-\n" + indent(text, "      "),
        lambda text: text.replace("\n    ", "\n  "),  # the list at its key's margin
    ],
)
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("\n    @", '\n    "1g.6gb": 1'),
        ('\n    "1@', '\n    "1g.6gb": 1'),
        ('\n    "@"', '\n    "1g.6gb": 1'),
        ("\n  # a comment\n\n    1g.@5gb: 2", '\n  # a comment\n\n    "1g.6gb": 2'),
        (" {@}", ' {"1g.6gb": 1}'),
        (' {\n    "@\n  }', ' {\n    "1g.6gb": 1\n  }'),
    ],
)
def test_the_filters_profiles_are_offered_however_the_name_is_begun(wrap, typed, completed):
    cursor, context = at(wrap(config(f"{HEAD}  mig-devices:{typed}\n{A30_FILTER}")))
    offered = list(complete(cursor, context))
    assert [each.label for each in offered] == A30
    (start, end), lines = offered[0].columns, list(cursor.lines)
    lines[cursor.line] = lines[cursor.line][:start] + offered[0].text + lines[cursor.line][end:]
    assert "\n".join(lines) == wrap(config(f"{HEAD}  mig-devices:{completed}\n{A30_FILTER}"))


@pytest.mark.parametrize("layout", ['\n    "4g.20gb": 1\n    @', ' {"4g.20gb": 1, @}', ' {"@, "4g.20gb": 1}'])
def test_the_entrys_other_profiles_tell_the_gpu_and_what_still_fits_comes_first(layout):
    offered = {each.label: each.detail for each in complete(*at(config(f"{HEAD}  mig-devices:{layout}\n")))}
    assert list(offered) == [each for each in A100 if each != "4g.20gb"]
    rooms = [detail.partition(" on ")[0].removeprefix("room for ") for detail in offered.values()]
    assert rooms == ["3", "1", "2", "1", "1", "no room left"]


def test_a_node_that_selects_the_config_weighs_more_than_its_other_entries_and_those_than_any_node():
    alone = config(f"{HEAD}  mig-devices:\n    @\n")
    beside = alone + indent(f'{HEAD}  mig-devices: {{"1g.5gb": 1}}\n', "    ")
    selecting, other = m.node(product="NVIDIA-A30", mig_config="one"), m.node(product="NVIDIA-A30")
    assert (labels(beside, selecting), labels(beside, other), labels(alone, other)) == (A30, A100, A30)
    assert set(labels(alone)) > {*A100, *A30}


@pytest.mark.parametrize(
    "text",
    [
        config(f"{HEAD}  @\n"),
        config(f'{HEAD}  mig-devices:\n    "1g.5gb": @\n'),
        config(f'{HEAD}  mig-devices:\n    "1g.5gb": 1\n  @\n'),
        config(f'{HEAD}  mig-devices: {{"1g.5gb": @}}\n'),
        config(f'{HEAD}  mig-devices: {{"1g.5gb": 1}} @\n'),
        config(f"{HEAD}  mig-devices:\n    # @\n"),
        config(f"{HEAD}  mig-devices:\n    @some words\n"),
        config("- mig-devices:\n  @\n"),
        "mig-devices:\n  @\n",
        "@",
    ],
)
def test_nothing_is_offered_where_no_profile_belongs(text):
    assert labels(text) == []


def test_hover_draws_one_entry_or_on_the_name_all_and_the_node():
    entry = explain(*at(m.MIG.replace("[0]", "[@0]")))
    assert (
        entry.startswith("```text\nGPU 0 (a100-40gb")
        and "| 1g.5gb" in entry.replace("|  ", "| ")
        and "GPU 1" not in entry
    )
    whole = explain(*at(m.MIG.replace("split", "sp@lit"), m.node()))
    assert "split, on node `n1`" in whole and "GPU 1: MIG off" in whole and "node of 2 GPUs" in whole
    assert explain(*at(m.MIG.replace("version", "@version"))) is None


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("1g.6gb", "- a30: 1 of 4 compute and 1 of 4 memory slices; at most 4 on a GPU"),
        ("1g.6gb+me", "a pod requests `nvidia.com/mig-1g.6gb.me`"),
        ("1c.2g.12gb", "a compute instance with 1 of those slices"),
        ("1g.5gb", "This entry is for `a30`, without that profile."),
        ("1g.7gb", "No known GPU has it."),
    ],
)
def test_hover_explains_a_profile_for_the_entrys_gpu(name, said):
    assert said in explain(*at(config(f'{HEAD}{A30_FILTER}  mig-devices:\n    "@{name}": 1\n')))


def test_a_configs_name_cannot_end_the_drawing():
    assert explain(*at(m.MIG.replace("split", '"@```"'))).startswith("````text\n```\n")


def test_no_half_typed_text_and_no_place_in_it_raises():
    chance, answered = random.Random(1), 0
    texts = [path.read_text() for path in sorted(judging.CASES.glob("slips/*.yaml"))]
    for _ in range(400):
        text = chance.choice(texts).replace("@", "")
        place = chance.randrange(len(text))
        typed = chance.choice(["", '"', "{", "- ", "\n", ":", "\t", "&a", "\n        "])
        cursor, context = at(f"{text[:place]}{typed}@{text[place + chance.choice([0, 1, 9, 9999]) :]}")
        answered += bool(explain(cursor, context)) + bool(list(complete(cursor, context)))
    assert answered > 40
