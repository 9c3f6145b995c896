"""Values, releases, charts and kustomizations in a plan, and who writes what."""

import json

import pytest

from tests.support.plans import BIG, SMALL, outline, path_with_tools, plan, relabelled
from tests.support.sites import site
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.kube.merging import merged
from webhook.lint import files
from webhook.plan import telling
from webhook.sources.documents import Source

WIDER = m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4')
WIDER_OFFERS = {m.GPU: 1, SMALL: 4, BIG: 1}
HELM = {"annotations": {"meta.helm.sh/release-name": "gpus", "meta.helm.sh/release-namespace": "gpu-operator"}}


def values(config=WIDER):
    return {"migManager": {"config": {"create": True, "name": "layouts", "data": {"config.yaml": config}}}}


def release(version="26.3", **more):
    own = values(m.MIG) | {
        "mig": {"strategy": "mixed"},
        "devicePlugin": {"config": {"name": "sharing", "default": "plain"}},
    }
    spec = {"chart": {"spec": {"chart": "gpu-operator", "version": version}}, "values": merged(own, more)}
    return m.thing("HelmRelease", "gpus", "helm.toolkit.fluxcd.io/v2", "gpu-operator", spec=spec)


def owned(metadata):
    return [
        merged(raw, {"metadata": metadata}) if raw["kind"] in ("ClusterPolicy", "ConfigMap") else raw for raw in site()
    ]


def as_the_chart_makes_it():
    defaults = {"migManager": {"enabled": True}, "devicePlugin": {"enabled": True}}
    return [merged(raw, {"spec": defaults}) if raw["kind"] == "ClusterPolicy" else raw for raw in site()]


def test_values_change_only_what_they_say_and_are_left_to_helm():
    result = plan(owned(HELM), values())
    assert result.changes["n1"].will_offer == WIDER_OFFERS and not result.unmodelled
    command = (
        "helm upgrade gpus CHART --namespace gpu-operator --version INSTALLED --no-hooks --reuse-values -f new.yaml"
    )
    assert outline(result)[1] == f"wait while you run: {command}" and "apply" not in str(outline(result))
    assert plan(owned(HELM), values(m.MIG)).steps == []


def test_the_charts_own_defaults_and_labels_are_no_change():
    labelled = owned(HELM | {"labels": {"helm.sh/chart": "gpu-operator"}})
    defaults = {"devicePlugin": {"hostNetwork": False, "mps": {"root": "/run/nvidia/mps"}}}
    result = plan(labelled, values(m.MIG) | defaults)
    assert result.is_safe and result.steps == []
    other = plan(labelled, values(m.MIG) | {"devicePlugin": {"hostNetwork": True}})
    assert [field.path for field in other.unmodelled] == ["spec.devicePlugin.hostNetwork"]


def test_values_that_turn_to_a_gpu_cluster_are_not_called_safe():
    turned = {"gpuCluster": {"deployCR": True}, "clusterPolicy": {"deployCR": False}, "driver": {"enabled": False}}
    result = plan(owned(HELM), turned)
    assert not result.is_safe and [field.path for field in result.unmodelled] == ["gpuCluster.deployCR"]


def test_a_hand_over_waits_only_for_what_the_cluster_can_show():
    def line(present, given):
        return next(line for line in outline(plan(present, given)) if "helm upgrade" in line)

    assert line(owned(HELM), values(m.MIG) | {"cdi": {"enabled": True}}).startswith("leave the rest to Helm")
    spare = {"data": {"spare.yaml": m.MIG}}  # `--reuse-values` will not drop it
    present = [merged(raw, spare) if raw["metadata"]["name"] == "layouts" else raw for raw in owned(HELM)]
    assert line(present, values(m.MIG)).startswith("leave the rest to Helm")
    assert line(present, values()).startswith("wait while you run")


@pytest.mark.parametrize(("then", "changed"), [({}, False), ({"team": "ml"}, True)])
def test_an_object_that_kubectl_has_applied_changes_only_by_what_its_last_manifest_had(then, changed):
    manifest = m.config_map("notes", "ml", {"a": "b"})
    last = merged(manifest, {"metadata": {"annotations": then}})
    annotations = then | {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(last)}
    stored = merged(manifest, {"metadata": {"uid": "u", "resourceVersion": "1", "annotations": annotations}})
    assert bool(plan([*site(), stored], manifest).steps) is changed


