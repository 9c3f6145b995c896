"""`mig design`, from the command line and from files."""

import json
import re

import pytest

from tools.harness import manifests as m
from tools.harness.command import hwadmit

SMALL, HALF = "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"


def design(arguments, *objects):
    source = ["--from", "-"] if objects else []
    return hwadmit("mig", "design", "--gpu", "a100-40gb", *arguments.split(" "), *source, text=m.text(*objects))


def findings(*objects):
    return json.loads(hwadmit("check", "--format=json", "-", text=m.text(*objects)).stdout)["findings"]


def test_a_design_passes_check_on_its_nodes_and_offers_the_demand():
    made = design("--count 2 --nodes 3 1g.5gb=9 3g.20gb=3 mig-1g.5gb.me=1 whole=1").stdout
    assert "on 4 of 6 x a100-40gb" in made
    names = [name for times, name in re.findall(r"# Label (\d+) .*=(.*)", made) for _ in range(int(times))]
    nodes = [m.node(f"n{number}", mig_config=name) for number, name in enumerate(names)]
    assert len(nodes) == 3 and findings(made) == findings(made, m.policy(mig="custom-mig-config"), *nodes) == []
    shown = hwadmit("mig", "show", "-", text=m.text(made, *nodes)).stdout
    totals = " ".join(re.findall(r"node of 2 GPUs\n(.*)", shown))
    offered = [sum(map(int, re.findall(f"{each} x(\\d+)", totals))) for each in (SMALL, HALF, f"{SMALL}.me", m.GPU)]
    assert offered == [9, 3, 1, 3]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("--count 1 1g.5gb=8", 1, "compute slices run out: 8 needed, 7 there"),
        ("--count 2 1g.10gb=5 whole=1", 1, "memory slices run out: 10 needed, 8 there beside 1 whole GPU"),
        ("--count 1 whole=2", 1, "GPUs run out: 2 whole"),
        ("--count 1 1g.5gb+me=2", 1, "media engines run out"),
        ("--count 2 4g.20gb=3", 1, "at most 1 of `4g.20gb`, so it takes 3 GPUs"),
        ("--count 3 4g.20gb=2 7g.40gb=1 2g.10gb=3", 1, "without gaps, so it takes 4 GPUs"),
        ("--count 1 1g.5gb=999999999", 1, "compute slices run out"),
        ("--count 1 1g.5gb=-1", 2, "is not PROFILE=AMOUNT"),
        ("--count 1 1g.5gb=" + "9" * 10, 2, "is not PROFILE=AMOUNT"),
        ("--count 1 \x1b[2J=1", 2, "no profile `\\x1b[2J`; choose from `1g.5gb`"),
        ("--count 1 7g.80gb=1", 2, "no profile `7g.80gb`"),
        ("--count 1 1c.3g.20gb=1", 2, "compute instance"),
        ("--count 1 1g.5gb=0", 2, "nothing is asked for"),
        ("--count 0 whole=1", 2, "--count"),
        ("whole=1", 2, "pass --count"),
        ("--cluster --nodes 2", 2, "takes no --nodes or --from"),
        ("--count 1 whole=1 --kube-context x", 2, "for --cluster"),
        ("--count 1 whole=1 --gpu h100", 2, "`h100-80gb`, `h100-94gb-sxm`, `h100-96gb`, `h100-nvl`"),
        ("--count 1 whole=1 --gpu NVIDIA-GB200", 2, "may be `gb200`, `gb200-189gb`"),
    ],
)
def test_design_says_what_runs_out_or_is_wrong(arguments, code, words):
    result = design(arguments)
    assert (result.returncode, result.stdout) == (code, "") and words in result.stderr


