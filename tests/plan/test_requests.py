"""`check` judges requests by what the configs will make."""

from tests.support.plans import BIG, SMALL, relabelled
from tools.harness import judging
from tools.harness import manifests as m

NOW = [m.policy(), m.node(offers={BIG: "4"}, mig_config="all-3g.20gb")]
MOVED = relabelled(mig_config="all-1g.5gb")


def said(resource, *given, amount=1, background=()):
    found = judging.findings(*given, m.gpu_pod({resource: amount}), background=background)
    return [f"{each.message}; {each.help}" for each in found]


def test_a_workload_that_moves_with_the_layout_is_fine_and_one_that_stays_is_told():
    assert said(SMALL, MOVED, background=NOW) == said(BIG, background=NOW) == []
    [warning] = said(BIG, MOVED, background=NOW)
    assert "once its configs take effect" in warning and SMALL in warning
    assert "more than 14" in said(SMALL, MOVED, amount=15, background=NOW)[0]


def test_nodes_without_a_status_are_judged_by_their_labels_for_gpus_only():
    site = [m.policy(), m.node(mig_config="all-3g.20gb")]
    assert said(BIG, *site) == [] and "no known node offers" in said(SMALL, *site)[0]
    assert said(SMALL, *site, m.node("n2", product="NVIDIA-Z900", mig_config="all-1g.5gb")) == []
    assert judging.verdict(*site, m.pinned_pod()) == []


def test_with_no_node_a_request_is_judged_by_all_the_configs():
    site = [m.policy(mig="layouts"), m.mig_config_map()]
    assert said(BIG, *site) == said(f"{BIG}.shared", *site) == []
    assert "no MIG config makes" in said("nvidia.com/mig-2g.10gb", *site)[0]
    open_ended = m.mig_config_map(m.MIG + "  free: [{devices: all, mig-enabled: true, mig-devices: {}}]\n")
    assert said("nvidia.com/mig-2g.10gb", site[0], open_ended) == said("nvidia.com/mig-2g.10gb", site[1]) == []


def test_what_another_program_offers_still_counts():
    partitioner = [m.policy(), m.node(offers={SMALL: "3"}, mig_config="all-enabled")]
    own_plugin = [
        m.policy(devicePlugin={"enabled": False}),
        m.node(offers={f"{m.GPU}.shared": "8"}, mig_config="all-disabled"),
    ]
    more_replicas = [m.policy(), m.node(offers={m.GPU: "20"}, mig_config="all-disabled")]
    assert (
        said(SMALL, *partitioner) == said(f"{m.GPU}.shared", *own_plugin) == said(m.GPU, *more_replicas, amount=9) == []
    )


def test_a_suggestion_prefers_what_the_cluster_has():
    [warning] = said("nvidia.com/mig-1g.11gb", m.node(offers={"nvidia.com/mig-1g.20gb": "4"}))
    assert warning.endswith("did you mean `nvidia.com/mig-1g.20gb`?")
    assert said("nvidia.com/mig-1g.11gb", m.node(offers={"nvidia.com/mig-1g.10gb": "7"}))[0].endswith("1g.10gb`?")
