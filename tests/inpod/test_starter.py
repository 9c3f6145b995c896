"""The starter, under AddressSanitizer and UndefinedBehaviorSanitizer. tests/e2e runs it as PID 1."""

import os
import signal
import subprocess
import sys

import pytest

from tests.inpod.building import SANITIZED, build
from tools.harness.programs import unavailable

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the starter is for Linux")
SHOW_CPUS = "echo $0 $(grep Cpus_allowed_list /proc/self/status | cut -f2) $PROCESS_CPUS"
LINGER = "echo up; while :; do sleep 0.05; done"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("starter") / "starter", *SANITIZED)


@pytest.fixture(scope="module")
def cpus():
    """This machine's cpuset, which the starter finds already in place."""
    found = sorted(os.sched_getaffinity(0))
    if len(found) < 2:
        unavailable("needs two CPUs")
    return found


@pytest.fixture
def starter(program, cpus, tmp_path):
    log = tmp_path / "termination-log"
    log.touch()

    def start(*arguments, **variables):
        env = {"PATH": os.environ["PATH"], "CPU_POOLS": "exclusive", "EXCLUSIVE_CPUS": ",".join(map(str, cpus[::-1]))}
        # Under nohup SIGHUP is ignored, and a shell cannot trap a signal that it inherits so.
        command = ["env", "--default-signal", program, "--log", log, *map(str, arguments)]
        return subprocess.Popen(command, env=env | variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def finish(process):
        output, errors = process.communicate(timeout=30)
        assert "Sanitizer" not in errors and "runtime error" not in errors, errors
        assert all(line in errors for line in log.read_text().splitlines())
        return process.returncode, output, log.read_text() or errors

    start.finish = finish
    start.run = lambda *arguments, **variables: finish(start(*arguments, **variables))
    return start


def process(share, *argv):
    return ["--process", share, len(argv), *argv]


def shell(script, name="sh", share=1):
    return process(share, "sh", "-c", script, name)


def test_a_single_process_is_execd_from_path_with_its_words_intact(starter):
    words = ['a "b"', "line\nbreak", "$$ $(HOME) \\t", "", "--", "--process"]
    running = starter("--", "sh", "-c", 'printf "%s|" $$ "$@"; exit 7', "sh", *words)
    assert starter.finish(running)[:2] == (7, "|".join([str(running.pid), *words, ""]))


def test_each_process_gets_its_own_cpus_lowest_first(starter, cpus, tmp_path):
    first = shell(f"{SHOW_CPUS}; touch {tmp_path}/done", "first")
    last = shell(f"until [ -e {tmp_path}/done ]; do sleep 0.02; done; {SHOW_CPUS}", "last")
    status, output, _ = starter.run(*first, *last, "--", "placeholder")
    assert (status, output) == (0, f"first {cpus[0]} {cpus[0]}\nlast {cpus[1]} {cpus[1]}\n")


def test_a_shared_process_gets_the_shared_cpus(starter, cpus):
    pools = {
        "CPU_POOLS": "exclusive&shared",
        "SHARED_CPUS": str(cpus[0]),
        "EXCLUSIVE_CPUS": ",".join(map(str, cpus[1:])),
    }
    assert starter.run(*shell(SHOW_CPUS, share="shared"), **pools)[1] == f"sh {cpus[0]} {cpus[0]}\n"


def test_counts_are_checked_before_anything_starts(starter, cpus):
    status, output, reason = starter.run(*shell("echo started"), *shell("echo started", share=len(cpus)))
    assert (status, output) == (1, "") and "too few" in reason


@pytest.mark.parametrize(("name", "expected"), [("no-such\nprogram", 127), ("/etc/passwd", 126)])
def test_a_failed_exec_is_never_success(starter, name, expected):
    for plan in (["--", name], [*shell(LINGER), *process(1, name)], [*process(1, name), *shell("echo started")]):
        status, output, reason = starter.run(*plan)
        assert status == expected and f"cannot run {name}".replace("\n", "?") in reason and "started" not in output


@pytest.mark.parametrize(
    ("script", "expected", "words"), [("exit 3", 3, "status 3"), ("kill -SEGV $$", 139, "signal 11")]
)
def test_a_failing_process_is_reported_and_stops_the_rest(starter, script, expected, words):
    status, _, reason = starter.run(*shell(script), *shell(LINGER))
    assert status == expected and words in reason


def test_the_last_process_ends_the_container(starter):
    assert starter.run(*shell(LINGER), *shell("exit 0"))[0] == 0


def test_signals_reach_every_process(starter):
    script = f"trap 'echo hup' HUP; trap 'echo $0 stopped; exit 0' TERM; {LINGER}"
    running = starter(*shell(script, "a"), *shell(script, "b"))
    assert [running.stdout.readline() for _ in range(2)] == ["up\n"] * 2
    running.send_signal(signal.SIGHUP)
    assert [running.stdout.readline() for _ in range(2)] == ["hup\n"] * 2
    running.terminate()
    status, output, _ = starter.finish(running)
    assert (status, sorted(output.splitlines())) == (0, ["a stopped", "b stopped"])


def test_a_cpuset_that_never_comes_is_explained(starter, cpus):
    status, output, reason = starter.run("--timeout", 0, "--", "echo", "started", EXCLUSIVE_CPUS=str(cpus[1]))
    assert (status, output) == (1, "")
    assert f"expected the cpuset {cpus[1]}, but after 0 s it is {cpus[0]}" in reason and "--cpusetroot" in reason


def test_a_post_start_hook_is_named_as_the_cause(starter, cpus):
    status, _, reason = starter.run("--timeout", 0, "--post-start", "proxy", "--", "true", EXCLUSIVE_CPUS=str(cpus[1]))
    assert status == 1 and "postStart hook of container proxy" in reason and "--cpusetroot" not in reason


def test_pin_goes_on_by_affinity_but_only_with_cpus_that_are_there(starter, cpus):
    plan = ["--timeout", 0, "--on-timeout", "pin", "--", "sh", "-c", SHOW_CPUS]
    status, output, note = starter.run(*plan, EXCLUSIVE_CPUS=str(cpus[1]))
    assert (status, output) == (0, f"sh {cpus[1]} {cpus[1]}\n") and "affinity alone" in note
    status, _, reason = starter.run(*plan, EXCLUSIVE_CPUS="8000")
    assert status == 1 and "the node lacks these CPUs" in reason


def test_sigterm_ends_the_wait(starter, cpus):
    running = starter("--", "true", EXCLUSIVE_CPUS=str(cpus[0]))
    assert "waiting up to 30 s" in running.stderr.readline()
    running.terminate()
    assert starter.finish(running)[0] == 143


@pytest.mark.parametrize("value", ["", "1,", "3-1", "a", "0-99999999999", "-1", "1 "])
def test_a_bad_cpu_list_is_refused(starter, value):
    status, _, reason = starter.run("--", "true", EXCLUSIVE_CPUS=value)
    assert status == 1 and "EXCLUSIVE_CPUS" in reason


@pytest.mark.parametrize(
    "plan", [[], ["--"], ["--timeout"], ["--x", 1], ["--process", 0, 1, "a"], ["--process", 1, 2, "a"]]
)
def test_a_bad_plan_is_refused(starter, plan):
    assert starter.run(*plan)[0] == 2


def test_the_static_build_installs_itself_over_an_older_copy(tmp_path):
    static, copy = build(tmp_path / "static", "-static"), tmp_path / "copy"
    for _ in range(2):
        subprocess.run([static, "--install", copy], check=True, umask=0o077)
    assert copy.read_bytes() == static.read_bytes() and copy.stat().st_mode & 0o777 == 0o755
    assert subprocess.run([static, "--install", tmp_path / "no/folder"]).returncode == 1
