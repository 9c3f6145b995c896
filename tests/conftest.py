from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.support.doctor import Stage
from tests.support.repository import Repository
from tests.support.shared_api import SharedApiServer
from tools.harness.server import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_api(tmp_path_factory):
    with closing(SharedApiServer(tmp_path_factory.mktemp("api"))) as server:
        yield server


@pytest.fixture(scope="module")
def api(shared_api):
    """Is empty when a module first gets it. A test that needs other flags starts an ApiServer of its own."""
    return shared_api.lend()


@pytest.fixture(scope="module")
def lone_server(tmp_path_factory):
    """With no cluster, and all three listeners."""
    with Server(tmp_path_factory.mktemp("server"), {"server": {"dry_run_port": 0, "health_port": 0}}) as server:
        yield server.await_ready()


@pytest.fixture
def stage(api):
    staged = Stage(api)
    yield staged
    staged.remove()


@pytest.fixture
def repository(tmp_path):
    """With no renderer on the PATH until a test installs one."""
    return Repository(tmp_path)
