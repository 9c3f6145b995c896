import json
import re
import subprocess
from contextlib import closing

import pytest
import yaml

from tests.support import quickstart
from tools import generate, rule_reference
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.apiserver import LOOPBACK, ApiServer
from tools.harness.command import hwadmit
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import ROOT, program
from webhook import __version__
from webhook.engine import sources
from webhook.engine.registry import RULES
from webhook.engine.settings import Settings

EVERYTHING = {
    "dryRun": {"enabled": True},
    "networkPolicy": {"enabled": True, "webhookFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
    "monitoring": {"serviceMonitor": True, "alerts": True, "dashboard": True},
    "clientCertificate": {"caConfigMap": "callers"},
    "rbac": {"operatorNamespaces": ["gpu-operator"]},
    "webhook": {"namespaceExpressions": [{"key": "trial", "operator": "Exists"}]},
    "recoveryPolicy": "always",
    "gpuPolicy": "always",
    "tolerations": [{"operator": "Exists"}],
    "settings": {
        "mode": False,
        "exempt_namespaces": ["legacy"],
        "recovery": {"enabled": True},
        "certificates": {"extra_names": ["ci.example.com", "192.0.2.7"]},
    },
}
CERT_MANAGER = yaml.safe_load((ROOT / "certs/cert-manager.yaml").read_text())
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def settings_of(documents):
    [config] = (each for each in documents if each["kind"] == "ConfigMap" and "settings.yaml" in each["data"])
    return Settings.model_validate(yaml.safe_load(config["data"]["settings.yaml"]))


@pytest.mark.process
@pytest.mark.parametrize("name", generate.FILES)
def test_generated_files_have_not_drifted(name):
    assert (ROOT / name).read_text() == generate.FILES[name](name), "run scripts/generate"


def test_the_charts_defaults_are_the_codes(api):
    documents = install.rendered(api)
    chart = settings_of(documents).model_dump(exclude={"server": True, "certificates": {"managed"}})
    assert chart == Settings().model_dump(exclude={"server": True, "certificates": {"managed"}})
    assert yaml.safe_load((generate.CHART / "Chart.yaml").read_text())["appVersion"] == __version__
    assert "caBundle" not in str(documents)


@pytest.mark.parametrize(
    ("injected", "expected"),
    [
        ({}, "big:7"),
        (None, "big:7"),  # as `--reuse-values` of an older release leaves it
        ({"repository": "small"}, "small:7"),
        ({"repository": "small", "tag": "8"}, "small:8"),
    ],
)
def test_the_injected_image_is_the_servers_unless_it_is_set(api, injected, expected):
    documents = install.rendered(api, {"image": {"repository": "big", "tag": "7"}, "injectedImage": injected})
    [deployment] = (each for each in documents if each["kind"] == "Deployment")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "big:7"
    assert settings_of(documents).image == expected


@pytest.mark.parametrize("values", [EVERYTHING, EVERYTHING | CERT_MANAGER])
def test_every_option_renders_to_what_the_api_server_and_hwadmit_accept(api, values):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        api.define("monitoring.coreos.com", kind, f"{kind.lower()}s")
    for kind in ("Issuer", "Certificate"):
        api.define("cert-manager.io", kind, f"{kind.lower()}s")
    api.namespace("hwadmit", "restricted")
    api.namespace("gpu-operator")
    documents = install.rendered(api, values)
    assert api.apply(documents, "--dry-run=server").stderr == ""
    [deployment] = (each for each in documents if each["kind"] == "Deployment")
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "hwadmit"}}
    assert install.dry_run(
        api, pod | {"spec": deployment["spec"]["template"]["spec"] | {"serviceAccountName": ""}}
    ).is_success
    settings = settings_of(documents)
    assert settings.mode == "off" and settings.server.client_ca_file and settings.server.dry_run_port
    assert settings.certificates.managed == ("certManager" not in values) != bool(settings.server.tls_cert_file)
    assert "configmaps" not in str([each for each in documents if each["kind"] == "ClusterRole"])