def test_the_demand_of_files_is_each_pods_times_its_replicas():
    def workload(kind, name, limits, **spec):
        return m.workload(kind, m.gpu_pod(limits, name=name), **spec)

    ray = {"workerGroupSpecs": [{"replicas": 2, "template": {"spec": m.gpu_pod({HALF: 1})["spec"]}}]}
    result = design(
        "--count 8 --nodes 2 whole=1",
        workload("Deployment", "web", {SMALL: 1}, replicas=50),
        workload("Deployment", "web", {SMALL: 2}, replicas=3),
        workload("Deployment", "off", {SMALL: 1}, replicas=0),
        workload("CronJob", "nightly", {HALF: 1}, parallelism=5, completions=3),
        workload("Job", "held", {HALF: 1}, suspend=True),
        workload("DaemonSet", "agent", {m.GPU: 1}),
        workload("Job", "foreign", {"nvidia.com/mig-7g.80gb": 1}),
        m.gpu_pod(name="t4", nodeSelector={"nvidia.com/gpu.product": "Tesla-T4"}),
        m.thing("RayCluster", "ray", "ray.io/v1", spec=ray),
        {"resources": {"limits": {m.GPU: 1}}},
    )
    assert "Serves 1g.5gb=6 3g.20gb=5 whole=3 on 7 of 16" in result.stdout
    assert re.findall("left out `(.*?)`", result.stderr) == ["a chart's values", "Job/foreign", "Pod/t4"]


def offered(result):
    """Lists what each node of a design of A100s offers, entry by entry."""
    assert result.returncode == 0, result.stderr
    names = [name for times, name in re.findall(r"# Label (\d+) .*=(.*)", result.stdout) for _ in range(int(times))]
    configs = m.parse(m.parse(result.stdout)[0]["data"]["config.yaml"])[0]["mig-configs"]
    return [[entry.get("mig-devices", "whole") for entry in configs[name]] for name in names]


def deployment(name, limits, replicas=1, **spec):
    return m.workload("Deployment", m.gpu_pod(limits, name=name, **spec), replicas=replicas)


def test_the_devices_of_one_pod_are_on_one_node():
    # Seven to a GPU, the totals would take two nodes.
    result = design("--count 1 --nodes 3", deployment("web", {SMALL: 4}, 3))
    assert offered(result) == [[{"1g.5gb": 4}]] * 3 and "on 3 of 3" in result.stdout
    result = design("--count 2 --nodes 2 3g.20gb=2", deployment("both", {SMALL: 1, m.GPU: 1}, 2))
    assert offered(result) == [[{"1g.5gb": 1, "3g.20gb": 1}, "whole"]] * 2


def test_pods_that_fit_only_in_total_get_no_design():
    result = design("--count 1 --nodes 2", deployment("web", {SMALL: 4}, 3))
    assert (result.returncode, result.stdout) == (1, "") and "each pod of `Deployment/web`" in result.stderr


def test_every_node_has_the_devices_of_a_daemon_set():
    agent = m.workload("DaemonSet", m.gpu_pod({SMALL: 1}))
    assert offered(design("--count 1 --nodes 3 3g.20gb=1", agent)) == [
        [{"1g.5gb": 1, "3g.20gb": 1}],
        *[[{"1g.5gb": 1}]] * 2,
    ]


@pytest.mark.parametrize(
    ("spec", "what"),
    [
        ({"nodeSelector": {"pool": "a"}}, ["choice of nodes"]),
        ({"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]}, ["volumes"]),
        ({"own": {"ports": [{"containerPort": 80, "hostPort": 80}]}}, ["host ports"]),
        ({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}}}, ["pod affinity"]),
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "DoNotSchedule"}]}, ["spread constraints"]),
        ({"nodeSelector": {"nvidia.com/gpu.product": m.A100}, "volumes": [{"name": "a", "emptyDir": {}}]}, []),
    ],
)
def test_it_says_what_it_did_not_read(spec, what):
    result = design("--count 1 --nodes 2", deployment("web", {SMALL: 1}, **spec))
    assert re.findall("did not read the (.*) of `Deployment/web`", result.stderr) == what


@pytest.mark.parametrize(
    ("raw", "code", "words"),
    [
        (m.gpu_pod({m.GPU: 3}), 1, "a pod of `Pod/app`, on one node of 2"),
        (m.gpu_pod({m.GPU: "0.5"}), 2, "cannot tell what `Pod/app` asks for"),
        (m.workload("Deployment", m.gpu_pod(), replicas="many"), 2, "`many` is no count"),
    ],
)
def test_a_workload_that_cannot_be_served_or_counted_stops_the_design(raw, code, words):
    result = design("--count 2 --nodes 4", raw)
    assert result.returncode == code and words in result.stderr
