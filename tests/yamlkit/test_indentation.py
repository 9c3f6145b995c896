import random
import re

import pytest
import yaml

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import CASES
from tools.harness.shifts import after_fix, depth, meaning, shift, shifts
from webhook.api import configs
from webhook.fix import rewrite
from webhook.hardware.nvidia.mig import grammar
from webhook.yamlkit.indent import search

MANIFEST = m.text(m.mig_config_map())


def slips(text):
    """Each shift of a line, or of a line with all under it, that changes the meaning."""
    lines = text.splitlines()
    first = next(number for number, line in enumerate(lines) if re.search(r": \|-?$", line)) + 1
    for start in range(first, len(lines)):
        stop = next((n for n in range(start + 1, len(lines)) if depth(lines[n]) <= depth(lines[start])), len(lines))
        for end in {start + 1, stop if lines[start].lstrip().startswith("- ") else start + 1}:
            for by in (-2, -1, 1, 2):
                moved = range(start + 1, end + 1)
                if meaning(slipped := shift(text, moved, by)) != meaning(text):
                    yield slipped, moved


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(CASES.glob("slips/*.yaml")), ids=lambda path: path.name)
def test_every_small_slip_is_found_and_fixed_and_nearly_all_are_located(path):
    text = path.read_text()
    assert judging.findings(text) == []
    located = []
    for slipped, moved in slips(text):
        outcome = judging.outcome(slipped)
        assert [each.rule.partition("-")[2] for each in outcome.findings] == ["yaml-indent"], slipped
        assert meaning(rewrite.fixed(outcome.files[0]).decode()) == meaning(text), slipped
        located.append(outcome.findings[0].line in moved)
    # In a config of a few lines, two lines can have an equal claim to be the odd one out.
    assert located.count(False) <= 3 < len(located)


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("path", sorted(CASES.glob("slips/*.yaml")), ids=lambda path: path.name)
def test_several_slips_and_shifted_blocks_are_fixed_right_or_left_untouched(path, count):
    text, chance = path.read_text(), random.Random(count)
    samples = [chance.sample(list(shifts(text)), count) for _ in range(25)]
    results = {after_fix(text, chosen): chosen for chosen in samples}
    assert "wrong" not in results and "right" in results, results


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        ("pools.yaml", [([8], 2), ([14], 2)]),
        ("pools-two-files.yaml", [([23], -1), ([12, 13], -2), ([14, 15, 16], -4)]),
        ("sharing.yaml", [([12], 1), (range(14, 23), -4)]),
        ("sharing.yaml", [([20], -1), ([27], 4), ([18], 1)]),
    ],
)
def test_slips_that_mislead_the_search_are_not_half_fixed(name, chosen):
    assert after_fix((CASES / "slips" / name).read_text(), chosen) in ("right", "untouched")


@pytest.mark.parametrize("by", [-1, 1, 2, 4])
def test_a_shifted_second_file_never_becomes_a_label_of_the_first(by):
    text = m.text(m.pool_config_map(**{"poolconfig-b.yaml": m.POOLS.replace("worker", "edge")}))
    assert text.splitlines()[16] == "  poolconfig-b.yaml: |"
    assert judging.findings(shift(text, range(17, 27), by))
    assert after_fix(text, [(range(17, 27), by)]) in ("right", "untouched")
    assert after_fix(text, [(range(17, 27), by), ([9], 1)]) in ("right", "untouched")


def test_a_key_that_may_be_a_configs_last_line_stops_the_fix_but_a_note_does_not():
    pools = m.text(m.pool_config_map(m.POOLS + "  size: small\n"))
    assert after_fix(pools, [([17], -4), ([9], 1)]) == "untouched"
    assert after_fix(m.text(m.config_map("a", "b", {"config.yaml": m.MIG, "owner": "ml"})), [([12], 1)]) == "right"


def test_moving_a_blocks_first_line_never_pushes_a_comment_out_of_it():
    text = MANIFEST.replace("      split:", "      # a remark\n      split:")
    assert after_fix(text, [(range(9, 22), 2), ([13], -4)]) in ("right", "untouched")


def test_a_slip_in_a_folded_block_is_reported_beside_the_folding_and_not_fixed():
    broken = shift(MANIFEST.replace(": |", ": >"), [15], 1)
    assert {each.rule for each in judging.findings(broken)} == {"configmap-shape", "mig-yaml-indent"}
    assert judging.fixed(broken.encode()).decode() == broken


def test_a_move_that_does_not_mend_everything_is_called_a_guess():
    found = judging.findings((CASES / "operator/pools-two-slips.yaml").read_bytes())
    slips = [each for each in found if each.rule == "pool-yaml-indent"]
    assert slips and all("is a guess" in each.help and not each.fixable for each in slips)


def test_the_finding_says_which_way_and_how_far():
    [finding] = judging.findings(shift(MANIFEST, [19, 20], -1))
    assert (finding.line, finding.column, finding.fixable) == (19, 8, True)
    assert finding.message == "`- devices: [1]` is indented 1 column too far left"
    assert finding.help == "add 1 space before this line and the next"


