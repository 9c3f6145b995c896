"""The values of NVIDIA's charts. What is expected to stop an install was seen to, with Helm and an API server."""

import pytest
import yaml

from tests.support import charts
from tests.support.repository import Repository
from tools.harness import judging
from tools.harness import manifests as m
from webhook.api.implied import Release
from webhook.features.nvidia.values import dra_driver, key_types, operator, plugin
from webhook.features.nvidia.values.keys import Key
from webhook.features.nvidia.values.reading import paths_in
from webhook.hardware.nvidia.charts import VERSION_LABEL

OPERATOR, PLUGIN, DRA = "gpu-operator", "nvidia-device-plugin", "nvidia-dra-driver-gpu"
NEWEST = {OPERATOR: "v26.7.0", PLUGIN: "0.20.0", DRA: "0.4.1"}
MAP = "{a: 'version: v1'}"
CLUSTER = "gpuCluster: {deployCR: true}, clusterPolicy: {deployCR: false}"
ELSEWHERE = {"valuesFrom": [{"kind": "Secret", "name": "more"}]}
PLANTED = "  # <- values-key-unread\n"


def release(chart, values, version=None, namespace="gpu", **more):
    values = yaml.safe_load(f"{{{values}}}")
    values = {"gpuResourcesEnabledOverride": True} | values if chart == DRA else values
    spec = {"chart": {"spec": {"chart": chart, "version": NEWEST[chart] if version is None else version}}}
    return m.thing("HelmRelease", "a", "helm.toolkit.fluxcd.io/v2", namespace, spec=spec | {"values": values} | more)


def told(*arguments, **named):
    return [
        f"{each.severity} {each.rule.removeprefix('values-')} {each.path.removeprefix('spec.values.')}"
        for each in judging.findings(release(*arguments, **named))
    ]


@pytest.mark.parametrize(
    ("chart", "values", "key", "help"),
    [
        (OPERATOR, "driver: {enable: false}", "driver.enable", "`enabled`"),
        (OPERATOR, "dcgm-exporter: {enabled: false}", "[dcgm-exporter]", "`dcgmExporter`"),
        (OPERATOR, "GFD: {enabled: false}", "GFD", "`gfd`"),
        (OPERATOR, "toolkit: {env: [{name: A, vlaue: b}]}", "toolkit.env[0].vlaue", "`value`"),
        (OPERATOR, "driver: {upgradePolicy: {drain: {enabled: true}}}", "drain.enabled", "`enable`"),
        (OPERATOR, "driver.enabled: false", "[driver.enabled]", "nested"),
        (OPERATOR, "driver: {toolkit: {enabled: false}}", "driver.toolkit", "`toolkit`"),
        (OPERATOR, "devicePlugin: {default: a}", "devicePlugin.default", "`devicePlugin.config.default`"),
        (OPERATOR, "migManager: {strategy: mixed}", "migManager.strategy", "`mig.strategy`"),
        (OPERATOR, "gfd: {tolerations: [{key: a}]}", "gfd.tolerations", "`daemonsets.tolerations`"),
        (OPERATOR, "nfd: {worker: {a: b}}", "nfd.worker", "[node-feature-discovery].worker"),
        (OPERATOR, "gpu-operator: {gfd: {enabled: false}}", "[gpu-operator]", "top"),
        (OPERATOR, "driver: {rdma: {hostNetwork: true}}", "rdma.hostNetwork", "`driver.hostNetwork`"),
        (OPERATOR, "devicePlugin: {name: a}", "devicePlugin.name", "`devicePlugin.config.name`"),
        (PLUGIN, "runtimeClasName: nvidia", "runtimeClasName", "`runtimeClassName`"),
        (PLUGIN, "devicePlugin: {config: {name: a}}", "devicePlugin.config", "`config`"),
        (DRA, "resources: {gpu: {enabled: false}}", "resources.gpu", "`gpus`"),
        (DRA, "kubeletPlugin: {nvidiaDriverRoot: /a}", "kubeletPlugin.nvidiaDriverRoot", "`nvidiaDriverRoot`"),
    ],
)
def test_a_misspelt_or_misplaced_key_warns(chart, values, key, help):
    [finding] = judging.findings(release(chart, values))
    assert (finding.rule, finding.severity) == ("values-unknown-key", "warning")
    assert finding.path.endswith(key) and help in finding.help


