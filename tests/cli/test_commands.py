import json
import os
from pathlib import Path

import pytest
import yaml

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.engine.registry import RULES
from webhook.errors import UserError
from webhook.fix import rewrite
from webhook.sources import config


def test_mutate_prints_every_document_and_changes_only_pods():
    words = ["y", "1e3", "0o7", "no", "", "a\nb", "é"]
    service = "# keep me\napiVersion: v1\nkind: Service\nmetadata: {name: db}\n"
    deployment = m.workload("Deployment", m.gpu_pod(own={"args": words}))
    output = hwadmit("mutate", "-", text=m.text(service, deployment, json.dumps(m.namespace("a", "baseline")))).stdout
    assert output.startswith(service)
    _, mutated, namespace = rewrite.objects(judging.outcome(output).files)
    spec = mutated["spec"]["template"]["spec"]
    assert (spec["runtimeClassName"], spec["containers"][0]["args"], namespace["kind"]) == (
        "nvidia",
        words,
        "Namespace",
    )
    assert hwadmit("mutate", "--diff", "-", text=output).stdout == ""


def test_mutate_shows_a_diff_and_refuses_what_the_cluster_would():
    assert "\n+  runtimeClassName: nvidia\n" in hwadmit("mutate", "--diff", "-", text=m.text(m.gpu_pod())).stdout
    refused = hwadmit("mutate", "-", text=m.text(m.gpu_pod(), "a: ["))
    assert (refused.returncode, refused.stdout) == (1, "") and "yaml-syntax" in refused.stderr


def test_containers_that_share_an_anchor_are_mutated_apart():
    text = """
kind: Pod
apiVersion: v1
metadata: {name: a}
spec:
  containers:
  - {name: a, command: [/a], env: &env [{name: A, value: b}], resources: &pool {limits: {nokia.k8s.io/exclusive: 1}}}
  - {name: b, command: [/b], env: *env, resources: *pool}
"""
    containers = yaml.safe_load(hwadmit("mutate", "-", text=text).stdout)["spec"]["containers"]
    assert [[each["value"] for each in c["env"]] for c in containers] == [["b", name, "exclusive"] for name in "ab"]


def test_explain_lists_and_explains():
    assert [line.split()[0] for line in hwadmit("explain").stdout.splitlines()] == list(RULES)
    explained = hwadmit("explain", "mig-capacity").stdout
    assert "media engines" in explained and "\n kind: ConfigMap\n" in explained
    assert '\n-            "3g.20gb": 2\n+            "3g.20gb": 1\n' in explained
    misspelt = hwadmit("explain", "mig-capasity")
    assert misspelt.returncode == 2 and "did you mean `mig-capacity`?" in misspelt.stderr


def test_mig_show_draws_slices_what_is_free_and_resource_names():
    assert hwadmit("mig", "show", "--name", "split", "--gpu", m.A100, "-", text=m.MIG).stdout == (
        "split\n"
        "  GPU 0 (a100-40gb)\n"
        "    +-------------------------------------------+----------+----------+----------+----------+\n"
        "    |                  3g.20gb                  |  1g.5gb  |  1g.5gb  |..........|..........|\n"
        "    +-------------------------------------------+----------+----------+----------+----------+\n"
        "    free: 2 compute slices, 2 memory slices; room for 1g.5gb or 1g.10gb or 2g.10gb\n"
        "    strategy mixed: nvidia.com/mig-1g.5gb x2, nvidia.com/mig-3g.20gb x1\n"
        "    strategy single: refused, as it has several profiles\n"
        "  GPU 1: MIG off; pods request nvidia.com/gpu\n"
        "  node of 2 GPUs\n"
        "    strategy mixed: nvidia.com/gpu x1, nvidia.com/mig-1g.5gb x2, nvidia.com/mig-3g.20gb x1\n"
        "    strategy single: refused\n"
    )
    assert hwadmit("mig", "show", "-", text=m.MIG.replace('": 1', '": 2')).returncode == 1


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HWADMIT_")]:
        monkeypatch.delenv(name)

    def load(text, flags=None, **variables):
        (tmp_path / "settings.yaml").write_bytes(text.encode())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return config.load(tmp_path / "settings.yaml", flags)

    return load


def test_flags_beat_variables_which_beat_the_file(load):
    text = "\ufeffmode: off\r\nimage: file\r\nserver: {port: 1, host: file, drain_seconds: 1}\r\n"
    variables = {"HWADMIT_SERVER__PORT": "2", "HWADMIT_SERVER__HOST": "env", "HWADMIT_EXEMPT_NAMESPACES": '["a"]'}
    settings = load(text, {"server": {"port": 3, "host": None}}, **variables)
    assert (settings.mode, settings.image, settings.exempt_namespaces) == ("off", "file", ("a",))
    assert (settings.server.port, settings.server.host, settings.server.drain_seconds) == (3, "env", 1)


def test_a_settings_file_of_the_first_release_opens_whole(load):
    text = Path(__file__).with_name("settings-0.1.yaml").read_text()
    assert json.loads(load(text).model_dump_json(exclude_unset=True)) == yaml.safe_load(text)


def test_the_variables_of_a_service_named_hwadmit_are_no_settings(load):
    links = {"HWADMIT_PORT": "tcp://x:443", "HWADMIT_SERVICE_HOST": "x", "HWADMIT_DRY_RUN_PORT_443_TCP_ADDR": "x"}
    assert load("", **links).server.port == 8443


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("gpu: {readyness: {}}", {}, "`gpu.readyness` is no setting; did you mean `readiness`?"),
        ("imag:", {}, "`imag` is no setting"),
        ("rules: {mig-capasity: warn}", {}, "did you mean `mig-capacity`?"),
        ("mode: loud", {}, "`mode`: Input should be"),
        ("a: b\n c: d", {}, "settings.yaml:2"),
        ("- a", {}, "must hold a mapping"),
        ("certificates: {lifetime_seconds: 5}", {}, "4 times overlap_seconds"),
        ("", {"HWADMIT_IMAG": "x"}, "did you mean `HWADMIT_IMAGE`?"),
        ("", {"HWADMIT_GPU__TOLERATE": "false"}, "`gpu.tolerate` is no setting"),
        ("", {"HWADMIT_RULES": "a,b"}, "as JSON"),
    ],
)
def test_bad_settings_are_explained(load, text, variables, message):
    with pytest.raises(UserError) as failure:
        load(text, **variables)
    assert message in str(failure.value)


def test_commands_that_need_a_cluster_say_so(tmp_path):
    for command in (["doctor"], ["check", "--cluster"], ["certs", "bootstrap"]):
        result = hwadmit(*command, kubeconfig=tmp_path / "none")
        assert result.returncode == 2 and "KUBECONFIG" in result.stderr


@pytest.mark.parametrize("group", [[], ["certs"], ["mig"]])
def test_no_commands_summary_is_cut_off(group):
    commands = hwadmit(*group, "-h").stdout.partition("Commands:")[2]
    assert commands and "..." not in commands


def test_the_summary_spells_plurals():
    classes = [m.thing("DeviceClass", name, "resource.k8s.io/v1", spec={}) for name in "ab"]
    policies = [m.policy() | {"metadata": {"name": name}} for name in "ab"]
    assert (
        "recognised: 2 ClusterPolicies, 2 DeviceClasses\n"
        in hwadmit("check", "-", text=m.text(*classes, *policies)).stdout
    )
