"""A pytest plugin that marks as `quick` each test that is not `slow` and needs no process, and holds it to that."""

import sys

import pytest

_PROCESS_FIXTURES = {"shared_api", "lone_server"}
_PROCESS_PATHS = ("tests/inpod/", "tests/project/test_new_feature.py")
_STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
_started = []


def pytest_configure():
    sys.addaudithook(_note_a_start)


def _note_a_start(event, arguments):
    if event in _STARTS:
        _started.append(f"{event} {arguments[:2]}")


def pytest_itemcollected(item):
    if _PROCESS_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(_PROCESS_PATHS):
        item.add_marker("process")
    if not (item.get_closest_marker("process") or item.get_closest_marker("slow")):
        item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    _started.clear()
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if _started and item.get_closest_marker("quick"):
        pytest.fail(f"it starts a process, so mark it `pytest.mark.process`: {_started[0]}", pytrace=False)
    return result