@pytest.mark.parametrize(
    ("chart", "version", "values"),
    [
        (OPERATOR, None, "driver: {somethingNew: true}, other: {enable: true}"),
        (OPERATOR, None, "gps: {enabled: true}"),  # short names are all near each other
        (OPERATOR, None, "mig: {env: []}"),  # many sections have it
        (OPERATOR, None, "repository: a"),
        (OPERATOR, None, "gfd: {driver: true}"),  # no section
        (OPERATOR, None, "gfd: {runtimeClass: null}, nodeSelector: {}"),
        (OPERATOR, None, "driver: {certConfig: {version: a}}"),
        (OPERATOR, None, "tolerations: &a [{key: a}], daemonsets: {tolerations: *a}"),
        (OPERATOR, None, "node-feature-discovery: {workers: {}, worker: {enable: true}}"),
        (OPERATOR, None, "daemonsets: {labels: {label: a}}"),
        (OPERATOR, None, "driver: {livenessProbe: {periodSeconds: 5}}, nameOverride: a"),  # not in values.yaml
        (OPERATOR, "", "gfd: {tolerations: [{key: a}]}"),
        (OPERATOR, "v27.3.0", "migManager: {strategy: mixed}, validator: {enabled: false}, values: {a: b}"),
        (OPERATOR, "v1.11.1", "driver: {enable: 3}, toolkit: {env: a}"),
        (DRA, None, "enabled: true, global: {a: b}"),
        (OPERATOR, None, "example.com/team: a, values: a, gfd: {values: {a: b}}, toolkit: {arg: [a]}"),
        # What is dead or yet to come, but says nothing.
        (OPERATOR, None, "operator: {defaultRuntime: docker}, driver: {useOpenKernelModules: false}"),
        (OPERATOR, None, "kataManager: {enabled: false, image: a}, devicePlugin: {mps: {root: /run/nvidia/mps}}"),
        (OPERATOR, "", "operator: {defaultRuntime: containerd}"),
        (PLUGIN, None, "runtimeClassName: nvidia, gfd: {runtimeClassName: nvidia}"),
        (OPERATOR, "v24.9.2", "operator: {defaultRuntime: containerd}, driver: {useOpenKernelModules: true}"),
        (OPERATOR, "v25.3.0-rc.1", "dcgmExporter: {hostPID: true}"),
        (OPERATOR, None, "operator: {defaultRuntime: null}, kataManager: {other: null}, psp: false"),
        # Types that the templates mend.
        (OPERATOR, None, "gds: null, gfd: {enabled: null, resources: {limits: []}}, ccManager: {defaultMode: 'on'}"),
        (OPERATOR, None, "toolkit: {version: true}, operator: {resources: {limits: null}}"),
        (OPERATOR, None, "operator: {resources: {requests: null}}"),
        (OPERATOR, None, "driver: {enabled: 'false', version: 580, env: {}, imagePullPolicy: 0}, gds: false"),
        (OPERATOR, None, "toolkit: {installDir: \"/a\\n\", env: [{name: A, value: null}]}, nfd: {enabled: 'true'}"),
        (OPERATOR, None, "gfd: {resources: {limits: {cpu: 2.0}}}, operator: {resources: {limits: {cpu: 0.5}}}"),
        (OPERATOR, None, "driver: {enabled: '${DRIVER}'}, sandboxWorkloads: {enabled: ''}"),
        (OPERATOR, None, "gpuCluster: {deployCR: '${DRA}'}, clusterPolicy: {deployCR: '${CLASSIC}'}"),
        (OPERATOR, None, "clusterPolicy: {deployCR: '${CLASSIC}'}, gfd: {env: a}"),
        (PLUGIN, None, "updateStrategy: {type: ''}, securityContext: []"),
        (PLUGIN, None, "config: {map: {a: 'version: v1', b: null}}"),
        # Combinations that work.
        (OPERATOR, None, f"{CLUSTER}, driver: {{nvidiaDriverCRD: {{enabled: true}}}}"),
        (OPERATOR, "v25.10.1", "driver: {enabled: false, nvidiaDriverCRD: {enabled: true}}"),
        (OPERATOR, "", "driver: {enabled: false, nvidiaDriverCRD: {enabled: true}}"),
        (OPERATOR, "v25.3.4", "driver: {enabled: false, nvidiaDriverCRD: {enabled: true, deployDefaultCR: false}}"),
        (OPERATOR, "v26.3.3", "devicePlugin: {config: {create: true}}"),
        (OPERATOR, None, "toolkit: {repository: '', version: '', image: a/b@sha256:1}, validator: {version: ''}"),
        (OPERATOR, None, "dcgm: {version: ''}, driver: {enabled: false, version: ''}"),
        (OPERATOR, None, "clusterPolicy: {deployCR: false}, gfd: {version: ''}"),
        (PLUGIN, None, "compatWithCPUManager: true, securityContext: {privileged: true}"),
        (DRA, None, "gpuResourcesEnabledOverride: false, resources: {gpus: {enabled: false}}"),
        (DRA, None, "webhook: {tls: {mode: secret}}"),
        (DRA, "25.12.0", "resourceApiVersion: resource.k8s.io/v1"),
    ],
)
def test_what_works_or_may_be_new_is_left_alone(chart, version, values):
    assert told(chart, values, version) == []


