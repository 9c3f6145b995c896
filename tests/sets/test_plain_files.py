"""What a repository holds besides finished manifests, and which files are judged together."""

import os

import pytest

from tests.support.repository import planted
from tools.harness import manifests as m

POD = m.text(m.gpu_pod())
HALF = planted(POD, "gpu: 1", "gpu: 0.5", "resource-amount")
SHARING = m.text(m.sharing_config_map())
SERVICE = m.text(m.thing("Service", "web", spec={"ports": [{"port": 80}]}))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (SERVICE.replace("web", "{{ .Name }}"), "a template"),
        ("listen: 80\n{% if tls %}\nkey: a\n{% endif %}\n", "a template"),
        (SERVICE + "{{- if .More }}\n  - {{ toYaml .More | nindent 2 }}\n x\n{{- end }}\n", "a template"),
        (SERVICE + "${MORE_PORTS}\nstatus: {}\n", "a template"),
        (SERVICE + "<% ports.each do |port| %>\nstatus: {}\n", "a template"),
        ('{"model": "nvidia"}\nwarning: device closed early\n', "no manifest"),
        ('{\n  // a comment\n  "a": 1,\n  "b": 2\n}\n', "no manifest"),
        (SHARING.replace("replicas: 4", "replicas: 0") + "sops:\n  mac: ENC[a]\n", "encrypted"),
        (POD.replace("gpu: 1", "gpu: ${GPUS:=1}"), "a value to be filled in, on line 11"),
        (POD.replace("gpu: 1", "gpu: $GPUS"), "a value to be filled in, on line 11"),
        (POD.replace("gpu: 1", "gpu: <how many>"), "a value to be filled in, on line 11"),
        (POD.replace("gpu: 1", "gpu: GPU_COUNT"), "a value to be filled in, on line 11"),
        (POD.replace("gpu: 1", 'gpu: "{{ gpus }}"'), "a value to be filled in, on line 11"),
        (SHARING.replace("replicas: 4", "replicas: ${SLICES}"), "a value to be filled in, on line 13"),
    ],
)
def test_what_is_no_manifest_yet_is_skipped_and_said_to_be(repository, text, why):
    repository.write({"a.yaml": text})
    for arguments in (["."], ["a.yaml"]):
        report = repository.report(*arguments)
        assert (report["findings"], report["skipped"]) == ([], [{"file": "a.yaml", "why": why}])


@pytest.mark.parametrize(
    "text",
    [
        SERVICE.replace("  name: web", "  name: web\n   namespace: shop"),
        SERVICE.replace("  name: web", '  annotations: {text: "{{ $value }}"}\n  name: web\n   namespace: shop'),
        SERVICE.replace("web", "*web"),
        "migManager:\n  enabled: true\n   config: {}\n",
    ],
)
def test_a_manifest_that_is_simply_broken_is_still_an_error(repository, text):
    assert repository.write({"a.yaml": text}).rules() == [("a.yaml", "yaml-syntax")]


def test_what_a_template_or_a_file_with_blanks_spells_out_is_judged(repository):
    lacking = POD.replace("limits", "requests") + "      {{- toYaml .Limits | nindent 6 }}\n"
    config = planted(SHARING, "replicas: 4", "replicas: 1", "sharing-replicas").replace(
        "name: sharing", "name: {{ .Name }}"
    )
    repository.write(
        {
            "blank.yaml": HALF.replace("test.local", "{registry}"),
            "variable.yaml": HALF.replace("app", "${APP}"),
            "template.yaml": f"{{{{- if .On }}}}\n{HALF}{{{{- end }}}}\n",
            "config.yaml": config,
            "lacking.yaml": lacking,
        }
    )
    assert repository.found() == repository.planted()


