"""Verdicts that follow what the operator, mig-parted and the device plugin do when they run."""

import itertools

import pytest

from tests.support.mig import entry
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import verdict, worst
from tools.harness.manifests import GPU, SHARING
from webhook.hardware.nvidia.mig import geometry, profiles

UUID = "8dcd427f-483b-4b48-d7e5-75fb19a52b76"
SHARED = {"sharing": "sharing", "default": "any"}
MPS = m.sharing_config_map(SHARING.replace("timeSlicing", "mps"))


def fewest_instances(sizes, capacity):
    """mig-parted's way: fill the current GPU instance until the next does not fit, in the best order."""

    def used(order):
        count, free = 0, 0
        for size in order:
            count, free = (count, free - size) if size <= free else (count + 1, capacity - size)
        return count

    return min(map(used, set(itertools.permutations(sizes))))


@pytest.mark.parametrize(("slices", "sizes"), [(3, (1, 2, 3)), (4, (1, 2, 4)), (7, (1, 2, 3, 4))])
def test_compute_instances_are_packed_as_tightly_as_mig_parted_does(slices, sizes):
    for number in range(1, 7):
        for chosen in itertools.combinations_with_replacement(sizes, number):
            layout = tuple((profiles.Profile(size, slices, 20, ""), chosen.count(size)) for size in set(chosen))
            ours, best = geometry.instances(layout).total(), fewest_instances(chosen, slices)
            assert ours == best or (slices == 7 and min(ours, best) > 1), chosen  # no card holds two 7g


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("all-disable", "all-disabled"),
        ("all-1g.5g", "all-1g.5gb"),
        ("all-1g.5GB", "all-1g.5gb"),
        ("all-1c.3g.20gb", "all-3g.20gb"),
        ("all-1g.5gb_me", "all-1g.5gb.me"),
        ("1g.5gb", "all-1g.5gb"),
    ],
)
def test_the_operators_names_are_exact(name, meant):
    [finding] = judging.findings(m.policy(), m.node(mig_config=name))
    assert (finding.rule, finding.severity) == ("mig-config-missing", "error") and f"`{meant}`?" in finding.help
    assert verdict(m.policy(), m.node(mig_config=meant)) == []


@pytest.mark.parametrize("name", ["all-1g.24gb-me", "all-1g.24gb.me.all", "all-2g.48gb.gfx", "all-enabled"])
def test_the_operators_rarer_names_are_known(name):
    assert verdict(m.policy(), m.node(mig_config=name, product=None)) == []


def test_all_balanced_on_a_model_that_lists_only_some_profiles():
    some = [{"name": "1g.50gb", "memory_slices": 1}, {"name": "7g.400gb", "memory_slices": 8}]
    model = {"name": "x100", "products": ["NVIDIA-X100"], "compute_slices": 7, "memory_slices": 8, "profiles": some}
    assert verdict(m.policy(), m.node(product="NVIDIA-X100", mig_config="all-balanced"), gpu_models=[model]) == []


def selecting(config, strategy, **node):
    whole = "  all-disabled: [{devices: all, mig-enabled: false}]\n"
    return verdict(m.policy(strategy, "layouts"), m.mig_config_map(config + whole), m.node(mig_config="a", **node))


def test_under_single_a_gpu_that_is_left_out_stops_the_plugin():
    assert selecting(entry("[0]"), "single") == [("mig-strategy", "error")]
    assert selecting(entry("[0]"), "single", count=1) == []
    assert selecting(entry("[0]"), "mixed") == [("mig-gpu-not-covered", "warning")]
    # It was `mixed` until now, so the other GPU may have MIG on already.
    assert selecting(entry("[0]"), "single", mig_strategy="mixed") == [("mig-gpu-not-covered", "warning")]


