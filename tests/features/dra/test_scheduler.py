"""Our verdict on generated claims and slices, against the real API server's and kube-scheduler's.

DRA_SEED and DRA_CASES choose other cases, or more; `-s` shows the figures.
"""

import os
import random
from collections import Counter

from tests.support import dra as o
from tests.support.dra import ATTRIBUTE, CAPACITY
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import program

CLASSES = [o.stock_class("gpu"), o.stock_class("mig"), o.device_class("any", f"device.driver == '{o.NVIDIA}'")]
PRODUCTS = ["NVIDIA A100-SXM4-40GB", "NVIDIA H100 80GB HBM3", "Tesla T4"]
WORDS = {
    "text": [f"{ATTRIBUTE}.{name}" for name in ["productName", "architecture", "type"] * 4 + ["profile", "Type"]],
    "version": [f"{ATTRIBUTE}.cudaComputeCapability"],
    "memory": [f"{CAPACITY}.memory"] * 9 + [f"{ATTRIBUTE}.memory", "device.capacity['nvidia.com'].memory"],
    "number": [f"{ATTRIBUTE}.index", f"{ATTRIBUTE}['index']", f"size({ATTRIBUTE}.type)"],
    "word": [repr(each) for each in (*PRODUCTS, "NVIDIA-H100", "Ampere", "Hopper", "ampere", "gpu", "mig", "1g.5gb")],
    "part": ["'A100'", "'NVIDIA'", "'p'", "'(?i)h100'", "'^[A-Z]'", "'g'", "''", "'*100'"],
    "amount": [f"quantity('{each}')" for each in ("40Gi", "40G", "4864Mi", "5Gi", "1e9", "80Gi", "0.5Ti", "40GB")],
    "release": [f"semver({each})" for each in ("'8.0.0'", "'9.0.0'", "'7.5.0'", "'8.0.0-rc.1'", "'8', true", "'7.5'")],
    "name": ["profile", "index", "type", "nothing"],
    "order": [">=", ">", "<", "<=", "==", "!="],
    "equal": ["==", "==", "!="],
    "method": ["isGreaterThan", "isLessThan"],
    "search": ["contains", "startsWith", "endsWith", "matches"],
    "digit": ["0", "1", "3", "8"],
}
CLAUSES = [
    *["{text} {equal} {word}", "{text}.{search}({part})", "{memory}.{method}({amount})"] * 3,
    *["{memory}.compareTo({amount}) {order} 0", "{version}.compareTo({release}) {order} 0"] * 2,
    *(
        "{word} == {text}",
        "{text} in [{word}, {word}]",
        "{text}.lowerAscii().{search}({part})",
        "{text} {order} {word}",
    ),
    *("{memory} {equal} {amount}", "{memory} {order} {amount}", "{memory}.sub({amount}).asInteger() {order} {digit}"),
    *("{version}.{method}({release})", "{version} {order} {release}", "{version}.major() {order} {digit}"),
    *("{version} {order} '8.0.0'", "'8.0.0' {equal} {version}", "{version} {equal} {digit}", "{version} in ['8.0.0']"),
    *("{number} {order} {digit}", "{number} {order} '0'", "{number} {order} 1.5", "{text}", "{text} {equal} {amount}"),
    *(f"has({ATTRIBUTE}.{{name}})", f"'{{name}}' in {ATTRIBUTE}", f"{ATTRIBUTE}.?{{name}}.orValue('') {{equal}} ''"),
    *("'x.example' in device.attributes", "[{part}, {part}].exists(p, {text}.contains(p))", "[{digit}, 2].isSorted()"),
    *(f"cel.bind(g, {ATTRIBUTE}, g.{{name}} {{equal}} {{word}})", "device.driver {equal} 'gpu.nvidia.com'"),
]


class Words(dict):
    def __init__(self, chance):
        self.chance = chance

    def __missing__(self, key):
        return self.chance.choice(WORDS[key])


def expression(chance, depth=0):
    if depth == 2 or chance.random() < 0.6:
        return chance.choice(CLAUSES).format_map(Words(chance))
    shape = chance.choice(["{} && {}", "({} || {})", "({} || {})", "!({})", "({} ? {} : {})"])
    return shape.format(*(expression(chance, depth + 1) for _ in range(3)))


def devices(chance):
    def one(type):
        memory, more = ("4864Mi", {"profile": "1g.5gb"}) if type == "mig" else (chance.choice(["40Gi", "80Gi"]), {})
        product, architecture = chance.choice(PRODUCTS), chance.choice(["Ampere", "Hopper"])
        capability = chance.choice(["7.5.0", "8.0.0", "9.0.0"])
        raw = o.gpu(memory, capability, type=type, productName=product, architecture=architecture, **more)
        raw["attributes"]["index"] = {"int": chance.randrange(2)}
        return raw

    types = ["gpu", "gpu", "mig"]
    return [one(chance.choice(types)) for _ in range(4)]


