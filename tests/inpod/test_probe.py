"""The readiness probe of our images."""

import subprocess

import pytest

from tests.inpod.building import SANITIZED, build


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("probe") / "hwadmit-probe", *SANITIZED)


@pytest.fixture
def start(program, tmp_path):
    paths = ["--driver", tmp_path / "other", "--driver", tmp_path / "driver", "--marker", tmp_path / "later/marker"]
    return lambda *arguments: subprocess.Popen([program, *paths, *arguments], stdout=subprocess.PIPE, text=True)


def test_it_says_what_it_waits_for_until_both_appear(start, tmp_path):
    with start() as probe:
        line = probe.stdout.readline()
        assert "kernel driver" in line and "later/marker" in line
        (tmp_path / "driver").touch()
        line = probe.stdout.readline()
        assert "kernel driver" not in line and "later/marker" in line
        (tmp_path / "later").mkdir()
        (tmp_path / "later/marker").touch()
        assert "ready" in probe.stdout.read()
    assert probe.returncode == 0


@pytest.mark.parametrize(
    ("choice", "status", "outcome"), [("continue", 0, "starting the pod anyway"), ("fail", 1, "failing")]
)
def test_after_the_time_out_it_says_why_and_does_as_set(start, tmp_path, choice, status, outcome):
    with start("--timeout", "0.3", "--on-timeout", choice) as probe:
        assert probe.stdout.readlines()[-1] == (
            f"hwadmit: gave up after 0.3 s without the NVIDIA kernel driver ({tmp_path}/other or {tmp_path}/driver) "
            f"and the GPU Operator's marker ({tmp_path}/later/marker); {outcome}\n"
        )
    assert probe.returncode == status


def test_sigterm_ends_the_wait_without_success(start):
    with start() as probe:
        probe.stdout.readline()
        probe.terminate()
    assert probe.returncode == 143


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--driver=/", "--timeout=0", "--on-timeout=fail"], 0, "is ready"),
        (["--driver", "/", "--marker", ""], 0, "is ready"),
        (["--driver", "/%s%n", "--timeout", "0"], 0, "(/%s%n); starting"),
        (["--help"], 0, "usage: hwadmit-probe"),
        ([], 2, "usage"),
        (["--driver"], 2, "usage"),
        (["--driver", "/", "--timeout", "1s"], 2, "usage"),
        (["--driver", "/", "--timeout", ""], 2, "usage"),
        (["--driver", "/", "--on-timeout", "pin"], 2, "usage"),
        (["--driver", "/", "--colour"], 2, "usage"),
        (["--driver", "/", "more"], 2, "usage"),
    ],
)
def test_its_command_line(program, arguments, status, said):
    result = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert result.returncode == status and said in (result.stderr if status else result.stdout)
