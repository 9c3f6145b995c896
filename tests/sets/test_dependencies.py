"""A chart is rendered with the dependencies that the repository holds, and a stranger's cannot lead outside it."""

import io
import json
import tarfile

import pytest

from tests.support.charts import COUNTED, chart
from tests.support.repository import PLANTED
from webhook.lsp.workspace import Project, Workspace
from webhook.sets.helm import archives, packages
from webhook.sources import disk

pytestmark = pytest.mark.process

HALF = f"count: 0.5 {PLANTED}resource-amount\n"
WORKER = chart("worker", "worker", values="count: 1\n", pod=COUNTED)


def parent(repository_url="file://../worker", values=f"worker:\n  {HALF}", **more):
    return chart(
        values=values, dependencies=[{"name": "worker", "version": "1.0.0", "repository": repository_url} | more]
    )


def packed(files, *members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            member, held = tarfile.TarInfo(name), content if isinstance(content, bytes) else content.encode()
            member.size = len(held)
            archive.addfile(member, io.BytesIO(held))
        for member in members:
            archive.addfile(member)
    return data.getvalue()


def with_archive(repository, data, files=None):
    repository.install("helm").write(files or parent("https://charts.example.com"))
    (repository.root / "chart/charts").mkdir()
    (repository.root / "chart/charts/worker-1.0.0.tgz").write_bytes(data)
    return repository


@pytest.mark.parametrize(
    "files",
    [
        parent(),
        parent(values=f"fast:\n  {HALF}", alias="fast"),
        parent(values="worker: {count: 1}\n") | {"chart/prod.yaml": f"worker:\n  {HALF}"},
        chart(values=f"worker:\n  {HALF}", apiVersion="v1")
        | {"chart/requirements.yaml": "dependencies: [{name: worker, version: 1.0.0, repository: 'file://../worker'}]"},
    ],
    ids=["plain", "alias", "values file", "requirements"],
)
def test_a_dependency_in_another_folder_is_rendered(repository, files):
    assert repository.install("helm").write(files | WORKER).found() == repository.planted() == repository.found("chart")
    assert "chart/Chart.yaml" not in repository.skipped()


def test_a_mistake_in_a_dependency_is_told_once_at_its_own_line(repository):
    files = parent(values="worker: {name: other}\n") | WORKER | {"worker/values.yaml": HALF}
    assert repository.install("helm").write(files).found() == repository.planted() == repository.found("chart")


def test_a_librarys_change_is_judged_with_the_chart_that_uses_it(repository, monkeypatch):
    library = chart("worker", "worker", type="library")
    pod = WORKER["worker/templates/pod.yaml"].replace("{{ .Values.count }}", "{{ divf 1 2 }}")
    library["worker/templates/_pod.yaml"] = f'{{{{ define "pod" }}}}\n{pod}{{{{ end }}}}\n'
    repository.install("helm").write(library | parent(values="") | {"chart/templates/a.yaml": '{{ include "pod" . }}'})
    expected = [("worker/templates/_pod.yaml", 12, "resource-amount")]
    assert repository.found() == repository.found("--changed", expected[0][0]) == expected
    monkeypatch.setenv("PATH", str(repository.programs))
    outcome = Workspace(Project.around).judge(str(repository.root / expected[0][0]), {}, render=True)
    assert [finding.line for finding in outcome.findings] == [12]


def test_an_archive_is_rendered_without_its_schema_and_its_remote_dependencies(repository):
    inner = chart("worker", "worker", "count: 1\n", COUNTED, dependencies=[{"name": "db", "repository": "oci://a"}])
    with_archive(repository, packed(inner | {"worker/values.schema.json": "false"}))
    assert repository.found() == repository.planted()
    assert repository.skipped()["chart/Chart.yaml"] == "rendered without `db`, since nothing is fetched"


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ("resources: {limits: {nvidia.com/gpu: 0.5}}", [("chart/Chart.yaml", 5, "resource-amount")]),
        (f"env: [{{name: NVIDIA_VISIBLE_DEVICES, value: all}}]\n{COUNTED}", []),
    ],
    ids=["error", "warning"],
)
def test_only_an_error_that_is_an_archives_own_is_told_and_where_it_is_listed(repository, pod, expected):
    files = parent("https://charts.example.com", values="")
    assert with_archive(repository, packed(chart("worker", "worker", "count: 1\n", pod)), files).found() == expected