@pytest.mark.parametrize(
    ("chart", "version", "values", "when"),
    [
        (OPERATOR, "v25.3.0", "operator: {defaultRuntime: containerd}", "from version 25.3.0"),
        (OPERATOR, "", "driver: {useOpenKernelModules: true}", "from version 25.3.0"),
        (OPERATOR, "v24.9.2", "driver: {kernelModuleType: open}", "before version 25.3.0"),
        (OPERATOR, "v26.3.3", "gpuCluster: {deployCR: true}", "before version 26.7.0"),
        (OPERATOR, "v25.10.1", "cdi: {enabled: false, nriPluginEnabled: true}", "before version 26.3.0"),
        (OPERATOR, "v26.7.9", "validator: {enabled: false}", "in this chart"),
        (OPERATOR, None, "toolkit: {env: [{name: A, valueFrom: {a: b}}]}", "from version 23.6.0"),
        (OPERATOR, None, "psp: {enabled: true, other: a}", "from version 24.3.0"),
        (OPERATOR, None, "psp: true", "from version 24.3.0"),
        (PLUGIN, "0.14.5", "devicePlugin: {enabled: false}", "before version 0.15.0"),
        (PLUGIN, None, "gfd: {sleepInterval: 5s}", "from version 0.15.0"),
        (DRA, "25.12.0", "controller: {replicas: 2}", "before version 0.4.0"),
    ],
)
def test_a_key_of_another_version_warns(chart, version, values, when):
    [finding] = judging.findings(release(chart, values, version))
    assert (finding.rule, finding.severity) == ("values-key-unread", "warning") and when in finding.message


