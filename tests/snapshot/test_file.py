"""The snapshot's file: the format that was released, the forms that it may be turned into, and damage."""

import json
import re
import stat
import subprocess
import sys
from functools import partial

import pytest
import yaml

from tests.support.snapshots import answer, take
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import environment, hwadmit
from tools.harness.processes import free_port
from webhook.cluster import api as cluster_api
from webhook.errors import UserError
from webhook.snapshot import file as snapshot_file
from webhook.snapshot import taking
from webhook.sources import config

SAMPLE = judging.CASES / "released/snapshot-1.json"
TEXT = SAMPLE.read_text()


def answers(file):
    return [answer(command, "--context", file) for command in ("check", "doctor")]


def test_format_1_stays_readable():
    (_, checked), (_, diagnosed) = answers(SAMPLE)
    assert "gpu-parallelism" in {finding["rule"] for finding in checked["findings"]}
    causes = {fault["check"]: fault["cause"] for fault in diagnosed["faults"]}
    assert "webhook-not-registered" in causes and "no DCGM here" in causes["dcgm-exporter-failing"]


FORMS = {
    "CRLF": lambda: TEXT.replace("\n", "\r\n"),
    "a BOM": lambda: "\ufeff" + TEXT,
    "YAML": lambda: m.text(json.loads(TEXT)),
    "sorted YAML with both": lambda: "\ufeff" + yaml.safe_dump(json.loads(TEXT)).replace("\n", "\r\n"),
    "one line": lambda: json.dumps(json.loads(TEXT), sort_keys=True, separators=(",", ":")),
    "below a long comment": lambda: "# what happened\n" * 500 + m.text(json.loads(TEXT)),
}


@pytest.mark.parametrize("form", FORMS)
def test_another_form_gives_the_same_answers(tmp_path, form):
    (tmp_path / "other.txt").write_bytes(FORMS[form]().encode())
    assert answers(tmp_path / "other.txt") == answers(SAMPLE)


def changed(change):
    whole = json.loads(TEXT)
    change(whole["items"])
    return json.dumps(whole)


def first_pod(items):
    return next(raw for raw in items if raw["kind"] == "Pod")


DAMAGE = {
    "format 2.*upgrade": lambda: changed(lambda items: items[0].update(format=2, taken=None)),
    "no valid `format`": lambda: changed(lambda items: items[0].update(format="1")),
    "damaged.*taken": lambda: changed(lambda items: items[0].update(taken="yesterday")),
    "damaged.*discovery": lambda: changed(lambda items: items[0].pop("discovery")),
    "damaged.*nodes": lambda: changed(lambda items: items[0]["read"].append("nodes")),
    "damaged.*says `objects": lambda: changed(lambda items: items.pop()),
    "cut short": lambda: changed(lambda items: items.reverse()),
    "damaged, or": lambda: yaml.safe_dump(json.loads(TEXT)).removesuffix("kind: List\n"),
    "as context: invalid": lambda: TEXT[: len(TEXT) // 2],
    "cannot use Pod": lambda: changed(lambda items: first_pod(items).update(spec=[])),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named(tmp_path, words):
    (tmp_path / "bad.json").write_text(DAMAGE[words]())
    for status, error in answers(tmp_path / "bad.json"):
        assert status == 2 and re.search(words, error), error


def test_it_stands_for_one_cluster(tmp_path):
    (tmp_path / "second.json").write_text(TEXT)
    assert "one snapshot" in answer("doctor", "--context", SAMPLE, "--context", tmp_path / "second.json")[1]
    assert "no --cluster" in answer("check", "--cluster", "--context", SAMPLE)[1]


def test_other_files_are_no_cluster_to_check(tmp_path):
    (tmp_path / "node.yaml").write_text(m.text(m.node()))
    assert "name at least one file" in answer("check", "--context", tmp_path / "node.yaml")[1]


def test_a_file_beside_it_replaces_its_object(tmp_path):
    (tmp_path / "pod.yaml").write_text(
        m.text(m.pod(m.container(), name="nvidia-dcgm-exporter", namespace="gpu-operator"))
    )
    assert "dcgm-exporter-failing" not in str(answer("doctor", "--context", SAMPLE, "--context", tmp_path / "pod.yaml"))


@pytest.mark.process
def test_check_reads_it_without_the_kubernetes_client():
    command = [sys.executable, "-X", "importtime", "-m", "webhook", "check", "--context", SAMPLE]
    result = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert "gpu-parallelism" in result.stdout and not re.search(r"\| +(kubernetes|cryptography)\b", result.stderr)


def test_only_its_owner_can_read_it(api, tmp_path):
    (tmp_path / "snapshot.json").touch(0o644)
    assert stat.S_IMODE(take(api.kubeconfig, tmp_path).stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["snapshot.json"]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def pieces():
        yield b"half"
        raise OSError(28, "No space left on device")

    (tmp_path / "s.json").write_text("earlier")
    with pytest.raises(UserError, match="No space"):
        snapshot_file.write(tmp_path / "s.json", pieces())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["-o", "absent/s.json"], "cannot write"), (["-o", "."], "cannot write"), (["-n", "a/b"], "no name")],
)
def test_bad_flags_are_named(api, tmp_path, flags, words):
    result = hwadmit("snapshot", *flags, kubeconfig=api.kubeconfig, cwd=tmp_path)
    assert result.returncode == 2 and words in result.stderr


def test_a_cluster_that_goes_away_leaves_no_snapshot(api, tmp_path):
    (tmp_path / "gone").write_text(api.kubeconfig.read_text().replace(api.url, f"https://127.0.0.1:{free_port()}"))
    client, gone = (cluster_api.connect(str(file)) for file in (api.kubeconfig, tmp_path / "gone"))
    client.pages = gone.pages  # so discovery is answered, and then nothing
    with pytest.raises(UserError, match="cannot reach"):
        taking.take(client, "default", partial(config.load, None, None), keeps_logs=False)
