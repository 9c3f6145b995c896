"""`hwadmit check`, as whole processes."""

import compileall
import statistics
import subprocess
import sys
import time

from tools.bench import load
from tools.harness import manifests as m
from tools.harness.oversized import PAST_A_LIMIT
from tools.harness.programs import HWADMIT, ROOT

IMPORTS_ONLY = (
    "import typer, yaml, pydantic_settings\nclass Settings(pydantic_settings.BaseSettings):\n    name: str = ''"
)
LOADS_ONLY = """
import pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
"""
TIMED_CHECK = """
import sys, time
from webhook.cli.main import app
began = time.perf_counter()
app(["check", sys.argv[1]], standalone_mode=False)
print(time.perf_counter() - began)
"""


def seconds(*command):
    began = time.perf_counter()
    result = subprocess.run(command, capture_output=True)
    assert result.returncode in (0, 1) and not result.stderr, result.stderr
    return time.perf_counter() - began


def compare(ours, other, rounds):
    pairs = [(seconds(*ours), seconds(*other)) for _ in range(rounds)]
    return f"{statistics.median(a / b for a, b in pairs):.2f} ({statistics.median(a for a, _ in pairs):.2f} s)"


def compile_package():
    compileall.compile_dir(ROOT / "webhook", quiet=1)  # as pip leaves it, and the libraries


def start_up(_folder):
    compile_package()
    check = [HWADMIT, "check", ROOT / "manifests/examples/bad/mig-indent.yaml"]
    yield (
        "`check` of one file with a slip, against importing the libraries",
        compare(check, [sys.executable, "-c", IMPORTS_ONLY], 15),
    )