@pytest.mark.parametrize(
    ("chart", "version", "values", "severity"),
    [
        (OPERATOR, None, "toolkit: false", "error"),
        (OPERATOR, None, "toolkit: {enabled: 0}", "error"),
        (OPERATOR, None, "toolkit: {env: {A: b}}", "error"),
        (OPERATOR, None, "toolkit: {env: [{name: A, value: false}]}", "error"),
        (OPERATOR, None, "toolkit: {env: [{value: a}]}", "error"),
        (OPERATOR, None, "toolkit: {imagePullSecrets: [{name: a}]}", "error"),
        (OPERATOR, None, "toolkit: {installDir: 'a: b'}", "error"),
        (OPERATOR, None, "toolkit: {installDir: '7'}", "error"),
        (OPERATOR, None, "toolkit: {installDir: [a]}", "error"),
        (OPERATOR, None, "toolkit: {image: [a]}", "error"),
        (OPERATOR, None, "gfd: {resources: {limits: {cpu: 0.5}}}", "error"),
        (OPERATOR, None, "gfd: {resources: {limits: {memory: 512MB}}}", "error"),
        (OPERATOR, None, "dcgmExporter: {serviceMonitor: {interval: 30}}", "error"),
        (OPERATOR, None, "driver: {startupProbe: {periodSeconds: 0}}", "error"),
        (OPERATOR, None, "driver: {nvidiaDriverCRD: {enabled: true}, env: a}", "error"),
        (OPERATOR, None, "driver: {kernelModuleType: closed}", "error"),
        (OPERATOR, "", "driver: {kernelModuleType: Open}", "error"),
        (OPERATOR, "", "driver: {kernelModuleType: closed}", "warning"),
        (OPERATOR, "v27.3.0", "toolkit: {env: a}", "warning"),
        (OPERATOR, None, "toolkit: null", "warning"),
        (OPERATOR, None, "toolkit: {installDir: true}", "error"),
        (OPERATOR, None, "toolkit: {hostNetwork: {a: b}}", "error"),
        (OPERATOR, None, "toolkit: {version: [a]}", "warning"),
        (OPERATOR, None, "ccManager: {defaultMode: a}", "error"),
        (OPERATOR, None, "driver: {kernelModuleType: {a: b}}", "error"),
        (OPERATOR, "", "ccManager: {env: a}", "error"),
        (DRA, None, "webhook: {enabled: true, tls: {mode: ''}}", "error"),
        (OPERATOR, None, "toolkit: {installDir: {a: b}}", "warning"),
        (OPERATOR, None, "ccManager: {defaultMode: false}", "warning"),
        (OPERATOR, None, "nfd: {enabled: 'false'}", "warning"),
        (OPERATOR, None, "clusterPolicy: {deployCR: false}, gfd: {env: a}", "warning"),
        (PLUGIN, None, 'config: {name: a, default: "version: v1\\nflags: {}"}', "error"),
        (PLUGIN, None, f'config: {{map: {MAP}, default: "version: v1\\nflags: {{}}"}}', "error"),
        (PLUGIN, "0.15.1", 'config: {name: a, default: "version: v1\\nflags: {}"}', "warning"),
        (PLUGIN, None, "deviceListStrategy: [envvar]", "error"),
        (PLUGIN, None, "deviceListStrategy: [envvar], config: {name: a}", "warning"),
        (PLUGIN, None, "updateStrategy: {type: Rolling}", "error"),
        (PLUGIN, None, "securityContext: {privileged: 'true'}", "error"),
        (PLUGIN, None, "nodeSelector: {gpu: true}", "error"),
        (PLUGIN, None, "failOnInitError: 'false'", "warning"),
        (DRA, None, "webhook: {enabled: true, tls: {mode: own}}", "error"),
        (DRA, None, "webhook: {tls: {mode: own}}", "warning"),
    ],
)
def test_a_wrong_type_is_an_error_only_where_it_stops_the_install(chart, version, values, severity):
    assert judging.verdict(release(chart, values, version)) == [("values-wrong-type", severity)]