def test_the_source_comes_before_a_stale_archive_of_it(repository):
    stale = packed(chart("worker", "worker", dependencies=[{"name": "db", "repository": "oci://a"}]))
    assert with_archive(repository, stale, parent() | WORKER).found() == repository.planted()
    assert "chart/Chart.yaml" not in repository.skipped()


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"version https://git-lfs.github.com/spec/v1\n",
        lambda: packed(WORKER)[:-30],
        lambda: packed({"worker/README": ""}),
        lambda: packed(WORKER | {"worker/../../../../../escaped": "a"}),
        lambda: packed(WORKER | {"worker//escaped": "a"}),
        lambda: packed(WORKER | {"worker/bomb": bytes(33 * 2**20)}),
        lambda: packed(WORKER | {f"worker/{number}": "" for number in range(5001)}),
    ],
    ids=["no archive", "cut", "no chart", "climbing", "absolute", "large", "many"],
)
def test_a_bad_archive_is_a_named_skip(repository, make):
    with_archive(repository, make(), parent("https://charts.example.com", values="# nvidia.com/gpu\n"))
    why = "rendered without `worker`, which is broken, too large or depends on itself"
    assert repository.skipped()["chart/Chart.yaml"] == why


def test_unpacking_takes_no_link_and_stops_at_its_bound():
    link = tarfile.TarInfo("worker/link")
    link.type, link.linkname = tarfile.SYMTYPE, "../../secret"
    sparse = tarfile.TarInfo("worker/sparse")
    sparse.pax_headers = {"GNU.sparse.map": "0,0", "GNU.sparse.size": "999999"}
    assert archives.unpacked(packed({"worker/a": "b"}, link, sparse), 2**20) == {"a": b"b"}
    assert archives.unpacked(packed({"worker/a": "b"}) * 200, 2**20) is None


@pytest.mark.parametrize("address", ["../../outside/worker", "OUTSIDE/worker", "../linked", "../.git/worker", "a\0b"])
def test_a_dependency_outside_the_repository_is_not_read(repository, tmp_path, address):
    secret = chart("worker", "worker", pod="resources: {limits: {nvidia.com/gpu: hunter2}}")
    repository.write({f"{place}/{name}": text for name, text in secret.items() for place in ("../outside", ".git")})
    (repository.root / "linked").symlink_to(tmp_path / "outside/worker")
    url = "file://" + address.replace("OUTSIDE", str(tmp_path / "outside"))
    report = repository.install("helm").write(parent(url, values="# nvidia.com/gpu\n")).report()
    why = "rendered without `worker`, which the repository does not have"
    assert "hunter2" not in json.dumps(report) and {"file": "chart/Chart.yaml", "why": why} in report["skipped"]


def test_a_circle_of_dependencies_ends_at_once(repository):
    back = chart(
        "worker", "worker", "count: 1\n", COUNTED, dependencies=[{"name": "chart", "repository": "file://../chart"}]
    )
    report = repository.install("helm").write(parent() | back).report("chart")
    assert len(report["findings"]) == 1
    folder = str(repository.root / "chart")
    assert [member.name for _, member in packages.load(folder, disk.tree([folder])).walk()] == ["chart", "worker"]
    assert (
        "without `chart`, which is broken, too large or depends on itself" in repository.skipped()["chart/Chart.yaml"]
    )


@pytest.mark.parametrize(("bound", "most"), [("_MOST_DEPTH", 3), ("_MOST_FILES", 6), ("_MOST_BYTES", 400)])
def test_a_chain_of_dependencies_is_bounded(repository, monkeypatch, bound, most):
    monkeypatch.setattr(packages, bound, most)
    for number in range(6):
        after = [{"name": f"c{number + 1}", "version": "1.0.0", "repository": f"file://../c{number + 1}"}]
        repository.write(chart(f"c{number}", f"c{number}", "# nvidia.com/gpu\n", dependencies=after))
    assert "too large" in repository.install("helm").skipped("c0")["c0/Chart.yaml"]


def test_a_failure_for_want_of_a_remote_library_says_so(repository):
    files = parent("oci://charts.example.com", "# nvidia.com/gpu\n") | {
        "chart/templates/a.yaml": '{{ include "pod" . }}'
    }
    why = '`templates/a.yaml:1` needs the template "pod" (helm ran without `worker`, since nothing is fetched)'
    assert repository.install("helm").write(files).skipped()["chart/Chart.yaml"] == f"not rendered, as {why}"


def test_many_bombs_cost_no_more_than_two(repository, monkeypatch):
    allowed = []
    monkeypatch.setattr(archives, "unpacked", lambda _, most: allowed.append(most))
    repository.write(chart() | {f"chart/charts/{number}.tgz": "" for number in range(9)}).report()
    assert len(allowed) == 9 and sum(allowed) < 2 * allowed[0]


def test_a_path_that_an_archive_names_is_not_followed(repository):
    inner = chart(
        "worker", "worker", "count: 1\n", COUNTED, dependencies=[{"name": "db", "repository": "file://../db"}]
    )
    with_archive(repository, packed(inner)).write(chart("db", "db"))
    assert repository.skipped()["chart/Chart.yaml"].startswith("rendered without `db`")
