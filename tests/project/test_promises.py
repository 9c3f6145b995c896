"""What a release offered is still there. Each file in tests/cases/released is frozen: add new ones, never edit."""

import json
import tomllib

import pytest
import typer
import yaml

from tools import generate
from tools.harness import install, judging
from tools.harness.command import hwadmit
from tools.harness.programs import ROOT
from webhook.api.names import WAIVER
from webhook.cli import cpu_pooler
from webhook.cli.main import app
from webhook.doctor.ids import MEANINGS
from webhook.engine.registry import REGISTRY

RELEASES = sorted(judging.CASES.glob("released/interface-*.json"))
# What has gone all the same, with the words of its upgrade step in the changelog.
WITHDRAWN = {("entry points", "hwadmit-probe"): "`pip install` no longer installs `hwadmit-probe`"}


def options_of(command, words="hwadmit"):
    yield words
    yield from (f"{words} {flag}" for each in command.params for flag in each.opts if flag.startswith("-"))
    for name, child in getattr(command, "commands", {}).items():
        yield from options_of(child, f"{words} {name}")


def interface(server):
    bad = ROOT / "manifests/examples/bad/mig-indent.yaml"
    report = server.client().post("/v1/dry-run", content=bad.read_bytes()).json()
    routes = server.client().get("/openapi.json").json()["paths"]
    return {
        "rules": [line.split()[0] for line in hwadmit("explain").stdout.splitlines()],
        "doctor ids": list(MEANINGS),
        "annotations": [WAIVER, *REGISTRY.authors_annotations],
        "commands and flags": list(options_of(typer.main.get_command(app))),
        "flags of cpu-device-webhook": [*cpu_pooler._FLAGS, *cpu_pooler._GLOG_FLAGS, *cpu_pooler._GLOG_SWITCHES],
        "entry points": list(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]),
        "routes": [f"{method.upper()} {path}" for path, methods in routes.items() for method in methods],
        "report fields": [*report, *(f"findings.{name}" for name in report["findings"][0])],
        "metrics": [" ".join(row[:3]).replace("`", "").strip() for row in generate.metric_rows()],
        "settings": [row[0].strip("`") for row in generate.setting_rows()],
        "chart values": [
            ".".join(path) + choice
            for path, _, _, choices in generate.chart_values()
            for choice in ("", *(f"={each}" for each in choices))
        ],
    }


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_is_gone(lone_server, release):
    today = interface(lone_server)
    promised = json.loads(release.read_text())
    assert set(promised) == set(today)
    gone = {(part, name) for part, names in promised.items() for name in set(names) - set(today[part])}
    assert gone - set(WITHDRAWN) == set()


@pytest.mark.parametrize("upgrade_step", WITHDRAWN.values())
def test_what_was_withdrawn_has_its_upgrade_step(upgrade_step):
    assert upgrade_step in (ROOT / "CHANGELOG.md").read_text()


def names_in(settings, prefix=""):
    for key, value in settings.items():
        yield from names_in(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


def test_a_replica_of_the_last_release_knows_every_setting_in_the_charts_config_map(api):
    """It reads them if it restarts while an upgrade is stalled, as on an image that was not pushed."""
    known = json.loads((judging.CASES / "released/interface-d4e908f.json").read_text())["settings"]
    documents = install.rendered(api, {"gpuPolicy": "always", "dryRun": {"enabled": True}})
    [config] = (each for each in documents if each["kind"] == "ConfigMap")
    assert set(names_in(yaml.safe_load(config["data"]["settings.yaml"]))) - set(known) == set()