@pytest.mark.parametrize(
    ("chart", "version", "values", "expected"),
    [
        (OPERATOR, "", "gpuCluster: {deployCR: true}, driver: {enabled: false}", "error refused gpuCluster.deployCR"),
        (OPERATOR, None, CLUSTER, "error refused gpuCluster.deployCR"),
        (OPERATOR, "v27.3.0", CLUSTER, "warning refused gpuCluster.deployCR"),
        (OPERATOR, None, "devicePlugin: {config: {create: true}}", "error refused devicePlugin.config.create"),
        (OPERATOR, "", "devicePlugin: {config: {create: true}}", "warning refused devicePlugin.config.create"),
        (OPERATOR, None, "dcgmExporter: {config: {create: true, data: a}}", "error refused dcgmExporter.config.data"),
        (OPERATOR, None, "dcgmExporter: {config: {name: a, data: a}}", "warning config-not-created dcgmExporter"),
        (OPERATOR, None, "operator: {resources: {requests: {memory: 1Gi}}}", "error refused operator.resources.req"),
        (OPERATOR, None, "operator: {resources: {limits: {cpu: 100m}}}", "error refused operator.resources.limits"),
        (OPERATOR, "v27.3.0", "operator: {resources: {limits: {cpu: 100m}}}", "warning refused"),
        (OPERATOR, "v25.3.4", "driver: {enabled: false, nvidiaDriverCRD: {enabled: true}}", "warning overridden"),
        (OPERATOR, "v26.3.3", "driver: {nvidiaDriverCRD: {nodeSelector: {a: b}}}", "warning overridden"),
        (OPERATOR, None, "devicePlugin: {config: {default: a}}", "warning overridden devicePlugin.config.default"),
        (OPERATOR, None, "vgpuManager: {enabled: true}", "warning overridden vgpuManager.enabled"),
        (OPERATOR, None, "sandboxWorkloads: {defaultWorkload: vm-vgpu}", "warning overridden sandboxWorkloads"),
        (OPERATOR, None, CLUSTER + ", driver: {enabled: false}, mig: {strategy: mixed}", "warning overridden mig"),
        (OPERATOR, None, "toolkit: {version: ''}", "warning policy-image toolkit.version"),
        (OPERATOR, None, "validator: {version: 'a:b'}", "warning policy-image validator.version"),
        (OPERATOR, None, "vgpuManager: {enabled: true}, sandboxWorkloads: {enabled: true}", "warning policy-image"),
        (OPERATOR, None, "driver: {usePrecompiled: true}, gds: {enabled: true}", "warning policy-value gds.enabled"),
        (OPERATOR, None, "cdi: {nriPluginEnabled: true}, toolkit: {enabled: 'false'}", "error policy-value"),
        (PLUGIN, None, "migStrategy: abc, devicePlugin: {enabled: false}", "warning sharing-value"),
        (PLUGIN, None, "namespace: a", "error plugin-refused namespace"),
        (PLUGIN, None, f"config: {{name: a, map: {MAP}}}", "error plugin-refused config.name"),
        (PLUGIN, None, "config: {default: a}", "warning overridden config.default"),
        (PLUGIN, None, "compatWithCPUManager: true, securityContext: {runAsUser: 0}", "warning overridden compat"),
        (DRA, "25.8.1", "gpuResourcesEnabledOverride: false", "error refused"),
        (DRA, "0.5.0", "gpuResourcesEnabledOverride: false", "warning refused"),
        (DRA, None, "nvidiaCtkPath: /a", "error refused nvidiaCtkPath"),
        (DRA, None, "webhook: {enabled: true, tls: {mode: secret}}", "error refused webhook.tls.mode"),
        (DRA, None, "webhook: {enabled: true, tls: {certManager: {issuerType: issuer}}}", "error refused webhook"),
    ],
)
def test_combinations_that_are_refused_or_lose_a_setting(chart, version, values, expected):
    [finding] = told(chart, values, version)
    assert finding.startswith(expected)


@pytest.mark.parametrize("values", [CLUSTER, "toolkit: {version: ''}", "operator: {resources: {limits: {cpu: 100m}}}"])
def test_nothing_is_missed_where_more_values_may_come(values):
    assert told(OPERATOR, values) and not told(OPERATOR, values, **ELSEWHERE)


def test_what_is_written_in_full_counts_though_more_values_may_come():
    assert told(OPERATOR, "vgpuManager: {enabled: true}, sandboxWorkloads: {enabled: false}", **ELSEWHERE)


def test_a_named_chart_or_a_likeness_is_enough_to_judge_the_keys():
    values = "a: b, cluster: c, storage: d, toolkit: {env: a}"
    assert told(OPERATOR, values, "") and told(OPERATOR, values, **ELSEWHERE)
    assert len(judging.findings(b"{migManager: {}, drivers: {}, tolkit: {}}")) == 2