def write_manifests(folder, count):
    """Four in ten are hardware pods or configs."""
    web = m.pod(
        m.container(
            {"cpu": "1", "memory": "1Gi"},
            env=[{"name": f"V{n}", "value": "x"} for n in range(5)],
            ports=[{"containerPort": 80}],
        )
    )
    service = m.thing("Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]})
    ordinary = [
        m.workload("Deployment", web),
        m.workload("CronJob", web),
        m.workload("StatefulSet", web),
        service,
        service,
        m.config_map("web", "shop", {"app.ini": "a = b\n" * 20}),
    ]
    hardware = [
        m.workload("Deployment", load.GPU_POD),
        m.workload("Job", load.GPU_POD),
        load.THREE_POOLS,
        m.mig_config_map(),
    ]
    kinds = ordinary + hardware
    folder.mkdir()
    for number in range(count):
        raw = kinds[number % len(kinds)]
        (folder / f"{number}.yaml").write_text(m.text(raw | {"metadata": raw["metadata"] | {"name": f"n{number}"}}))
    return folder


def many_manifests(folder):
    files = write_manifests(folder / "many", 10_000)
    yield (
        "`check` of 10,000 mixed manifests, against libyaml loading them",
        compare([HWADMIT, "check", files], [sys.executable, "-c", LOADS_ONLY, files], 3),
    )


def unrelated_repository(folder):
    """One file in fifty is about hardware. One in ten is a kustomization."""
    web = m.pod(m.container({"cpu": "1"}, env=[{"name": f"V{n}", "value": "x"} for n in range(12)]))
    service = m.thing("Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]})
    alerts = [{"alert": f"Down{n}", "expr": "up == 0", "for": "5m", "labels": {"severity": "page"}} for n in range(8)]
    verbs = [{"apiGroups": [""], "resources": ["pods", "services"], "verbs": ["get", "list"]} for _ in range(4)]
    ordinary = [
        *(m.workload(kind, web) for kind in ("Deployment", "StatefulSet", "DaemonSet", "Job")),
        *(service, service),
        m.config_map("web", "shop", {"app.ini": "a = b\n" * 20}),
        m.thing("PrometheusRule", "web", "monitoring.coreos.com/v1", spec={"groups": [{"name": "a", "rules": alerts}]}),
        m.thing("Role", "web", "rbac.authorization.k8s.io/v1", rules=verbs),
    ]
    for number in range(1000):
        app = folder / f"app{number}"
        app.mkdir()
        objects = ordinary if number % 5 else [m.workload("Deployment", load.GPU_POD), *ordinary[1:]]
        for index, raw in enumerate(objects):
            (app / f"{index}.yaml").write_text(m.text(raw))
        (app / "kustomization.yaml").write_text(m.text({"resources": [f"{n}.yaml" for n in range(len(objects))]}))
    yield (
        "`check --no-render` of 10,000 mostly unrelated files, against libyaml loading them",
        compare([HWADMIT, "check", "--no-render", folder], [sys.executable, "-c", LOADS_ONLY, folder], 5),
    )


def scaling(folder):
    def written(text, name):
        (folder / name).write_text(text)
        return folder / name

    def containers(count):
        return m.text(
            m.pod(*(m.container({m.EXCLUSIVE: 1, m.GPU: n % 2}, f"c{n}", command=["/app"]) for n in range(count)))
        )

    def nodes(count):
        fleet = (m.node(f"n{n}", {m.GPU: "2"}, mig_config="split") for n in range(count))
        return m.text(m.policy(mig="layouts"), m.mig_config_map(), *fleet, *[m.gpu_pod()] * (count // 10))

    inputs = {
        "files": lambda n: write_manifests(folder / f"files{n}", n),
        "containers": lambda n: written(containers(n), f"containers{n}.yaml"),
        "configs": lambda n: written(load.big_config(n), f"configs{n}.yaml"),
        "nodes": lambda n: written(nodes(n), f"nodes{n}.yaml"),
    }

    def judging_seconds(path):
        runs = (subprocess.check_output([sys.executable, "-c", TIMED_CHECK, path], text=True) for _ in range(3))
        return min(float(output.split()[-1]) for output in runs)

    for name, make in inputs.items():
        yield (
            f"10,000 {name} against 1,000, without start-up",
            f"{judging_seconds(make(10_000)) / judging_seconds(make(1000)):.1f}",
        )


def plans(folder):
    def command(count):
        holder = m.gpu_pod({"nvidia.com/mig-3g.20gb": 1})
        offers = {"nvidia.com/mig-3g.20gb": "4"}
        present = [
            m.policy(),
            *(m.node(f"n{n}", offers, {"host": f"n{n}"}, mig_config="all-3g.20gb") for n in range(count)),
        ]
        for n in range(4 * count):
            present.append(
                holder | {"metadata": {"name": f"p{n}"}, "spec": holder["spec"] | {"nodeName": f"n{n // 4}"}}
            )
        for n in range(count // 5):
            pod = m.gpu_pod({"nvidia.com/mig-3g.20gb": 1}, name=f"w{n}", nodeSelector={"host": f"n{n}"})
            present.append(m.workload("Deployment", pod))
        (folder / f"now{count}.yaml").write_text(m.text(*present))
        (folder / f"new{count}.yaml").write_text(
            m.text(*(m.node(f"n{n}", mig_config="all-1g.5gb") for n in range(count)))
        )
        return HWADMIT, "plan", "--context", folder / f"now{count}.yaml", folder / f"new{count}.yaml"

    yield (
        "`plan` of 5,000 Nodes with 20,000 pods, against a tenth of that, whole process",
        compare(command(5000), command(500), 3),
    )


def limits(folder):
    durations = {}
    for name, (make, _) in PAST_A_LIMIT.items():
        (folder / "input.yaml").write_text(make())
        durations[name] = seconds(HWADMIT, "check", folder / "input.yaml")
    slowest = sorted(durations, key=durations.get, reverse=True)[:2]
    yield (
        "The slowest refusals past a limit, whole process",
        ", ".join(f"{name} {durations[name]:.2f} s" for name in slowest),
    )
