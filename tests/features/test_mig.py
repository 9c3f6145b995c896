import itertools
import json

import pytest

from tests.support.mig import entry
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import worst
from tools.harness.programs import ROOT
from webhook.engine import judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.hardware.nvidia.mig import geometry, gpus, profiles

TABLE = json.loads((ROOT / "webhook/hardware/nvidia/mig/gpus.json").read_text())
CATALOG = gpus.GpuCatalog(())


GRAMMAR = {
    "fine": [
        *(
            entry(layout=f"{{1g.5gb: {count}}}")
            for count in ("0x7", "0b11", "+2", "0o7", "07", "2.0", "0_7", "!!int '3'")
        ),
        *(entry(enabled=word) for word in ("y", "Yes", "ON", "True")),
        *(entry(more=f"device-filter: {value}") for value in ("", '""', "[]", '"548409566"', "!id 0x20B010DE")),
        entry(devices="[08, 1e1]"),
        entry(enabled="N", layout="{}"),
        "%YAML 1.1\n---\n" + entry() + "...\n",
        entry(devices="&x [0]") + "  b: [{devices: &x [1], mig-enabled: false}, {devices: [2], mig-enabled: false}]\n",
        entry(layout="{1g.0gb: 2}"),
        json.dumps({"version": "v1", "mig-configs": {"a": [{"devices": "all", "mig-enabled": False}]}}),
    ],
    "warning": [
        *(entry(devices=value) for value in ("[]", "[-1]", "[0, 0]", "[~]")),
        *(entry(more=f"device-filter: {value}") for value in ("A100", '[""]', '"0x20B0"')),
        *(entry(layout=f"{{{name}: 1}}") for name in ("01g.05gb", "1g.5gb+ME", "'1g.5gb+me,gfx'")),
        entry(layout="{1g.5gb: 1, 2g.10gb: 0}"),
        entry(enabled="", layout=""),
        entry(more="<<: {devices: [0]}"),
        entry() + "---\n[broken\n",
        entry().replace("  a:", "  1.10:"),
        entry().replace("  a:", "  a b:"),
        entry(layout="{1g.8gb: 8}"),  # only an unverified model has this profile
    ],
    "error": [
        *(entry(devices=value) for value in ("All", "0", "0,1", "[all]", '["0"]', "[0-3]", "[1.5]", "", "[true]")),
        *(entry(enabled=value) for value in ('"true"', "1")),
        *(
            entry(layout=f"{{1g.5gb: {count}}}")
            for count in ('"1"', "true", "1.5", "-1", "0", "~", ".inf", "1:30", "010")
        ),
        *(
            entry(layout=f"{{'{name}': 1}}")
            for name in ("1g5gb", "mig-1g.5gb", "1g.4.75gb", "1g.5gb+me+gfx", " 1g.5gb")
        ),
        *(
            entry(layout=value)
            for value in ("[]", "~", "{9c.2g.10gb: 1}", "{1g.5gb+me: 2}", "{1g.5gb: 99999999999999}")
        ),
        entry(layout="{1g.6gb+me: 1, 2g.12gb+me: 1}"),
        entry(layout="{2c.3g.20gb: 3}"),
        entry(more='device-filter: ["0x20B010DE", "0x233010DE"]'),
        entry(more="~: 1"),
        entry(devices="*nothing"),
        entry(devices="&self [*self]"),
        entry() + "\x07",
        "%YAML 1.2\n---\n" + entry(),
        "---\n---\n" + entry(),
        "anchors: &x [0]\n" + entry(),
        "version: v1\nmig-configs:\n  a: []\n",
    ],
}


@pytest.mark.parametrize(("expected", "config"), [(key, each) for key, group in GRAMMAR.items() for each in group])
def test_the_grammar_and_dialect_are_mig_parteds(expected, config):
    assert worst(m.mig_config_map(config)) == worst(config) == expected


def can_place(instances, taken=frozenset()):
    if not instances:
        return True
    first = instances[0]
    spans = (set(range(start, start + first["memory_slices"])) for start in first["placement_starts"])
    return any(not span & taken and can_place(instances[1:], taken | span) for span in spans)


@pytest.mark.slow
@pytest.mark.parametrize("model", TABLE["models"], ids=lambda model: model["id"])
def test_the_sums_agree_with_a_search_over_placements(model):
    gpu = next(each for each in CATALOG.gpus if each.name == model["id"])
    plain = [each for each in model["profiles"] if each["media"] == "default" and "+" not in each["name"]]
    for counts in itertools.product(*(range(each["max_count"] + 1) for each in plain)):
        layout = tuple((profiles.parse(each["name"]), count) for each, count in zip(plain, counts, strict=True))
        instances = [each for each, count in zip(plain, counts, strict=True) for _ in range(count)]
        assert (geometry.misfit(gpu, layout) is None) == can_place(instances[::-1]), layout