def test_fix_changes_only_leading_white_space():
    clean = "\ufeff" + MANIFEST.replace("true", "true  # größer\t").replace("\n", "\r\n").removesuffix("\r\n")
    assert judging.fixed(shift(clean, [15], 1).encode()) == clean.encode()


@pytest.mark.parametrize("white", ["\t\t\t\t", "\xa0" * 8])
def test_tabs_and_no_break_spaces_become_spaces(white):
    broken = MANIFEST.replace('            "1g', f'    {white}"1g').replace('            "3g', f'    {white}"3g')
    assert judging.fixed(broken.encode()).decode() == MANIFEST


def test_two_slips_and_another_mistake_are_all_reported():
    mistaken = MANIFEST.replace('"3g.20gb": 1', '"3g.20gb": 2')
    broken = shift(shift(mistaken, [12], 1), [19, 20], -1)
    found = [(each.rule, each.line) for each in judging.findings(broken)]
    assert found == [("mig-yaml-indent", 12), ("mig-capacity", 18), ("mig-yaml-indent", 19)]
    assert judging.fixed(broken.encode()).decode() == mistaken


def test_fix_leaves_the_file_alone_when_repairs_differ_in_meaning():
    values = m.text({"migManager": {"config": {"data": {"config.yaml": m.MIG}, "name": "layouts"}}})
    broken = values.replace("    name:", "   name:")  # it could be the config's name, or the manager's
    findings = judging.findings(broken)
    assert [(each.fixable, "would mean something else" in each.help) for each in findings] == [(False, True)]
    assert judging.fixed(broken.encode()).decode() == broken


@pytest.mark.parametrize(
    ("old", "new"),
    [("mig-enabled: true", "mig-enabled true"), ('"1g.5gb"', '"1g.5gb'), ("- devices: [0]", "devices: [0]")],
)
def test_other_mistakes_are_not_taken_for_slips(old, new):
    broken = MANIFEST.replace(old, new)
    assert [rule for rule, _ in judging.verdict(broken)] == ["mig-yaml-syntax"]
    assert judging.fixed(broken.encode()).decode() == broken


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(CASES.glob("slips/*.yaml")), ids=lambda path: path.name)
def test_a_lost_or_doubled_line_colon_or_dash_is_never_fixed_by_moving(path):
    lines = path.read_text().splitlines(keepends=True)[:40]
    for number, line in list(enumerate(lines))[7:]:
        for typed in ("", line * 2, line.replace(":", "", 1), line.replace("- ", "  ", 1), line.replace("- ", "", 1)):
            text = "".join([*lines[:number], typed, *lines[number + 1 :]])
            assert not any(each.fixable for each in judging.findings(text)), text


def test_a_slip_inside_helm_values_and_a_list_is_fixed():
    values = {"migManager": {"config": {"data": {"config.yaml": m.MIG}}}}
    for holder in (values, {"apiVersion": "v1", "kind": "List", "items": [m.gpu_pod(), m.mig_config_map()]}):
        text = m.text(holder)
        line = next(n for n, each in enumerate(text.splitlines(), 1) if "version: v1" in each)
        for broken in (shift(text, [line], 1), shift(text, [line + 4], 1)):
            assert judging.fixed(broken.encode()).decode() == text
        [fallen_out] = judging.findings(shift(text, [line + 1], -2))
        assert (fallen_out.line, fallen_out.column) == (line + 1, depth(text.splitlines()[line]) - 1)


def test_a_slip_in_a_quoted_config_is_located_but_not_fixed():
    text = yaml.safe_dump(m.mig_config_map(shift(m.MIG, [11], 1)), default_style='"', width=1000)
    [finding] = judging.findings(text)
    assert (finding.rule, finding.fixable) == ("mig-yaml-indent", False)
    assert text.splitlines()[finding.line - 1][finding.column - 1 :].startswith('\\"3g.20gb')


def test_more_slips_than_one_run_finds_are_fixed_by_the_next():
    text = m.MIG + "".join(m.MIG[m.MIG.index("  split") :].replace("split", f"c{n}") for n in range(6500))
    once = judging.fixed(shift(text, [83, 803, 1603, 2403], 1).encode())
    assert once != text.encode() == judging.fixed(once)


def test_the_search_in_a_megabyte_reads_little_more_than_the_config():
    text = m.MIG + "".join(m.MIG[m.MIG.index("  split") :].replace("split", f"c{n}") for n in range(6500))
    budget = search.Budget()
    before = budget.left
    config = configs.Config(grammar.GRAMMAR, shift(text, [30_003], 1), (), budget)
    assert len(text) > 1_000_000
    assert [(each.position.line, len(each.edits)) for each in config.findings] == [(30_002, 1)]
    assert before - budget.left < 1.3 * len(text)
