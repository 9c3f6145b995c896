"""Which chart a release is of, at which version, and where a finding about it lands."""

import pytest

from tests.support.charts import HEAD
from webhook.api.findings import warning
from webhook.api.implied import VERSION, Release
from webhook.hardware.nvidia.charts import DRA_VALUES, OPERATOR_VALUES, VERSION_LABEL
from webhook.sets import implied, items
from webhook.sets.embedded import Texts
from webhook.sources import reading
from webhook.sources.documents import Source
from webhook.sources.reading import FileReader
from webhook.sources.tree import FileTree

FLUX = HEAD % ("helm.toolkit.fluxcd.io/v2", "HelmRelease")
ARGO = HEAD % ("argoproj.io/v1alpha1", "Application") + "  source:\n"
SOURCE = "---\n" + HEAD % ("source.toolkit.fluxcd.io/v1", "%s")
OCI = FLUX + "  chartRef: {kind: OCIRepository, name: a}\n" + SOURCE % "OCIRepository"
PINNED = {
    "Flux": FLUX + "  chart:\n    spec:\n      chart: CHART\n      version: NUMBER\n",
    "Flux OCIRepository": OCI + "  url: oci://example.com/CHART\n  ref:\n    tag: NUMBER\n",
    "Flux semver": OCI + "  url: oci://example.com/CHART\n  ref:\n    tag: v1.0.0\n    semver: NUMBER\n",
    "Flux HelmChart": FLUX
    + "  chartRef: {kind: HelmChart, name: a}\n"
    + SOURCE % "HelmChart"
    + "  chart: CHART\n  version: NUMBER\n",
    "Argo": ARGO + "    chart: CHART\n    targetRevision: NUMBER\n",
    "Argo OCI": ARGO + "    repoURL: oci://example.com/CHART\n    path: .\n    targetRevision: NUMBER\n",
    "k3s": HEAD % ("helm.cattle.io/v1", "HelmChart") + "  chart: CHART\n  version: NUMBER\n",
    "kustomize": "helmCharts:\n- name: CHART\n  repo: https://example.com\n  version: NUMBER\n",
}
ANY = warning(id="any", summary="", why="", fix="")


def expanded(text, chart="gpu-operator", version="v25.3.4"):
    source = Source("a.yaml", text.replace("CHART", chart).replace("NUMBER", f'"{version}"').encode())
    given = [item for document in reading.as_given(source, "/a.yaml").documents for item in items.of(document)]
    return implied.expanded(given, Texts(), FileReader(FileTree.of([source])))


def releases(*arguments, **named):
    return [item for item in expanded(*arguments, **named) if isinstance(item.subject.view, Release)]


def line_of(item, path):
    document, finding = item.origin(ANY.at(path, ""))
    return document.text.split("\n")[document.position(finding.path, finding.position)[0]].strip()


@pytest.mark.parametrize("holder", PINNED)
def test_a_release_without_values_has_its_version_and_its_policy(holder):
    release, policy = expanded(PINNED[holder])[-2:]
    assert (release.subject.target, release.subject.view) == (OPERATOR_VALUES, Release({}, "", True, "v25.3.4"))
    assert policy.subject.raw["metadata"]["labels"] == {VERSION_LABEL: "v25.3.4"}
    assert "v25.3.4" in line_of(release, VERSION) == line_of(policy, ("metadata", "labels", VERSION_LABEL))
    assert line_of(release, ("driver", "version")) in ("spec:", "source:", "- name: gpu-operator")


@pytest.mark.parametrize("version", ["v25.x", ">=25.3.0", "~25.3.0", "25.3", "*", "HEAD", "${VERSION}", ""])
def test_a_range_is_no_version(version):
    assert [item.subject.view.version for item in releases(PINNED["Flux"], version=version)] == [""]


def test_what_no_layer_has_lands_on_the_values():
    [release] = releases(PINNED["Flux"] + "  values:\n    gfd: {enabled: true}\n")
    assert line_of(release, ("driver", "version")) == "values:"


@pytest.mark.parametrize("chart", ["nvidia-dra-driver-gpu", "dra-driver-nvidia-gpu"])
def test_the_dra_driver_is_known_by_both_names(chart):
    assert [item.subject.target for item in releases(PINNED["Flux"], chart)] == [DRA_VALUES]


@pytest.mark.parametrize(
    "text",
    [
        ARGO + "    path: apps/CHART\n    targetRevision: NUMBER\n",
        FLUX + "  chart: {spec: {chart: ./CHART, version: NUMBER, sourceRef: {kind: GitRepository}}}\n",
        "helmCharts: [{name: CHART, version: NUMBER}]\n",
        OCI.replace("name: a", "name: CHART") + "  url: oci://example.com/app-template\n",
    ],
)
def test_a_folder_or_source_that_only_has_the_charts_name_is_no_release(text):
    assert releases(text) == []


def test_a_wrappers_version_is_not_its_dependencys():
    [release] = releases(PINNED["Flux"] + "  values: {gpu-operator: {gfd: {}}}\n", "stack")
    assert release.subject.view.version == ""