def test_with_the_drivers_own_kind_values_change_the_charts_nvidia_driver():
    uses_it = {"spec": {"driver": {"useNvidiaDriverCRD": True}}}
    present = [merged(raw, uses_it) if raw["kind"] == "ClusterPolicy" else raw for raw in owned(HELM)]
    own = m.thing("NVIDIADriver", "default", "nvidia.com/v1alpha1", spec={"image": "driver", "version": "580"})
    charts = merged(own, {"metadata": HELM})

    result = plan([*present, charts], {"driver": {"version": "595"}})
    assert result.changes["n1"].driver.version == "595" and not result.unmodelled
    assert [edit.subject.label for edit in result.steps[1].awaited] == ["NVIDIADriver/default"]
    assert plan([*present, charts], {"driver": {"version": "580", "imagePullPolicy": "IfNotPresent"}}).steps == []
    assert plan([*present, own], {"driver": {"version": "595"}}).is_safe  # the admin made that one
    assert plan(present, {"driver": {"version": "595"}}).unmodelled


def test_check_judges_the_values_own_config_map_and_not_the_clusters():
    def rules(stored, given):
        cluster = judging.cluster_of([m.policy(mig="layouts"), m.mig_config_map(stored), m.node(mig_config="split")])
        outcome = files.check_as_given([Source("values.yaml", m.text(values(given)).encode())], cluster)
        return [finding.rule for finding in outcome.findings]

    renamed = m.MIG.replace("split", "other")
    assert (rules(m.MIG, renamed), rules(renamed, m.MIG)) == (["mig-config-missing"], [])


def test_a_release_is_compared_with_the_one_that_it_replaces():
    def unmodelled(old, new):
        return [field.path for field in plan([*as_the_chart_makes_it(), *old], new).unmodelled]

    assert plan([*as_the_chart_makes_it(), release()], release(**values())).changes["n1"].will_offer == WIDER_OFFERS
    assert unmodelled([release()], release(**values())) == []
    assert unmodelled([release()], release("26.7")) == ["spec.chart.spec.version"]
    assert unmodelled([release(driver={"version": "580"})], release()) == ["spec.values.driver.version"]
    assert unmodelled([], release()) == ["spec"]


def test_what_a_whole_release_leaves_out_goes_back_to_the_charts_default():
    result = plan([*as_the_chart_makes_it(), release()], release(mig=None))
    assert result.changes["n1"].will_offer == {}  # under `single`


@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        (HELM, "helm upgrade gpus CHART"),
        ({"labels": {"helm.toolkit.fluxcd.io/name": "gpus"}} | HELM, "Flux's HelmRelease gpus"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "site"}}, "Flux's Kustomization site"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "gpus:/ConfigMap:a/b"}}, "Argo CD's Application gpus"),
        ({"managedFields": [{"manager": "argocd-controller"}]}, "Argo CD"),
    ],
)
def test_what_another_tool_owns_is_handed_over_with_the_new_objects_beside_it(metadata, words):
    lines = outline(plan(owned(metadata), m.mig_config_map(WIDER), m.config_map("new", "ml", {"a": "b"})))
    assert words in lines[1] and not any(line.startswith("apply") for line in lines)


def test_what_this_account_cannot_read_may_be_anothers():
    new = m.config_map("new", "ml", {"a": "b"})
    assert outline(plan(site(), new)) == ["apply ConfigMap/ml/new"]
    assert "whose owner this account cannot read" in outline(plan(site(), new, unread=["ConfigMap"]))[0]


def test_nodes_that_another_tool_labels_are_all_emptied_first():
    present = site(labels={"kustomize.toolkit.fluxcd.io/name": "site"})
    first, second, third = outline(plan(present, relabelled(mig_config="all-disabled")))
    assert "evict" in first and "Flux" in second and "label" not in third