def test_a_name_that_is_a_variable_encrypted_or_in_a_template_is_not_missing(repository):
    policy, other = m.policy(sharing="real", default="any"), m.sharing_config_map()
    assert repository.write({"a.yaml": [policy, other]}).rules() == [("a.yaml", "policy-configmap-missing")]
    assert repository.write({"b.yaml": SHARING.replace("name: sharing", "name: ${NAME}")}).rules() == []
    assert repository.write({"b.yaml": SHARING.replace("name: sharing", "name: {{ .Name }}")}).rules() == []
    assert (
        repository.write({"b.yaml": SHARING.replace("name: sharing", "name: real") + "sops: {mac: a}\n"}).rules() == []
    )


def test_a_dangling_link_and_a_named_pipe_are_passed_over(repository):
    repository.write({"pod.yaml": HALF})
    expected = repository.planted()
    (repository.root / "link.yaml").symlink_to("nowhere")
    os.mkfifo(repository.root / "pipe.yaml")
    assert repository.found() == expected
    assert repository.skipped() == dict.fromkeys(["link.yaml", "pipe.yaml"], "no regular file")


def test_folders_that_would_replace_each_others_objects_are_separate_clusters(repository):
    def cluster(name, config):
        layouts = m.mig_config_map(m.MIG.replace("split", config))
        return {
            f"clusters/{name}/gpu/layouts.yaml": layouts,
            f"clusters/{name}/n.yaml": m.node(name, mig_config=config),
        }

    repository.write({"common/policy.yaml": m.policy(mig="layouts")} | cluster("east", "a") | cluster("west", "b"))
    assert repository.found() == []
    repository.write({"clusters/west/n.yaml": m.node("west", mig_config="a")})
    assert [(each["file"], each["severity"]) for each in repository.report()["findings"]] == [
        ("clusters/west/n.yaml", "error")
    ]


@pytest.mark.parametrize(
    ("folder", "rules"), [("nodes", ["resource-not-offered"]), ("vendor/lib", []), ("a/testdata", [])]
)
def test_vendored_code_and_test_data_are_no_context(repository, folder, rules):
    repository.write({"pod.yaml": POD, f"{folder}/node.yaml": m.node(offers={})})
    assert [rule for _, rule in repository.rules()] == rules


def pool(kind, version, spec):
    return m.text(m.thing(kind, "h100", version, spec=spec))


LABELS = {"labels": {"nvidia.com/mig.config": "split"}}
REQUIREMENT = {"key": "nvidia.com/mig.config", "operator": "In", "values": ["all-disabled", "split"]}


@pytest.mark.parametrize(
    "text",
    [
        pool("NodePool", "karpenter.sh/v1", {"template": {"metadata": LABELS}}),
        pool("NodePool", "karpenter.sh/v1", {"template": {"spec": {"requirements": [REQUIREMENT]}}}),
        pool(
            "NodeFeatureRule",
            "nfd.k8s-sigs.io/v1alpha1",
            {"rules": [{"labels": {"nvidia.com/mig.config": "@a.b"}}, LABELS]},
        ),
        pool("MachineSet", "machine.openshift.io/v1beta1", {"template": {"spec": {"metadata": LABELS}}}),
    ],
)
def test_the_labels_of_nodes_to_come_are_judged(repository, text):
    repository.write({"gpu.yaml": [m.policy(mig="layouts"), m.mig_config_map()], "pool.yaml": text})
    assert repository.found() == []
    repository.write({"pool.yaml": planted(text, "split", "spilt", "mig-config-missing")})
    assert repository.found() == repository.planted()


def test_the_summary_says_what_was_recognised_and_skipped(repository):
    template = SERVICE.replace("web", "{{ .Name }}")
    repository.write({"a.yaml": [m.policy(), m.mig_config_map(), POD, POD], "b.yaml": template, "c.yaml": template})
    assert repository.run(".").stdout == (
        "recognised: 1 ClusterPolicy, 1 MIG config, 2 hardware pods\n"
        "skipped b.yaml and 1 more: a template\n"
        "no findings in 3 files\n"
    )
    assert repository.run("b.yaml").stdout.startswith("recognised: nothing about hardware\n")