@pytest.mark.parametrize(
    ("values", "help"),
    [
        ("driver: {useOpenKernelModules: true}", "set `driver.kernelModuleType` in its place"),
        ("cdi: {default: true}", "remove the key"),
        ("gfd: {args: [1]}", "put it in quotes"),
        *((values, key_types.WRONG_TYPE.fix) for values in ("gfd: {args: 1}", "gfd: {args: [[a]]}", "gfd: {image: 1}")),
    ],
)
def test_the_help_fits_the_fault(values, help):
    assert [finding.help for finding in judging.findings(release(OPERATOR, values))] == [help]


def test_the_policy_gets_a_switch_as_it_is_pasted_and_the_rest_as_written():
    written = {"gfd": {"enabled": "false", "version": "true"}, "daemonsets": {"podSecurityContext": {"a": "b"}}}
    [(raw, _)] = operator.CHART.objects(Release(written, "", False))
    assert raw["spec"]["gfd"] == {"enabled": False, "version": "true"}
    assert raw["spec"]["daemonsets"] == written["daemonsets"]


def test_a_value_that_we_cannot_see_hides_the_one_that_it_replaces():
    source = {"kind": "Secret", "name": "more", "targetPath": "toolkit"}
    assert told(OPERATOR, "toolkit: {env: a}", valuesFrom=[source]) == []


@pytest.mark.parametrize("chart", [PLUGIN, DRA])
def test_the_namespace_default_must_be_allowed(chart):
    [finding] = told(chart, "", namespace="default")
    assert finding.startswith("error") and "refused" in finding
    assert told(chart, "allowDefaultNamespace: true", namespace="default") == []


def test_a_gpu_cluster_takes_the_policys_place():
    values = yaml.safe_load(f"{{{CLUSTER}, draDriver: {{version: a}}, hostPaths: {{rootFS: /a}}, gfd: {{}}}}")
    [(raw, _)] = operator.CHART.objects(Release(values, "gpu", True, "v26.7.0"))
    assert (raw["apiVersion"], raw["kind"]) == ("nvidia.com/v1alpha1", "GPUCluster")
    assert raw["metadata"]["labels"] == {VERSION_LABEL: "v26.7.0"}
    assert raw["spec"] == {"draDriver": {"version": "a"}, "hostPaths": {}}
    assert [raw["kind"] for raw, _ in operator.CHART.objects(Release(values, "", True, "v26.3.3"))] == ["ClusterPolicy"]
    assert not list(operator.CHART.objects(Release({"clusterPolicy": {"deployCR": False}}, "", True)))


@pytest.mark.parametrize("holder", charts.HOLDERS)
def test_every_holder_is_judged_at_its_line(tmp_path, holder):
    values = "toolkit:\n  enabled: true\ndriver:\n  useOpenKernelModules: true" + PLANTED
    repository = Repository(tmp_path).write(charts.held(holder, OPERATOR, values))
    assert repository.found("--no-render", ".") == repository.planted()


@pytest.mark.parametrize(
    "text",
    [
        "stack: {mig: {strategy: mixed}, toolkit: {env: a}, migManager: {}}",
        "{toolkit: {env: a}, driver: {}, server: {}}",
        "{migManager: {env: a}, a: b, cluster: c, storage: d}",
        charts.FLUX.replace("CHART", "stack") + "  values: {migManager: {env: a}}",
    ],
)
def test_values_that_only_resemble_the_charts_are_not_held_to_its_keys(text):
    assert judging.verdict(text.encode()) == []


def test_a_template_is_judged_for_what_it_says(tmp_path):
    text = "migManager:\n  {{- toYaml .Values.a | nindent 2 }}\ntoolkit:\n  enable: true  # <- values-unknown-key\n"
    text = charts.FLUX.replace("CHART", OPERATOR) + "  values:\n" + charts.indented(text, 4)
    repository = Repository(tmp_path).write({"release.yaml": text})
    assert repository.found() == repository.planted()