@pytest.mark.parametrize(
    ("layout", "ran_out", "nearest"),
    [
        ("{3g.20gb: 2, 1g.5gb: 1}", "8 memory slices where 9", '{"3g.20gb": 1, "1g.5gb": 1}'),
        ("{4g.40gb: 1, 2g.20gb: 2}", "7 compute slices where 8", '{"4g.40gb": 1, "2g.20gb": 1}'),
        ("{1g.5gb: 9}", "7 compute slices where 9", '{"1g.5gb": 7}'),
        ("{1g.24gb+me.all: 1, 1g.24gb: 1}", "media engines", '{"1g.24gb+me.all": 1, "1g.24gb-me": 1}'),
    ],
)
def test_a_misfit_names_what_ran_out_and_the_nearest_layout(layout, ran_out, nearest):
    [finding] = judging.findings(entry(layout=layout))
    assert ran_out in finding.message
    assert nearest in finding.help
    assert judging.findings(entry(layout=nearest)) == []


def test_a_profile_of_another_card_gets_this_cards_name():
    [finding] = judging.findings(entry(layout="{3g.20gb: 1}", more='device-filter: "0x233010DE"'))
    assert finding.help.startswith("did you mean `3g.40gb`?")


def test_settings_add_a_gpu_model():
    card = {"name": "x1", "device_ids": ["0x999910DE"], "compute_slices": 8, "memory_slices": 8}
    added = {"gpu_models": [card | {"profiles": [{"name": "1g.50gb", "memory_slices": 1}]}]}
    assert worst(entry(layout="{1g.50gb: 8}")) == "warning"
    assert worst(entry(layout="{1g.50gb: 8}"), **added) == "fine"
    assert worst(entry(layout="{1g.50gb: 9}"), **added) == "error"


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("{devices: [0], mig-enabled: true, mig-devices: {}}", "warning"),
        ("{devices: [0], mig-enabled: true, mig-devices: {1g.5gb: 1}}", "error"),
        ("{devices: [0], mig-enabled: false}", "fine"),
    ],
)
def test_a_catch_all_followed_by_an_exception(second, expected):
    assert worst(entry(enabled="false", layout="") + f"    - {second}\n") == expected


@pytest.mark.parametrize(
    ("strategy", "node", "expected"),
    [
        ("mixed", m.node(mig_config="all-1g.5gb"), []),
        ("mixed", m.node(mig_config="all-1g.12gb"), [("mig-config-unusable", "error")]),
        ("mixed", m.node(mig_config="all-1g.12gb", product="NVIDIA-NEXT"), []),
        ("mixed", m.node(mig_config="mine"), [("mig-config-missing", "error")]),
        ("single", m.node(mig_config="all-balanced"), [("mig-strategy", "error")]),
        ("none", m.node(mig_config="all-1g.5gb"), [("mig-strategy", "warning")]),
    ],
)
def test_the_operators_own_config_names(strategy, node, expected):
    assert judging.verdict(m.policy(strategy), node) == expected


@pytest.mark.parametrize(
    "data",
    [
        {"setup.sh": "cat > config.yaml <<END\n" + m.MIG.replace("v1", "v2") + "END\n"},
        {"values.yaml": m.text({"migManager": {"config": {"data": {"config.yaml": m.MIG}}}})},
        {"config.yaml": "version: 2\n# no mig-configs: here\nsharing: true\nresources: 3\n"},
        {"poolconfig-db.yaml": "size: [1, 2]\n"},
    ],
)
def test_texts_that_only_mention_a_config_are_not_judged(data):
    assert judging.verdict(m.config_map("other", "shop", data)) == []


def test_a_broken_backup_beside_the_config_only_warns():
    both = m.config_map("layouts", "gpu-operator", {"config.yaml": m.MIG, "old.yaml": m.MIG.replace("v1", "v0")})
    assert judging.verdict(both) == [("mig-version", "warning")]


def test_without_a_policy_a_lone_config_map_is_taken_for_the_nodes_but_only_warns():
    assert judging.verdict(m.mig_config_map(), m.node(mig_config="split")) == []
    other_card = m.node(mig_config="split", product="NVIDIA-H100-PCIe")
    assert judging.verdict(m.mig_config_map(), other_card) == [("mig-config-unusable", "warning")]


def test_a_card_without_mig():
    plain = {"product": "Tesla-T4", "mig_capable": "false"}
    assert worst(m.policy(), m.node(mig_config="all-1g.5gb", **plain)) == "warning"
    assert worst(m.policy(mig="layouts"), m.mig_config_map(), m.node(mig_config="split", **plain)) == "error"


def test_a_key_pasted_twice_into_a_config_map_is_reported():
    text = m.text(m.mig_config_map())
    [finding] = judging.findings(text + text[text.index("  config.yaml") :])
    assert (finding.rule, finding.line) == ("config-duplicate-key", 21)


@pytest.mark.parametrize("name", ["all-1g.10g", "all-1g-10gb", "All-3g.40gb", "all-balance", "all_disabled"])
def test_a_typo_of_a_default_config_is_told_without_a_policy_unless_a_config_map_may_have_it(name):
    node = m.node(mig_config=name, product="NVIDIA-NEXT")
    assert judging.verdict(node) == [("mig-config-missing", "warning")]
    assert judging.verdict(m.mig_config_map(), m.mig_config_map(name="more"), node) == []
    assert judge.judge(KubeObject(node), judging.cluster_of([]), Batch()).findings == []


@pytest.mark.parametrize("name", ["all-1g.10gb", "mine", "all-balanced-v2", "all-1g.10gb-lab", "1g.10gb", "all-3g-2g"])
def test_without_a_policy_any_other_name_may_be_the_owners(name):
    assert judging.verdict(m.node(mig_config=name, product="NVIDIA-NEXT")) == []
