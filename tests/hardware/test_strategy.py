"""A node is judged by the MIG strategy that its device plugin really runs."""

import pytest

from tests.support import plans
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import verdict
from webhook.hardware.nvidia.gpu_labels import gpu_labels_of
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing import strategy
from webhook.model.nodes import NodeInfo

CLASH = [("mig-strategy", "error")]
MPS = m.SHARING.replace("timeSlicing", "mps")
CONFIGS = m.config_map(
    "plugin", "gpu-operator", {name: f"version: v1\nflags: {{migStrategy: {name}}}\n" for name in ("single", "mixed")}
)
BY_CONFIG = {"config": {"name": "plugin", "default": "single"}}


def env(name):
    return {"env": [{"name": "MIG_STRATEGY", "value": name}]}


def balanced(**labels):
    """Its several profiles stop a plugin under `single`."""
    return m.node(labels={f"nvidia.com/{name}": value for name, value in labels.items()}, mig_config="all-balanced")


PLUGIN, VMS = "gpu.deploy.device-plugin", {"gpu.workload.config": "vm-vgpu"}
SANDBOXES = {"enabled": True}
CASES = {
    "as written": ([m.policy("single"), balanced()], CLASH),
    "plugin off": ([m.policy("single", devicePlugin={"enabled": False}), balanced()], []),
    "plugin off on the node": ([m.policy("single"), balanced(**{PLUGIN: "false"})], []),
    "plugin on on the node": ([m.policy("single"), balanced(**{PLUGIN: "true"})], CLASH),
    "plugin paused": ([m.policy("single"), balanced(**{PLUGIN: "paused-for-mig-change"})], CLASH),
    "operands off": ([m.policy("single"), balanced(**{"gpu.deploy.operands": "false"})], []),
    "virtual machines": ([m.policy("single", sandboxWorkloads=SANDBOXES), balanced(**VMS)], []),
    "those by default": (
        [m.policy("single", sandboxWorkloads=SANDBOXES | {"defaultWorkload": "vm-vgpu"}), balanced()],
        [],
    ),
    "sandboxes, but not here": ([m.policy("single", sandboxWorkloads=SANDBOXES), balanced()], CLASH),
    "a label that is not read": ([m.policy("single"), balanced(**VMS)], CLASH),
    "variable lifts it": ([m.policy("single", devicePlugin=env("mixed")), balanced()], []),
    "variable causes it": ([m.policy("mixed", devicePlugin=env("single")), balanced()], CLASH),
    "argument": ([m.policy(devicePlugin=env("single") | {"args": ["--mig-strategy", "mixed"]}), balanced()], []),
    "default config": ([m.policy("", devicePlugin=BY_CONFIG), CONFIGS, balanced()], CLASH),
    "selected config": (
        [
            m.policy("", devicePlugin=BY_CONFIG),
            CONFIGS,
            balanced(**{"device-plugin.config": "mixed", "mig.strategy": "single"}),
        ],
        [],
    ),
    "unknown config": (
        [m.policy("", devicePlugin=BY_CONFIG), balanced(**{"mig.strategy": "single"})],
        [("mig-strategy", "warning")],
    ),
    "nothing set": ([m.policy(""), balanced(**{"mig.strategy": "single"})], [("mig-strategy", "warning")]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_mig_label_is_refused_only_where_a_plugin_would_stop(name):
    documents, expected = CASES[name]
    assert verdict(*documents) == expected


@pytest.mark.parametrize(
    ("plugin", "expected"),
    [
        (env("${STRATEGY}"), ("mixed", False)),
        ({"config": {"name": "plugin", "default": "gone"}}, ("mixed", False)),
        ({"config": {"name": "plugin"}}, ("none", True)),
        (BY_CONFIG, ("single", True)),
    ],
    ids=["a placeholder", "a missing key", "no key", "a key"],
)
def test_the_label_of_what_ran_before_counts_only_where_the_settings_do_not_tell(plugin, expected):
    context = judging.cluster_of([m.policy("", devicePlugin=plugin), CONFIGS])
    hardware = gpu_labels_of(NodeInfo.of(m.node(mig_strategy="mixed")))
    assert strategy.of(hardware, policy_of(context), context) == expected


def test_the_finding_is_at_the_field_that_decides():
    [finding] = judging.findings(*CASES["variable causes it"][0])
    assert finding.path == "spec.devicePlugin.env" and "`spec.devicePlugin.env`" in finding.help
    [finding] = judging.findings(*CASES["default config"][0])
    assert finding.object == "Node/n1"


def test_mps_is_refused_under_the_strategy_that_runs():
    def judged(written, variable, node):
        plugin = env(variable) | {"config": {"name": "sharing", "default": "any"}}
        return verdict(node, background=[m.policy(written, devicePlugin=plugin), m.sharing_config_map(MPS)])

    assert judged("single", "mixed", m.node()) == [("sharing-mps-with-mig", "error")]
    assert judged("mixed", "single", m.node()) == []
    assert judged("mixed", "mixed", m.node(labels={f"nvidia.com/{PLUGIN}": "false"})) == []


@pytest.mark.parametrize(
    ("documents", "warned"),
    [
        ([m.policy("single")], True),
        ([m.policy("single", devicePlugin=env("mixed"))], False),
        ([m.policy("single", devicePlugin={"enabled": False})], False),
        ([m.policy("single"), m.node(product=None, labels={f"nvidia.com/{PLUGIN}": "false"})], False),
        ([m.policy("", devicePlugin=BY_CONFIG), CONFIGS], False),
    ],
)
def test_a_mig_resource_is_doubted_only_if_no_node_could_run_mixed(documents, warned):
    assert verdict(*documents, m.gpu_pod({plans.SMALL: 1})) == [("gpu-resource-name", "warning")] * warned


def test_a_plan_foretells_no_offers_for_a_node_without_the_plugin():
    def after(**labels):
        present = [m.policy("single", devicePlugin=env("mixed")), m.node(offers={m.GPU: "2"}, labels=labels)]
        return plans.plan(present, plans.relabelled(mig_config="all-3g.20gb")).as_json([])["nodes"][0]["after"]

    assert after() == {plans.BIG: 4} and after(**{f"nvidia.com/{PLUGIN}": "false"}) is None