def test_a_wrapper_gives_its_dependencys_version_and_its_own_values_are_its_own(tmp_path):
    dependencies = [
        {"name": OPERATOR, "version": "v25.3.0", "alias": "gpus"},
        {"name": OPERATOR, "version": "v25.3.0", "alias": "spare", "condition": "spare.enabled"},
        {"name": OPERATOR, "version": "v25.3.0", "alias": "own", "repository": "file://../own"},
    ]
    dead = "  operator: {defaultRuntime: crio}"
    values = f"gpus:\n{dead}{PLANTED}spare:\n  enabled: false\n{dead}\nown:\n{dead}\nmigManager: {{env: a}}\n"
    files = {"Chart.yaml": {"name": "a", "dependencies": dependencies}, "values.yaml": values}
    repository = Repository(tmp_path).write(files)
    assert repository.found("--no-render", ".") == repository.planted()


@pytest.mark.parametrize("version", ["", "1.0.1"])
def test_a_wrapper_may_have_the_charts_name(version):
    assert told(OPERATOR, "gpu-operator: {toolkit: {env: a}}", version)[0].startswith("error wrong-type")


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ([("toolkit.env[0].name", "A"), ("toolkit.env[0].value", "b"), ("toolkit.env[1].name", "B")], 0),
        ([("toolkit.env[0].name", "A"), ("toolkit.env[0].value", "true")], 1),
        ([("toolkit.env[0].name", "A"), ("toolkit.env[0].value", "true", True)], 0),
        ([("toolkit.env[0].name", "A"), ("toolkit.env[0].value", "01")], 0),
        ([("toolkit.imagePullSecrets", "{a,b}"), ("daemonsets.labels.a\\.b/c", "d")], 0),
        ([("", "a"), ("[0]", "a"), ("a." * 2000, "a"), ("a[99999999999]", "a")], 0),
    ],
)
def test_parameters_are_read_as_helm_sets_them(parameters, count):
    listed = [dict(zip(("name", "value", "forceString"), each, strict=False)) for each in parameters]
    source = {"chart": OPERATOR, "helm": {"parameters": listed}}
    assert len(judging.findings(m.thing("Application", "a", "argoproj.io/v1alpha1", spec={"source": source}))) == count


@pytest.mark.parametrize(
    ("name", "rule"),
    [("$own/gpus/values.yaml", "values-overridden"), ("own/gpus/values.yaml", ""), ("$own/values.yaml", "")],
)
def test_argo_takes_a_values_file_of_another_source(tmp_path, name, rule):
    source = {"chart": OPERATOR, "targetRevision": "v24.9.2", "helm": {"valueFiles": [name]}}
    values = "toolkit: {enabled: false}\ndriver: {useOpenKernelModules: true}\nvgpuManager: {enabled: true}\n"
    files = {
        "apps/a.yaml": m.thing("Application", "a", "argoproj.io/v1alpha1", spec={"sources": [source]}),
        "gpus/values.yaml": values,
        "other/values.yaml": "migManager: {}",
    }
    assert Repository(tmp_path).write(files).rules() == [("gpus/values.yaml", rule or "values-key-unread")]


def test_a_config_that_is_set_by_path_is_judged_at_its_line():
    source = {"kind": "ConfigMap", "name": "more", "valuesKey": "a", "targetPath": "config.map.a"}
    holder = m.config_map("more", "gpu", {"a": m.SHARING.replace("replicas: 4", "replicas: 0")})
    found = judging.findings(holder, release(PLUGIN, "", valuesFrom=[source]))
    assert [m.text(holder).split("\n")[each.line - 1].strip() for each in found] == ["replicas: 0"]


def test_k3s_sets_text_as_text():
    def judged(value):
        spec = {"chart": OPERATOR, "set": {"toolkit.env[0].name": "A", "toolkit.env[0].value": value}}
        return len(judging.findings(m.thing("HelmChart", "a", "helm.cattle.io/v1", spec=spec)))

    assert (judged("1"), judged(1), judged("true")) == (0, 1, 1)


@pytest.mark.parametrize("table", [operator.TABLE, plugin.TABLE, dra_driver.TABLE], ids=lambda table: table.chart)
def test_a_table_names_only_types_and_keys_that_exist(table):
    keys = [table.root]
    for key in keys:
        keys += [*key.children.values(), *filter(None, [key.inner])]
        assert key.type in (*key_types.TYPES, "unread")
        for named in filter(None, (*key.conditions, key.instead)):
            assert all(table.key(path) != Key() for path in paths_in(named))
