"""Beside LimitRanges, quotas, another webhook and `kubectl debug`, on a real API server."""

import itertools
import json
from fractions import Fraction

import pytest

from tests.support.mutation import variables
from tests.support.other_webhook import other_webhook
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually
from webhook.kube import quantity

VISIBLE = "NVIDIA_VISIBLE_DEVICES"
VALUES = {
    "webhook": {"failurePolicy": "Fail"},
    "settings": {
        "rules": {"gpu-visible-devices": "deny", "cpu-limit-range": "audit", "cpu-no-command": "audit"},
        "exempt_namespaces": [f"without-{number}" for number in range(20)],
    },
}


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    api.apply([m.runtime_class()])
    with install.installed(api, tmp_path_factory.mktemp("hwadmit"), VALUES) as running:
        yield running


RANGES = [
    {"min": {"cpu": "200m", "memory": "64Mi"}},
    {"min": {"cpu": "1"}},
    {"max": {"cpu": "1500m", "memory": "1Gi", "ephemeral-storage": "1Gi"}},
    {"max": {m.GPU: "2"}},
    {"default": {"cpu": "2", "memory": "1Gi"}},
    {"default": {"cpu": "1100m"}, "defaultRequest": {"cpu": "1"}, "maxLimitRequestRatio": {"cpu": "1.1"}},
    {"maxLimitRequestRatio": {"cpu": "4", "memory": "2"}, "min": {"cpu": "50m"}, "max": {"cpu": "4"}},
    {"type": "Pod", "min": {"cpu": "500m"}},
    {"type": "Pod", "max": {"cpu": "2"}},
    {"type": "Pod", "maxLimitRequestRatio": {"cpu": "2"}},
]
SIZES = [
    {},
    {"limits": {"cpu": "1", "memory": "512Mi"}},
    {"limits": {"cpu": "2", "memory": "1Gi"}},
    {"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "500m", "memory": "512Mi"}},
    {"requests": {"cpu": "1"}},
]


@pytest.mark.parametrize("number", range(len(RANGES)))
def test_whatever_a_limit_range_admits_without_us_it_admits_with_us(api, number):
    namespaces = [api.namespace(f"{side}-{number}") for side in ("without", "with")]
    api.apply([m.limit_range(namespace, **RANGES[number]) for namespace in namespaces])
    # A watch keeps its order, so once we act on a later LimitRange we know this one too.
    api.apply([m.limit_range(api.namespace(f"later-{number}"), min={"cpu": "123m"})])
    eventually(lambda: install.dry_run(api, m.pinned_pod(namespace=f"later-{number}")).is_success)
    compared = 0
    for size, device in itertools.product(SIZES, ({m.GPU: 1}, {m.EXCLUSIVE: 2}, {m.SHARED: 100})):
        own = {"command": ["/app"], "resources": size | {"limits": size.get("limits", {}) | device}}
        plain, ours = (install.dry_run(api, m.pod(m.container(**own), namespace=each)) for each in namespaces)
        if not plain.is_success:
            continue
        assert ours.is_success, ours.text
        compared += 1
        if m.GPU in device:
            assert ours.json()["status"]["qosClass"] == plain.json()["status"]["qosClass"]
            [app] = ours.json()["spec"]["containers"]
            for injected in ours.json()["spec"].get("initContainers", []):
                assert_harmless(injected["resources"], app["resources"])
    assert compared >= 3


def assert_harmless(injected, served):
    for side, amounts in injected.items():
        assert all(quantity.parse(each) <= quantity.parse(served[side][name]) for name, each in amounts.items())
    limits, requests = injected.get("limits", {}), injected.get("requests", {})
    assert limits.get(m.GPU, "0") == "0"
    assert limits.get("cpu") != requests.get("cpu") or quantity.parse(limits.get("cpu", "1m")) % Fraction(1)


def test_our_container_stays_below_a_pod_that_is_resized_down(api):
    namespace = api.namespace("resized")
    api.apply([m.gpu_pod({m.GPU: 1, "cpu": "8", "memory": "1Gi"}, namespace=namespace)])
    smaller = {"name": "app", "resources": {"limits": {"cpu": "1"}, "requests": {"cpu": "1"}}}
    patch = json.dumps({"spec": {"containers": [smaller]}})
    api.kubectl("-n", namespace, "patch", "pod", "app", "--subresource=resize", "-p", patch)
    spec = api.get("-n", namespace, "pod", "app")["spec"]
    # A quota counts the larger of the two.
    assert [each["resources"]["requests"]["cpu"] for each in spec["initContainers"] + spec["containers"]] == [
        "100m",
        "1",
    ]


def inject_and_wrap(pod):
    if any(each["name"] == "proxy" for each in pod["spec"]["containers"]):
        return []
    return [
        {"op": "add", "path": "/spec/containers/-", "value": m.container(name="proxy")},
        {"op": "add", "path": "/spec/initContainers/-", "value": m.container(name="fetch")},
        {"op": "add", "path": "/spec/containers/0/command/0", "value": "/secrets/wrap"},
    ]


def test_a_later_webhook_may_add_a_sidecar_and_wrap_the_command(api, tmp_path):
    pod = m.pinned_pod({m.EXCLUSIVE: 1, m.GPU: 1}, labels={"mesh": "on"})
    with other_webhook(api, tmp_path, inject_and_wrap):
        eventually(lambda: "proxy" in install.dry_run(api, pod).text)
        response = install.dry_run(api, pod)
    assert response.is_success and "warning" not in response.headers, response.text
    spec = response.json()["spec"]
    app, proxy = spec["containers"]
    assert app["command"][:2] == ["/secrets/wrap", "/hwadmit/starter"] and app["command"].count("--") == 1
    assert [variables(each).get(VISIBLE) for each in (app, proxy, spec["initContainers"][-1])] == [None, "void", "void"]


def test_kubectl_debug_works_and_its_containers_see_no_gpu(api):
    api.apply([m.pinned_pod({m.EXCLUSIVE: 1, m.GPU: 1}, name="debugged")])
    debug = ["debug", "debugged", "--profile=general"]
    for name in ("first", "second"):
        api.kubectl(*debug, "--image=cuda", f"--container={name}")
    assert [variables(each) for each in api.get("pod", "debugged")["spec"]["ephemeralContainers"]] == [
        {VISIBLE: "void"}
    ] * 2
    assert "gpu-visible-devices" in api.kubectl(*debug, "--image=cuda", f"--env={VISIBLE}=all", check=False).stderr

    api.kubectl(*debug, "--copy-to=shell", "--container=app", "--", "sh")
    assert api.get("pod", "shell")["spec"]["containers"][0]["command"] == ["sh"]
    api.kubectl(*debug, "--copy-to=beside", "--image=cuda")
    assert variables(api.get("pod", "beside")["spec"]["containers"][1]) == {VISIBLE: "void"}


@pytest.mark.parametrize(
    "fields", [{"labels": {"app": "nvidia-dcgm-loadtest"}}, {"nodeSelector": {"nvidia.com/gpu.deploy.client": "true"}}]
)
def test_a_tenants_look_alike_of_an_operand_is_completed_and_judged(api, fields):
    assert install.dry_run(api, m.gpu_pod(**fields)).json()["spec"]["runtimeClassName"] == "nvidia"
    greedy = m.pod(m.container(env=[{"name": VISIBLE, "value": "all"}]), **fields)
    assert install.verdict_of(install.dry_run(api, greedy)) == {("gpu-visible-devices", "error")}


@pytest.mark.parametrize(("keys", "size"), [(1, 1_048_000), (2, 524_000), (64, 16_300), (500, 2090), (500, 999)])
@pytest.mark.parametrize("words", ["sharing replicas", "sharing", "replicas"])
def test_a_full_unrelated_config_map_can_be_updated_when_we_fail_closed(api, keys, size, words):
    # As many of our words as it takes to have every search made, and none found.
    for name, shares in (("even", [size] * keys), ("mixed", [500_000 // keys] * (keys - 1) + [540_000])):
        data = {"config.yaml" if n == keys - 1 else f"k{n}": words.ljust(each, "x") for n, each in enumerate(shares)}
        path = "/api/v1/namespaces/default/configmaps"
        api.http.post(path, json=m.config_map(name, "default", data)).raise_for_status()
        api.patch(f"{path}/{name}", {"metadata": {"labels": {"touched": "yes"}}})
        api.http.delete(f"{path}/{name}")


def test_the_warnings_of_both_hooks_fit_what_the_api_server_passes_on(api):
    containers = [m.container({m.SHARED: 1, "cpu": 1, f"nvidia.com/gpus{n}": 1}, f"c{n}") for n in range(60)]
    warnings = install.dry_run(api, m.pod(*containers)).headers.get_list("warning")
    shown = [each for each in warnings if each.endswith(']"')]
    more = [int(each.split('"and ')[1].split()[0]) for each in warnings if '"and ' in each]
    assert len(more) == 2 and len(shown) + sum(more) == 120


def test_the_audit_log_gets_the_findings_of_both_hooks(api):
    api.apply([m.limit_range(api.namespace("audited"), max={"cpu": "1"})])
    pod = m.pod(m.container({m.EXCLUSIVE: 2}), name="audited", namespace="audited")

    def noted():
        install.dry_run(api, pod)
        return {value for name, value in api.audit_events()[-1]["annotations"].items() if ".hwadmit.io/" in name}

    eventually(lambda: noted() == {"cpu-limit-range", "cpu-limit-range,cpu-no-command"})