@pytest.mark.parametrize(("second", "severity"), [("1g.6gb", "warning"), ("1g.5gb", "error")])
def test_a_config_may_be_for_a_model_that_the_labels_do_not_show(second, severity):
    config = entry("[0]") + f"    - {{devices: [1], mig-enabled: true, mig-devices: {{{second}: 1}}}}\n"
    assert selecting(config, "mixed", product="NVIDIA-A30", count=1) == [("mig-config-unusable", severity)]


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (m.node(mig_config="split"), [("sharing-mps-with-mig", "error")]),
        (m.node(mig_config="whole"), []),
        (m.node(mig_config="whole", product=f"{m.A100}-MIG-1g.5gb"), []),
    ],
)
def test_mps_is_judged_by_the_layout_that_the_node_will_have(node, expected):
    config = m.MIG[: m.MIG.index("  split")] + entry().partition("configs:\n")[2].replace("  a:", "  split:")
    layouts = m.mig_config_map(config + "  whole: [{devices: all, mig-enabled: false}]\n")
    assert verdict(m.policy("single", "layouts", **SHARED), layouts, MPS, node) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"cdi": {"enabled": False, "nriPluginEnabled": True}}, "error"),
        ({"cdi": {"nriPluginEnabled": True}, "toolkit": {"enabled": False}}, "error"),
        ({"cdi": {"nriPluginEnabled": True}}, "fine"),
        ({"cdi": {"enabled": False}, "toolkit": {"enabled": False}}, "fine"),
    ],
)
def test_nri_needs_cdi_and_the_toolkit(spec, expected):
    assert worst(m.policy(**spec)) == expected


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        *(
            (f"flags: {{gfd: {{sleepInterval: {each}}}}}", "fine")
            for each in ("60", "infinite", "1h30m", "1.5s", "'0'")
        ),
        *((f"flags: {{gfd: {{sleepInterval: {each}}}}}", "error") for each in ("5min", "'60'", "1d", "true", "''")),
        ("flags: {nvidiaDriverRoot: '0', plugin: {cdiAnnotationPrefix: }}", "fine"),
        ("flags: {gfd: {outputFile: no}}", "error"),
        ("flags: {migStrategy: 1}", "error"),
        ("resources: {gpus: [{pattern: '*', name: gpu}]}", "warning"),
        ("resources: {MIG: [{pattern: 1, name: gpu}]}", "error"),
        ("resources: {gpus: [{pattern: '*', name: A100}]}", "error"),
        ("resources: {gpus: {pattern: '*', name: gpu}}", "error"),
        ("flags: {gdsEnabled: true, GdsEnabled: false}", "warning"),
        ("flags: {GdsEnabled: 3, gdsEnabled: true}", "error"),
        (f"        devices: [GPU-{UUID}, MIG-{UUID}, MIG-GPU-{UUID}/1/0, '0:1', 0x1F, ~]", "warning"),
        (f"        devices: [MIG-{UUID[:-1]}]", "error"),
        ('flags: {mpsRoot: "\\/run"}', "error"),
        ('flags: {mpsRoot: \'\\/run\', nvidiaDevRoot: "\\\\/dev"} # "\\/"', "fine"),
    ],
)
def test_the_plugin_parses_even_what_it_ignores(more, expected):
    assert worst(m.sharing_config_map(f"{SHARING}{more}\n")) == expected


@pytest.mark.parametrize(
    ("flags", "env", "expected"),
    [
        ("{failOnInitError: false}", {}, [("sharing-no-effect", "warning")]),
        ("{failOnInitError: no}", {"FAIL_ON_INIT_ERROR": "false"}, []),
        ("{failOnInitError: true, plugin: {deviceListStrategy: envvar, deviceIDStrategy: uuid}}", {}, []),
        ("{plugin: {deviceIDStrategy: UUID}}", {}, [("sharing-no-effect", "warning")]),
        ("{plugin: {sharedDevicesAllocationPolicy: Packed}}", {}, [("sharing-value", "error")]),
        ("{plugin: {sharedDevicesAllocationPolicy: spread}}", {}, [("sharing-value", "warning")]),
        ("{plugin: {deviceIDStrategy: 1}}", {}, [("sharing-wrong-type", "error")]),
    ],
)
def test_the_operators_environment_beats_the_file(flags, env, expected):
    policy = m.policy("single", **SHARED)
    policy["spec"]["devicePlugin"]["env"] = [{"name": name, "value": value} for name, value in env.items()]
    assert verdict(policy, m.sharing_config_map(f"{SHARING}flags: {flags}\n"), m.node()) == expected