@pytest.mark.process
def test_the_replicas_priority_is_admitted_where_it_takes_a_quota_as_on_gke(tmp_path):
    critical = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}
    limited = {"limitedResources": [{"resource": "pods", "matchScopes": [critical]}]}
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    plugin = {"name": "ResourceQuota", "configuration": version | {"kind": "ResourceQuotaConfiguration"} | limited}
    (tmp_path / "admission.yaml").write_text(
        yaml.safe_dump(version | {"kind": "AdmissionConfiguration", "plugins": [plugin]})
    )
    with closing(ApiServer(tmp_path, flags=[*LOOPBACK, "--admission-control-config-file=admission.yaml"])) as api:
        by_kind = {each["kind"]: each for each in install.rendered(api)}
        spec = by_kind["Deployment"]["spec"]["template"]["spec"] | {"serviceAccountName": ""}
        pod, quota = m.thing("Pod", "p", namespace=api.namespace("hwadmit"), spec=spec), by_kind["ResourceQuota"]
        assert "insufficient quota" in install.dry_run(api, pod).text
        status = {"hard": quota["spec"]["hard"], "used": {"pods": "0"}}
        api.create("/api/v1/namespaces/hwadmit/resourcequotas", quota | {"status": status})
        eventually(lambda: install.dry_run(api, pod).is_success)
        assert install.dry_run(api, pod).json()["spec"]["priority"] > 1_000_000_000  # the most that a user's class has


@pytest.mark.process
@pytest.mark.parametrize(
    "value", ["replica=3", "webhook.podFailurePolicy=Maybe", "settings.gpu.tolerate=true", "settings.rules.nope=off"]
)
def test_the_schema_refuses_unknown_values(value):
    result = subprocess.run(
        [program("helm"), "template", generate.CHART, "--set", value], capture_output=True, text=True
    )
    assert result.returncode == 1 and "schema" in result.stderr


@pytest.mark.process
@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (["--kube-version=1.34.3"], "v1beta1"),
        (["--kube-version=1.36.0"], "v1"),
        (["--kube-version=v1.37.1-gke.100"], "v1"),
        (
            ["--kube-version=1.36.0", "--api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy"],
            "v1beta1",
        ),
    ],
)
def test_the_policies_have_the_version_that_the_cluster_serves(cluster, expected):
    command = [program("helm"), "template", generate.CHART, "--set=gpuPolicy=always", *cluster]
    policies = [each for each in m.parse(subprocess.check_output(command)) if "AdmissionPolicy" in each["kind"]]
    assert {each["apiVersion"] for each in policies} == {f"admissionregistration.k8s.io/{expected}"}


@pytest.mark.process
def test_prometheus_loads_the_alerts_and_the_dashboards_queries_and_their_metrics_exist(api, tmp_path):
    documents = install.rendered(api, {"monitoring": {"dashboard": True}})
    [dashboard] = (
        each["data"]["hwadmit.json"] for each in documents if each["metadata"]["name"] == "hwadmit-dashboard"
    )
    queries = [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]
    rules = yaml.safe_load((generate.CHART / "alerts.yaml").read_text())
    recorded = [{"record": "panel", "expr": query.replace("$__rate_interval", "5m")} for query in queries]
    rules["groups"].append({"name": "dashboard", "rules": recorded})
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"]}))
    prometheus = Daemon([program("prometheus"), "--web.listen-address=127.0.0.1:0"], tmp_path / "log", cwd=tmp_path)
    try:
        eventually(lambda: "Server is ready" in prometheus.log.read_text())  # on a bad rule it exits instead
    finally:
        prometheus.kill()
    ours = {row[0].strip("`") for row in generate.metric_rows()}
    in_alerts, in_dashboard = (
        {name.removesuffix("_bucket") for name in re.findall(r"hwadmit_\w+", text)}
        for text in (str(rules["groups"][0]), dashboard)
    )
    assert in_alerts and in_alerts <= ours == in_dashboard


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_settings_named_in_the_docs_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"(?s)```.*?```", "", text)):
        assert (page.parent / link).exists(), link
    known = [row[0].strip("`") for row in generate.setting_rows()]
    for name in re.findall(r"(?:`|settings\.)((?:gpu|cpu|recovery|server|certificates)\.[a-z_.]++)(?!/)", text):
        assert any(each.startswith(name) for each in known), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_headings_that_links_name_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text())
        assert anchor in map(rule_reference.anchor, headings), f"{target}#{anchor}"


@pytest.mark.process
def test_the_quick_start_prints_what_it_shows():
    """tests/e2e follows its last step."""
    assert len(quickstart.WITHOUT_A_CLUSTER) == 5
    for command, shown in quickstart.WITHOUT_A_CLUSTER:
        quickstart.follow(command, shown)
    with pytest.raises(AssertionError):
        quickstart.follow("hwadmit check mig.yaml", "...\nno findings\n")


def test_every_rule_has_one_source_and_explain_shows_it():
    assert set(sources.by_rule()) == set(RULES)
    assert "\nSource: https://github.com/NVIDIA/mig-parted/blob/" in hwadmit("explain", "mig-version").stdout
