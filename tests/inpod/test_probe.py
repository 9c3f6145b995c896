import subprocess

import pytest

from tests.support.programs import HWADMIT

PROBE = HWADMIT.with_name("hwadmit-probe")


def start(folder, *arguments):
    command = [PROBE, "--driver", folder / "other", "--driver", folder / "driver", "--marker", folder / "later/marker"]
    return subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True)


def test_it_says_what_it_waits_for_until_both_appear(tmp_path):
    with start(tmp_path) as probe:
        line = probe.stdout.readline()
        assert "kernel driver" in line and "later/marker" in line
        (tmp_path / "driver").touch()
        line = probe.stdout.readline()
        assert "kernel driver" not in line and "later/marker" in line
        (tmp_path / "later").mkdir()
        (tmp_path / "later/marker").touch()
        assert "ready" in probe.stdout.read()
    assert probe.returncode == 0


@pytest.mark.parametrize(("choice", "status"), [("continue", 0), ("fail", 1)])
def test_after_the_time_out_it_says_why_and_does_as_set(tmp_path, choice, status):
    with start(tmp_path, "--timeout", "0.3", "--on-timeout", choice) as probe:
        assert "gave up after 0.3 s without the NVIDIA kernel driver" in probe.stdout.read()
    assert probe.returncode == status


def test_sigterm_ends_the_wait_without_success(tmp_path):
    with start(tmp_path) as probe:
        probe.stdout.readline()
        probe.terminate()
    assert probe.returncode == 143