def test_an_unreadable_key_is_an_error_only_where_something_selects_it():
    both = m.config_map("sharing", "gpu-operator", {"any": SHARING, "note": "ask the platform team"})
    assert worst(m.policy(**SHARED), both) == "warning"
    assert worst(m.policy(sharing="sharing", default="note"), both) == "error"
    assert verdict(m.policy(**SHARED), both, m.node(device_plugin_config="note")) == [("sharing-wrong-type", "error")]


def test_a_missing_config_map_is_reported_only_beside_another_of_its_sort():
    policy = m.policy(mig="absent")
    assert verdict(policy, m.sharing_config_map()) == []
    assert verdict(policy, m.mig_config_map()) == [("policy-configmap-missing", "error")]


@pytest.mark.parametrize("namespace", ["gpu-operator", "accelerators"])
def test_a_namesake_in_another_namespace_silences_nothing(namespace):
    broken = m.mig_config_map(m.MIG.replace("v1", "v2"), namespace=namespace)
    namesake = m.config_map("layouts", "shop", {"page.html": "<p>"})
    found = judging.outcome(namesake, m.node(mig_config="split"), background=[m.policy(mig="layouts"), broken]).findings
    assert [(each.rule, each.severity) for each in found] == [("mig-config-unusable", "error")]


@pytest.mark.parametrize(("order", "total"), [((0, 1), 3), ((1, 0), 2)])
def test_an_init_container_runs_beside_the_sidecars_before_it(order, total):
    both = [m.container({GPU: 1}, "side", restartPolicy="Always"), m.container({GPU: 2}, "init")]
    pod = m.pod(m.container(), initContainers=[both[index] for index in order])
    assert f"asks for {total} of" in str(judging.findings(m.node(offers={GPU: 1}), pod))


@pytest.mark.parametrize(("dash", "name"), [("\u2013", "en dash"), ("\u2014", "em dash"), ("\u2022", "bullet")])
@pytest.mark.parametrize("marker", ["- devices: [0]", "- devices: [1]", "- name: nvidia"])
def test_a_pasted_dash_is_named_on_its_own_line(dash, name, marker):
    clean = m.text(m.mig_config_map(), m.sharing_config_map())
    text = clean.replace(marker, dash + marker[1:])
    [finding] = judging.findings(text)
    assert name in finding.message and dash in text.splitlines()[finding.line - 1] and not finding.fixable
    assert verdict(clean.replace(marker, f"# {dash} a remark\n{' ' * (8 + 2 * ('name' in marker))}{marker}")) == []


def test_a_pasted_dash_in_a_pod_is_named():
    for pod in (m.gpu_pod(), m.gpu_pod(own={"args": ["serve"]})):
        before, _, after = m.text(pod).rpartition("- ")
        assert "plain hyphen" in judging.findings(f"{before}\u2013 {after}")[0].help


def test_a_folded_block_is_named_only_where_folding_breaks_the_config():
    for config_map in (m.mig_config_map(), m.sharing_config_map()):
        [finding] = judging.findings(m.text(config_map).replace(": |", ": >"))
        assert (finding.rule, finding.line, finding.help) == ("configmap-shape", 7, "write `|` in place of `>`")
    flow = m.mig_config_map("{version: v1,\nmig-configs: {a: [{devices: all, mig-enabled: false}]}}\n")
    assert verdict(m.text(flow, m.pool_config_map()).replace(": |", ": >")) == []
    [stored] = judging.findings(m.mig_config_map(m.MIG.replace("v1\n", "v1 ")))
    assert "`|`, not `>`" in stored.help


def test_two_exclusive_pools_only_warn_as_cpu_pooler_admits_them():
    assert worst(m.pinned_pod({m.EXCLUSIVE: 1, f"{m.EXCLUSIVE}-2": 1})) == "warning"
    assert worst(m.pinned_pod({m.SHARED: 1, f"{m.SHARED}-2": 1})) == "error"