def case(chance, name):
    of = chance.choice([o.NVIDIA, o.NVIDIA, o.MIG, "any"])
    shape = chance.choice(["all"] * 3 + ["count"] * 4 + ["alternatives", "constraint"])
    some = [expression(chance) for _ in range(chance.choice([1, 1, 1, 2]))]
    if shape == "all":
        claim = o.claim(o.request(*some, of=of, allocationMode="All"), name=name)
    elif shape == "count":
        claim = o.claim(o.request(*some, of=of, count=chance.choice([1, 1, 1, 2, 3])), name=name)
    elif shape == "alternatives":
        claim = o.claim(o.first_available(o.option(*some, of=of), o.option(expression(chance), of=of)), name=name)
    else:
        attribute = chance.choice(["architecture", "productName", "index", "profile", "nothing"])
        requests = o.request(of=of, count=chance.choice([1, 2])), o.request(name="other", of="any")
        claim = o.claim(*requests, name=name, constraints=[{"matchAttribute": f"{o.NVIDIA}/{attribute}"}])
    return claim, o.resource_slice(*devices(chance), node=name)


def submit(api, claim, resource_slice):
    """False if the API server refuses the claim."""
    name = claim["metadata"]["name"]
    if (response := api.http.post(install.collection(claim), json=claim)).status_code == 422:
        return False
    response.raise_for_status()
    node = m.node(name, offers={"pods": "9"}, labels={"case": name}, product=None)
    pod = o.pod(claim=name, name=name, nodeSelector={"case": name}, tolerations=[{"operator": "Exists"}])
    for raw in (node, resource_slice, pod):
        api.http.post(install.collection(raw), json=raw).raise_for_status()
    return True


def outcomes(api):
    """None until the scheduler has tried every pod."""
    found = {}
    for pod in api.http.get("/api/v1/pods").json()["items"]:
        if not (conditions := pod["status"].get("conditions")):
            return None
        reason = conditions[0].get("reason")
        is_settled = reason != "SchedulerError" or "CEL" in conditions[0]["message"]
        if not is_settled:
            return None
        found[pod["metadata"]["name"]] = {None: "allocated", "Unschedulable": "unmet", "SchedulerError": "fails"}[
            reason
        ]
    return found


def ours(*objects):
    rules = {rule for rule, _ in judging.verdict(*objects)}
    worst = {"dra-selector-invalid": "refused", "dra-selector-fails": "fails"}
    return next((word for rule, word in worst.items() if rule in rules), "unmet" if rules else "quiet")


def test_we_report_nothing_where_the_scheduler_succeeds_and_nearly_all_where_it_does_not(api):
    chance = random.Random(int(os.environ.get("DRA_SEED", "1")))
    cases = {f"case-{n}": case(chance, f"case-{n}") for n in range(int(os.environ.get("DRA_CASES", "250")))}
    api.namespace("default")
    api.apply(CLASSES)
    real = {name: "refused" for name, objects in cases.items() if not submit(api, *objects)}
    options = "--secure-port=0 --leader-elect=false --kube-api-qps=1000 --kube-api-burst=1000"
    command = [program("kube-scheduler"), f"--kubeconfig={api.kubeconfig}", *options.split()]
    scheduler = Daemon(command, api.folder / "scheduler.log")
    try:
        real |= eventually(lambda: outcomes(api), 180)
    finally:
        scheduler.kill()

    figures, wrong = Counter(), []
    for name, (claim, resource_slice) in cases.items():
        told = ours(*CLASSES, resource_slice, claim)
        figures[real[name], told] += 1
        is_denied_unseen = "error" in dict(judging.verdict(*CLASSES, claim)).values()
        if real[name] == "allocated" and (told != "quiet" or is_denied_unseen):
            wrong.append((told, claim["spec"]))
        if told == "refused" != real[name]:
            wrong.append((told, claim["spec"]))
    print(sorted(figures.items()))
    assert not wrong, str(wrong)
    totals = Counter(real.values())
    assert min(totals[each] for each in ("allocated", "refused", "fails", "unmet")) > len(cases) / 20
    failures = len(cases) - totals.pop("allocated")
    assert sum(figures[each, "quiet"] for each in totals) < 0.1 * failures
    assert sum(figures[each, each] for each in totals) > 0.8 * failures