@pytest.mark.parametrize(
    ("other", "is_blocked"),
    [
        ({"unschedulable": True}, True),
        ({"taints": [{"key": "a", "effect": "NoSchedule"}]}, True),
        ({"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}, False),
        ({}, False),
    ],
)
def test_a_charts_hook_needs_a_node_that_stays_open(other, is_blocked):
    of_a_chart = HELM | {"labels": {"app.kubernetes.io/managed-by": "Helm"}}

    def blocks(given, metadata=of_a_chart, is_live=True):
        present = [*owned(metadata), m.node("cpu", product=None) | {"spec": other}]
        return any("hook" in one.why for one in plan(present, given, is_live=is_live).blockers)

    single = merged(site()[0], {"spec": {"mig": {"strategy": "none"}}})
    assert blocks(single) is is_blocked
    assert not (blocks({"mig": {"strategy": "none"}}) or blocks(single, HELM) or blocks(single, is_live=False))


def test_a_hook_is_no_part_of_the_state():
    hook = merged(m.mig_config_map(WIDER), {"metadata": {"annotations": {"helm.sh/hook": "pre-delete"}}})
    assert plan(site(), hook).steps == []


def planned(folder, texts, *paths, context="now.yaml"):
    for name, text in (texts | {"now.yaml": m.text(*site())}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    result = hwadmit("plan", "--format=json", "--context", context, *paths, cwd=folder, PATH=path_with_tools())
    return json.loads(result.stdout) if result.stdout else result.stderr


GENERATED = {
    "namespace": "gpu-operator",
    "configMapGenerator": [{"name": "layouts", "files": ["config.yaml"], "options": {"disableNameSuffixHash": True}}],
}


@pytest.mark.process
def test_a_kustomization_is_built(tmp_path):
    texts = {"site/kustomization.yaml": m.text(GENERATED), "site/config.yaml": WIDER}
    report = planned(tmp_path, texts, "site")
    assert (
        report["nodes"][0]["after"] == WIDER_OFFERS and "# 2. apply ConfigMap/gpu-operator/layouts" in report["steps"]
    )
    secret = {"secretGenerator": [{"name": "key", "files": ["config.yaml"]}]}  # which our copy builds empty
    report = planned(tmp_path, {"site/kustomization.yaml": m.text(GENERATED | secret)}, "site")
    assert "# 2. wait while you run: kubectl apply -k site" in report["steps"]
    assert "name one of" in planned(tmp_path, {"site/more/kustomization.yaml": "resources: []\n"}, "site")


@pytest.mark.process
def test_a_kustomization_is_read_though_it_names_no_hardware_and_may_be_the_present_state(tmp_path):
    tainted = relabelled() | {"spec": {"taints": [{"key": "a", "effect": "NoExecute"}]}}
    texts = {"site/kustomization.yaml": "resources: [node.yaml]\n", "site/node.yaml": m.text(tainted)}
    assert planned(tmp_path, texts, "site")["unmodelled"] == [{"object": "Node/n1", "path": "spec.taints"}]
    assert planned(tmp_path, {}, "site", context="site")["safe"]


@pytest.mark.process
def test_a_chart_is_rendered_and_left_to_helm(tmp_path):
    template = m.text(m.mig_config_map(WIDER, namespace="NS")).replace("NS", "{{ .Release.Namespace }}")
    texts = {"chart/Chart.yaml": "{apiVersion: v2, name: gpus, version: 1.0.0}\n", "chart/templates/a.yaml": template}
    report = planned(tmp_path, texts, "chart")
    assert report["nodes"][0]["after"] == WIDER_OFFERS
    assert "# 2. wait while you run: helm upgrade RELEASE chart --namespace NAMESPACE --reset-values" in report["steps"]


@pytest.mark.parametrize(
    ("is_saved", "namespaces", "is_safe", "why"),
    [
        (True, [], False, "the files hold none"),
        (True, ["ml"], False, "the files hold only those of `ml`"),
        (True, ["ml", "kube-system"], True, None),
        (False, [], True, "the files hold none"),
    ],
)
def test_a_saved_node_without_all_its_pods_is_not_idle(is_saved, namespaces, is_safe, why):
    node = m.node(offers={m.GPU: "2"}, mig_config="all-disabled", mig_strategy="mixed")
    node["metadata"] |= {"resourceVersion": "7"} if is_saved else {}
    present = [node, *(m.pod(m.container(), namespace=namespace, nodeName="n1") for namespace in namespaces)]
    result = plan(present, relabelled(mig_config="all-1g.5gb"))
    assert (result.is_safe, result.unread.get("pods")) == (is_safe, why)
    assert {"what": "workloads", "why": "the files hold none"} in result.as_json([])["unread"]
    assert telling.text(result, "", []).endswith("workloads not looked at\n") == is_safe
    assert plan(present, relabelled(mig_config="all-1g.5gb"), is_live=True).is_safe
    assert plan(present, relabelled(mig_config="all-disabled")).is_safe
